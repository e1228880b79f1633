"""An account's webhooks, and the log of each one's deliveries."""

from typing import Any
from uuid import UUID

from fastapi import APIRouter, Request, Response

from seatrial.server.accounts.caller import Caller, Identity
from seatrial.server.errors import Refusal
from seatrial.server.pages.render import Posted, hand_over, redirect, render
from seatrial.server.service import Service, Serving
from seatrial.server.webhooks import manage
from seatrial.server.webhooks.tables import Event

MEANINGS: dict[Event, str] = {
    "task.done": "A task ended well.",
    "task.failed": "A task ended without a proof, or could not run.",
    "task.awaiting_approval": "A plan or a diff waits for a person.",
    "pr.merged": "A task's pull request was merged.",
}
router = APIRouter(prefix="/settings/webhooks")


@router.get("")
def list_webhooks(request: Request, service: Serving, caller: Caller) -> Response:
    return _page(request, service, caller)


@router.post("")
def create_webhook(request: Request, service: Serving, caller: Caller, form: Posted) -> Response:
    url, events = str(form.get("url", "")), [str(each) for each in form.getlist("events")]
    try:
        _, secret = manage.create(service, caller.account.id, url, events, caller.person.id)
    except Refusal as refusal:
        return _page(request, service, caller, refusal=refusal, form=form)
    return hand_over(request, caller, secret)


@router.get("/{webhook_id:uuid}")
def list_deliveries(
    request: Request, service: Serving, caller: Caller, webhook_id: UUID
) -> Response:
    with service.db.read() as db:
        hook = manage.find(db, caller.account.id, webhook_id)
        deliveries = manage.deliveries(db, caller.account.id, webhook_id)
    return render(request, caller, "pages/deliveries.html", hook=hook, deliveries=deliveries)


@router.post("/{webhook_id:uuid}/delete")
def delete_webhook(service: Serving, caller: Caller, webhook_id: UUID) -> Response:
    manage.remove(service, caller.account.id, webhook_id)
    return redirect(router.prefix, "The webhook is deleted.")


def _page(request: Request, service: Service, caller: Identity, **more: Any) -> Response:
    with service.db.read() as db:
        hooks = manage.webhooks(db, caller.account.id)
    return render(request, caller, "pages/webhooks.html", hooks=hooks, events=MEANINGS, **more)
