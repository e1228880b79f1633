"""The gate: the one place where proofs are made."""

import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from seatrial.core import deadline
from seatrial.core.config import Settings
from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.process import Completed
from seatrial.core.text import count
from seatrial.proof.affected import test_files
from seatrial.proof.case import Case, Record, Settled, together
from seatrial.proof.catalog import Catalog
from seatrial.proof.code import Code
from seatrial.proof.findings import finding
from seatrial.proof.guards import guard
from seatrial.proof.receipt import Receipt, Scope, Step, Subject, Tests
from seatrial.proof.runner import Runner, tally
from seatrial.proof.split import Split, is_prose, owner
from seatrial.proof.summary import summarise, verdict
from seatrial.proof.trial import Trial
from seatrial.repo.change import Change
from seatrial.repo.repository import Repository, Snapshot
from seatrial.repo.tree import Tree
from seatrial.stacks.base import Stack
from seatrial.stacks.detect import CONFIG_FILE, NO_PROJECT, find_stacks, load_project
from seatrial.stacks.environment import open_environments
from seatrial.stacks.language import Role
from seatrial.stacks.results import Pick, Run

MOST_CHANGED_FILES = 5000
_STEP_ORDER = (
    "install",
    "security",
    "build",
    "typecheck",
    "lint",
    "before",
    "new tests",
    "red",
    "after",
    "held",
)


@dataclass(frozen=True)
class Gate:
    """Judges any number of changes to one base, sharing its installs and its `before` run."""

    base: Snapshot
    runners: Sequence[Runner]
    config: Path | None = None

    @property
    def stacks(self) -> list[Stack]:
        return [runner.environment.stack for runner in self.runners]

    def role(self, tree: Tree, path: str) -> Role:
        return owner(self.stacks, tree, path)[1]

    def _concerned(self, tree: Tree, paths: Sequence[str]) -> list[Runner]:
        """The projects that a change to `paths` can break. A file of no project can break any."""
        owners = [owner(self.stacks, tree, path)[0] for path in paths if not is_prose(path)]
        owners = owners or [owner(self.stacks, tree, path)[0] for path in paths]
        if not owners or None in owners:
            return list(self.runners)

        def concerns(stack: Stack) -> bool:
            needs = tuple(f"{folder}/" if folder else "" for folder in stack.depends_on(tree))
            beside = any(each and each.folder == stack.folder for each in owners)
            return beside or any(path.startswith(needs) for path in paths)

        return [runner for runner in self.runners if concerns(runner.environment.stack)]

    def _runner(self, tree: Tree, path: str) -> Runner:
        stack = owner(self.stacks, tree, path)[0]
        return next((r for r in self.runners if r.environment.stack is stack), self.runners[0])

    def warm(self, paths: Sequence[str] = ()) -> None:
        """Start the install and the `before` run for the projects around `paths`."""
        for runner in self._concerned(self.base.tree, paths):
            runner.before()

    async def run(self, tree: Tree, picks: Sequence[Pick]) -> Run:
        """Run some tests of one project, for their results and failure messages."""
        runner = self._runner(tree, picks[0].file if picks else "")
        return await runner.run(tree, runner.request(picks))

    async def shell(self, tree: Tree, command: str, timeout: float, near: str = "") -> Completed:
        """Run a command from the repository's root, with the tools of the project around `near`."""
        return await self._runner(tree, near).environment.shell(tree, command, timeout)

    async def prove(
        self,
        head: Tree,
        *,
        scope: Scope = "all",
        accept: Collection[str] = (),
        tests: Sequence[str] = (),
        exempt: Collection[str] = (),
    ) -> Receipt:
        """Judge the change from the base to `head`.

        `accept` holds the ids of findings that a person settled, `tests` files to run whatever
        the project includes, and `exempt` literals that the source may single out.
        """
        start, change = time.monotonic(), Change(self.base.tree, head)
        if len(change.paths) > MOST_CHANGED_FILES:
            message = f"The change touches more than {MOST_CHANGED_FILES:,} files."
            raise UsageError(message, "Check --base, and that .gitignore covers generated files.")
        split, record = Split(change, self.stacks), Record(accept)
        code, catalog, runners = Code(split), Catalog(split), self._concerned(head, change.paths)
        record.add(*guard(split))
        outcome = count(len(record.findings), "finding") if record.findings else "clean"
        record.steps.append(
            Step("security", "secrets, unsafe calls, ways around the checks", outcome)
        )
        with suppress(Settled):
            record.stop_if_refused()
            cases = (Case(runner, split, code, catalog, record) for runner in runners)
            await together(*(_try(Trial(case, scope, tests, exempt)) for case in cases))
        self._note_limits(record, change, runners)
        receipt = replace(self._receipt(record, code), scope=scope)
        return replace(
            receipt, summary=summarise(receipt), seconds=round(time.monotonic() - start, 2)
        )

    def _note_limits(self, record: Record, change: Change, ran: Sequence[Runner]) -> None:
        if idle := [runner.environment.stack.label for runner in self.runners if runner not in ran]:
            record.note(f"Not run, as the change does not touch them: {', '.join(idle)}.")
        for path, why in self.runners[0].environment.contents.missing.items():
            record.note(f"{path} is missing: {why}.")
            # A test that lacks its data fails whatever the source does.
            for witness in [w for w in record.witnesses if Path(path).name in w.failure]:
                record.dismiss(witness.id, f"fails for lack of {path}")
        if self.config:
            record.note(f"The configuration came from {self.config}, not from the base.")
        elif CONFIG_FILE in change.paths:
            record.note(
                f"The change edits {CONFIG_FILE}; it was judged by the base's (see --config)."
            )
        for id in sorted(set(record.accept) - record.findings.keys()):
            record.note(f"There was no finding {id} to accept.")

    def _receipt(self, record: Record, code: Code) -> Receipt:
        change, sandbox = code.split.change, self.runners[0].environment.sandbox
        witnesses = [each for each in record.witnesses if each.id not in record.flaky]
        functions = tuple(dict.fromkeys(each.label for each in code.functions))
        entered = {label for each in witnesses for label in each.enters or ()}
        failed = {test.id for test in record.before if test.status == "failed"}
        already = tuple(t.id for t in record.after if t.status == "failed" and t.id in failed)
        return Receipt(
            verdict(record.findings.values(), witnesses),
            Subject(
                self.base.label, self.base.commit, change.base.id, change.head.id, change.paths
            ),
            witnesses=tuple(sorted(witnesses, key=lambda each: (each.kind, each.file, each.line))),
            findings=tuple(
                sorted(
                    record.findings.values(),
                    key=lambda f: (f.accepted, f.verdict != "rejected", f.file, f.line),
                )
            ),
            tests=Tests(
                tally(record.before),
                tally(record.after),
                already,
                tuple(sorted(record.flaky)),
                record.not_run,
            ),
            changed_functions=functions,
            unentered_functions=tuple(label for label in functions if label not in entered),
            not_witnesses=record.not_witnesses,
            ran=tuple(
                sorted(record.steps, key=lambda step: (step.folder, _STEP_ORDER.index(step.name)))
            ),
            notes=tuple(record.notes),
            sandbox=sandbox.name,
            enforced=tuple(sandbox.enforced),
        )


