"""Who may act for a team. A member sees all of its work, so must be a writer of all of it."""

import asyncio
from collections.abc import Mapping
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.core.errors import CannotRun, UsageError
from seatrial.github.client import Unavailable, connect
from seatrial.server.accounts.tables import Account, GitHubLink, Member
from seatrial.server.accounts.unseal import github_token
from seatrial.server.github_app.tables import Repo
from seatrial.server.github_app.tokens import every
from seatrial.server.service import Service

AT_ONCE = 8
Reach = Mapping[UUID, frozenset[int] | None]
"""The repositories that each connected person can push to. None where GitHub would not say."""


async def read_reach(service: Service) -> Reach:
    connected = select(GitHubLink.account_id).join(Account).where(Account.removed_at.is_(None))
    with service.db.read() as db:
        people = db.scalars(connected).all()
    turns = asyncio.Semaphore(AT_ONCE)

    async def read(person: UUID) -> frozenset[int] | None:
        async with turns:
            return await _pushes_to(service, person)

    return dict(zip(people, await asyncio.gather(*map(read, people)), strict=True))


async def _pushes_to(service: Service, person: UUID) -> frozenset[int] | None:
    """Asked with the person's own token, as a login can pass to someone else."""
    try:
        token = await asyncio.to_thread(github_token, service, person)
    except CannotRun as error:
        return None if isinstance(error, Unavailable) else frozenset()

    async def source(site: str) -> str | None:
        return token

    try:
        async with connect(service.server.github.site, source) as github:
            repos = await every(github, "/user/repos")
    except UsageError:  # the token was revoked
        return frozenset()
    except CannotRun:
        return None
    return frozenset(each["id"] for each in repos if each.get("permissions", {}).get("push"))


def review(db: Session, reach: Reach) -> None:
    """Of every team, as one that is suspended still has its tasks."""
    for team in db.scalars(select(Account.id).where(Account.team)).all():
        update(db, team, reach, grown=False)


def update(db: Session, team: UUID, reach: Reach, *, grown: bool) -> None:
    """`grown` says that the team has a repository that it did not have before."""
    repos = db.scalars(select(Repo).where(Repo.account_id == team)).all()
    held = {repo.github_id for repo in repos if not repo.removed_at}
    # The tasks of a removed repository are still there for a while, for a newcomer to read.
    shown = {repo.github_id for repo in repos}
    present = select(Member, Account.admin).join(Account, Account.id == Member.person_id)
    members = db.execute(present.where(Member.team_id == team)).all()
    for member, admin in members:
        theirs = reach.get(member.person_id, frozenset())
        if not (admin or (not grown if theirs is None else held <= theirs)):
            db.delete(member)
    for person in reach.keys() - {member.person_id for member, _ in members}:
        connected = db.get(GitHubLink, person)  # still, as asking GitHub took a while
        if held and connected and shown <= (reach[person] or frozenset()):
            db.add(Member(person_id=person, team_id=team))
