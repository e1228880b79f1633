"""The workers that are alive."""

from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Mapped, Session, mapped_column

from seatrial.server.database import Table, now

SILENCE = timedelta(seconds=15)
"""A worker that has sent no heartbeat for this long is taken for dead."""


class Worker(Table):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    """New at each start."""
    host: Mapped[str]
    pid: Mapped[int]
    seen_at: Mapped[datetime]
    sandbox: Mapped[str | None]
    """The back end that it uses, or None if none works."""
    problem: Mapped[str]
    """Why none works, and the cure."""
    model: Mapped[str | None]
    """The operator's, which an API process need not know."""


def alive(db: Session) -> list[Worker]:
    return list(db.scalars(select(Worker).where(Worker.seen_at > now() - SILENCE)))
