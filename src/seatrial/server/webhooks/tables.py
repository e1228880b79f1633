"""Where notices go, and each attempt to deliver one."""

from datetime import datetime
from typing import Literal, get_args
from uuid import UUID, uuid4

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from seatrial.server.accounts.tables import Account, ends_with_membership
from seatrial.server.database import Table, now

Event = Literal["task.done", "task.failed", "task.awaiting_approval", "pr.merged"]
EVENTS: tuple[Event, ...] = get_args(Event)


class Webhook(Table):
    __tablename__ = "webhooks"
    __table_args__ = (ends_with_membership(),)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    account_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id), index=True)
    member_id: Mapped[UUID | None]
    url: Mapped[str]
    events: Mapped[list[str]]
    sealed: Mapped[bytes]
    """The signing secret, under `label`."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def label(self) -> str:
        return f"webhook {self.id}"


class Delivery(Table):
    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "webhook_id", "created_at"),)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    webhook_id: Mapped[UUID] = mapped_column(ForeignKey(Webhook.id, ondelete="CASCADE"))
    event: Mapped[str]
    body: Mapped[str]
    status: Mapped[str] = mapped_column(default="pending")
    """`pending`, `delivered` or `failed`."""
    attempts: Mapped[list[str]] = mapped_column(default=list)
    """What came of each."""
    next_at: Mapped[datetime | None] = mapped_column(default=now, index=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)

    webhook: Mapped[Webhook] = relationship(lazy="selectin")
