"""API tokens: shown once, and kept only as a hash."""

import hashlib
import secrets

from sqlalchemy.orm import Session

from seatrial.server.accounts.tables import Account, Token
from seatrial.server.errors import Refusal

LONGEST_NAME = 80


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(db: Session, person: Account, account: Account, name: str, *, write: bool) -> str:
    if not 0 < len(name := name.strip()) <= LONGEST_NAME:
        message = f"A token needs a name of at most {LONGEST_NAME} characters."
        raise Refusal("INVALID", message, "Name it after what will use it.")
    secret = f"sr_{secrets.token_urlsafe(32)}"
    owners = {"person_id": person.id, "team_id": None if account.id == person.id else account.id}
    db.add(Token(**owners, name=name, digest=digest(secret), write=write))
    return secret
