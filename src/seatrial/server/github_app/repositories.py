"""The Repositories page: what the scans found, and a tick to have it fixed."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from seatrial.core.text import count
from seatrial.drift.advisory import Advisory
from seatrial.drift.report import caveats
from seatrial.server.accounts.caller import Caller
from seatrial.server.accounts.tables import Account
from seatrial.server.database import locked, now
from seatrial.server.errors import Refusal
from seatrial.server.github_app import scans
from seatrial.server.github_app.tables import ONLY, App, Delivery, Installation, Repo, Tick
from seatrial.server.pages.readiness import readiness
from seatrial.server.pages.render import Posted, redirect, render
from seatrial.server.service import Serving
from seatrial.server.tasks.tables import ENDED, Task

PAGE = "/repositories"
PER_PAGE = 20
MOST_EVENTS = 15
router = APIRouter(prefix=PAGE, include_in_schema=False)


@dataclass(frozen=True)
class Group:
    """The call sites that one pull request would fix."""

    advisory: Advisory
    sites: list[dict[str, Any]]
    task: Task | None

    @property
    def is_open(self) -> bool:
        return any(site["outcome"] != "already-handled" for site in self.sites)

    @property
    def can_tick(self) -> bool:
        return self.is_open and (not self.task or self.task.status in ENDED)

    @property
    def caveats(self) -> list[str]:
        return caveats(self.advisory) if self.is_open else []


def _groups(db: Session, repo: Repo, known: dict[str, Advisory]) -> list[Group]:
    """Where a fix has run on the commit that was scanned, its outcomes say more than the scan's."""
    found = repo.found or {"sites": ()}
    tasks = {x.advisory: x.task for x in db.scalars(select(Tick).where(Tick.repo_id == repo.id))}
    sites = defaultdict(list)
    for site in found["sites"]:
        sites[site["advisory"]].append(site)
    for id, task in tasks.items():
        if id in sites and task.result and task.result["commit"] == found["commit"]:
            sites[id] = task.result["sites"]
    return [Group(known[id], each, tasks.get(id)) for id, each in sites.items() if id in known]


def _events(db: Session, installation: Installation) -> list[Delivery]:
    theirs = Delivery.installation_id == installation.github_id, Delivery.subject != ""
    latest = select(Delivery).where(*theirs).order_by(Delivery.received_at.desc())
    return list(db.scalars(latest.limit(MOST_EVENTS)))


@router.get("")
def repositories(
    request: Request, service: Serving, me: Caller, page: Annotated[int, Query(ge=1, le=10**6)] = 1
) -> Response:
    held = select(Repo).where(Repo.account_id == me.account.id, Repo.removed_at.is_(None))
    ordered = held.order_by(Repo.open_sites.desc(), Repo.name).options(undefer(Repo.found))
    known = scans.advisories(service) if me.account.team else {}
    with service.db.read() as db:
        repos = db.scalars(ordered.offset((page - 1) * PER_PAGE).limit(PER_PAGE + 1)).all()
        mine = db.scalar(select(Installation).where(Installation.account_id == me.account.id))
        shown: dict[str, Any] = {
            "app": db.get(App, ONLY),
            "installation": mine,
            "repos": [(repo, _groups(db, repo, known)) for repo in repos[:PER_PAGE]],
            "events": _events(db, mine) if mine else (),
            "has_model": readiness(db, me.account).model,
        }
    more = len(repos) > PER_PAGE
    return render(request, me, "github_app/repositories.html", page=page, more=more, **shown)


@router.post("/model")
def set_model_use(service: Serving, me: Caller, form: Posted) -> Response:
    with service.db.write() as db:
        account = locked(db, Account, me.account.id)
        assert account
        if "drift_with_model" in form and not readiness(db, account).model:
            raise Refusal("CONFLICT", "No model is set up.", "Save a key under Settings.")
        account.drift_with_model = "drift_with_model" in form
    return redirect(PAGE, "Saved.")


@router.post("/{repo_id}/scan")
def scan_again(service: Serving, me: Caller, repo_id: UUID) -> Response:
    with service.db.write() as db:
        _held(db, me.account, repo_id).scan_due = now()
    return redirect(PAGE, "A scan is on its way. Reload in a moment.")


@router.post("/{repo_id}/fix")
def open_pulls(service: Serving, me: Caller, repo_id: UUID, form: Posted) -> Response:
    if not (ids := list(map(str, form.getlist("advisory")))):
        return redirect(PAGE, "Tick what should be fixed first.")
    with service.db.write() as db:
        started = scans.tick(db, service, _held(db, me.account, repo_id), ids)
    notice = f"{count(started, 'task')} started. Each opens a pull request if its fix is proven."
    return redirect(PAGE, notice if started else "That is under way already.")


def _held(db: Session, account: Account, repo_id: UUID) -> Repo:
    repo = db.get(Repo, repo_id)
    if not repo or repo.account_id != account.id or repo.removed_at:
        raise Refusal("NOT_FOUND", "There is no such repository.", "Reload the page.")
    if repo.archived or not repo.installation.working:
        message = f"{repo.name} is archived, or its installation is suspended."
        raise Refusal("CONFLICT", message, "Reload the page.")
    return repo
