"""Server-sent events. One query a tick serves all of a process's streams."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

from fastapi.sse import format_sse_event
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from seatrial.server.database import Database
from seatrial.server.tasks import queries
from seatrial.server.tasks.tables import ENDED, Task
from seatrial.server.tasks.viewers import Viewer, Viewers, review
from seatrial.server.tasks.views import LogRow, TaskState

TICK_SECONDS = 0.1
STATE_SECONDS = 1.5
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class News:
    state: TaskState
    logs: list[bytes]


@dataclass
class Channel:
    """What is known of one task, shared by its streams."""

    state: TaskState | None = None
    logs: list[bytes] = field(default_factory=list)
    streams: set[asyncio.Event] = field(default_factory=set)

    def tell(self, news: News) -> None:
        if news.logs or news.state != self.state:
            self.state = news.state
            self.logs += news.logs
            self.wake()

    def wake(self) -> None:
        for stream in self.streams:
            stream.set()


class Hub:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._channels: dict[UUID, Channel] = {}
        self._poller: asyncio.Task[None] | None = None
        self._closed = False
        self._reviewed = 0.0
        self.viewers = Viewers()

    @property
    def streams(self) -> int:
        return sum(len(channel.streams) for channel in list(self._channels.values()))

    def close(self) -> None:
        """End every stream with no `end` event, so that its client resumes elsewhere."""
        self._closed = True
        for channel in self._channels.values():
            channel.wake()

    async def stream(
        self, task_id: UUID, after: int, viewer: Viewer | None = None
    ) -> AsyncIterator[bytes]:
        channel, woken = self._channels.setdefault(task_id, Channel()), asyncio.Event()
        channel.streams.add(woken)
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        sent, due = None, time.monotonic() + STATE_SECONDS
        try:
            while not self._closed and not (viewer and viewer.revoked):
                woken.clear()
                state, events = channel.state, channel.logs[after:]
                after += len(events)
                if state != sent or time.monotonic() >= due:
                    sent, due = state, time.monotonic() + STATE_SECONDS
                    events += [_event("state", state.model_dump_json())] if state else []
                if state and state.status in ENDED:
                    self._forget(task_id, channel)  # a promotion may start it again
                    yield b"".join([*events, _event("end", json.dumps({"status": state.status}))])
                    return
                if events:
                    yield b"".join(events)
                with suppress(TimeoutError):
                    async with asyncio.timeout(due - time.monotonic()):
                        await woken.wait()
        finally:
            channel.streams.discard(woken)
            if not channel.streams:
                self._forget(task_id, channel)

    def _forget(self, task_id: UUID, channel: Channel) -> None:
        if self._channels.get(task_id) is channel:
            del self._channels[task_id]

    async def _poll(self) -> None:
        while channels := dict(self._channels):
            seen = {task_id: len(channel.logs) for task_id, channel in channels.items()}
            try:
                await self._review()
                found = await asyncio.to_thread(self._read, seen)
            except SQLAlchemyError as error:
                logger.warning("Streams wait for the database: %s", error)
                await asyncio.sleep(STATE_SECONDS)
                continue
            for task_id, channel in channels.items():
                channel.tell(found.get(task_id, _DELETED))
            await asyncio.sleep(TICK_SECONDS)

    async def _review(self) -> None:
        if time.monotonic() - self._reviewed >= STATE_SECONDS and (viewers := list(self.viewers)):
            await asyncio.to_thread(review, self._database, viewers)
            self._reviewed = time.monotonic()

    def _read(self, seen: dict[UUID, int]) -> dict[UUID, News]:
        shown = (getattr(Task, name) for name in TaskState.model_fields)
        tasks = select(Task.id, Task.last_log, *shown).where(Task.id.in_(seen))
        found = {}
        with self._database.read() as db:
            for task in db.execute(tasks).all():
                after = seen[task.id]
                rows = (
                    queries.logs(db, task.id, task.last_log, after) if task.last_log > after else []
                )
                logs = [
                    _event("log", LogRow.model_validate(row).model_dump_json(), str(row.id))
                    for row in rows
                ]
                found[task.id] = News(TaskState.model_validate(task), logs)
        return found


def _event(name: str, data: str, id: str | None = None) -> bytes:
    return format_sse_event(event=name, data_str=data, id=id)


_DELETED = News(TaskState(status="cancelled", pr_url=None, deployed_url=None, cost_usd=None), [])
