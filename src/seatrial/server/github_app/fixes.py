"""A labelled issue becomes a fix, and a comment on its pull request a revision."""

from dataclasses import replace

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.fix.job import Job
from seatrial.github.items import Pull, report_of
from seatrial.publish.publisher import STOP_LABEL
from seatrial.server.github_app import pulls
from seatrial.server.github_app.events import Effect, Event, Ignored, Later
from seatrial.server.github_app.payloads import LABEL, instruction
from seatrial.server.github_app.tokens import on_repository
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.submission import Order, queue
from seatrial.server.tasks.tables import ENDED, Task


async def labelled(event: Event) -> Effect:
    """The report is the payload's, for anyone who opened the issue can edit it afterwards."""
    issue, repo = event.payload.issue, event.repo
    assert issue
    async with on_repository(event.service, repo, {"issues": "read"}) as github:
        login = await event.writer(github, event.payload.sender)
        present = await github.get(f"/repos/{repo.name}/issues/{issue.number}")
    labels = [each["name"].lower() for each in present["labels"]]
    if present["state"] != "open" or LABEL not in labels:
        event.allow_for_lag()
        raise Ignored("The issue is closed, or no longer has the label.")
    url = event.url("issues", issue.number)
    order = Order("fix", report_of(msgspec.to_builtins(issue)), repo.url, options={"issue": url})

    def effect(db: Session) -> str:
        if _under_way(db, event, "issue", url):
            raise Ignored("A fix of this issue is under way.")
        task = queue(db, event.service, repo.account_id, order)
        lifecycle.log(db, task, "github", "done", f"{login} labelled {url}.")
        return f"Fixing it, for {login}."

    return effect


async def commented(event: Event) -> Effect:
    issue, comment = event.payload.issue, event.payload.comment
    assert issue and comment
    with event.service.db.read() as db:
        # This comes before the pull request is read, as a revision changes its head.
        if _under_way(db, event, "revises", issue.number):
            raise Later("Waiting for the revision before it.")
    async with on_repository(event.service, event.repo, pulls.READ) as github:
        login = await event.writer(github, comment.user)
        pull, _ = await event.pull(github, issue.number)

    def effect(db: Session) -> str:
        task = _revise(db, event, _shipped(db, event, pull), pull, instruction(comment.body))
        lifecycle.log(db, task, "github", "done", f"{login} asked for it on {pull.url}.")
        return f"Revising it, for {login}."

    return effect


def _shipped(db: Session, event: Event, pull: Pull) -> Task:
    """The fix that a pull request holds. No model is paid for what could not be pushed."""
    known = Task.pr_state.in_(("open", "closed", "merged")), Task.pr_url == pull.url
    theirs = select(Task).where(*known, Task.account_id == event.repo.account_id)
    task = db.scalar(theirs.order_by(Task.ended_at.desc()).limit(1))
    if not (task and task.task_type == "fix" and task.result):
        raise Ignored("Only the pull request of one of this team's fixes can be revised.")
    if pull.state != "open" or STOP_LABEL in map(str.lower, pull.labels):
        raise Ignored(f"The pull request is closed, or labelled {STOP_LABEL}.")
    if pull.head_commit != task.result["pull_requests"][0]["commit"]:
        event.allow_for_lag()
        raise Ignored("Someone else has pushed to it, so the branch is theirs now.")
    return task


def _revise(db: Session, event: Event, earlier: Task, pull: Pull, words: str) -> Task:
    """A fix that goes on from the earlier one's conversation, and so comes to its branch."""
    assert earlier.state
    job = msgspec.convert(earlier.state["job"], Job).continued(words)
    options = {"issue": job.issue, "revises": pull.number}
    title = f"Revise #{pull.number}: {words}"
    order = Order("fix", job.request, event.repo.url, earlier.base_branch, None, options, title)
    task = queue(db, event.service, event.repo.account_id, order)
    task.state = {"job": msgspec.to_builtins(replace(job, id=str(task.id)))}
    return task


def _under_way(db: Session, event: Event, option: str, value: object) -> bool:
    theirs = Task.account_id == event.repo.account_id, Task.of_repository(event.repo.url)
    active = select(Task.options).where(*theirs, Task.status.not_in(ENDED))
    return any(options.get(option) == value for options in db.scalars(active))
