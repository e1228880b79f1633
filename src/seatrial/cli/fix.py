"""`seatrial fix`."""

import asyncio
import shlex
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, TypeVar

from cyclopts import Parameter, validators

from seatrial.cli.options import Count, Report, read_report
from seatrial.cli.output import coloured_diff, err, print_json
from seatrial.cli.producing import Producing
from seatrial.cli.progress import Progress, progress
from seatrial.cli.runs import advise, apply_run, going_on, open_origin, present
from seatrial.cli.sandbox import ask, settings_with_sandbox
from seatrial.core import events
from seatrial.core.config import Budget, Settings, load_settings
from seatrial.core.errors import CannotRun, SeatrialError, UsageError, expected
from seatrial.core.text import plain
from seatrial.fix.job import Job, Options, Outcome, Start
from seatrial.fix.memory import Memory, recall
from seatrial.fix.records import Record
from seatrial.fix.session import open_session
from seatrial.fix.steps import plan, solve
from seatrial.github.address import Item, parse_item
from seatrial.models.model import chosen
from seatrial.repo.repository import Repository, Snapshot, open_repository

if TYPE_CHECKING:
    from seatrial.publish.publisher import Publisher

STAGES = (
    *("snapshot", "github", "model", "install", "locate", "plan", "inspect", "reproduce"),
    *("fix", "review", "validate", "debug", "publish"),
)
RECENT_RUNS = 50
Dollars = Annotated[float | None, Parameter(validator=validators.Number(gt=0))]
T = TypeVar("T", Options, Budget)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Flags(Producing):
    """
    Parameters
    ----------
    strong_model
        The model of the last retry; "" for none.
    approve
        Ask after the plan, and again before the diff is applied or published.
    resume
        Go on from this run, or `last`. REPORT is then a hint.
    max_files
        How many source files the fix may change (5).
    retries
        How often a failed attempt is debugged (2).
    candidates
        How many attempts each retry makes side by side (3).
    allow
        A glob of protected files, such as a manifest, that the fix may change.
    usd
        The most to spend, in dollars (2).
    calls
        The most model calls (40).
    """

    strong_model: str | None = None
    approve: bool = False
    resume: Annotated[str | None, Parameter(name="--continue")] = None
    max_files: Count = None
    retries: Annotated[int | None, Parameter(validator=validators.Number(gte=0))] = None
    candidates: Count = None
    allow: tuple[str, ...] | None = None
    usd: Annotated[Dollars, Parameter(name="--max-usd")] = None
    calls: Annotated[Count, Parameter(name="--max-calls")] = None

    def over(self, defaults: T) -> T:
        given = {each.name: getattr(self, each.name, None) for each in fields(defaults)}
        return replace(
            defaults, **{key: value for key, value in given.items() if value is not None}
        )

    def again(self) -> tuple[str, ...]:
        """The flags that a job does not keep, and that `--continue` would otherwise lose."""
        values = {
            "--model": self.model,
            "--strong-model": self.strong_model,
            "--max-usd": self.usd,
            "--max-calls": self.calls,
            "--config": self.config and self.config.resolve(),
            "--sandbox": self.sandbox,
        }
        given = [str(word) for pair in values.items() if pair[1] is not None for word in pair]
        switches = ("approve", "apply", "pr", "ready")
        return *given, *(f"--{name}" for name in switches if getattr(self, name))


async def command(report: Report = "", /, *, flags: Flags = Flags()) -> int:
    """Reproduce a reported bug in a test, fix it with a model, and prove the fix.

    REPORT may also be the URL of a GitHub issue. The fix is saved as a patch, and your checkout
    stays as it is. Exits with 0 only for `fixed`.
    """
    flags.check()
    if flags.approve and (report == "-" or not sys.stdin.isatty()):
        raise UsageError("--approve needs a terminal to ask on.", "Give the report as an argument.")
    text = "" if flags.resume and not report else read_report(report)
    async with AsyncExitStack() as stack:
        earlier = Record.find(flags.resume).load().continued(text) if flags.resume else None
        issue = None if earlier else parse_item(text)
        repo = await _repository(stack, flags, earlier, issue)
        settings = await _settings(flags)
        view = stack.enter_context(progress(STAGES))
        publisher = await _publisher(stack, repo, flags, earlier) if flags.pr else None
        job = earlier or await _begin(
            repo, publisher.start if publisher else await flags.start(repo), text, issue
        )
        job = replace(job, options=flags.over(job.options), flags=flags.again())
        if publisher:
            await publisher.ensure_welcome(job.issue or job.report)
        run = Run(repo, settings, flags, Record.create(job), view, publisher)
        with events.listen(run.record.log):
            job = await run.work(job)
            return await run.finish(job)


async def _repository(
    stack: AsyncExitStack, flags: Flags, earlier: Job | None, issue: Item | None
) -> Repository:
    if earlier and flags.base:
        raise UsageError("A run keeps the base that it began with.", "Leave out --base.")
    origin = earlier.start.origin if earlier and flags.repo == "." else None
    try:
        opening = open_origin(origin) if origin else open_repository(flags.repo)
        repo = await stack.enter_async_context(opening)
    except UsageError:
        if issue is None or flags.repo != ".":
            raise
        repo = await stack.enter_async_context(open_origin(issue.repository.git_url))
    flags.check_place(repo)
    await repo.at()
    return repo


