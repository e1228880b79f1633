"""Carries out the stored webhooks. A delivery's effect and its end are one transaction."""

import logging
from collections.abc import Awaitable, Callable, Collection
from datetime import timedelta
from uuid import uuid4

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from seatrial.core.errors import SeatrialError
from seatrial.core.text import clip
from seatrial.server.database import now
from seatrial.server.errors import Refusal
from seatrial.server.github_app import fixes, installations, payloads, pulls, scans
from seatrial.server.github_app.events import Effect, Event, Ignored, Later
from seatrial.server.github_app.payloads import Id, Payload, Repository, Run
from seatrial.server.github_app.tables import ONLY, App, Check, Delivery, Installation, Repo
from seatrial.server.github_app.tokens import PAGE, as_app
from seatrial.server.service import Service

RETRY_SECONDS = (5, 30, 120, 300, 600, 1_800, *[3_600] * 23)
LATER_SECONDS = 10
KEPT = timedelta(days=14)
"""Longer than GitHub can redeliver, which is seven days at most."""
BATCH = 10
log = logging.getLogger(__name__)


def due(db: Session, but: Collection[str] = ()) -> list[Delivery]:
    """Those that were put off go to the back, so that many of them hold up no new one."""
    waiting = select(Delivery).where(Delivery.due_at <= now(), Delivery.guid.not_in(but))
    return list(db.scalars(waiting.order_by(Delivery.due_at).limit(BATCH)))


def needs_reading(service: Service, delivery: Delivery) -> bool:
    """Whether it tells of an installation, or of a repository that is not known by that name."""
    payload = _payload(delivery)
    if payloads.topic(delivery.event, payload) == "installation":
        return True
    repo = _repository(service, delivery, payload)
    return not (repo and payload.repository and repo.name == payload.repository.full_name)


async def carry_out(
    service: Service, delivery: Delivery, reading: Awaitable[None] | None = None
) -> None:
    """`reading` is the `look_again` that it needed."""
    try:
        if reading:
            await reading
        _settle(service, delivery, await _effect(service, delivery))
    except (Ignored, Refusal) as error:
        words = str(error)
        _settle(service, delivery, lambda db: words)
    except Later as error:
        _put_off(service, delivery, error.message, LATER_SECONDS, delivery.failures)
    except Exception as error:  # one bad delivery must not hold up the rest
        log.warning("GitHub's delivery %s failed", delivery.guid, exc_info=True)
        words = str(error) if isinstance(error, SeatrialError) else "The worker's log has a fault."
        if waits := RETRY_SECONDS[delivery.failures :]:
            _put_off(
                service, delivery, f"To be tried again. {words}", waits[0], delivery.failures + 1
            )
        else:
            _settle(service, delivery, lambda db: f"Given up. {words}")


def _settle(service: Service, delivery: Delivery, effect: Effect) -> None:
    with service.db.write() as db:
        row = db.get_one(Delivery, delivery.guid, with_for_update=True)
        if row.due_at:
            row.outcome, row.due_at, row.payload = clip(effect(db), 500), None, None


def _put_off(service: Service, delivery: Delivery, why: str, seconds: int, failures: int) -> None:
    with service.db.write() as db:
        row = db.get_one(Delivery, delivery.guid, with_for_update=True)
        if row.due_at:
            row.outcome, row.failures = clip(why, 500), failures
            row.due_at = now() + timedelta(seconds=seconds)


def _payload(delivery: Delivery) -> Payload:
    assert delivery.payload
    return payloads.parse(delivery.payload)


async def _effect(service: Service, delivery: Delivery) -> Effect:
    payload = _payload(delivery)
    topic = payloads.topic(delivery.event, payload)
    if topic == "installation":
        return lambda db: "The installation was read again."
    if topic == "revise" and _is_behind(service, delivery):
        raise Later("Waiting for the comment before it.")
    repo = _repository(service, delivery, payload)
    if not (repo and topic):
        raise Ignored("The App does not work on this repository.")
    return await HANDLERS[topic](Event(service, repo, payload, delivery.received_at))


def _is_behind(service: Service, delivery: Delivery) -> bool:
    """A later instruction may build on an earlier one, or take it back."""
    same = Delivery.event == delivery.event, Delivery.subject == delivery.subject
    ahead = Delivery.due_at.is_not(None), Delivery.received_at < delivery.received_at
    with service.db.read() as db:
        return bool(db.scalar(select(Delivery.guid).where(*same, *ahead)))


def _repository(service: Service, delivery: Delivery, payload: Payload) -> Repo | None:
    theirs = (
        select(Repo).join(Installation).where(Installation.github_id == delivery.installation_id)
    )
    same = Repo.github_id == (payload.repository and payload.repository.id)
    with service.db.read() as db:
        repo = db.scalar(theirs.where(same, Repo.removed_at.is_(None)))
    return repo if repo and repo.installation.working else None


async def look_again(service: Service, delivery: Delivery) -> None:
    """One reading serves all the deliveries that came before it."""
    same = Installation.github_id == delivery.installation_id
    with service.db.read() as db:
        if db.scalar(select(Installation).where(same, Installation.read_at > delivery.received_at)):
            return
    for installation in await installations.read_installations(service):
        if installation.github_id == delivery.installation_id:
            await installations.read_repositories(service, installation)


async def _pushed(event: Event) -> Effect:
    def effect(db: Session) -> str:
        scans.pushed(db.get_one(Repo, event.repo.id))
        return "A scan follows, once the pushes pause."

    return effect


HANDLERS: dict[str, Callable[[Event], Awaitable[Effect]]] = {
    "push": _pushed,
    "pull": pulls.changed,
    "accept": pulls.accepted,
    "queue": pulls.queued,
    "rerun": pulls.rerun,
    "label": fixes.labelled,
    "revise": fixes.commented,
}


def rerun_all(db: Session, installation: Installation) -> None:
    """Or a check that was neutral while it only reported would pass once it is required.

    It is stored as GitHub's Re-run is, since only the worker that holds the App changes checks.
    """
    theirs = select(Check).join(Repo).where(Repo.account_id == installation.account_id)
    app = Id(db.get_one(App, ONLY).github_id)
    for check in db.scalars(theirs.where(Check.proofs.any())).all():
        repository = Repository(check.repo.github_id, check.repo.name)
        payload = Payload("rerequested", repository=repository, check_run=Run(check.commit, app))
        db.add(Delivery.of(str(uuid4()), "check_run", installation.github_id, payload))


async def ask_for_missed(service: Service) -> None:
    """GitHub does not by itself send again what the service was down for."""
    with service.db.read() as db:
        last = db.get_one(App, ONLY).redelivered
    async with as_app(service) as github:
        sent = await github.get("/app/hook/deliveries", status="failure", per_page=str(PAGE))
        new = (each for each in reversed(sent) if each["id"] > last)
        missed = {x["guid"]: x["id"] for x in new if x["status_code"] not in range(200, 500)}
        for id in missed.values():
            await github.write("POST", f"/app/hook/deliveries/{id}/attempts")
    with service.db.write() as db:
        db.get_one(App, ONLY).redelivered = max([last, *(each["id"] for each in sent)])


def forget_old(db: Session) -> None:
    db.execute(
        delete(Delivery).where(Delivery.received_at < now() - KEPT, Delivery.due_at.is_(None))
    )
