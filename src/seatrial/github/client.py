"""GitHub's REST and GraphQL APIs, with their rate limits, outages and expiring tokens."""

import asyncio
import os
import time
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx2

from seatrial.core import events
from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.secrets import protect
from seatrial.core.text import clip
from seatrial.github.address import api_url
from seatrial.github.token import TokenSource, not_signed_in, sign_in_hint, users_token

TRIES = 4
ANSWER_SECONDS = 30
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 120
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "seatrial",
    "X-GitHub-Api-Version": "2022-11-28",
}


class Refused(CannotRun):
    """GitHub understood the request, and said no."""


class Unavailable(CannotRun):
    """GitHub gave no answer, so a write may or may not have happened."""


@dataclass
class GitHub:
    site: str
    http: httpx2.AsyncClient
    source: TokenSource
    token: str | None = None

    async def renew(self) -> None:
        self.token = await self.source(self.site)
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise UsageError("The GitHub token holds characters that no token has.", "Set it anew.")
        if self.token:
            protect(self.token, self._basic)

    def require_token(self) -> None:
        if not self.token:
            raise not_signed_in(self.site)

    @property
    def _basic(self) -> str:
        return b64encode(f"x-access-token:{self.token}".encode()).decode()

    @property
    def git_env(self) -> dict[str, str]:
        """Signs git in through its environment, so that no command line or file holds the token."""
        if not self.token:
            return {}
        key = f"http.{self.site}/.extraHeader"
        # An empty value clears the list. A helper would answer a 401 with some other identity.
        settings = (
            (key, ""),
            (key, f"Authorization: Basic {self._basic}"),
            ("credential.helper", ""),
        )
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(first + len(settings)), "GIT_ASKPASS": ""}
        for slot, (name, value) in enumerate(settings, first):
            env |= {f"GIT_CONFIG_KEY_{slot}": name, f"GIT_CONFIG_VALUE_{slot}": value}
        return env

    async def get(self, path: str, **query: str) -> Any:
        url = httpx2.URL(api_url(self.site) + path, params=query)
        return await self._call("GET", url, None, repeatable=True)

    async def write(self, method: str, path: str, **body: object) -> Any:
        url = httpx2.URL(api_url(self.site) + path)
        return await self._call(method, url, body, repeatable=method != "POST")

    async def graphql(self, query: str, **variables: object) -> Any:
        """The data of a query. Part of an answer is no answer."""
        self.require_token()
        url = httpx2.URL(api_url(self.site).removesuffix("/v3") + "/graphql")
        body = {"query": query, "variables": variables}
        answer = await self._call("POST", url, body, repeatable=True)
        if errors := answer.get("errors"):
            reasons = clip(" ".join(error["message"] for error in errors), 600)
            if all(error.get("type") == "NOT_FOUND" for error in errors):
                raise UsageError(
                    f"GitHub says: {reasons}", "Check the URL, and the token's access."
                )
            hint = "The token needs to read pull requests, contents, checks, statuses and actions."
            raise Refused(f"GitHub answered only in part: {reasons}", hint)
        return answer["data"]

    async def _call(self, method: str, url: httpx2.URL, body: object, *, repeatable: bool) -> Any:
        renewed = False
        for attempt in range(1, TRIES + 1):
            try:
                response = await self._send(method, url, body)
            except Unavailable as error:
                if not repeatable or attempt == TRIES:
                    raise
                events.emit("github", "note", f"{error.message} Trying again.")
                await asyncio.sleep(FIRST_PAUSE * attempt)
                continue
            if response.status_code == 401 and not renewed:
                renewed = True
                await self.renew()
            elif (pause := _rate_limit(response, attempt)) is None:
                break
            elif pause > LONGEST_PAUSE or attempt == TRIES:
                hint = f"Try again in {pause / 60 + 1:.0f} min."
                raise CannotRun("GitHub's rate limit is used up.", hint)
            else:
                events.emit("github", "note", f"Rate limited: waiting {pause:.0f} s")
                await asyncio.sleep(pause)
        return self._answer(response)

    async def _send(self, method: str, url: httpx2.URL, body: object) -> httpx2.Response:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        hint = "Check the network, and try again."
        try:
            # httpx would limit each read, and so wait for ever for an answer that drips.
            async with asyncio.timeout(ANSWER_SECONDS):
                response = await self.http.request(method, url, json=body, headers=headers)
        except TimeoutError:
            message = f"{url.host} gave no answer in {ANSWER_SECONDS:g} s."
            raise Unavailable(message, hint) from None
        except httpx2.RequestError as error:
            raise Unavailable(f"Cannot reach {url.host}: {error!r}", hint) from error
        if response.is_server_error:
            raise Unavailable(f"{url.host} answered {response.status_code}.", "Try again later.")
        return response

    def _answer(self, response: httpx2.Response) -> Any:
        what = f"{response.request.method} {response.url.path}"
        if response.status_code == 401:
            raise UsageError(f"{self.site} does not accept the token.", sign_in_hint(self.site))
        if response.status_code in (404, 410):
            hint = "Check the token's access to it." if self.token else sign_in_hint(self.site)
            raise UsageError(f"{self.site} has nothing at {what}, or it is private.", hint)
        try:
            answer = response.json()
        except ValueError:
            message = f"{self.site} does not answer {what} as GitHub does."
            raise CannotRun(message, "Check the address, and any proxy.") from None
        if response.is_success:
            return answer
        details = (
            each.get("message") or f"{each.get('field')}: {each.get('code')}"
            if isinstance(each, dict)
            else each
            for each in answer.get("errors", ())
        )
        reasons = clip("; ".join((answer.get("message", ""), *details)), 600)
        needed = response.headers.get("X-Accepted-GitHub-Permissions")
        hint = f"The token needs: {needed}." if needed and response.status_code == 403 else ""
        raise Refused(f"GitHub refused {what}: {reasons}", hint)


def _rate_limit(response: httpx2.Response, attempt: int) -> float | None:
    """How long GitHub wants to be left alone, if this answer says so."""
    limited = (
        response.status_code == 429
        or (response.status_code == 403 and "rate limit" in response.text.lower())
        or (response.url.path.endswith("/graphql") and '"type":"RATE_LIMIT' in response.text)
    )
    if not limited:
        return None
    if (seconds := response.headers.get("Retry-After", "")).isdigit():
        return int(seconds)
    if response.headers.get("X-RateLimit-Remaining") == "0":
        return max(int(response.headers.get("X-RateLimit-Reset", 0)) - time.time(), 0) + 1
    return 60 << (attempt - 1)


@asynccontextmanager
async def connect(site: str, source: TokenSource = users_token) -> AsyncIterator[GitHub]:
    async with httpx2.AsyncClient(headers=_HEADERS, timeout=None, follow_redirects=True) as http:
        github = GitHub(site, http, source)
        await github.renew()
        yield github
