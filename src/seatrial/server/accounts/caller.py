"""Who is asking: a token's owner, or a browser's."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import urlencode
from uuid import UUID

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from seatrial.server.accounts.sessions import cookie, csrf_token
from seatrial.server.accounts.tables import Account, Login, Member, Token
from seatrial.server.accounts.tokens import digest
from seatrial.server.database import now
from seatrial.server.errors import Refusal
from seatrial.server.service import Serving

SAFE = ("GET", "HEAD")
FOR_PROGRAMS = ("/v1/", "/metrics")
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


@dataclass(frozen=True)
class Identity:
    person: Account
    account: Account
    """Whose tasks these are: the person's own, or their team's."""
    csrf: str = field(default="", repr=False)
    """For the hidden field `csrf`, or the header X-CSRF-Token. A token's owner has none."""
    teams: tuple[Account, ...] = ()
    """Those that a browser can switch to."""
    credential: str = field(default="", repr=False)
    """The digest of the token or the session."""


class SignInFirst(Refusal):
    def __init__(self, request: Request) -> None:
        asked = request.scope["raw_path"].decode("latin-1")
        asked += f"?{request.url.query}" if request.url.query else ""
        back = f"?{urlencode({'next': asked})}" if request.method in SAFE and asked != "/" else ""
        super().__init__("UNAUTHENTICATED", "Sign in first.", "", {"Location": f"/sign-in{back}"})
        self.status = 303


def _of_token(db: Session, request: Request, secret: str) -> Identity | None:
    if not (token := db.scalar(select(Token).where(Token.digest == digest(secret)))):
        return None
    if not token.write and request.method not in SAFE:
        raise Refusal("FORBIDDEN", "This token is read-only.", "Make one that may write.")
    person = db.get_one(Account, token.person_id)
    account = db.get_one(Account, token.team_id or person.id)
    return Identity(person, account, credential=token.digest)


def _of_session(db: Session, secret: str) -> Identity | None:
    login = db.get(Login, digest(secret))
    if not login or login.expires_at <= now():
        return None
    person = db.get_one(Account, login.person_id)
    theirs = Member.person_id == person.id, Account.removed_at.is_(None)
    joined = select(Account).join(Member, Member.team_id == Account.id).where(*theirs)
    teams = tuple(db.scalars(joined.order_by(Account.name)))
    account = next((team for team in teams if team.id == login.team_id), person)
    return Identity(person, account, csrf_token(secret, account.id), teams, login.digest)


def still_acting(db: Session, credentials: Collection[str]) -> set[tuple[str, UUID]]:
    """Each of these credentials that is still valid, with each account that it may act for."""
    live = Login.digest.in_(credentials), Login.expires_at > now()
    owner = func.coalesce(Token.team_id, Token.person_id).label("id")
    tokens = select(Token.digest, owner).where(Token.digest.in_(credentials))
    people = select(Login.digest, Login.person_id).where(*live)
    teams = select(Login.digest, Member.team_id).where(*live, Member.person_id == Login.person_id)
    pairs = tokens.union_all(people, teams).subquery()
    found = select(pairs).where(Account.id == pairs.c.id, Account.removed_at.is_(None))
    return {(row.digest, row.id) for row in db.execute(found)}


def _identify(request: Request, service: Serving, bearer: Bearer) -> Identity:
    with service.db.read() as db:
        if bearer:
            found = _of_token(db, request, bearer.credentials)
        else:
            found = _of_session(db, cookie(request, service, "session"))
    if found and not (found.person.removed_at or found.account.removed_at):
        return found
    if not bearer and not request.url.path.startswith(FOR_PROGRAMS):
        raise SignInFirst(request)
    hint = "Send `Authorization: Bearer sr_…`. Make a token under Settings, API tokens."
    raise Refusal("UNAUTHENTICATED", "No valid token.", hint, {"WWW-Authenticate": "Bearer"})


async def _unforged(request: Request, caller: Annotated[Identity, Depends(_identify)]) -> Identity:
    if caller.csrf and request.method not in SAFE:
        sent = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
        if not hmac.compare_digest(ascii(sent), ascii(caller.csrf)):
            message = "This form is out of date, or came from another site."
            raise Refusal("FORBIDDEN", message, "Reload the page, and send it again.")
    return caller


Caller = Annotated[Identity, Depends(_unforged)]


async def in_browser(caller: Caller) -> Identity:
    if not caller.csrf:
        message = "A token cannot manage tokens, credentials or people."
        raise Refusal("FORBIDDEN", message, "Sign in with a browser.")
    return caller


async def as_admin(caller: Caller) -> Identity:
    if not caller.person.admin:
        raise Refusal("FORBIDDEN", "This is for admins.", "Ask one of them.")
    return caller


SignedIn = Annotated[Identity, Depends(in_browser)]
Admin = Annotated[Identity, Depends(as_admin)]
