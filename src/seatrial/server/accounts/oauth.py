"""The trip to an OAuth provider and back, as both sign-in and GitHub make it."""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import httpx2
from authlib.common.errors import AuthlibBaseError
from fastapi import Request, Response

from seatrial.core.text import clip
from seatrial.server.accounts.sessions import cookie, set_cookie
from seatrial.server.errors import Refusal
from seatrial.server.service import Service

LIFE = timedelta(minutes=10)
WAIT_SECONDS = 10


@dataclass(frozen=True)
class Trip:
    """Its values all derive from one cookie, so a visitor who never returns costs no row."""

    service: Service
    purpose: str
    owner: str = ""
    """Who must be signed in at its end."""
    seed: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)

    def value(self, name: str) -> str:
        """The `state`, `nonce` or `code_verifier`."""
        key = self.service.vault.key(f"{self.purpose} {name}")
        return hmac.new(key, f"{self.owner} {self.seed}".encode(), "sha256").hexdigest()

    def begin(self, response: Response) -> None:
        set_cookie(response, self.service, self.purpose, self.seed, LIFE)


def returned(request: Request, service: Service, purpose: str, owner: str = "") -> tuple[Trip, str]:
    """The trip that this browser began, and the code that it brings back."""
    trip, query = (
        Trip(service, purpose, owner, cookie(request, service, purpose)),
        request.query_params,
    )
    if not trip.seed or not hmac.compare_digest(
        ascii(query.get("state")), ascii(trip.value("state"))
    ):
        message = "This took too long, or did not begin in this browser."
        raise Refusal("BAD_REQUEST", message, f"Begin again at {service.server.public_url}.")
    if not (code := query.get("code")):
        reason = clip(query.get("error", "no reason given"), 100)
        raise Refusal("FORBIDDEN", f"Access was not granted ({reason}).", "Try again.")
    return trip, code


@contextmanager
def answered(provider: str) -> Iterator[None]:
    """Whatever goes wrong at the provider becomes a refusal that names it."""
    try:
        yield
    except AuthlibBaseError as error:
        reason = clip(": ".join(filter(None, (error.error, error.description))), 300)
        hint = "Try again. If it goes on, have the operator check its settings and the clock."
        raise Refusal("FORBIDDEN", f"{provider} did not confirm it ({reason}).", hint) from error
    except (httpx2.HTTPError, ValueError, KeyError, TypeError, AttributeError) as error:
        message = f"{provider} gave no usable answer ({type(error).__name__})."
        hint = "Try again. If it goes on, have the operator check its address."
        raise Refusal("UNAVAILABLE", message, hint) from error
