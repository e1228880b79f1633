"""An account's webhooks. The API and the pages both call these."""

import base64
import secrets
from collections.abc import Sequence
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.server.accounts.people import present
from seatrial.server.addresses import screen
from seatrial.server.errors import Refusal
from seatrial.server.service import Service
from seatrial.server.webhooks.tables import EVENTS, Delivery, Webhook

MOST_WEBHOOKS = 10
SHOWN_DELIVERIES = 100


def create(
    service: Service, account_id: UUID, url: str, events: Sequence[str], by: UUID
) -> tuple[Webhook, str]:
    """The webhook, and its signing secret, which is never shown again.

    A team's lasts while the person that it was made `by` is a member.
    """
    if not events or not set(events) <= set(EVENTS):
        raise Refusal("INVALID", "A webhook needs its events.", f"Pick from {', '.join(EVENTS)}.")
    url = str(screen(url.strip(), service.server.allow_private))
    hook = Webhook(id=uuid4(), account_id=account_id, url=url, events=sorted(set(events)))
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    hook.sealed = service.vault.seal(secret, hook.label)
    with service.db.write() as db:
        hook.member_id = by if present(db, account_id).team else None
        if len(webhooks(db, account_id)) >= MOST_WEBHOOKS:
            raise Refusal("CONFLICT", f"An account has {MOST_WEBHOOKS} webhooks.", "Delete one.")
        db.add(hook)
    return hook, secret


def webhooks(db: Session, account_id: UUID) -> list[Webhook]:
    own = select(Webhook).where(Webhook.account_id == account_id)
    return list(db.scalars(own.order_by(Webhook.created_at)))


def find(db: Session, account_id: UUID, webhook_id: UUID) -> Webhook:
    hook = db.get(Webhook, webhook_id)
    if hook is None or hook.account_id != account_id:
        raise Refusal("NOT_FOUND", "This account has no such webhook.", "Check its id.")
    return hook


def remove(service: Service, account_id: UUID, webhook_id: UUID) -> None:
    with service.db.write() as db:
        db.delete(find(db, account_id, webhook_id))


def deliveries(db: Session, account_id: UUID, webhook_id: UUID) -> list[Delivery]:
    """The latest, newest first."""
    own = select(Delivery).where(Delivery.webhook == find(db, account_id, webhook_id))
    return list(db.scalars(own.order_by(Delivery.created_at.desc()).limit(SHOWN_DELIVERIES)))
