"""A notice is stored in the transaction that it reports, so that neither exists alone."""

import json

from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.server.database import now
from seatrial.server.tasks.tables import Task
from seatrial.server.tasks.views import TaskSummary
from seatrial.server.webhooks.tables import Delivery, Webhook


def announce(db: Session, task: Task, event: str) -> None:
    data = TaskSummary.model_validate(task).model_dump(mode="json")
    body = json.dumps({"type": event, "timestamp": now().isoformat(), "data": data})
    hooks = select(Webhook).where(Webhook.account_id == task.account_id)
    # Held, as a notice for a webhook that is being deleted would fail the whole transaction.
    for hook in db.scalars(hooks.with_for_update(read=True, key_share=True)).all():
        if event in hook.events:
            db.add(Delivery(webhook_id=hook.id, event=event, body=body))
