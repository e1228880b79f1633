"""Keeps installations and their repositories as GitHub has them now.

A webhook only says that it is time to look, so the order in which they arrive does not matter.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from seatrial.server.accounts.tables import Account
from seatrial.server.database import locked, now
from seatrial.server.github_app import members
from seatrial.server.github_app.tables import ONLY, App, Check, Installation, Proof, Repo
from seatrial.server.github_app.tokens import as_app, every, for_listing
from seatrial.server.service import Service
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import ENDED, Task

KEPT = timedelta(days=7)
"""How long a removed repository's tasks stay, in case it is added again."""


async def read_installations(service: Service) -> list[Installation]:
    """Those that may work."""
    async with as_app(service) as github:
        listed = await every(github, "/app/installations")
    # One on an enterprise has no login, and no repositories.
    owners = {x["account"]["id"]: x for x in listed if "login" in (x["account"] or {})}
    with service.db.write() as db:
        known = {x.owner_id: x for x in db.scalars(select(Installation).with_for_update())}
        for owner_id, facts in owners.items():
            installation = known.pop(owner_id, None) or Installation(owner_id=owner_id)
            _update(db, service, installation, facts)
        for installation in known.values():
            _uninstalled(db, installation)
        return [each for each in db.scalars(select(Installation)) if each.working]


def _update(db: Session, service: Service, installation: Installation, facts: Any) -> None:
    installation.github_id, installation.url = facts["id"], facts["html_url"]
    installation.login = facts["account"]["login"]
    if installation.state == "suspended" and not facts["suspended_at"]:
        _scan_all(db, installation)
    installation.state = "suspended" if facts["suspended_at"] else "active"
    if installation not in db:
        db.add(installation)
        if installation.owner_id == db.get_one(App, ONLY).owner_id:
            allow(db, service, installation)
    if team := installation.account_id:
        if installation.state == "suspended":
            _cancel(db, "The GitHub App was suspended.", Task.account_id == team)
        db.get_one(Account, team).name = installation.login


def _uninstalled(db: Session, installation: Installation) -> None:
    installation.state = "removed"
    if team := installation.account_id:
        _keep(db, team, "", ())
    else:
        db.delete(installation)


def allow(db: Session, service: Service, installation: Installation) -> None:
    if not installation.account_id:
        team = Account(name=installation.login, team=True, plan_name=service.server.default_plan)
        db.add(team)
        db.flush()
        installation.account_id = team.id
    installation.allowed = True
    _scan_all(db, installation)


def _scan_all(db: Session, installation: Installation) -> None:
    """For the pushes that went unheeded while it was stopped."""
    live = Repo.account_id == installation.account_id, Repo.removed_at.is_(None), ~Repo.archived
    db.execute(update(Repo).where(*live).values(scan_due=now()))


def forbid(db: Session, installation: Installation) -> None:
    installation.allowed = False
    _cancel(db, "An admin stopped this team.", Task.account_id == installation.account_id)
    theirs = select(Check.id).join(Repo).where(Repo.account_id == installation.account_id)
    db.execute(update(Proof).where(Proof.check_id.in_(theirs)).values(waiting_since=None))


async def read_repositories(service: Service, installation: Installation) -> None:
    """A new repository is let in together with the ruling on who may see it."""
    began, team = now(), installation.account_id
    assert team
    async with for_listing(service, installation) as github:
        listed = await every(github, "/installation/repositories", "repositories")
    held = select(Repo.github_id).where(Repo.account_id == team, Repo.removed_at.is_(None))
    with service.db.read() as db:
        grown = bool({each["id"] for each in listed} - set(db.scalars(held)))
    reach = await members.read_reach(service) if grown else {}
    with service.db.write() as db:
        _keep(db, team, service.server.github.site, listed)
        if grown:
            members.update(db, team, reach, grown=True)
        db.get_one(Installation, installation.owner_id).read_at = began


def _keep(db: Session, team: UUID, site: str, listed: Sequence[Any]) -> None:
    repos = {x.github_id: x for x in db.scalars(select(Repo).where(Repo.account_id == team))}
    present = {each["id"]: each for each in listed}
    for repo in [repo for id, repo in repos.items() if id not in present and not repo.removed_at]:
        message = f"The GitHub App was removed from {repo.name}."
        _cancel(db, message, *_tasks_of(repo))
        repo.removed_at, repo.scan_due = now(), None
    renamed = [x for id, x in repos.items() if id in present and x.name != present[id]["full_name"]]
    # All are looked up before any is moved, as one may have taken another's name.
    for repo, tasks in [
        (x, db.scalars(select(Task.id).where(*_tasks_of(x))).all()) for x in renamed
    ]:
        _move(db, tasks, repo.url, f"{site}/{present[repo.github_id]['full_name']}")
    for id, facts in present.items():
        db.add(repo := repos.setdefault(id, Repo(account_id=team, github_id=id, site=site)))
        state = facts["default_branch"], facts.get("archived", False), None
        if (repo.default_branch, repo.archived, repo.removed_at) != state:
            repo.default_branch, repo.archived, repo.removed_at = state
            repo.scan_due = None if repo.archived else now()
        repo.name = facts["full_name"]


def _tasks_of(repo: Repo) -> tuple[ColumnElement[bool], ...]:
    return Task.account_id == repo.account_id, Task.of_repository(repo.url)


def _move(db: Session, tasks: Sequence[UUID], old: str, new: str) -> None:
    """Memory and pull requests are found by these addresses."""
    moved = {"repo_url": new, "pr_url": func.replace(Task.pr_url, f"{old}/", f"{new}/")}
    for id in tasks:
        db.execute(update(Task).where(Task.id == id).values(moved))


def _cancel(db: Session, message: str, *which: ColumnElement[bool]) -> None:
    for id in db.scalars(select(Task.id).where(*which, Task.status.not_in(ENDED))).all():
        stop(db, id, message)


def stop(db: Session, task_id: UUID | None, message: str) -> None:
    """Cancel a task, unless it has ended or is gone."""
    if task_id and (task := locked(db, Task, task_id)) and task.status not in ENDED:
        lifecycle.cancel(db, task, message)


def forget_removed(db: Session, moment: datetime) -> None:
    for repo in db.scalars(select(Repo).where(Repo.removed_at < moment - KEPT)).all():
        assert repo.removed_at
        # A new repository may have its name by now.
        db.execute(delete(Task).where(*_tasks_of(repo), Task.created_at <= repo.removed_at))
        db.delete(repo)
