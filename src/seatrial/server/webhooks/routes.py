"""The webhook API."""

from datetime import datetime
from uuid import UUID

from fastapi import APIRouter
from pydantic import BaseModel, Field

from seatrial.server.accounts.caller import Caller
from seatrial.server.service import Serving
from seatrial.server.tasks.views import View
from seatrial.server.webhooks import manage
from seatrial.server.webhooks.tables import EVENTS, Event

router = APIRouter(prefix="/v1/webhooks", tags=["Webhooks"])


class Subscription(BaseModel, extra="forbid"):
    url: str = Field(max_length=2000)
    events: list[Event] = Field(list(EVENTS), min_length=1)


class WebhookRow(View):
    id: UUID
    url: str
    events: list[str]
    created_at: datetime


class NewWebhook(WebhookRow):
    secret: str


class Webhooks(View):
    webhooks: list[WebhookRow]


class DeliveryRow(View):
    id: UUID
    event: str
    status: str
    attempts: list[str]
    next_at: datetime | None
    created_at: datetime


class Deliveries(View):
    deliveries: list[DeliveryRow]


@router.post("", status_code=201)
def create_webhook(body: Subscription, service: Serving, caller: Caller) -> NewWebhook:
    """Its `secret` is shown only now."""
    hook, secret = manage.create(
        service, caller.account.id, body.url, body.events, caller.person.id
    )
    return NewWebhook(**dict(WebhookRow.model_validate(hook)), secret=secret)


@router.get("")
def list_webhooks(service: Serving, caller: Caller) -> Webhooks:
    with service.db.read() as db:
        return Webhooks.model_validate({"webhooks": manage.webhooks(db, caller.account.id)})


@router.delete("/{webhook_id}", status_code=204)
def delete_webhook(webhook_id: UUID, service: Serving, caller: Caller) -> None:
    manage.remove(service, caller.account.id, webhook_id)


@router.get("/{webhook_id}/deliveries")
def list_deliveries(webhook_id: UUID, service: Serving, caller: Caller) -> Deliveries:
    """The latest hundred, newest first."""
    with service.db.read() as db:
        found = manage.deliveries(db, caller.account.id, webhook_id)
    return Deliveries.model_validate({"deliveries": found})
