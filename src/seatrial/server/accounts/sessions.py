"""Browsers' sessions, and the cookies that name them."""

import hmac
import secrets
from datetime import timedelta
from uuid import UUID

from fastapi import Request, Response
from sqlalchemy import delete
from sqlalchemy.orm import Session

from seatrial.server.accounts.tables import Login
from seatrial.server.accounts.tokens import digest
from seatrial.server.database import now
from seatrial.server.service import Service

LIFE = timedelta(days=7)


def open_session(db: Session, person_id: UUID, team_id: UUID | None = None) -> str:
    db.execute(delete(Login).where(Login.expires_at <= now()))
    secret = secrets.token_urlsafe(32)
    owners = {"person_id": person_id, "team_id": team_id}
    db.add(Login(digest=digest(secret), **owners, expires_at=now() + LIFE))
    return secret


def csrf_token(secret: str, account_id: UUID) -> str:
    """It names the account, so that a form left open in another tab cannot act for a new one."""
    return hmac.new(secret.encode(), account_id.bytes, "sha256").hexdigest()


def cookie_name(service: Service, purpose: str) -> str:
    return f"{'__Host-' if _https(service) else ''}seatrial_{purpose}"


def cookie(request: Request, service: Service, purpose: str) -> str:
    return request.cookies.get(cookie_name(service, purpose), "")


def set_cookie(
    response: Response, service: Service, purpose: str, value: str, life: timedelta
) -> None:
    name, seconds = cookie_name(service, purpose), int(life.total_seconds())
    # Strict would withhold it when a provider sends the browser back.
    response.set_cookie(name, value, seconds, secure=_https(service), httponly=True, samesite="lax")


def clear_cookie(response: Response, service: Service, purpose: str) -> None:
    set_cookie(response, service, purpose, "", timedelta())


def _https(service: Service) -> bool:
    return service.server.public_url.lower().startswith("https:")