async def _try(trial: Trial) -> None:
    case = trial.case
    try:
        await trial.run()
    except CannotRun as error:
        message, _, output = error.message.partition("\n")
        if case.is_bystander and not await case.runner.works():
            case.record.note(f"Left out {case.stack.label}, whose code is unchanged. {message}")
            files = test_files(case.split, case.stack)
            case.record.not_run += sum(len(case.catalog.written(case.head, p)) for p in files)
        else:
            case.record.add(finding("environment", message, output=output, todo=error.hint))


@asynccontextmanager
async def open_gate(
    repo: Repository,
    base: Snapshot,
    settings: Settings,
    config: Path | None = None,
    head: Tree | None = None,
) -> AsyncIterator[Gate]:
    """A gate for one job. With `head`, projects that the change creates are judged too."""
    project = load_project(base.tree, config)
    project = replace(project, env=project.env | settings.test_env)
    stacks = find_stacks(base.tree, project)
    known = {(stack.name, stack.folder) for stack in stacks}
    stacks += (
        [s for s in find_stacks(head, project) if (s.name, s.folder) not in known] if head else []
    )
    if not stacks:
        raise CannotRun(*NO_PROJECT)
    async with (
        deadline.job(settings.limits),
        open_environments(repo, base, settings, project, stacks) as environments,
    ):
        yield Gate(base, [Runner(each) for each in environments], config)
