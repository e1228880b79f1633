"""Fix, review, validate and debug, until the gate is satisfied or the retries are spent."""

import asyncio
from dataclasses import dataclass, replace

from seatrial.core import events
from seatrial.core.errors import CannotRun, SeatrialError
from seatrial.core.markdown import fence
from seatrial.core.text import clip, count
from seatrial.fix.attempt import Attempt, Stopped
from seatrial.fix.job import Job, Outcome, Status
from seatrial.fix.review import probe, review
from seatrial.fix.veil import WITHHELD
from seatrial.models.failures import TooLong, Unusable
from seatrial.models.ledger import OutOfBudget
from seatrial.proof.receipt import Receipt, Scope, Witness
from seatrial.repo.change import Change

ANGLES = (
    "Correct the change, and submit again.",
    "Question your account of the cause, then correct the change and submit again.",
    "Look for a different and simpler fix, and submit that.",
)
"""Candidates of one retry start from the same conversation, and are nudged apart."""
EXHAUSTED = (Stopped, OutOfBudget, Unusable)


@dataclass(frozen=True)
class Judged:
    attempt: Attempt
    receipt: Receipt
    told: Receipt
    """The receipt that models may read: see `veil`."""
    fault: str
    """The first failure, exactly, for the next try. Empty if there is none."""
    objection: str = ""
    review: str = ""

    @property
    def rank(self) -> tuple[int, ...]:
        """Lowest is best. Tests do not count towards length, or the weakest would win."""
        flaws = self.fault, self.objection, self.attempt.dispute, self.receipt.verdict != "proven"
        return *map(bool, flaws), Change(self.attempt.base, self.attempt.source).size


@dataclass
class Solver:
    job: Job
    attempt: Attempt
    """The latest, which is what `--continue` goes on from."""
    fallback: Judged | None = None
    """The latest change that the gate let through, but the review did not."""

    async def run(self) -> Outcome:
        try:
            return await self._rounds()
        except (*EXHAUSTED, TooLong) as error:
            if self.fallback is None:
                raise
            reason = self.fallback.objection or "The change has not been reviewed."
            return await self._unsettled(self.fallback, f"{reason}\n{error.message}")

    async def _rounds(self) -> Outcome:
        with events.stage("fix") as stage:
            stage.output = "stopped"
            judged = await self._try(self.attempt)
            _report(stage, judged)
        for retry in range(self.job.options.retries + 1):
            judged = await self._debug(judged, retry) if retry else judged
            self.attempt = judged.attempt
            if not (judged.fault or judged.objection):
                judged = await self._review(judged)
            if not (judged.fault or judged.objection):
                judged = await self._validate(judged)
            if not (judged.fault or judged.objection):
                return self._offer(judged)
        if self.fallback:
            return await self._unsettled(self.fallback, self.fallback.objection)
        return self._give_up(judged)

    async def _try(self, attempt: Attempt) -> Judged:
        await attempt.work()
        judged = await self._prove(attempt, "affected")
        if judged.fault or attempt.dispute:
            return judged
        return replace(judged, objection=await probe(attempt, attempt.draft.probe) or "")

    async def _prove(self, attempt: Attempt, scope: Scope) -> Judged:
        test = attempt.reproduction
        # A test that was there already may be one that the change does not seem to affect.
        named = test.files if test and not test.edits and scope == "affected" else ()
        receipt = await attempt.session.gate.prove(attempt.head, scope=scope, tests=named)
        if receipt.verdict == "cannot-test" and scope == "affected":
            return await self._prove(attempt, "all")  # a few tests may say little where all do not
        if receipt.verdict == "cannot-test":
            raise CannotTest(receipt)
        fault, veiled = _fault(attempt, receipt), attempt.session.veiled
        if not veiled or not (fault or receipt.open_findings):
            return Judged(attempt, receipt, receipt, fault)
        told = await veiled.prove(attempt.head, scope=scope, tests=named)
        return Judged(attempt, receipt, told, fault and (_fault(attempt, told) or WITHHELD))

    async def _review(self, judged: Judged) -> Judged:
        self.fallback = judged
        with events.stage("review") as stage:
            objection, stage.output = await review(judged.attempt, self.job.request, judged.told)
            stage.failed = bool(objection)
        judged = replace(judged, objection=objection, review=stage.output)
        self.fallback = judged if objection else None
        return judged

    async def _validate(self, judged: Judged) -> Judged:
        with events.stage("validate", "the whole suite") as stage:
            whole = await self._prove(judged.attempt, "all")
            stage.output, stage.failed = whole.receipt.verdict, bool(whole.fault)
        return replace(whole, review=judged.review)

    async def _debug(self, last: Judged, retry: int) -> Judged:
        session, options = last.attempt.session, self.job.options
        model = session.strong_model if retry == options.retries else session.model
        news = last.fault or f"The review did not pass.\n{last.objection}"
        forks = [
            last.attempt.fork(f"retry {retry}.{n + 1}", model, f"{news}\n{ANGLES[n % len(ANGLES)]}")
            for n in range(options.candidates)
        ]
        title = f"retry {retry} of {options.retries}, {count(len(forks), 'candidate')}"
        with events.stage("debug", f"{title} from {model.name}") as stage:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._candidate(fork)) for fork in forks]
            ends = [task.result() for task in tasks]
            if not (finished := [each for each in ends if isinstance(each, Judged)]):
                self.attempt = forks[0]
                raise next(each for each in ends if isinstance(each, Exception))
            _report(stage, best := min(finished, key=lambda each: each.rank))
        return best

    async def _candidate(self, attempt: Attempt) -> Judged | Exception:
        """One candidate's failure must not end the others."""
        try:
            return await self._try(attempt)
        except SeatrialError as error:
            return error

    async def _unsettled(self, judged: Judged, reason: str) -> Outcome:
        self.attempt, whole = judged.attempt, await self._validate(judged)
        if whole.fault:
            return self._give_up(whole)
        return self._offer(whole, doubt=reason)

    def _give_up(self, judged: Judged) -> Outcome:
        tries = count(self.job.options.retries + 1, "attempt")
        reason = clip(judged.fault or judged.objection, 1500)
        message = f"No change was proven in {tries}. {reason}"
        return Outcome("gave-up", message, receipt=judged.receipt)

    def _offer(self, judged: Judged, doubt: str = "") -> Outcome:
        attempt, receipt = judged.attempt, judged.receipt
        status: Status
        if doubt or receipt.verdict == "needs-decision":
            doubts = (each.message for each in judged.told.open_findings)
            status, message = "needs-decision", doubt or next(doubts, "See the receipt.")
        elif _proven(attempt, receipt):
            status, message = "fixed", attempt.draft.summary
        else:
            status, message = "unproven", f"No test shows this change. {attempt.draft.summary}"
        patch = Change(attempt.base, attempt.head).patch
        return Outcome(status, message, patch=patch, receipt=receipt, review=judged.review)


