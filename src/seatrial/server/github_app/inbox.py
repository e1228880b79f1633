"""Takes GitHub's webhooks: verify, store, answer. A worker carries them out."""

import hmac
import threading
from contextlib import nullcontext, suppress
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, Request
from sqlalchemy.exc import IntegrityError
from starlette.concurrency import run_in_threadpool

from seatrial.server.errors import Refusal
from seatrial.server.github_app import payloads
from seatrial.server.github_app.tables import ONLY, App, Delivery
from seatrial.server.service import Service, Serving

PATH = "/github/webhook"
router = APIRouter(include_in_schema=False)
_queue = threading.Lock()
"""Writers that wait for SQLite's own lock sleep ever longer, while newcomers pass them."""


@router.post(PATH, status_code=202)
async def receive(
    request: Request,
    service: Serving,
    x_github_event: Annotated[str, Header(max_length=100)],
    x_github_delivery: Annotated[str, Header(min_length=1, max_length=100)],
    x_hub_signature_256: Annotated[str, Header()] = "",
) -> dict[str, bool]:
    def take(body: bytes) -> bool:
        _verify(service, body, x_hub_signature_256)
        return _store(service, x_github_event, x_github_delivery, body)

    return {"stored": await run_in_threadpool(take, await request.body())}


def _verify(service: Service, body: bytes, signature: str) -> None:
    with service.db.read() as db:
        app = db.get(App, ONLY)
    if app is None:
        raise Refusal("NOT_FOUND", "No GitHub App is set up.", "An admin can register one.")
    secret = service.vault.unseal(app.sealed_secret, app.label("webhook"))
    right = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    if not hmac.compare_digest(signature.encode(), right.encode()):
        hint = "If the App's webhook secret was changed on GitHub, register the App again."
        raise Refusal("UNAUTHENTICATED", "X-Hub-Signature-256 does not match the body.", hint)


def _store(service: Service, event: str, guid: str, body: bytes) -> bool:
    if event not in payloads.EVENTS + payloads.OF_INSTALLATIONS:
        return False
    try:
        payload = payloads.parse(body)
    except (msgspec.DecodeError, UnicodeError) as error:
        message = f"This is not a payload of `{event}`: {error}."
        raise Refusal("BAD_REQUEST", message, "Send it as application/json.") from None
    if not (payload.installation and payloads.topic(event, payload)):
        return False
    delivery = Delivery.of(guid, event, payload.installation.id, payload)
    turn = _queue if service.db.is_sqlite else nullcontext()
    with turn, suppress(IntegrityError), service.db.write() as db:  # a redelivery has the same id
        db.add(delivery)
    return True
