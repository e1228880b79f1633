"""The operator's own account, which whoever can read the server's database may enter."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from seatrial.core.errors import UsageError
from seatrial.server.accounts.tables import Account, Plan, SignInLink
from seatrial.server.accounts.tokens import create_token, digest
from seatrial.server.database import locked, now
from seatrial.server.errors import Refusal
from seatrial.server.service import Service

OPERATOR = "seatrial"
"""The issuer of that account. A provider's is always a URL."""
LINK_MINUTES = 60


def door(db: Session, service: Service) -> Plan:
    """Lock the plan of new accounts. Whatever decides who may enter takes turns on that row."""
    if not (plan := locked(db, Plan, name := service.server.default_plan)):
        names = ", ".join(db.scalars(select(Plan.name).order_by(Plan.name)))
        raise UsageError(f"`default_plan` is {name}, and no plan has that name.", f"Use: {names}.")
    return plan


def operator(db: Session, service: Service) -> Account:
    plan = door(db, service)
    if not (account := db.scalar(select(Account).where(Account.issuer == OPERATOR))):
        account = Account(name="admin", issuer=OPERATOR, subject="admin", admin=True, plan=plan)
        db.add(account)
        db.flush()
    return account


def admin_token(service: Service, name: str, *, write: bool) -> str:
    with service.db.write() as db:
        admin = operator(db, service)
        return create_token(db, admin, admin, name, write=write)


def admin_link(service: Service) -> str:
    """The secret follows a `#`, so a browser puts it in no request line, and no log gets it."""
    secret = secrets.token_urlsafe(32)
    with service.db.write() as db:
        operator(db, service)
        db.execute(delete(SignInLink).where(SignInLink.expires_at <= now()))
        expires_at = now() + timedelta(minutes=LINK_MINUTES)
        db.add(SignInLink(digest=digest(secret), expires_at=expires_at))
    return f"{service.server.public_url}/sign-in#{secret}"


def redeem(db: Session, service: Service, link: str) -> Account:
    admin = operator(db, service)
    same = SignInLink.digest == digest(link.strip().rpartition("#")[2])
    expires_at = db.scalar(delete(SignInLink).where(same).returning(SignInLink.expires_at))
    if not expires_at or expires_at <= now():
        hint = "Run `seatrial token link` on the server's machine for a new one."
        raise Refusal("FORBIDDEN", "This link was used, has expired, or is not whole.", hint)
    return admin