class CannotTest(CannotRun):
    def __init__(self, receipt: Receipt) -> None:
        cause = next(each for each in receipt.findings if each.verdict == "cannot-test")
        super().__init__(f"{cause.message}\n{clip(cause.output, 2000)}".strip(), cause.todo)
        self.receipt = receipt


def _report(stage: events.Stage, judged: Judged) -> None:
    change = Change(judged.attempt.base, judged.attempt.source)
    trouble = (judged.fault or judged.objection).split("\n")[0]
    stage.output = trouble or f"{count(change.size, 'line')} in {', '.join(change.paths)}"
    stage.failed = bool(trouble)


def _witnesses(attempt: Attempt, receipt: Receipt) -> tuple[Witness, ...]:
    """Those of the reproduction. Another test that starts to pass says nothing of the report."""
    test = attempt.reproduction
    return tuple(
        each
        for each in receipt.witnesses
        if test and (each.id in test.failing or each.file in test.files)
    )


def _proven(attempt: Attempt, receipt: Receipt) -> bool:
    own = replace(receipt, witnesses=_witnesses(attempt, receipt))
    feature = attempt.draft.plan is not None and attempt.draft.plan.kind == "feature"
    return own.fixes_a_bug or (feature and own.verdict == "proven" and bool(own.witnesses))


def _fault(attempt: Attempt, receipt: Receipt) -> str:
    """Why this change cannot be offered. A doubt is no fault: a person settles those."""
    if rejections := [each for each in receipt.open_findings if each.verdict == "rejected"]:
        first, *rest = rejections
        place = f"{first.file}:{first.line}: " if first.file and first.line else ""
        lines = [f"Rejected: {place}{first.message}", first.output and fence(clip(first.output))]
        return "\n".join(filter(None, [*lines, *(f"Also: {each.message}" for each in rest[:5])]))
    untestable = attempt.draft.plan is not None and attempt.draft.plan.kind == "other"
    if _proven(attempt, receipt) or receipt.verdict == "needs-decision":
        return ""
    if receipt.witnesses and not _witnesses(attempt, receipt):
        other = receipt.witnesses[0].id
        return (
            f"Not proven: {other} now passes, but no test of `reproduce` shows the change.\n"
            "If that test fails for the reported reason, name its file in existing."
        )
    if untestable:
        return ""
    if receipt.witnesses:
        return (
            "Not proven: the test fails before only because a name is new.\n"
            "A bug's test has to show the wrong behaviour of code that exists."
        )
    reasons = [f"{test}: {why}" for test, why in receipt.not_witnesses.items()][:5]
    return "\n".join(("Not proven: no test shows the change.", *(reasons or receipt.summary)))
