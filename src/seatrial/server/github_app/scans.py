"""Drift scans. They read the source and run none of it, so they use no model and no credit."""

from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from seatrial.core.cache import digest
from seatrial.core.errors import UsageError
from seatrial.drift.advisory import Advisory, load_advisories
from seatrial.server.accounts.tables import Account
from seatrial.server.database import locked, now
from seatrial.server.errors import Refusal
from seatrial.server.github_app.tables import Installation, Repo, Tick
from seatrial.server.service import Service
from seatrial.server.tasks.submission import Order, queue
from seatrial.server.tasks.tables import ENDED, Task

QUIET = timedelta(minutes=1)
LONGEST_BURST = timedelta(minutes=15)


def advisories(service: Service) -> dict[str, Advisory]:
    """Read afresh, as the operator's folders change while the service runs."""
    return {x.id: x for x in load_advisories([Path(each) for each in service.server.advisories])}


def _digests(service: Service) -> list[str]:
    return [digest(repr(each))[:16] for each in advisories(service).values()]


def pushed(repo: Repo) -> None:
    """The scan waits until the pushes pause."""
    repo.changed_at = repo.changed_at or now()
    repo.scan_due = min(now() + QUIET, repo.changed_at + LONGEST_BURST)


def notice_advisories(service: Service) -> None:
    """Have every repository scanned that was not yet for an advisory, as it now reads."""
    idle = Repo.scan_due.is_(None), Repo.removed_at.is_(None), ~Repo.archived
    known = set(_digests(service))
    with service.db.write() as db:
        for repo in db.scalars(select(Repo).where(*idle).options(undefer(Repo.advisories))).all():
            if known - set(repo.advisories):
                repo.scan_due = now()


def ended(db: Session) -> list[Repo]:
    return list(db.scalars(select(Repo).join(Task).where(Task.status.in_(ENDED))))


def due(db: Session) -> list[Repo]:
    """One for each team, so that installing on a thousand repositories holds up no check."""
    busy = select(Repo.account_id).where(Repo.scan_id.is_not(None))
    working = Installation.allowed, Installation.state == "active", Account.removed_at.is_(None)
    ready = select(Repo).join(Installation).join(Account).where(*working, Repo.scan_due <= now())
    repos = db.scalars(ready.where(Repo.account_id.not_in(busy)).order_by(Repo.scan_due.desc()))
    return list({repo.account_id: repo for repo in repos}.values())


def advance(db: Session, service: Service) -> None:
    for repo in ended(db):
        _record(repo, db.get_one(Task, repo.scan_id))
    for repo in due(db):
        title, options = f"Scan {repo.name} for API changes", {"scan": True}
        order = Order(
            "drift", "", repo.url, options=options, title=title, preview=True, credit=False
        )
        repo.scan_id = queue(db, service, repo.account_id, order).id
        repo.scan_due, repo.changed_at, repo.advisories = None, None, []
        with suppress(UsageError):  # the scan fails with it, and is repeated once it is mended
            repo.advisories = _digests(service)


def _record(repo: Repo, task: Task) -> None:
    """A scan that failed leaves the last one's sites in view."""
    repo.scan_id, repo.scan_trouble = None, "" if task.status == "done" else task.message
    if task.status == "done" and task.result:
        repo.found, repo.scanned_at = task.result, now()
        repo.open_sites = sum(x["outcome"] != "already-handled" for x in task.result["sites"])


def tick(db: Session, service: Service, repo: Repo, ids: Collection[str]) -> int:
    """Start a task for each advisory that has none under way. Each has a budget of its own."""
    locked(db, Account, repo.account_id)  # a form that is sent twice starts nothing twice
    found = {site["advisory"] for site in (repo.found or {}).get("sites", ())}
    if set(ids) - (found & advisories(service).keys()):
        raise Refusal("CONFLICT", "A newer scan no longer finds that.", "Tick again.")
    started = 0
    for id in dict.fromkeys(ids):
        earlier = db.get(Tick, (repo.id, id))
        if not earlier or earlier.task.status in ENDED:
            options = {"advisories": [id]}
            order = Order("drift", repo_url=repo.url, options=options, title=f"Repair {id}")
            task = queue(db, service, repo.account_id, order)
            db.merge(Tick(repo_id=repo.id, advisory=id, task_id=task.id))
            started += 1
    return started
