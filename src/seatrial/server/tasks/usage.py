"""Quotas, the rate limit and spending. Each holds across processes, under the account's lock."""

import math
from datetime import datetime
from uuid import UUID

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from seatrial.core.text import count
from seatrial.server.accounts.tables import Account
from seatrial.server.database import locked, now
from seatrial.server.errors import Refusal
from seatrial.server.tasks.tables import Month, Task

ASK = "Wait for next month, or ask an admin for another plan."


def _month(moment: datetime) -> str:
    return f"{moment:%Y-%m}"


def this_month(db: Session, account_id: UUID) -> Month:
    key = {"account_id": account_id, "month": _month(now())}
    return db.get(Month, key, populate_existing=True) or Month(**key, tasks=0, usd=0)


def history(db: Session, account_id: UUID) -> list[Month]:
    months = select(Month).where(Month.account_id == account_id).order_by(Month.month.desc())
    return list(db.scalars(months))


def pace(account: Account, per_minute: int) -> None:
    """Count a submission of a locked account, or refuse it."""
    moment = now().timestamp()
    recent = [each for each in account.submissions if each > moment - 60]
    if len(recent) >= per_minute:
        wait = max(1, math.ceil(recent[-per_minute] + 60 - moment))
        message = f"An account can submit {count(per_minute, 'task')} a minute."
        raise Refusal("RATE_LIMITED", message, f"Try in {wait} s.", {"Retry-After": str(wait)})
    account.submissions = [*recent, moment]


def admit(db: Session, account: Account, task: Task, *, spends: bool) -> None:
    """Take the task's credit from a locked account, or refuse it."""
    plan, used = account.plan, this_month(db, account.id)
    if task.credit and plan.tasks_per_month is not None and used.tasks >= plan.tasks_per_month:
        code = "FREE_LIMIT_REACHED" if plan.name == "free" else "NO_CREDITS"
        allowed = count(plan.tasks_per_month, "task")
        raise Refusal(code, f"The {plan.name} plan has {allowed} a month, and none is left.", ASK)
    if spends and used.usd >= plan.usd_per_month:
        raise _capped(plan.usd_per_month)
    db.add(used)
    _add(db, task, tasks=int(task.credit))


def refund(db: Session, task: Task) -> None:
    _add(db, task, tasks=-int(task.credit))
    task.credit = False


def grant(db: Session, task: Task, budget_usd: float) -> float:
    """What a locked, running task may spend in all: its budget, or what the cap leaves of it."""
    account = locked(db, Account, task.account_id)
    assert account
    others = Task.account_id == account.id, Task.status == "running", Task.id != task.id
    held = select(func.coalesce(func.sum(Task.budget_usd - Task.charged_usd), 0.0)).where(
        *others, Task.budget_usd > Task.charged_usd
    )
    # One statement, so that a charge which lands meanwhile is counted once.
    left = db.scalar(
        select(account.plan.usd_per_month - Month.usd - held.scalar_subquery()).where(
            Month.account_id == account.id, Month.month == _month(task.created_at)
        )
    )
    if left is None or left <= 0:
        raise _capped(account.plan.usd_per_month)
    task.budget_usd = min(budget_usd, task.charged_usd + left)
    return task.budget_usd


def charge(db: Session, task: Task, total_usd: float, *, priced: bool = True) -> None:
    """Record all that a locked task has spent so far. Saying it twice charges once."""
    total_usd = max(total_usd, task.charged_usd)
    _add(db, task, usd=total_usd - task.charged_usd)
    task.charged_usd, task.cost_usd = total_usd, round(total_usd, 6) if priced else None


def _add(db: Session, task: Task, tasks: int = 0, usd: float = 0) -> None:
    """A task belongs to the month in which it was submitted."""
    row = Month.account_id == task.account_id, Month.month == _month(task.created_at)
    db.execute(update(Month).where(*row).values(tasks=Month.tasks + tasks, usd=Month.usd + usd))


def _capped(usd: float) -> Refusal:
    message = f"This month's spending cap of ${usd:g} is used, or held by running tasks."
    return Refusal("SPEND_CAP_REACHED", message, ASK)
