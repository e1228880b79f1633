"""Finds out what became of pull requests, where GitHub sends no webhook or one was missed."""

import asyncio
import logging
from collections import defaultdict
from datetime import timedelta
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from seatrial.core.errors import CannotRun, UsageError
from seatrial.github.address import pull_at
from seatrial.github.client import connect
from seatrial.github.items import Pull
from seatrial.server.accounts.tables import Account, GitHubLink
from seatrial.server.database import now
from seatrial.server.jobs.credentials import token_source
from seatrial.server.service import Service
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import Task

logger = logging.getLogger(__name__)
SOONEST, LATEST = timedelta(minutes=1), timedelta(hours=6)
PER_ACCOUNT = 5
"""Tasks, for each worker and minute. GitHub allows a person 5,000 requests an hour."""


def record_pull(db: Session, url: str, state: str, account_id: UUID) -> None:
    """An account's pull request is now `open`, `closed` or `merged`. A merge is for good."""
    states = Task.pr_state.in_(("open", "closed"))
    several = (Task.task_type == "drift") & Task.of_repository(url.rpartition("/pull/")[0])
    theirs = Task.account_id == account_id, (Task.pr_url == url) | several
    tasks = select(Task).where(states, *theirs).order_by(Task.id)
    held = db.scalars(tasks.with_for_update(key_share=True)).all()
    behind = [task for task in held if _states(task).get(url) not in (None, "merged", state)]
    behind.sort(key=lambda task: task.ended_at or task.created_at)
    for task in behind:
        _record(db, task, url, state, last=task is behind[-1])


def _states(task: Task) -> dict[str, str]:
    """Of each of its pull requests. A drift task has one for each advisory."""
    pulls = (task.result or {}).get("pull_requests", ())
    own = {task.pr_url or "": task.pr_state or ""}
    return own | {each["url"]: each.get("state", "open") for each in pulls}


def _record(db: Session, task: Task, url: str, state: str, *, last: bool) -> None:
    """The task names this one in its webhook, and afterwards one that is still open, if any is."""
    if task.result and (pulls := task.result.get("pull_requests")):
        pulls = [each | {"state": state} if each["url"] == url else each for each in pulls]
        task.result = task.result | {"pull_requests": pulls}
    task.pr_url = url
    if state == "merged" and last:  # each revision replaces the commit of the one before
        lifecycle.merged(db, task)
    else:
        task.pr_state = state
    if waiting := _open(task):
        task.pr_url, task.pr_state = waiting[0], "open"


def _open(task: Task) -> list[str]:
    return [url for url, state in _states(task).items() if state == "open"]


def poll_merges(service: Service) -> None:
    for account, urls in _due(service).items():
        try:
            for url in urls:
                if (state := asyncio.run(_state(service, account, url))) != "open":
                    with service.db.write() as db:
                        record_pull(db, url, state, account.id)
        except CannotRun as error:  # such as the rate limit, which the rest would only meet too
            logger.warning(error.message, extra={"account": account.id})


def _due(service: Service) -> dict[Account, set[str]]:
    """Each is put off by a tenth of its age, which also keeps other workers away from it."""
    due = Task.pr_state == "open", Task.pr_due_at <= now()
    place = func.row_number().over(partition_by=Task.account_id, order_by=Task.pr_due_at)
    teams = select(Account.id).where(Account.team)
    linked = Task.account_id.in_(select(GitHubLink.account_id).union(teams))
    ranked = select(Task.id, place.label("place")).where(*due, linked).subquery()
    first = Task.id.in_(select(ranked.c.id).where(ranked.c.place <= PER_ACCOUNT))
    tasks = select(Task).where(*due, first).with_for_update(key_share=True, skip_locked=True)
    found: dict[Account, set[str]] = defaultdict(set)
    with service.db.write() as db:
        for task in db.scalars(tasks).all():
            age = now() - (task.ended_at or task.created_at)
            task.pr_due_at = now() + min(max(age / 10, SOONEST), LATEST)
            found[db.get_one(Account, task.account_id)].update(_open(task))
    return found


async def _state(service: Service, account: Account, url: str) -> str:
    try:
        item = pull_at(url)
        address = item.repository
        async with connect(address.site, token_source(service, account, address.git_url)) as github:
            github.require_token()
            return Pull.of(await github.get(f"/repos/{address}/pulls/{item.number}")).state
    except UsageError:  # out of this account's sight, for now
        return "open"
