"""The App's own work. One worker does it at a time, so no two steps race. If that worker dies,
another goes on within `LEASE`.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from uuid import UUID, uuid4

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from seatrial.core.errors import SeatrialError
from seatrial.core.text import clip
from seatrial.server.accounts.tables import GitHubLink
from seatrial.server.database import now
from seatrial.server.github_app import checks, deliveries, installations, members, scans
from seatrial.server.github_app.tables import ONLY, App, Delivery
from seatrial.server.service import Service

LEASE = timedelta(seconds=30)
SURVEY_EVERY = timedelta(minutes=10)
log = logging.getLogger(__name__)


def tend(service: Service) -> None:
    with service.db.read() as db:
        if not _has_work(db):
            return
    if _hold(service, holder := uuid4()):
        try:
            asyncio.run(_while_held(service, holder))
        finally:
            _hold(service, holder, timedelta())


def _has_work(db: Session) -> bool:
    finders = _survey_due, deliveries.due, checks.due, checks.next_forks, scans.ended, scans.due
    return bool(db.get(App, ONLY)) and any(find(db) for find in finders)


def _hold(service: Service, holder: UUID, lease: timedelta = LEASE) -> bool:
    free = (App.holder == holder) | (App.held_until <= now())
    take = update(App).where(free).values(holder=holder, held_until=now() + lease)
    with service.db.write() as db:
        return db.scalar(take.returning(App.id)) is not None


async def _while_held(service: Service, holder: UUID) -> None:
    work = asyncio.create_task(Round(service).run())
    while not (await asyncio.wait([work], timeout=LEASE.seconds / 3))[0]:
        if not _hold(service, holder):
            return  # `asyncio.run` cancels the work
    work.result()


@dataclass
class Round:
    """Reading installations and members' rights can take minutes, so it goes on beside the rest."""

    service: Service
    readings: dict[Delivery, asyncio.Task[None]] = field(default_factory=dict)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """One reading at a time, or an older one could undo a newer."""

    async def run(self) -> None:
        survey = self._aside(partial(_survey, self.service))
        while True:
            await asyncio.wait([survey, *self.readings.values()], timeout=1)
            surveyed = survey.done()
            await self._act()
            if surveyed and not self.readings:
                return await survey

    def _aside(self, reading: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        async def in_turn() -> None:
            async with self.turn:
                await reading()

        return asyncio.create_task(in_turn())

    async def _act(self) -> None:
        service, readings = self.service, self.readings
        for delivery in [each for each in readings if readings[each].done()]:
            await deliveries.carry_out(service, delivery, readings.pop(delivery))
        with service.db.read() as db:
            waiting = deliveries.due(db, but=[each.guid for each in readings])
        for delivery in waiting:
            if deliveries.needs_reading(service, delivery):
                readings[delivery] = self._aside(partial(deliveries.look_again, service, delivery))
            else:
                await deliveries.carry_out(service, delivery)
        with service.db.write() as db:
            for proof in checks.next_forks(db):
                checks.begin(db, service, proof)
            scans.advance(db, service)
        await _report_checks(service)


async def _report_checks(service: Service) -> None:
    with service.db.read() as db:
        owed = checks.due(db)
    for check_id in owed:
        try:
            await checks.report(service, check_id)
        except Exception:  # one bad check must not hold up the rest
            log.warning("GitHub did not take the check %s", check_id, exc_info=True)
            checks.put_off(service, check_id)


def _survey_due(db: Session) -> bool:
    app, connected = db.get_one(App, ONLY), db.scalar(select(func.max(GitHubLink.created_at)))
    reasons = app.stale_at, now() - SURVEY_EVERY, connected or app.stale_at
    return app.surveyed_at is None or app.surveyed_at < max(reasons)


async def _survey(service: Service) -> None:
    """Catches up with all that no webhook tells: missed deliveries, people's rights, advisories."""
    with service.db.write() as db:
        if not _survey_due(db):
            return
        db.get_one(App, ONLY).surveyed_at = now()
        deliveries.forget_old(db)
        installations.forget_removed(db, now())
    troubles: list[str] = []
    with _noting(troubles):
        scans.notice_advisories(service)
    with _noting(troubles):
        for installation in await installations.read_installations(service):
            with _noting(troubles):
                await installations.read_repositories(service, installation)
        await deliveries.ask_for_missed(service)
    reach = await members.read_reach(service)
    with service.db.write() as db:
        members.review(db, reach)
        db.get_one(App, ONLY).trouble = clip("\n".join(troubles), 1000)


@contextmanager
def _noting(troubles: list[str]) -> Iterator[None]:
    try:
        yield
    except SeatrialError as error:
        log.warning("The GitHub App could not be brought up to date: %s", error.message)
        troubles.append(error.message)
