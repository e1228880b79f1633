"""Tasks, their logs, and what each account has used."""

import hashlib
from datetime import datetime
from typing import Any, Literal
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Computed, ForeignKey, Index, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from seatrial.server.accounts.tables import Account
from seatrial.server.database import Table, now

Status = Literal[
    "queued", "running", "awaiting_plan", "awaiting_diff", "done", "failed", "cancelled"
]
Kind = Literal["fix", "drift", "prove", "scaffold"]
Mode = Literal["preview", "pr"]
Stage = Literal["plan", "diff"]
WAITING = ("awaiting_plan", "awaiting_diff")
ENDED = ("done", "failed", "cancelled")
_REPO_KEY = (
    "lower(CASE WHEN lower(substr(repo_url, length(repo_url) - 3)) = '.git'"
    " THEN substr(repo_url, 1, length(repo_url) - 4) ELSE repo_url END)"
)


def repo_key(url: str) -> str:
    """What all the spellings of a repository's address have in common."""
    return url.strip().lower().rstrip("/").removesuffix(".git")


def _large(**options: Any) -> Any:
    """A column that lists leave unread. `undefer_group("large")` reads them all."""
    return mapped_column(deferred_group="large", **options)


class Task(Table):
    __tablename__ = "tasks"
    __table_args__ = (
        UniqueConstraint("account_id", "idempotency_key"),
        Index(None, "account_id", "created_at", "id"),
        Index(None, "account_id", "status", "created_at", "id"),
        Index(None, "account_id", "task_type", "created_at", "id"),
        Index(None, "account_id", "status", "task_type", "created_at", "id"),
        Index(None, "account_id", "repo_key", "created_at", "id"),
        Index(None, "account_id", "repo_key", "status", "created_at", "id"),
        Index(None, "account_id", "repo_key", "task_type", "created_at", "id"),
        Index(None, "account_id", "remembered", "repo_key", "created_at"),
        Index(None, "status", "expires_at"),
        Index(None, "pr_state", "pr_url"),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    account_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id))
    created_at: Mapped[datetime] = mapped_column(default=now)
    idempotency_key: Mapped[str | None]
    fingerprint: Mapped[str] = mapped_column(default="")
    """Of the request, to tell a repeat from a key that was used twice."""

    task_type: Mapped[Kind] = mapped_column(Text)
    title: Mapped[str]
    repo_url: Mapped[str | None]
    repo_key: Mapped[str | None] = mapped_column(Computed(_REPO_KEY, persisted=True))
    """Its `repo_key`, which the database keeps up to date."""
    base_branch: Mapped[str | None]
    approval_mode: Mapped[str]
    mode: Mapped[Mode] = mapped_column(Text)

    status: Mapped[Status] = mapped_column(Text, default="queued")
    step: Mapped[str] = mapped_column(default="start")
    """What a worker does next."""
    turn: Mapped[int] = mapped_column(default=1)
    """Counts the times that it was queued. Work for an earlier turn may write nothing."""
    attempt: Mapped[int] = mapped_column(default=0)
    """Counts the starts of its step that came to no end. An earlier one may write nothing."""
    taken_at: Mapped[datetime | None]
    """When a worker last took it from the queue."""
    last_log: Mapped[int] = mapped_column(default=0)
    expires_at: Mapped[datetime | None]
    """When waiting for approval ends."""
    approved: Mapped[str | None]
    """The `digest` that may ship."""
    ended_at: Mapped[datetime | None] = mapped_column(index=True)
    """It stays set while a done task is promoted."""

    outcome: Mapped[str | None]
    """The command line's word for how it ended, such as `fixed` or `rejected`."""
    message: Mapped[str] = mapped_column(default="")
    hint: Mapped[str] = mapped_column(default="")
    pr_url: Mapped[str | None]
    pr_state: Mapped[str | None]
    """`open`, `closed` or `merged`."""
    pr_due_at: Mapped[datetime] = mapped_column(default=now)
    """When to ask GitHub about an open one."""
    deployed_url: Mapped[str | None]

    credit: Mapped[bool] = mapped_column(default=True)
    """Whether it counts against the month's tasks."""
    cost_usd: Mapped[float | None] = mapped_column(default=0)
    """None where a model's price is unknown."""
    charged_usd: Mapped[float] = mapped_column(default=0)
    budget_usd: Mapped[float] = mapped_column(default=0)

    rating: Mapped[int | None]
    correct: Mapped[bool | None]
    remembered: Mapped[bool] = mapped_column(default=False)
    """Whether its `lesson` is in the account's memory of the repository."""

    prompt: Mapped[str] = _large()
    options: Mapped[dict[str, Any]] = _large(default=dict)
    """The rest of the request, which depends on its type."""
    work_plan: Mapped[str | None] = _large()
    diff: Mapped[bytes | None] = _large()
    receipt: Mapped[dict[str, Any] | None] = _large()
    result: Mapped[dict[str, Any] | None] = _large()
    """What else its type reports, such as a drift task's call sites."""
    lesson: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    state: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """All that another worker needs to go on. It is never shown."""

    @classmethod
    def of_repository(cls, url: str | None) -> ColumnElement[bool]:
        return cls.repo_key == repo_key(url or "")

    @property
    def digest(self) -> str | None:
        """Names what there is to approve: the diff, or the plan until there is one."""
        shown = self.diff or (self.work_plan or "").encode(errors="replace")
        return hashlib.sha256(shown).hexdigest() if shown else None


class Log(Table):
    __tablename__ = "logs"

    task_id: Mapped[UUID] = mapped_column(ForeignKey(Task.id, ondelete="CASCADE"), primary_key=True)
    id: Mapped[int] = mapped_column(primary_key=True)
    """Counts from 1 within its task, with no gaps."""
    step: Mapped[str]
    status: Mapped[str]
    output: Mapped[str]
    seconds: Mapped[float]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Month(Table):
    """Kept apart from the tasks, so that deleting one gives nothing back."""

    __tablename__ = "months"

    account_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id), primary_key=True)
    month: Mapped[str] = mapped_column(primary_key=True)
    """Such as 2027-01, in UTC."""
    tasks: Mapped[int] = mapped_column(default=0)
    usd: Mapped[float] = mapped_column(default=0)
