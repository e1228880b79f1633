"""The service with few and with many stored tasks, and with many open streams.

    python -m bench.service [--tasks 100000] [--streams 500]

PostgreSQL is measured too where TEST_DATABASE_URL is set (scripts/test-postgres.sh).
"""

import argparse
import asyncio
import os
import socket
import statistics
import tempfile
import time
import uuid
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import psutil
from sqlalchemy import event, insert, text

from bench.measure import heading, isolate, row
from seatrial.server.database import now
from seatrial.server.service import open_service
from seatrial.server.tasks.streams import TICK_SECONDS, Hub
from seatrial.server.tasks.tables import Log, Task
from tests.server.harness import add_person, configure, new_postgresql, serving

FEW = 100
ROUNDS = 41
DIFF = b"--- a/x.py\n+++ b/x.py\n@@ -1,40 +1,40 @@\n" + b"-old = 1\n+new = 1\n" * 40
REQUEST = {"repo_url": "https://github.com/acme/shop", "prompt": "It crashes"}


def fill(service, account, number, status=None):
    """One account's tasks, with three log rows each. One in four has failed."""
    ids, start = [uuid.uuid4() for _ in range(number)], now() - timedelta(days=1)
    same = {"account_id": account.id, "task_type": "fix", "mode": "pr", "approval_mode": "auto"}
    same |= REQUEST | {"title": "It crashes", "diff": DIFF, "last_log": 3}
    line = {"step": "fix", "status": "done", "output": "x" * 200, "seconds": 1}
    for first in range(0, number, 5000):
        batch = list(enumerate(ids[first : first + 5000], first))
        tasks = [
            same
            | {"id": each, "created_at": start + timedelta(milliseconds=n)}
            | {"status": status or ("failed" if n % 4 == 0 else "done")}
            for n, each in batch
        ]
        logs = [line | {"task_id": each, "id": n} for _, each in batch for n in (1, 2, 3)]
        with service.db.write() as db:
            db.execute(insert(Task), tasks)
            db.execute(insert(Log), logs)
    if not service.db.is_sqlite:
        with service.db.write() as db:
            db.execute(text("ANALYZE"))  # as autovacuum soon would
    return ids


class Site:
    """A running `seatrial serve` on a new database."""

    def __init__(self, stack, kind, tasks):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = (
            f"sqlite:///{folder}/db" if kind == "SQLite" else stack.enter_context(new_postgresql())
        )
        table = {"database_url": url, "secret_key": "k" * 32, "submissions_per_minute": 1000}
        configure(server=table)
        self.service = open_service()
        self.account, self.token = add_person(self.service, admin=True)
        self.ids = fill(self.service, self.account, tasks)
        self.server = stack.enter_context(serving(folder, "--no-worker"))
        self.client = stack.enter_context(self.server.client(self.token))
        middle = self.ids[tasks // 2]
        with self.service.db.read() as db:
            cursor = f"{int(db.get(Task, middle).created_at.timestamp() * 1e6)}-{middle.hex}"
        self.names = {"ID": str(middle), "HALFWAY": cursor}

    def seconds(self, request):
        method, path = request.split()
        for name, value in self.names.items():
            path = path.replace(name, value)
        start = time.perf_counter()
        self.client.request(
            method, path, json=REQUEST if method == "POST" else None
        ).raise_for_status()
        return time.perf_counter() - start


REQUESTS = (
    *("GET /v1/tasks", "GET /v1/tasks?status=failed", "GET /v1/tasks?task_type=drift"),
    *("GET /v1/tasks?status=done&task_type=drift", "GET /v1/tasks?cursor=HALFWAY"),
    *("GET /v1/tasks/ID", "GET /v1/tasks/ID/diff", "GET /v1/tasks/limits"),
    *("GET /v1/me/training/summary", "GET /v1/webhooks", "GET /metrics"),
    *("GET /", "GET /tasks/ID", "GET /tasks/new", "GET /memory", "GET /usage"),
    *("GET /usage/training", "POST /v1/tasks"),
)


def compare(few, many):
    for request in REQUESTS:
        pairs = [(few.seconds(request), many.seconds(request)) for _ in range(ROUNDS)]
        small, large = (statistics.median(each) for each in zip(*pairs, strict=True))
        row(f"`{request}`", f"{small * 1000:.1f} ms", f"{large / small:.2f}\N{MULTIPLICATION SIGN}")


def stream_memory(site, ids):
    """The megabytes and the share of a core that a stream of each task takes."""
    server, port = psutil.Process(site.server.process.pid), site.client.base_url.port
    before = server.memory_info().rss
    with ExitStack() as stack:
        streams = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in ids]
        for stream, each in zip(streams, ids, strict=True):
            headers = f"Host: bench\r\nAuthorization: Bearer {site.token}\r\n\r\n"
            stream.sendall(f"GET /v1/tasks/{each}/logs/stream HTTP/1.1\r\n{headers}".encode())
        for stream in streams:
            next(line for line in stream.makefile() if line == "event: state\n")
        share = server.cpu_percent(5)
        return (server.memory_info().rss - before) / 1e6, share


async def queries_a_second(site, ids):
    hub, queries = Hub(site.service.db), []
    streams = [hub.stream(each, 0) for each in ids]
    await asyncio.gather(*map(anext, streams))
    event.listen(site.service.db.engine, "before_cursor_execute", lambda *_: queries.append(1))
    await asyncio.sleep(30 * TICK_SECONDS)
    number = len(queries)
    for stream in streams:
        await stream.aclose()
    return number / (30 * TICK_SECONDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100_000)
    parser.add_argument("--streams", type=int, default=500)
    options = parser.parse_args()
    for kind in ["SQLite", "PostgreSQL"][: 1 + ("TEST_DATABASE_URL" in os.environ)]:
        with ExitStack() as stack:
            isolate(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            few, many = (Site(stack, kind, tasks) for tasks in (FEW, options.tasks))
            heading([kind, f"With {FEW} tasks", f"With {options.tasks:,}"])
            compare(few, many)
            ids = fill(many.service, many.account, options.streams, "running")
            megabytes, share = stream_memory(many, ids)
            queries = asyncio.run(queries_a_second(many, ids))
            print(
                f"\n{options.streams} streams, each of its own task: {megabytes:.0f} MB, "
                f"{share:.0f}% of a core, and {queries:.1f} queries a second in all."
            )


if __name__ == "__main__":
    main()
