import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from sqlalchemy import delete, text, update
from standardwebhooks import Webhook

from seatrial.server.accounts.people import leave_teams
from seatrial.server.database import now
from seatrial.server.tasks import lifecycle
from seatrial.server.webhooks import delivery
from seatrial.server.webhooks.tables import Delivery
from seatrial.server.webhooks.tables import Webhook as Hook
from tests.server.accounts.signing import signed_in
from tests.server.accounts.steps import add_team
from tests.server.harness import eventually, finished, holding, on_both, on_postgresql, submitted


@pytest.fixture
def receiver():
    """Answers with its `statuses` in turn, then 204. None never answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.received.append((body, dict(self.headers)))
            if (status := server.statuses.pop(0) if server.statuses else 204) is None:
                closing.wait()
                return
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    server, closing = ThreadingHTTPServer(("127.0.0.1", 0), Handler), threading.Event()
    server.received, server.statuses, server.closing = [], [], closing
    server.url = f"http://127.0.0.1:{server.server_port}/hook"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    closing.set()
    server.shutdown()


def subscribe(client, receiver, **fields):
    return client.post("/v1/webhooks", json={"url": receiver.url} | fields).json()


def log(client, hook):
    return client.get(f"/v1/webhooks/{hook['id']}/deliveries").json()["deliveries"]


def hurry(service):
    with service.db.write() as db:
        db.execute(update(Delivery).where(Delivery.next_at.is_not(None)).values(next_at=now()))
    delivery.deliver_due(service)


@on_both
def test_each_event_arrives_once_and_signed(service, client_for, receiver):
    ada, bo = client_for(), client_for("bo")
    hook, task_id = subscribe(ada, receiver), submitted(ada)
    with holding(service, task_id) as (db, task):
        lifecycle.pause(db, task, "plan", "solve", 5)
        lifecycle.end(db, task, "done", "Fixed.")
        lifecycle.merged(db, task)
        lifecycle.merged(db, task)
    finished(service, submitted(ada), "failed")
    finished(service, submitted(bo))
    with ThreadPoolExecutor(3) as workers:
        list(workers.map(delivery.deliver_due, [service] * 3))
    notices = [Webhook(hook["secret"]).verify(*each) for each in receiver.received]
    assert sorted((each["type"], each["data"]["status"]) for each in notices) == [
        ("pr.merged", "done"),
        ("task.awaiting_approval", "awaiting_plan"),
        ("task.done", "done"),
        ("task.failed", "failed"),
    ]
    assert hook["secret"] not in ada.get("/v1/webhooks").text
    assert bo.get(f"/v1/webhooks/{hook['id']}/deliveries").status_code == 404
    assert bo.delete(f"/v1/webhooks/{hook['id']}").status_code == 404


def test_a_failed_delivery_is_retried_later_under_the_same_id(
    service, client, receiver, monkeypatch
):
    hook = subscribe(client, receiver, events=["task.done"])
    receiver.statuses += [500, 307, None]
    finished(service, submitted(client), "failed")
    finished(service, submitted(client))
    delivery.deliver_due(service)
    hurry(service)
    delivery.deliver_due(service)
    assert len(receiver.received) == 2
    with monkeypatch.context() as patch:
        patch.setattr(delivery, "TIMEOUT_SECONDS", 1)
        hurry(service)
    hurry(service)
    (sent,) = log(client, hook)
    results = [each.partition("UTC: ")[2] for each in sent["attempts"]]
    assert results == ["HTTP 500", "HTTP 307", "No answer in 1 s", "HTTP 204"]
    assert sent["status"] == "delivered"
    assert {headers["webhook-id"] for _, headers in receiver.received} == {sent["id"]}


@pytest.mark.parametrize(("status", "attempts"), [(500, 8), (410, 1)])
def test_retries_end(service, client, receiver, status, attempts):
    hook = subscribe(client, receiver)
    receiver.statuses += [status] * 10
    finished(service, submitted(client))
    for _ in range(10):
        hurry(service)
    assert (log(client, hook)[0]["status"], len(receiver.received)) == ("failed", attempts)


def test_the_address_is_checked_again_when_it_is_used(service, client, receiver):
    hook = subscribe(client, receiver)
    finished(service, submitted(client))
    delivery.deliver_due(replace(service, server=replace(service.server, allow_private=())))
    assert "own network" in log(client, hook)[0]["attempts"][0]
    assert receiver.received == []


@on_both
def test_a_receiver_that_hangs_delays_no_other_account(service, client_for, receiver, monkeypatch):
    for name, value in {"BATCH": 1, "AT_ONCE": 2, "TIMEOUT_SECONDS": 600}.items():
        monkeypatch.setattr(delivery, name, value)
    ada, bo = client_for(), client_for("bo")
    hooks = [subscribe(each, receiver) for each in (ada, bo)]
    receiver.statuses.append(None)
    for _ in range(3):
        finished(service, submitted(ada))
    with ThreadPoolExecutor() as pool:
        chore = pool.submit(delivery.deliver_due, service)
        try:
            eventually(lambda: receiver.received)
            finished(service, submitted(bo))
            eventually(lambda: log(bo, hooks[1])[0]["status"] == "delivered", 30)
            assert [each["attempts"] for each in log(ada, hooks[0])] == [[]] * 3
        finally:
            receiver.closing.set()
    chore.result()
    assert all(each["attempts"] for each in log(ada, hooks[0]))


@on_postgresql
def test_a_task_ends_while_its_webhook_is_deleted(service, client, receiver):
    subscribe(client, receiver)
    task_id = submitted(client)
    blocked = text("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
    with ThreadPoolExecutor() as pool, service.db.write() as db:
        db.execute(delete(Hook))
        ending = pool.submit(finished, service, task_id)
        eventually(lambda: db.scalar(blocked))
    assert ending.result() == task_id


@on_both
def test_a_teams_webhook_ends_when_its_maker_leaves(app, service, client_for, receiver):
    people = [client_for(name).account for name in ("ada", "bo")]
    team, hooks = add_team(service, *people), []
    for person in people:
        member = signed_in(app, person, team)
        member.headers["X-CSRF-Token"] = member.csrf
        hooks.append(subscribe(member, receiver)["id"])
    with service.db.write() as db:
        leave_teams(db, people[0].id)
    assert [each["id"] for each in member.get("/v1/webhooks").json()["webhooks"]] == hooks[1:]
