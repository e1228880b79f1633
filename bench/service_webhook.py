"""How long GitHub waits for the answer to a webhook, which is verified and stored first.

    python -m bench.service_webhook

It sends GitHub's published examples to a real `seatrial serve` over loopback, each on a new
connection as GitHub does. With TEST_DATABASE_URL set, it measures PostgreSQL too.
"""

import json
import os
import re
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from uuid import uuid4

from bench.measure import heading, isolate, row
from seatrial.server.service import open_service
from tests.server import harness
from tests.server.github_app.fake_app import example, signature
from tests.server.github_app.stage import register

LARGEST = 25_000_000
CPU = r"^process_cpu_seconds_total (.+)"


def answered(address: str, event: str, body: bytes, signed: str) -> float:
    headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": str(uuid4())}
    start, connection = time.perf_counter(), HTTPConnection(address)
    connection.request("POST", "/github/webhook", body, headers | {"X-Hub-Signature-256": signed})
    answer = json.load(connection.getresponse())
    connection.close()
    assert answer == {"stored": True}, answer
    return (time.perf_counter() - start) * 1000


def cpu_ms(server: harness.Running, token: str) -> float:
    with server.client(token) as client:
        return 1000 * float(re.findall(CPU, client.get("/metrics").text, re.MULTILINE)[0])


def cases() -> list[tuple[str, str, object, int, int]]:
    """A name, an event, its payload, how many are sent, and how many at once."""
    pull = example("pull_request", "opened", installation={"id": 1})
    push = example("push", ref="refs/heads/master", installation={"id": 1})
    commit = push["head_commit"]
    push["commits"] = [commit] * (LARGEST // len(json.dumps(commit) + ", "))
    return [
        ("`pull_request`", "pull_request", pull, 300, 1),
        ("`pull_request`, 8 at once", "pull_request", pull, 400, 8),
        ("`push`, the largest there is", "push", push, 20, 1),
    ]


def measure(name: str, url: str, folder: Path) -> None:
    harness.configure(server={"database_url": url, "secret_key": "k" * 32})
    register(service := open_service(), "https://github.com")
    _, token = harness.add_person(service, admin=True)
    service.db.engine.dispose()
    with harness.serving(folder, "--no-worker") as server:
        for case, event, payload, number, at_once in cases():
            body = json.dumps(payload).encode()
            send = partial(answered, server.url.partition("//")[2], event, body, signature(body))
            before = cpu_ms(server, token)
            with ThreadPoolExecutor(at_once) as senders:
                times = [each.result() for each in [senders.submit(send) for _ in range(number)]]
            cpu = (cpu_ms(server, token) - before) / number
            figures = statistics.median(times), statistics.quantiles(times, n=20)[-1], cpu
            row(name, case, f"{len(body) / 1000:,.0f} kB", *(f"{each:.0f} ms" for each in figures))


def main() -> None:
    if not shutil.which("npm"):
        print("The webhook benchmark needs npm, for GitHub's examples.")
        return
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        isolate(folder := Path(scratch))
        heading(("Database", "Webhook", "Size", "Median", "95th percentile", "Server's CPU"))
        measure("SQLite", f"sqlite:///{folder}/seatrial.db", folder)
        if os.environ.get("TEST_DATABASE_URL"):
            measure("PostgreSQL", stack.enter_context(harness.new_postgresql()), folder)


if __name__ == "__main__":
    main()