async def _settings(flags: Flags) -> Settings:
    names = {"model": flags.model, "strong_model": flags.strong_model}
    chosen(load_settings(**names))
    settings = await settings_with_sandbox(sandbox=flags.sandbox, **names)
    return replace(settings, budget=flags.over(settings.budget))


async def _publisher(
    stack: AsyncExitStack, repo: Repository, flags: Flags, earlier: Job | None
) -> "Publisher":
    from seatrial.publish.publisher import open_publisher

    if earlier and earlier.start.dirty:
        message = f"Run {flags.resume} began with uncommitted work, which a pull request lacks."
        raise UsageError(message, "Start a new fix with --pr.")
    base = earlier.start.name if earlier else flags.base
    return await stack.enter_async_context(open_publisher(repo, base))


async def _begin(repo: Repository, base: Snapshot, report: str, issue: Item | None) -> Job:
    if issue:
        from seatrial.github.items import read_issue

        report = await read_issue(issue)
    memory = Memory(repo.origin)
    memory.notice(base.tree, Record.latest(RECENT_RUNS))
    recalled = recall(memory.lessons(), report)
    return Job(
        plain(report), Start.of(repo, base), memory=recalled, issue=issue.url if issue else ""
    )


@dataclass(frozen=True)
class Run:
    repo: Repository
    settings: Settings
    flags: Flags
    record: Record
    view: Progress
    publisher: "Publisher | None"

    async def work(self, job: Job) -> Job:
        try:
            return await self._steps(job)
        except UsageError:
            if not self.flags.resume and not self.record.load().spent.usage.calls:
                self.record.discard()  # it never began
            raise
        except asyncio.CancelledError:
            err.print(f"Nothing was changed. To go on: {going_on(job)}")
            err.print(str(self.record.load().spent.usage), style="dim")
            raise
        except Exception as error:
            if not (known := expected(error)):
                raise
            hint = f"{known.hint}\nTo go on: {going_on(job)}"
            try:
                return self._end(self.record.load(), Outcome("failed", known.message, known.hint))
            except OSError:
                raise CannotRun(known.message, hint) from error

    async def _steps(self, job: Job) -> Job:
        save, config = self.record.save, self.flags.config
        async with open_session(self.repo, job, self.settings, save, config) as session:
            job = await plan(session, job)
            if not job.outcome and not await self._approved("Carry out this plan?"):
                return self._end(job, Outcome("gave-up", "You declined the plan."))
            job = await solve(session, job)
        if (receipt := job.ending.receipt) and job.ending.patch:
            receipt = replace(receipt, repeat=self._repeat(job))
            return self._end(job, replace(job.ending, receipt=receipt))
        return job

    def _end(self, job: Job, outcome: Outcome) -> Job:
        self.record.save(job := replace(job, outcome=outcome))
        return job

    def _repeat(self, job: Job) -> str:
        start, flags = job.start, self.flags
        words = ["prove", "--repo", start.origin, "--base", start.commit[:12], "--patch"]
        words = ["runs", "prove", job.id] if start.dirty else [*words, str(self.record.patch)]
        words += ["--config", str(flags.config.resolve())] if flags.config else []
        words += ["--sandbox", flags.sandbox] if flags.sandbox else []
        return shlex.join(["seatrial", *words])

    async def _approved(self, question: str) -> bool:
        if not self.flags.approve:
            return True
        with self.view.paused():
            return await ask(question)

    async def finish(self, job: Job) -> int:
        flags, answer = self.flags, job.answer() | {"applied": False}
        answer["patch_file"] = str(self.record.patch) if job.ending.patch else None
        with self.view.paused():
            if not flags.json:
                present(job)
            elif flags.approve:
                err.print(coloured_diff(job.ending.patch))
        try:
            await self._deliver(job, answer)
        except SeatrialError as error:
            if not flags.json:
                advise(job, self.record, applied=bool(answer["applied"]), refused=flags.apply)
                raise
            print_json(answer | {"error": error.message, "hint": error.hint})
            return error.exit_code
        with self.view.paused():
            if flags.json:
                print_json(answer)
            else:
                advise(job, self.record, applied=bool(answer["applied"]))
        return job.ending.exit_code

    async def _deliver(self, job: Job, answer: dict[str, object]) -> None:
        """Only a proven fix is applied. An unproven change may be proposed, for people to judge."""
        flags, status = self.flags, job.ending.status
        wanted = flags.apply or (flags.approve and not flags.pr and self.repo.checkout)
        if status == "fixed" and wanted and await self._approved("Write it to your checkout?"):
            await apply_run(self.repo, job)
            answer["applied"] = True
        elif flags.apply and job.ending.patch and status != "fixed":
            with self.view.paused():
                err.print("It was not applied, as --apply writes only a proven fix.")
        offered = self.publisher if status in ("fixed", "unproven") else None
        if offered and await self._approved("Open the pull request?"):
            from seatrial.fix.proposal import proposal_of

            answer["pull_request"] = await offered.publish(proposal_of(job), draft=not flags.ready)
