"""A worker's hold on one turn of a task. Once another has taken over, it can write nothing."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

from sqlalchemy import exc, select
from sqlalchemy.orm import Session

from seatrial.server.database import locked
from seatrial.server.service import Service
from seatrial.server.tasks.tables import Task

logger = logging.getLogger(__name__)
T = TypeVar("T")


class Stale(Exception):
    """The task was cancelled, deleted or given to another worker."""


def is_outage(error: Exception) -> bool:
    lost = isinstance(error, exc.DBAPIError) and error.connection_invalidated
    return lost or isinstance(error, (exc.OperationalError, exc.TimeoutError))


@dataclass
class Fence:
    service: Service
    stopping: threading.Event
    task_id: UUID
    turn: int
    attempt: int | None = None
    """None until the first one starts, which shuts out all before it."""

    def patiently(self, work: Callable[[], T]) -> T:
        """Wait for a database that is away, unless the worker is stopping."""
        while True:
            try:
                return work()
            except exc.SQLAlchemyError as error:
                if not is_outage(error) or self.stopping.is_set():
                    raise
                logger.warning("The database is away.", extra={"task": self.task_id})
                self.stopping.wait(1)

    def write(self, change: Callable[[Session, Task], T], *, late: bool = False) -> T:
        """A `late` change is made to a cancelled task too, such as the charge of its last call."""

        def attempt() -> T:
            with self.service.db.write() as db:
                task = locked(db, Task, self.task_id)
                if not task or not self._holds(task.status, task.turn, task.attempt, late=late):
                    raise Stale
                return change(db, task)

        return self.patiently(attempt)

    def holds(self) -> bool:
        """As far as can be told: a step goes on while the database is away."""
        row = select(Task.status, Task.turn, Task.attempt).where(Task.id == self.task_id)
        try:
            with self.service.db.read() as db:
                found = db.execute(row).one_or_none()
        except exc.SQLAlchemyError:
            return True
        return found is not None and self._holds(*found, late=False)

    def _holds(self, status: str, turn: int, attempt: int, *, late: bool) -> bool:
        live = status == "running" or (late and status == "cancelled")
        return live and turn == self.turn and self.attempt in (None, attempt)
