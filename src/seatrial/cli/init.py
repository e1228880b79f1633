"""`seatrial init`."""

from collections.abc import Sequence
from dataclasses import asdict

import tomlkit

from seatrial.cli.options import Json, Repo, SandboxName
from seatrial.cli.output import out, print_json
from seatrial.cli.progress import progress
from seatrial.cli.sandbox import settings_with_sandbox
from seatrial.core import events
from seatrial.core.cache import write_atomically
from seatrial.core.config import Project
from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.text import clip, count
from seatrial.proof.gate import open_gate
from seatrial.proof.receipt import Step
from seatrial.proof.runner import Runner, describe, tally
from seatrial.repo.repository import open_repository
from seatrial.repo.tree import Tree
from seatrial.stacks.base import Stack
from seatrial.stacks.detect import CONFIG_FILE, NO_PROJECT, find_stacks, load_project

HEADER = """\
# How Seatrial sets this repository up and checks it. Delete a line to have it detected again;
# set it to "" to turn that step off. Proofs read this file from the base, so commit it first.
"""


async def command(*, repo: Repo = ".", sandbox: SandboxName = None, json: Json = False) -> int:
    """Write the detected commands to seatrial.toml, and try them.

    A configuration that exists already is only tried. Exits with 3 if the tests cannot run.
    """
    async with open_repository(repo) as repository:
        if repository.checkout is None:
            raise UsageError("`init` writes a file, so it needs a checkout.", "Clone it first.")
        file, tree = repository.checkout / CONFIG_FILE, (await repository.working_tree()).tree
        project = load_project(tree)
        if not (stacks := find_stacks(tree, project)):
            raise CannotRun(*NO_PROJECT)
        settings = await settings_with_sandbox(sandbox=sandbox)
        with progress():
            if written := project == Project() and not file.exists():
                write_atomically(file, _configuration(stacks, tree).encode())
                events.emit("write", "done", str(file))
            async with open_gate(repository, await repository.working_tree(), settings) as gate:
                tried = [await _try(runner) for runner in gate.runners]
    works = all(ok for ok, _ in tried)
    steps = [step for _, some in tried for step in some]
    if json:
        print_json({"file": str(file), "written": written, "works": works, "ran": steps})
        return 0 if works else CannotRun.exit_code
    for step in steps:
        out.print(clip(f"{step.name:<10} {f'{step.folder}: ' * bool(step.folder)}{step.command}"))
        out.print(clip(f"{'':<10} {step.outcome}"), style="dim")
    advice = f"Commit {CONFIG_FILE} to use it." if written else "The configuration works."
    out.print(advice if works else f"Correct {CONFIG_FILE}, and run `seatrial init` again.")
    return 0 if works else CannotRun.exit_code


def _configuration(stacks: Sequence[Stack], tree: Tree) -> str:
    tables: dict[str, dict[str, str]] = {}
    for stack in stacks:  # a second ecosystem in one folder goes on being detected
        commands = {key: value for key, value in asdict(stack.describe(tree)).items() if value}
        tables.setdefault(stack.folder, commands)
    root = tables.pop("", {})
    return HEADER + tomlkit.dumps({**root, **({"folders": tables} if tables else {})})


async def _try(runner: Runner) -> tuple[bool, list[Step]]:
    """Whether the project's tests run, and how each of its commands ended."""
    folder, run = runner.environment.stack.folder, await runner.before()
    with events.stage("checks", "build, types and lint") as stage:
        checks = await runner.check(runner.base, ())
        stage.output = ", ".join(check.kind for check in checks) or "none is set up"
    steps = [
        Step(
            check.kind,
            check.command,
            check.skipped or count(len(check.problems), "problem"),
            folder,
        )
        for check in checks
    ]
    counts = tally(run.results)
    works = not run.error and counts.passed >= counts.failed
    failure = next((result.message for result in run.results if result.status == "failed"), "")
    outcome = describe(run) if works else f"{describe(run)}\n{run.error or failure}"
    return works, [*steps, Step("test", run.command, outcome, folder)]
