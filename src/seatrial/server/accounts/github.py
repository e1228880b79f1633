"""A person's GitHub account, connected through the operator's OAuth app."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from authlib.integrations.httpx_client import OAuth2Client
from sqlalchemy.orm import Session

from seatrial.github.address import api_url
from seatrial.server.accounts.oauth import WAIT_SECONDS, Trip, answered
from seatrial.server.accounts.tables import GitHubLink, RetiredToken
from seatrial.server.database import locked, now
from seatrial.server.errors import Refusal
from seatrial.server.service import Service

SCOPES = "repo read:user"
CALLBACK = "/settings/github/callback"


def client(service: Service) -> OAuth2Client:
    github = service.server.github
    if not (github.client_id and github.client_secret):
        hint = "Ask the operator to set `client_id` and `client_secret` in [server.github]."
        raise Refusal("NOT_CONNECTED", "This server has no GitHub OAuth app.", hint)
    return OAuth2Client(
        github.client_id,
        github.client_secret,
        token_endpoint_auth_method="client_secret_post",
        token_endpoint=f"{github.site}/login/oauth/access_token",
        redirect_uri=service.server.public_url + CALLBACK,
        code_challenge_method="S256",
        timeout=WAIT_SECONDS,
    )


def consent_url(trip: Trip) -> str:
    with client(trip.service) as github:
        url, _ = github.create_authorization_url(
            f"{trip.service.server.github.site}/login/oauth/authorize",
            state=trip.value("state"),
            code_verifier=trip.value("code_verifier"),
            scope=SCOPES,
        )
    return url


def exchange(trip: Trip, code: str, person_id: UUID) -> GitHubLink:
    """The link that `code` stands for, not yet saved."""
    service = trip.service
    with client(service) as github, answered("GitHub"):
        token = github.fetch_token(code=code, code_verifier=trip.value("code_verifier"))
        user = github.get(f"{api_url(service.server.github.site)}/user").raise_for_status().json()
        scopes = re.findall(r"[^\s,]+", token.get("scope", ""))
        link = GitHubLink(account_id=person_id, login=user["login"], user_id=user["id"])
        link.scopes, link.created_at = scopes, now()
        keep(service, link, token)
    if not {"repo", "public_repo"} & set(scopes):
        message = "GitHub granted no access to repositories, so no pull request could be opened."
        raise Refusal("FORBIDDEN", message, "Connect again, and grant the `repo` scope.")
    return link


def keep(service: Service, link: GitHubLink, token: Mapping[str, Any]) -> None:
    seconds, refresh = token.get("expires_in"), token.get("refresh_token")
    link.sealed = service.vault.seal(token["access_token"], link.label)
    link.sealed_refresh = service.vault.seal(refresh, link.label) if refresh else None
    link.expires_at = now() + timedelta(seconds=int(seconds)) if seconds else None
    link.refreshing_until = None


def disconnect(db: Session, person_id: UUID) -> GitHubLink | None:
    """Delete a person's link. A worker, which alone can read its token, then revokes that."""
    if link := locked(db, GitHubLink, person_id):
        db.add(RetiredToken(account_id=person_id, label=link.label, sealed=link.sealed))
        db.delete(link)
        db.flush()
    return link
