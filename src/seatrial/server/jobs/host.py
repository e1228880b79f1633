"""Runs one step in a process of its own, and answers what it asks."""

import asyncio
import json
import logging
import os
import signal
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.core import cache, process
from seatrial.core.errors import SeatrialError
from seatrial.core.events import Event
from seatrial.core.scratch import scratch_folder
from seatrial.core.text import clip
from seatrial.server.accounts.tables import Account
from seatrial.server.jobs.channel import GRACE_SECONDS
from seatrial.server.jobs.credentials import model_access, token_source
from seatrial.server.jobs.fence import Fence, Stale
from seatrial.server.jobs.messages import Assignment, Data, ModelAccess, Result, encode
from seatrial.server.jobs.surroundings import job_environment
from seatrial.server.tasks import lifecycle, usage
from seatrial.server.tasks.tables import Task

logger = logging.getLogger(__name__)
WATCH_SECONDS = 0.5
MOST_LESSONS = 200
BUG = "The step failed for a fault in Seatrial."


@dataclass
class Host:
    fence: Fence
    account: Account
    assignment: Assignment
    result: Result | None = None
    _pid: int = field(init=False)

    async def perform(self) -> Result | None:
        """None if the step was cut short, and may be started again."""
        task = self.assignment
        # The account's own caches hold private packages, and results that its variables gave.
        apart = f"-{cache.digest(task.repo_url or '')}" if task.fork else ""
        async with cache.entry("accounts", task.account_id + apart) as own:
            with scratch_folder() as folder:
                done = await self._run(own, folder)
        if self.result is None and not done.ok:
            facts = {"task": self.assignment.id, "code": done.code}
            logger.warning("A step ended early. %s", clip(done.output), extra=facts)
        if self.result is None and done.code == 1:
            hint = f"The worker's log has the details, under {self.assignment.id}."
            return Result("failed", BUG, hint, ok=False)
        return self.result

    async def _run(self, own: Path, folder: Path) -> process.Completed:
        task = self.assignment
        env = job_environment(self.fence.service, task.repo_url, own, folder, fork=task.fork)
        ours, theirs = socket.socketpair()
        with ours, theirs:
            talk = asyncio.create_task(asyncio.to_thread(self._converse, ours))
            watcher = asyncio.create_task(self._watch(ours, talk))
            try:
                return await process.run(
                    [sys.executable, "-Pm", "seatrial.server.jobs.child", str(theirs.fileno())],
                    env=env,
                    cwd=folder,
                    # Each stage has its own limit. This one is for a process that has frozen.
                    timeout=self.assignment.settings.limits.max_job_minutes * 60 * 2,
                    pass_fds=[theirs.fileno()],
                    on_start=self._started,
                )
            finally:
                watcher.cancel()
                theirs.shutdown(socket.SHUT_RDWR)
                await talk

    def _started(self, pid: int) -> None:
        self._pid = pid

    async def _watch(self, line: socket.socket, talk: asyncio.Task[None]) -> None:
        """Hang up once the step is no longer wanted here. It can still say what it has spent."""
        fence = self.fence
        while not (talk.done() or fence.stopping.is_set()) and await asyncio.to_thread(fence.holds):
            await asyncio.sleep(WATCH_SECONDS)
        line.shutdown(socket.SHUT_WR)
        await asyncio.sleep(GRACE_SECONDS + 1)
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def _converse(self, line: socket.socket) -> None:
        with suppress(ConnectionError), line.makefile("rb") as lines:
            for said in takewhile(lambda said: said.endswith(b"\n"), lines):
                name, *values = json.loads(said)
                try:
                    answer = encode(getattr(self, f"_on_{name}")(*values), None)
                except SeatrialError as error:
                    answer = encode(None, (error.message, error.hint))
                except Stale:
                    continue  # the watcher is about to hang up
                if name not in ("event", "result"):
                    with suppress(OSError):
                        line.sendall(answer)

    def _on_assignment(self) -> Assignment:
        return self.assignment

    def _on_event(self, data: Data) -> None:
        said = Event(**data)
        row = said.stage, said.status, said.output, said.seconds
        self.fence.write(lambda db, task: lifecycle.log(db, task, *row))

    def _on_save(self, values: Data) -> None:
        def save(db: Session, task: Task) -> None:
            task.state = (task.state or {}) | values
            if spent := values.get("spent"):
                used = spent["usage"]
                usage.charge(db, task, used["priced_usd"], priced=not used["unpriced_calls"])

        self.fence.write(save, late=True)

    def _on_writing(self) -> None:
        def mark(db: Session, task: Task) -> None:
            task.state = (task.state or {}) | {"writing": True}

        self.fence.write(mark)

    def _on_model(self) -> ModelAccess:
        fence, budget = self.fence, self.assignment.settings.budget
        access = fence.patiently(lambda: model_access(fence.service, self.account))
        return replace(access, usd=fence.write(lambda db, task: usage.grant(db, task, budget.usd)))

    def _on_token(self, site: str) -> str | None:
        fence, task = self.fence, self.assignment
        fence.write(lambda db, task: None)  # a worker that was replaced gets none
        write = task.step == "publish"
        source = token_source(fence.service, self.account, task.repo_url, write=write)

        async def ask() -> str | None:
            return await source(site)

        return fence.patiently(lambda: asyncio.run(ask()))

    def _on_lessons(self) -> list[Data | None]:
        ours = Task.account_id == self.account.id, Task.of_repository(self.assignment.repo_url)
        lessons = select(Task.lesson).where(*ours, Task.remembered, Task.lesson.is_not(None))
        latest = lessons.order_by(Task.created_at.desc()).limit(MOST_LESSONS)
        return self.fence.write(lambda db, task: list(db.scalars(latest)))

    def _on_result(self, data: Data) -> None:
        self.result = msgspec.convert(data, Result)
