"""A worker: takes queued tasks, sends its heartbeat, and does the chores."""

import asyncio
import logging
import os
import pkgutil
import secrets
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

from sqlalchemy import delete, func, select
from sqlalchemy.orm import aliased

from seatrial.core.errors import CannotRun
from seatrial.sandbox.backends import LAST_RESORT, choose_sandbox
from seatrial.server.database import now
from seatrial.server.jobs import workflows
from seatrial.server.jobs.chores import full_folder
from seatrial.server.jobs.fence import Fence, is_outage
from seatrial.server.jobs.registry import CHORES
from seatrial.server.jobs.surroundings import job_settings
from seatrial.server.jobs.tables import SILENCE, Worker, alive
from seatrial.server.jobs.turn import requeue, take_turn
from seatrial.server.service import Service
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import Task

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.05
BEAT_SECONDS = 2
SANDBOX_SECONDS = 60
STOP_SECONDS = 10
_ANY_QUEUED = "SELECT 1 FROM tasks WHERE status = 'queued' LIMIT 1"


async def work(service: Service, stop: asyncio.Event) -> None:
    """Carry out tasks until `stop` is set, and then hand back those that are under way."""
    crew = Crew(service)
    running = asyncio.create_task(asyncio.to_thread(crew.run))
    running.add_done_callback(lambda _: stop.set())
    try:
        await stop.wait()
    finally:
        crew.stopping.set()
        await running


@dataclass
class Crew:
    """The threads of one worker."""

    service: Service
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    stopping: threading.Event = field(default_factory=threading.Event)
    _turns: list[tuple[UUID, int]] = field(default_factory=list)
    _awaited: tuple[UUID, int] | None = None
    """The turn that it has just taken from the queue."""
    _begun: threading.Event = field(default_factory=threading.Event)
    _sandbox: str | None = None
    _problem: str = ""
    _outage: float = -SILENCE.total_seconds()
    """When the heartbeat last failed."""

    def run(self) -> None:
        self._check_sandbox()
        with workflows.launched(self.service, self.id, self._take_turn) as start:
            self._beat()
            logger.info("The worker is ready.", extra={"worker": self.id, "sandbox": self._sandbox})
            duties: list[tuple[Callable[[], object], float]] = [
                (partial(self._dispatch, start), POLL_SECONDS),
                (self._beat, BEAT_SECONDS),
                (self._recover, BEAT_SECONDS),
                (self._check_sandbox, SANDBOX_SECONDS),
                *((partial(self._chore, name), seconds) for name, seconds in CHORES.items()),
            ]
            threads = [threading.Thread(target=self._repeat, args=x, daemon=True) for x in duties]
            for thread in threads:
                thread.start()
            self.stopping.wait()
            self._finish(threads)

    def _finish(self, threads: list[threading.Thread]) -> None:
        end = time.monotonic() + STOP_SECONDS
        while (self._turns or any(x.is_alive() for x in threads)) and time.monotonic() < end:
            time.sleep(0.02)
        self._guarded(self._leave)

    def _leave(self) -> None:
        with self.service.db.write() as db:
            db.execute(delete(Worker).where(Worker.id == self.id))

    def _repeat(self, duty: Callable[[], object], seconds: float) -> None:
        while not self.stopping.wait(seconds if self._guarded(duty) else max(seconds, 1)):
            pass

    def _guarded(self, duty: Callable[[], object]) -> bool:
        try:
            duty()
        except Exception as error:
            if is_outage(error):
                logger.warning("The database is away.", extra={"worker": self.id})
            else:
                logger.exception("A duty of the worker failed.", extra={"worker": self.id})
            return False
        return True

    def _chore(self, name: str) -> None:
        pkgutil.resolve_name(name)(self.service)

    def _check_sandbox(self) -> None:
        try:
            found = asyncio.run(choose_sandbox(job_settings(self.service)))
            self._sandbox, self._problem = found.name, ""
        except (CannotRun, OSError) as error:
            self._sandbox, self._problem = None, str(error).replace(LAST_RESORT, "").strip()
            logger.error(self._problem, extra={"worker": self.id})

    def _beat(self) -> None:
        place = {"host": socket.gethostname(), "pid": os.getpid()}
        has = {"sandbox": self._sandbox, "problem": self._problem}
        if folder := full_folder():
            has = {"sandbox": None, "problem": f"The disk of {folder} is full. Free some space."}
        model = self.service.settings.model
        try:
            with self.service.db.write() as db:
                db.merge(Worker(id=self.id, seen_at=now(), model=model, **place, **has))
        except Exception:
            self._outage = time.monotonic()
            raise

    def _recover(self) -> None:
        """After an outage every worker looks dead, so they get time to be heard again."""
        if time.monotonic() - self._outage > SILENCE.total_seconds() / 2:
            workflows.recover(self.service)

    def _dispatch(self, start: workflows.Start) -> None:
        while self._has_room() and self._any_queued() and (taken := self._take()):
            self._awaited = taken
            self._begun.clear()
            start(*taken)
            self._begun.wait(BEAT_SECONDS)  # only then is it counted

    def _has_room(self) -> bool:
        return len(self._turns) < self.service.server.jobs and not self.stopping.is_set()

    def _any_queued(self) -> bool:
        """This is nearly all that an idle worker does, so it goes around the ORM."""
        with self.service.db.engine.connect() as connection:
            return bool(connection.exec_driver_sql(_ANY_QUEUED).scalar())

    def _take(self) -> tuple[UUID, int] | None:
        """One that was cut short, or else the oldest of the account with the fewest running."""
        other = aliased(Task)
        busy = select(func.count()).where(
            other.account_id == Task.account_id, other.status == "running"
        )
        first = select(Task).where(Task.status == "queued")
        first = first.order_by(Task.attempt == 0, busy.scalar_subquery(), Task.created_at).limit(1)
        with self.service.db.write() as db:
            # With no fit worker anywhere, a task had better fail with the cure than wait for ever.
            unfit = not self._sandbox or full_folder()
            if unfit and any(each.sandbox for each in alive(db) if each.id != self.id):
                return None
            if not (task := db.scalar(first.with_for_update(key_share=True, skip_locked=True))):
                return None
            task.status, task.taken_at = "running", now()
            lifecycle.log(db, task, "worker", "done", f"Worker {self.id} took it.")
            return task.id, task.turn

    def _take_turn(self, task_id: UUID, turn: int) -> None:
        """DBOS gives a dead worker's turns to any one peer, even if that is busy or unfit."""
        fence = Fence(self.service, self.stopping, task_id, turn)
        if self._awaited != (task_id, turn):
            return requeue(fence)
        self._turns.append((task_id, turn))
        self._awaited = None
        self._begun.set()
        try:
            take_turn(fence)
        finally:
            self._turns.remove((task_id, turn))
