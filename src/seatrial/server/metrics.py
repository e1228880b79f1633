"""Prometheus metrics, and the log line of each request."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seatrial.server.database import now
from seatrial.server.jobs.tables import alive
from seatrial.server.service import Service
from seatrial.server.tasks.streams import Hub
from seatrial.server.tasks.tables import ENDED, WAITING, Month, Task
from seatrial.server.webhooks.tables import Delivery

UNFINISHED = ("queued", "running", *WAITING)
logger = logging.getLogger("seatrial.requests")


class Metrics(Collector):
    """Requests and streams are this process's own. The rest is the whole service's."""

    def __init__(self, service: Service, hub: Hub) -> None:
        self._service, self._hub = service, hub
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "seatrial_request_seconds",
            "Time until an answer begins.",
            ["method", "route", "status"],
            registry=self.registry,
        )

    def collect(self) -> Iterator[Metric]:
        with self._service.db.read() as db:
            sandboxes = Counter(worker.sandbox or "none" for worker in alive(db))
            unfinished = _statuses(db, UNFINISHED, Task.status.in_(UNFINISHED))
            ended = _statuses(db, ENDED, Task.ended_at > now() - timedelta(hours=1))
            spent = db.scalar(select(func.sum(Month.usd)))
            pending = db.scalar(select(func.count()).where(Delivery.next_at.is_not(None)))
        yield _gauges("seatrial_workers", "Live workers.", "sandbox", sandboxes)
        yield _gauges("seatrial_tasks", "Unfinished tasks.", "status", unfinished)
        yield _gauges("seatrial_tasks_ended", "In the last hour.", "status", ended)
        yield GaugeMetricFamily("seatrial_spent_usd", "Spent on models, in all.", spent or 0)
        yield GaugeMetricFamily("seatrial_pending_webhooks", "Yet to deliver.", pending or 0)
        yield GaugeMetricFamily("seatrial_streams", "Open event streams.", self._hub.streams)


def _statuses(db: Session, statuses: Sequence[str], where: ColumnElement[bool]) -> dict[str, int]:
    # To GROUP BY status, SQLite would walk that index over every stored task.
    counts = (func.count().filter(Task.status == status) for status in statuses)
    return dict(zip(statuses, db.execute(select(*counts).where(where)).one(), strict=True))


def _gauges(name: str, about: str, label: str, values: Mapping[str, int]) -> Metric:
    family = GaugeMetricFamily(name, about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


@dataclass(frozen=True)
class Observed:
    """Only a route's pattern is recorded, as a path or a query may hold a secret."""

    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()

        async def noted(message: Message) -> None:
            if message["type"] == "http.response.start":
                seconds = time.perf_counter() - start
                labels = {
                    "method": scope["method"] if scope["method"] in HTTPMethod.__members__ else "",
                    "route": getattr(scope.get("route"), "path", ""),
                    "status": message["status"],
                }
                self.metrics.requests.labels(**labels).observe(seconds)
                logger.info("request", extra=labels | {"ms": round(seconds * 1000, 1)})
            await send(message)

        await self.app(scope, receive, noted)
