"""Sends the stored notices, at least once each, as Standard Webhooks specifies."""

import asyncio
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

import httpx2
import standardwebhooks
from sqlalchemy import delete, select

from seatrial.core.errors import SeatrialError
from seatrial.core.text import clip
from seatrial.server.addresses import Guarded
from seatrial.server.database import locked, now
from seatrial.server.service import Service
from seatrial.server.webhooks.tables import Delivery, Webhook

RETRY_SECONDS = (5, 300, 1_800, 7_200, 18_000, 36_000, 50_400)
TIMEOUT_SECONDS = 15
LEASE = timedelta(seconds=4 * TIMEOUT_SECONDS)
KEPT = timedelta(days=30)
BATCH = 10
"""An account with as many under way gets no more."""
AT_ONCE = 200
POLL_SECONDS = 1


@dataclass(frozen=True)
class Attempt:
    words: str
    status: int | None = None


def deliver_due(service: Service) -> None:
    if due := _claim(service):
        asyncio.run(_deliver_all(service, due))


def forget_old(service: Service) -> None:
    with service.db.write() as db:
        db.execute(delete(Delivery).where(Delivery.created_at < now() - KEPT))


def _claim(service: Service, busy: Collection[UUID] = ()) -> list[Delivery]:
    """Each is put off for a while, so that it is sent again only if this process dies."""
    free = ~Delivery.webhook.has(Webhook.account_id.in_(busy))
    due = select(Delivery).where(Delivery.next_at <= now(), free).order_by(Delivery.next_at)
    with service.db.write() as db:
        claimed = list(db.scalars(due.limit(BATCH).with_for_update(skip_locked=True)))
        for delivery in claimed:
            delivery.next_at = now() + LEASE
    return claimed


async def _deliver_all(service: Service, due: list[Delivery]) -> None:
    """Goes on claiming while any is under way, so that a slow receiver delays only its account."""
    # A lookup that hangs keeps its thread, and the default pool has few.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(AT_ONCE + BATCH))
    sending: dict[asyncio.Task[None], UUID] = {}
    while due or sending:
        for each in due:
            sending[asyncio.create_task(_deliver(service, each))] = each.webhook.account_id
        pause = 0 if due else POLL_SECONDS
        done, _ = await asyncio.wait(sending, timeout=pause, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            del sending[task]
            task.result()
        busy = [account for account, n in Counter(sending.values()).items() if n >= BATCH]
        due = await asyncio.to_thread(_claim, service, busy) if len(sending) < AT_ONCE else []


async def _deliver(service: Service, delivery: Delivery) -> None:
    await asyncio.to_thread(_record, service, delivery, await _send(service, delivery))


async def _send(service: Service, delivery: Delivery) -> Attempt:
    """The answer's body is never read, so a webhook is no way to fetch a page."""
    hook, moment = delivery.webhook, now()
    try:
        signer = standardwebhooks.Webhook(service.vault.unseal(hook.sealed, hook.label))
        headers = {
            "content-type": "application/json",
            "user-agent": "seatrial",
            "webhook-id": str(delivery.id),
            "webhook-timestamp": str(int(moment.timestamp())),
            "webhook-signature": signer.sign(str(delivery.id), moment, delivery.body),
        }
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            httpx2.AsyncClient(
                transport=Guarded(service.server.allow_private), timeout=None
            ) as web,
            web.stream("POST", hook.url, headers=headers, content=delivery.body) as response,
        ):
            return Attempt(f"HTTP {response.status_code}", response.status_code)
    except TimeoutError:
        return Attempt(f"No answer in {TIMEOUT_SECONDS} s")
    except (httpx2.HTTPError, OSError, ValueError, SeatrialError) as error:
        return Attempt(clip(str(error) or type(error).__name__, 200))


def _record(service: Service, sent: Delivery, attempt: Attempt) -> None:
    with service.db.write() as db:
        if not (delivery := locked(db, Delivery, sent.id)):
            return
        waits = RETRY_SECONDS[len(delivery.attempts) :]
        delivery.attempts = [*delivery.attempts, f"{now():%Y-%m-%d %H:%M:%S} UTC: {attempt.words}"]
        if attempt.status in range(200, 300):
            delivery.status, delivery.next_at = "delivered", None
        elif attempt.status == httpx2.codes.GONE or not waits:
            delivery.status, delivery.next_at = "failed", None
        else:
            delivery.next_at = now() + timedelta(seconds=waits[0])
