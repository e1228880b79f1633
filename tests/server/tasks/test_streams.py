import asyncio
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, event, update

from seatrial.server.accounts.tables import Account, Login, Member, Token
from seatrial.server.database import now
from seatrial.server.tasks import lifecycle, streams, viewers
from tests.server.accounts.signing import signed_in
from tests.server.accounts.steps import add_team
from tests.server.harness import add_person, eventually, finished, holding, on_both, submitted


def parse(text):
    blocks = [
        dict(line.split(": ", 1) for line in each.split("\n"))
        for each in text.split("\n\n")
        if each
    ]
    return [(each["event"], each.get("id"), json.loads(each["data"])) for each in blocks]


def say(service, task_id, output, **fields):
    with holding(service, task_id, **fields) as (db, task):
        lifecycle.log(db, task, "fix", "note", output)


@on_both
def test_a_stream_resumes_after_the_last_event_and_closes(service, client):
    task_id = submitted(client)
    say(service, task_id, "two\n\nevent: end\ndata: {}")
    path = f"/v1/tasks/{finished(service, task_id, pr_url='https://x.test/1')}/logs/stream"
    answer = client.get(path, headers={"Last-Event-ID": "1"})
    events = parse(answer.text)
    assert answer.headers["content-type"].startswith("text/event-stream")
    assert [each[:2] for each in events] == [
        ("log", "2"),
        ("log", "3"),
        ("state", None),
        ("end", None),
    ]
    assert events[0][2]["output"] == "two\n\nevent: end\ndata: {}"
    state = {"status": "done", "pr_url": "https://x.test/1", "deployed_url": None, "cost_usd": 0}
    assert [each[2] for each in events[2:]] == [state, {"status": "done"}]


async def test_state_comes_on_change_and_again_while_nothing_changes(service, client):
    task_id = submitted(client)
    stream = streams.Hub(service.db).stream(uuid.UUID(task_id), 1)

    async def statuses():
        return [data["status"] for name, _, data in parse((await anext(stream)).decode())]

    assert await statuses() == await statuses() == ["queued"]
    with holding(service, task_id, status="running"):
        pass
    while (found := await statuses()) == ["queued"]:
        pass
    assert found == ["running"]
    await stream.aclose()


async def test_streams_share_one_query_a_tick(service, client):
    tasks, hub, queries = [submitted(client) for _ in range(10)], streams.Hub(service.db), []
    opened = [hub.stream(uuid.UUID(each), 0) for each in tasks * 5]
    await asyncio.gather(*map(anext, opened))
    event.listen(service.db.engine, "before_cursor_execute", lambda *call: queries.append(call[3]))
    await asyncio.gather(*map(anext, opened))
    assert {len(parameters) for parameters in queries} == {len(tasks)}
    for stream in opened:
        await stream.aclose()
    assert hub.streams == 0


@on_both
@pytest.mark.parametrize(
    "ending",
    [
        delete(Token),
        delete(Member),
        update(Login).values(expires_at=now()),
        update(Account).where(Account.team).values(removed_at=now()),
    ],
    ids=["token", "membership", "session", "team"],
)
def test_a_stream_closes_once_its_reader_loses_access(app, service, client, ending, monkeypatch):
    monkeypatch.setattr(streams, "STATE_SECONDS", 0.05)
    if ending.table.name != Token.__tablename__:
        client = signed_in(app, client.account, add_team(service, client.account))
        client.headers["X-CSRF-Token"] = client.csrf
    path = f"/v1/tasks/{submitted(client)}/logs/stream"
    with ThreadPoolExecutor() as pool:
        try:
            answer = pool.submit(client.get, path)
            for _ in range(3):
                reviewed = app.state.hub._reviewed
                eventually(lambda last=reviewed: app.state.hub._reviewed > last, 30)
            assert not answer.done()
            with service.db.write() as db:
                db.execute(ending)
            assert {name for name, *_ in parse(answer.result(60).text)} == {"log", "state"}
        finally:
            app.state.hub.close()


def test_an_account_has_only_so_many_streams(app, service, client_for, monkeypatch):
    monkeypatch.setattr(viewers, "MOST_STREAMS", 1)
    ada, bo = client_for(), client_for("bo")
    task_id, theirs = submitted(ada), finished(service, submitted(bo))
    path = f"/v1/tasks/{task_id}/logs/stream"
    with ada, ThreadPoolExecutor() as pool:
        pool.submit(ada.get, path)
        eventually(lambda: app.state.hub.streams)
        refused = ada.get(path)
        other = ada.get(f"/v1/tasks/{theirs}/logs/stream", headers=bo.headers)
        finished(service, task_id)
    assert (refused.json()["code"], other.status_code) == ("RATE_LIMITED", 200)
    assert ada.get(path).status_code == 200


@pytest.mark.slow
def test_stopping_the_server_closes_a_stream_without_ending_it(service, serve):
    server = serve("--no-worker")
    client = server.client(add_person(service)[1])
    with client.stream("GET", f"/v1/tasks/{submitted(client)}/logs/stream") as answer:
        chunks = answer.iter_text()
        first = next(chunks)
        server.process.terminate()
        assert {name for name, *_ in parse(first + "".join(chunks))} == {"log", "state"}
    assert server.process.wait(60) == 0
