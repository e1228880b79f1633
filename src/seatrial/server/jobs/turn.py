"""One turn of a task: from its step's start to the task's next status."""

import asyncio
import logging
import pkgutil
from contextlib import suppress
from dataclasses import replace
from functools import partial

import msgspec
from sqlalchemy.orm import Session

from seatrial.core.errors import CannotRun, expected
from seatrial.server.accounts.tables import Account
from seatrial.server.jobs.fence import Fence, Stale, is_outage
from seatrial.server.jobs.hints import for_users
from seatrial.server.jobs.host import BUG, Host
from seatrial.server.jobs.messages import Allowance, Assignment, Result
from seatrial.server.jobs.registry import ENDINGS
from seatrial.server.jobs.surroundings import job_settings
from seatrial.server.service import Service
from seatrial.server.tasks import lifecycle, usage
from seatrial.server.tasks.tables import Task

logger = logging.getLogger(__name__)
MOST_ATTEMPTS = 5
NO_ANSWER = ("failed", "cannot-test")
_COPIED = ("outcome", "message", "work_plan", "diff", "result", "lesson", "pr_url", "deployed_url")


def take_turn(fence: Fence) -> None:
    """Safe to repeat, here or on another worker."""
    with suppress(Stale):
        try:
            _try_until_settled(fence)
        except Stale:
            raise
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("A turn failed.", extra={"task": fence.task_id})
            failure = Result.failure(expected(error) or CannotRun(BUG, "Tell the operator."))
            fence.write(partial(settle, fence.service, failure))


def requeue(fence: Fence) -> None:
    """For a turn that was cut short. Its attempt still counts."""
    with suppress(Stale):
        fence.write(lambda db, task: lifecycle.enqueue(task, task.step))


def _try_until_settled(fence: Fence) -> None:
    while not fence.stopping.is_set():
        if not (begun := fence.write(partial(_begin, fence.service))):
            return
        fence.attempt, account, assignment = begun
        if result := asyncio.run(Host(fence, account, assignment).perform()):
            fence.write(partial(settle, fence.service, result))
            return
    fence.write(_hand_back)


def _hand_back(db: Session, task: Task) -> None:
    lifecycle.log(db, task, "worker", "note", "Its worker is stopping. Another will go on.")
    task.attempt = 0
    lifecycle.enqueue(task, task.step)


def _begin(service: Service, db: Session, task: Task) -> tuple[int, Account, Assignment] | None:
    """None if the task has nothing to run after all."""
    account = db.get_one(Account, task.account_id)
    if task.attempt >= MOST_ATTEMPTS:
        message = f"The task was cut short {MOST_ATTEMPTS} times, so it is not started again."
        hint = "It may need more memory than a worker has: tell the operator."
        settle(service, Result("failed", message, hint, ok=False), db, task)
    elif task.step == "publish" and task.diff and _needs_approval(task):
        lifecycle.pause(db, task, "diff", "publish", service.server.approval_minutes)
    elif task.step == "publish" and task.mode == "preview":
        settle(service, Result(), db, task)
    else:
        if task.attempt:
            lifecycle.log(db, task, "worker", "note", "It was cut short, and is resumed.")
        task.attempt += 1
        return task.attempt, account, _assignment(service, account, task)
    return None


def _needs_approval(task: Task) -> bool:
    asks = task.approval_mode == "manual" or task.ended_at is not None
    return asks and task.approved != task.digest


def _assignment(service: Service, account: Account, task: Task) -> Assignment:
    plan, server, fork = account.plan, service.server, task.options.get("fork", False)
    allowance = Allowance(
        plan.max_files,
        plan.candidates,
        plan.retry,
        plan.private_repositories,
        account.drift_with_model,
        server.repository_mb,
        server.allow_private,
    )
    return Assignment(
        id=str(task.id),
        account_id=str(account.id),
        kind=task.options.get("kind", task.task_type),
        step=task.step,
        title=task.title,
        prompt=task.prompt,
        repo_url=task.repo_url,
        base_branch=task.base_branch,
        options=task.options,
        mode=task.mode,
        manual=task.approval_mode == "manual",
        diff=task.diff,
        result=task.result,
        state=task.state or {},
        site=server.github.site,
        public_url=server.public_url,
        allowance=allowance,
        settings=job_settings(service, task.repo_url, fork=fork),
        fork=fork,
        advisories=server.advisories,
    )


def settle(service: Service, result: Result, db: Session, task: Task) -> None:
    """Store a step's result, and move the locked task on."""
    task.attempt = 0
    task.state = {name: value for name, value in (task.state or {}).items() if name != "writing"}
    publishing = task.step == "publish" or task.ended_at
    if publishing and not result.ok:
        result = _unpublished(task, result)
    elif publishing:
        task.message, task.hint = task.state.get("said", (task.message, task.hint))
    _store(result, task)
    if result.then and result.approve and task.approval_mode == "manual":
        lifecycle.pause(db, task, result.approve, result.then, service.server.approval_minutes)
    elif result.then and (result.then, task.mode) != ("publish", "preview"):
        lifecycle.enqueue(task, result.then)
    else:
        _end(service, db, task, ok=result.ok)


def _unpublished(task: Task, failure: Result) -> Result:
    """The work is as good as it was, and a person can ask for its pull request again."""
    partly = task.pr_url or failure.pr_url
    task.mode = task.mode if partly else "preview"
    task.state = {"said": (task.message, task.hint)} | (task.state or {})
    hint = f"{failure.hint or ''} The work is kept: you can ask for that again."
    said = "Some of it was not published." if partly else "It was not published."
    return replace(failure, outcome=None, ok=True, message=f"{said} {failure.message}", hint=hint)


def _store(result: Result, task: Task) -> None:
    for name in _COPIED:
        if (value := getattr(result, name)) is not None:
            setattr(task, name, value)
    if result.hint is not None:
        task.hint = for_users(result.hint)
    if result.receipt:
        task.receipt = msgspec.to_builtins(result.receipt)
    if result.pr_url:
        task.pr_state = "open"
    task.base_branch = task.base_branch or result.base_branch


def _end(service: Service, db: Session, task: Task, *, ok: bool) -> None:
    if not ok and task.outcome in NO_ANSWER:
        usage.refund(db, task)
    task.status = "done" if ok else "failed"
    for name in ENDINGS:
        pkgutil.resolve_name(name)(db, service, task)
    lifecycle.end(db, task, "done" if ok else "failed", task.message, task.hint)
