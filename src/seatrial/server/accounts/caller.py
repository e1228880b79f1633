"""Who is asking."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import select

from seatrial.server.accounts.tables import Account, Token
from seatrial.server.accounts.tokens import digest
from seatrial.server.errors import Refusal
from seatrial.server.service import Serving

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


@dataclass(frozen=True)
class Identity:
    person: Account
    account: Account
    """Whose tasks these are: the person's own, or their team's."""


def _identify(request: Request, service: Serving, bearer: Bearer) -> Identity:
    with service.db.read() as db:
        token = bearer and db.scalar(
            select(Token).where(Token.digest == digest(bearer.credentials))
        )
        if not token:
            hint = "Send `Authorization: Bearer sr_…`."
            raise Refusal(
                "UNAUTHENTICATED", "No valid token.", hint, {"WWW-Authenticate": "Bearer"}
            )
        if not token.write and request.method not in ("GET", "HEAD"):
            raise Refusal("FORBIDDEN", "This token is read-only.", "Make one that may write.")
        return Identity(db.get_one(Account, token.person_id), db.get_one(Account, token.account_id))


Caller = Annotated[Identity, Depends(_identify)]
