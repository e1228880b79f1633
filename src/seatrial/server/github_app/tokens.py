"""Installation tokens. Each is made when it is needed, and is stored nowhere."""

import time
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from functools import lru_cache
from itertools import count
from typing import Any
from uuid import UUID

from joserfc import jwt
from joserfc.jwk import RSAKey
from sqlalchemy import func, select

from seatrial.core.errors import UsageError
from seatrial.github.address import parse_remote
from seatrial.github.client import GitHub, connect
from seatrial.github.token import TokenSource
from seatrial.server.github_app.tables import ONLY, App, Installation, Repo
from seatrial.server.service import Service

Permissions = Mapping[str, str]
READ = {"contents": "read", "issues": "read", "pull_requests": "read"}
PUBLISH = {"contents": "write", "pull_requests": "write"}
PAGE = 100


def as_app(service: Service) -> AbstractAsyncContextManager[GitHub]:
    with service.db.read() as db:
        app = db.get_one(App, ONLY)
    pem = service.vault.unseal(app.sealed_key, app.label("key"))

    async def signed(site: str) -> str:
        # GitHub takes ten minutes at most, by a clock that may differ from ours.
        start = int(time.time()) - 60
        claims = {"iss": str(app.github_id), "iat": start, "exp": start + 600}
        return jwt.encode({"alg": "RS256"}, claims, _key(pem))

    return connect(service.server.github.site, signed)


@lru_cache(maxsize=1)
def _key(pem: str) -> RSAKey:
    """Loading a key checks it, which takes far longer than signing."""
    return RSAKey.import_key(pem)


def on_repository(
    service: Service, repo: Repo, permissions: Permissions
) -> AbstractAsyncContextManager[GitHub]:
    async def source(site: str) -> str:
        return await _narrowed(service, repo, permissions)

    return connect(repo.site, source)


def for_listing(
    service: Service, installation: Installation
) -> AbstractAsyncContextManager[GitHub]:
    """The one token that spans repositories. It can read their metadata, and nothing else."""

    async def source(site: str) -> str:
        return await _mint(service, installation, permissions={"metadata": "read"})

    return connect(service.server.github.site, source)


def team_token(service: Service, account_id: UUID, repo_url: str, *, write: bool) -> TokenSource:
    """For a team's job. Any other host than the App's gets no token."""

    async def source(site: str) -> str | None:
        if site != service.server.github.site:
            return None
        repo = _held(service, account_id, repo_url)
        return await _narrowed(service, repo, PUBLISH if write else READ)

    return source


def _held(service: Service, account_id: UUID, url: str) -> Repo:
    name = str(parse_remote(url))
    same = Repo.account_id == account_id, func.lower(Repo.name) == name.lower()
    with service.db.read() as db:
        repo = db.scalar(select(Repo).where(*same, Repo.removed_at.is_(None)))
    if repo is None:
        hint = "Add it to the installation on GitHub, or submit the task as yourself."
        raise UsageError(f"This team's GitHub App is not installed on {name}.", hint)
    if not repo.installation.working:
        message = f"The GitHub App is suspended for {repo.installation.login}."
        raise UsageError(message, "The Repositories page says who can lift that.")
    return repo


async def _narrowed(service: Service, repo: Repo, permissions: Permissions) -> str:
    limits = {
        "repository_ids": [repo.github_id],
        "permissions": {"metadata": "read", **permissions},
    }
    return await _mint(service, repo.installation, **limits)


async def _mint(service: Service, installation: Installation, **limits: object) -> str:
    async with as_app(service) as github:
        path = f"/app/installations/{installation.github_id}/access_tokens"
        return str((await github.write("POST", path, **limits))["token"])


async def every(github: GitHub, path: str, key: str = "", **query: str) -> list[Any]:
    """All pages of a list, which some answers hold under a `key`."""
    found: list[Any] = []
    for page in count(1):
        answer = await github.get(path, **query, per_page=str(PAGE), page=str(page))
        found += (items := answer[key] if key else answer)
        if len(items) < PAGE:
            break
    return found
