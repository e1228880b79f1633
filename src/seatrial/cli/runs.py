"""`seatrial runs`, and showing a run."""

import shlex
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Annotated, Literal

from cyclopts import App, Parameter, validators
from rich.text import Text

from seatrial.cli import receipt
from seatrial.cli.options import Accept, Config, Json, SandboxName
from seatrial.cli.output import coloured_diff, out, print_json
from seatrial.cli.progress import progress
from seatrial.cli.sandbox import settings_with_sandbox
from seatrial.core.errors import UsageError
from seatrial.core.text import plain
from seatrial.fix.job import Job
from seatrial.fix.memory import Memory
from seatrial.fix.records import Record
from seatrial.github.address import parse_remote
from seatrial.proof.request import prove_change
from seatrial.repo import clones
from seatrial.repo.change import Change
from seatrial.repo.repository import Repository, open_repository

command = App(name="runs", help="List, show, apply and rate earlier fixes.")

Positive = Annotated[int, Parameter(validator=validators.Number(gt=0))]
HEADINGS = {
    "fixed": ("Fixed", "green"),
    "unproven": ("Unproven", "yellow"),
    "needs-decision": ("Needs your decision", "yellow"),
    "not-reproduced": ("Not reproduced", "yellow"),
    "gave-up": ("Gave up", "red"),
    "failed": ("Failed", "red"),
}


def open_origin(origin: str) -> AbstractAsyncContextManager[Repository]:
    if address := parse_remote(origin):
        from seatrial.github.items import open_remote

        return open_remote(address)
    return open_repository(origin)


def present(job: Job) -> None:
    """The diff, its receipt, and how the run ended."""
    outcome = job.ending
    if outcome.patch and outcome.receipt:
        out.print(Text("\n") + coloured_diff(outcome.patch))
        receipt.show(outcome.receipt)
    heading, colour = HEADINGS[outcome.status]
    out.print(Text.assemble((f"\n{heading}: ", f"bold {colour}"), (job.title, "bold")))
    out.print(plain(f"{outcome.message}\n{outcome.hint}").strip())


def going_on(job: Job) -> str:
    return shlex.join(["seatrial", "fix", "--continue", job.id, *job.flags])


def advise(job: Job, record: Record, *, applied: bool = False, refused: bool = False) -> None:
    """What it cost, and what to do next."""
    outcome, again = job.ending, going_on(job)
    rows = {"Spent": str(job.spent.usage)}
    if outcome.patch:
        rows["Patch"] = str(record.patch)
    if applied:
        rows["Applied"] = f"to {job.start.origin}"
    elif outcome.patch and (refused or clones.is_url(job.start.origin)):
        rows["Apply"] = f"git apply {shlex.quote(str(record.patch))}"
    elif outcome.patch:
        rows["Apply"] = f"seatrial runs apply {job.id}"
    if outcome.status != "fixed":
        rows["Go on"] = again if outcome.status == "failed" else f'{again} "a hint"'
    out.print("" if outcome.patch else "Nothing was changed.\n")
    for name, text in rows.items():
        out.print(Text.assemble((f"{name:<8}", "bold"), plain(text)))


async def _change(repo: Repository, job: Job) -> Change:
    base = (await job.start.restore(repo)).tree
    return Change(base, await base.apply(job.ending.patch))


async def apply_run(repo: Repository, job: Job) -> None:
    change, now = await _change(repo, job), (await repo.working_tree()).tree
    already = repo.checkout and all(now.entry(p) == change.head.entry(p) for p in change.paths)
    if not already:
        await repo.apply(change)
    Memory(job.start.origin).accept(job)


def _offered(run: str) -> Job:
    job = Record.find(run).load()
    if not job.ending.patch:
        message = f"Run {job.id} ended as {job.ending.status}, and offers no change."
        raise UsageError(message, f"See `seatrial runs show {job.id}`.")
    return job


@command.default
@command.command(name="list")
def list_runs(*, limit: Positive = 20, json: Json = False) -> None:
    """List the latest runs."""
    jobs = Record.latest(limit)
    if json:
        rows = [
            {"run": job.id, "created": job.created, "status": job.ending.status}
            | {"title": job.title, "repository": job.start.origin}
            for job in jobs
        ]
        print_json({"runs": rows})
        return
    for job in jobs:
        when = f"{job.created.astimezone():%Y-%m-%d %H:%M}"
        status = job.outcome.status if job.outcome else "unfinished"
        shown = (f"{status:<16}", HEADINGS[job.ending.status][1])
        out.print(Text.assemble(job.id, (f"  {when}  ", "dim"), shown, job.title))
    if not jobs:
        out.print("There are no runs yet. `seatrial fix` makes one.")


@command.command
def show(run: str = "last", /, *, transcript: bool = False, json: Json = False) -> None:
    """Show a run, by the start of its id.

    Parameters
    ----------
    transcript
        Show each prompt and reply too.
    """
    record = Record.find(run)
    job = record.load()
    exchanges = job.spent.exchanges if transcript else {}
    if json:
        print_json(job.answer() | {"record": str(record.folder), "transcript": exchanges})
        return
    for key, exchange in exchanges.items():
        out.print(plain(f"\n── {key}: to {exchange.model}"), style="bold cyan")
        out.print(plain(exchange.prompt))
        out.print(f"── {key}: its answer", style="bold cyan")
        calls = (f"{call.tool} {call.arguments}" for call in exchange.reply.calls)
        out.print(plain("\n".join((exchange.reply.text, *calls))).strip())
    present(job)
    advise(job, record)
    out.print(Text.assemble(("Record  ", "bold"), str(record.folder)))


@command.command
async def apply(run: str = "last", /, *, json: Json = False) -> None:
    """Write a run's change to its checkout, unless those files have changed since."""
    job = _offered(run)
    async with open_origin(job.start.origin) as repo:
        await apply_run(repo, job)
    if json:
        print_json({"run": job.id, "status": job.ending.status, "applied": True})
        return
    out.print(f"Applied run {job.id} ({job.ending.status}) to {plain(job.start.origin)}.")


@command.command
async def prove(
    run: str = "last",
    /,
    *,
    accept: Accept = (),
    config: Config = None,
    sandbox: SandboxName = None,
    json: Json = False,
) -> int:
    """Repeat a run's proof, on the very files that it started from."""
    job, settings = _offered(run), await settings_with_sandbox(sandbox=sandbox)
    async with open_origin(job.start.origin) as repo:
        base = await job.start.restore(repo)
        head = replace(base, tree=await base.tree.apply(job.ending.patch))
        with progress():
            proof = await prove_change(repo, base, head, settings, config, accept=accept)
    (print_json if json else receipt.show)(proof)
    return proof.exit_code


@command.command
def rate(run: str, rating: Literal["correct", "wrong"], /) -> None:
    """Say whether a run's change was right. Later fixes learn from it only if it was."""
    job = _offered(run)
    Memory(job.start.origin).rate(job, correct=rating == "correct")
    out.print(f"Run {job.id} is rated {rating}.")
