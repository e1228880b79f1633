"""A fix: `start` plans, `solve` proves a change, and `publish` opens its pull request."""

from dataclasses import replace

import msgspec

from seatrial.core import events
from seatrial.core.errors import UsageError
from seatrial.core.text import plain
from seatrial.fix import steps
from seatrial.fix.job import Job, Options, Start
from seatrial.fix.memory import Lesson, recall
from seatrial.fix.proposal import proposal_of
from seatrial.fix.session import open_session
from seatrial.github.address import parse_item
from seatrial.github.items import read_issue
from seatrial.models.ledger import Spent
from seatrial.repo.repository import Repository
from seatrial.server.jobs.kinds.publishing import publish
from seatrial.server.jobs.messages import Result
from seatrial.server.jobs.step import Run

__all__ = ["publish", "solve", "start"]


async def start(run: Run) -> Result:
    """Where nobody has to approve the plan, this solves too: the install then overlaps both."""
    return await _work(run, until_planned=run.task.manual)


async def solve(run: Run) -> Result:
    return await _work(run, until_planned=False)


async def _work(run: Run, *, until_planned: bool) -> Result:
    def save(job: Job) -> None:
        run.save(job=replace(job, spent=Spent()), spent=job.spent)

    settings, ledger = run.model()
    async with run.repository() as repo:
        job = replace(run.saved("job", Job) or await _begin(run, repo), spent=ledger.spent)
        async with open_session(repo, job, settings, save) as session:
            job = job if job.draft.plan else await steps.plan(session, job)
            job = job if until_planned else await steps.solve(session, job)
    if job.outcome:
        return _ended(run, job)
    return replace(_shown(job), then="solve", approve="plan")


async def _begin(run: Run, repo: Repository) -> Job:
    task, allowed = run.task, run.task.allowance
    # With the option `issue`, the prompt is that issue's text, and never an address to read.
    report, closes = task.prompt, task.options.get("issue", "")
    issue = None if closes else parse_item(report)
    if issue and issue.repository.site != task.site:
        raise UsageError(f"Issues are read from {task.site} only.", "Give its text as the prompt.")
    if issue:
        with events.stage("github", issue.url):
            report = await read_issue(issue, run.token)
    lessons = msgspec.convert(run.channel.ask("lessons"), list[Lesson])
    return Job(
        plain(report),
        Start.of(repo, await repo.at(task.base_branch or "HEAD")),
        Options(allowed.max_files, Options.retries * allowed.retry, allowed.candidates),
        memory=recall(lessons, report),
        issue=issue.url if issue else closes,
        id=task.id,
    )


def _shown(job: Job) -> Result:
    plan = job.draft.plan
    text = plain(f"{plan.outline}\n\nCause: {plan.cause}") if plan else None
    return Result(work_plan=text, base_branch=job.start.name)


def _ended(run: Run, job: Job) -> Result:
    ending = job.ending
    said = {"summary": job.draft.summary, "review": ending.review}
    result = replace(
        _shown(job),
        outcome=ending.status,
        message=ending.message,
        hint=ending.hint,
        ok=ending.status == "fixed",
        diff=ending.patch or None,
        receipt=ending.receipt,
        result=said | {"usage": job.spent.usage.as_json()},
    )
    if not result.ok:
        return result
    # With the account in its key, one person's run never replaces another's pull request.
    proposal = proposal_of(job)
    run.save(proposals=[replace(proposal, key=f"{proposal.key}\n{run.task.account_id}")])
    events.emit("remember", "done", "Later fixes learn from it once it is merged or rated correct.")
    lesson = msgspec.to_builtins(Lesson.of(job))
    return replace(result, lesson=lesson, then="publish", approve="diff")
