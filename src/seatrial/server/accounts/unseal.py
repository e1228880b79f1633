"""People's credentials in the clear. Only a worker calls these, for their owner's job."""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

import httpx2
from authlib.common.errors import AuthlibBaseError
from sqlalchemy import delete, select

from seatrial.core.errors import CannotRun
from seatrial.core.secrets import protect
from seatrial.github.address import api_url
from seatrial.github.client import Unavailable
from seatrial.server.accounts import github
from seatrial.server.accounts.model_keys import PROVIDERS, OwnModel
from seatrial.server.accounts.oauth import WAIT_SECONDS
from seatrial.server.accounts.tables import GitHubLink, ModelKey, RetiredToken
from seatrial.server.database import locked, now
from seatrial.server.service import Service

MARGIN = timedelta(minutes=10)
LEASE = timedelta(seconds=45)
RECONNECT = "Connect it again under Settings, GitHub."
REVOKE_FOR = timedelta(days=1)
logger = logging.getLogger(__name__)


def own_model(service: Service, account_id: UUID) -> OwnModel | None:
    with service.db.read() as db:
        if not (row := db.get(ModelKey, account_id)):
            return None
    base_url = row.base_url or PROVIDERS[row.model.partition(":")[0]].base_url
    return OwnModel(row.model, base_url, _open(service, row.sealed, row.label))


def github_token(service: Service, account_id: UUID) -> str | None:
    """A live token, or None if GitHub is not connected. It may wait for the network."""
    while True:
        with service.db.write() as db:
            if not (link := locked(db, GitHubLink, account_id)):
                return None
            if not link.expires_at or link.expires_at > now() + MARGIN:
                return _open(service, link.sealed, link.label)
            # A refresh token works once, so workers take turns.
            if ours := not link.refreshing_until or link.refreshing_until <= now():
                link.refreshing_until = now() + LEASE
        if not ours:
            time.sleep(0.2)
        elif token := _refresh(service, link):
            return token


def _refresh(service: Service, old: GitHubLink) -> str | None:
    """None if the person disconnected, or connected anew, meanwhile."""
    token = None
    try:
        token = _next_token(service, old)
    finally:
        with service.db.write() as db:
            link = locked(db, GitHubLink, old.account_id)
            if not link or link.sealed != old.sealed:
                token = None
            elif token:
                github.keep(service, link, token)
            else:
                link.refreshing_until = None
    return _open(service, link.sealed, link.label) if link and token else None


def _next_token(service: Service, link: GitHubLink) -> dict[str, object]:
    if not link.sealed_refresh:
        raise CannotRun("The GitHub connection has expired.", RECONNECT)
    refresh = _open(service, link.sealed_refresh, link.label)
    try:
        with github.client(service) as client:
            return dict(client.refresh_token(refresh_token=refresh))
    except AuthlibBaseError as error:
        message = f"GitHub would not renew the connection ({error.error})."
        raise CannotRun(message, RECONNECT) from error
    except (httpx2.HTTPError, ValueError) as error:
        raise Unavailable("GitHub did not answer, to renew a token.", "Try again later.") from error


def revoke_retired(service: Service) -> None:
    """A chore. Two workers may revoke one token, which does no harm."""
    with service.db.read() as db:
        every = db.scalars(select(RetiredToken)).all()
    for retired in every:
        revoked = False
        with suppress(httpx2.HTTPError, CannotRun):
            revoked = _revoke(service, retired)
        if not revoked:
            if retired.created_at > now() - REVOKE_FOR:
                continue
            logger.warning("A GitHub token was not revoked.", extra={"account": retired.account_id})
        with service.db.write() as db:
            db.execute(delete(RetiredToken).where(RetiredToken.id == retired.id))


def _revoke(service: Service, retired: RetiredToken) -> bool:
    token, app = _open(service, retired.sealed, retired.label), service.server.github
    with service.db.read() as db:
        link = db.get(GitHubLink, retired.account_id)
    if link and _open(service, link.sealed, link.label) == token:  # GitHub gave the same one again
        return True
    answer = httpx2.request(
        "DELETE",
        f"{api_url(app.site)}/applications/{app.client_id}/token",
        auth=(app.client_id, app.client_secret),
        json={"access_token": token},
        timeout=WAIT_SECONDS,
    )
    return answer.is_success or answer.status_code == httpx2.codes.NOT_FOUND


def _open(service: Service, sealed: bytes, label: str) -> str:
    protect(secret := service.vault.unseal(sealed, label))
    return secret
