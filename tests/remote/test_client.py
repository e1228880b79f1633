import pytest
from starlette.responses import HTMLResponse

from seatrial.core import events
from seatrial.core.errors import CannotRun, UsageError
from seatrial.remote import client as remote
from seatrial.remote.client import open_service
from seatrial.server.tasks import lifecycle
from tests.server.harness import finished, holding, submitted

FIX = {"repo_url": "http://127.0.0.1/acme/shop", "prompt": "It crashes"}


class Flaky:
    """A proxy that loses the next answers, or breaks off the next stream after its first rows."""

    def __init__(self, app):
        self.app, self.lose, self.cut, self.resumed = app, 0, False, []

    async def __call__(self, scope, receive, send):
        async def nowhere(message):
            pass

        async def cutting(message):
            await send(message)
            if self.cut and message.get("body"):
                self.cut = False
                await send(message | {"body": b'event: log\nid: 9\ndata: {"id": 9, "st'})
                raise ConnectionAbortedError

        if resumed := dict(scope.get("headers", ())).get(b"last-event-id"):
            self.resumed.append(int(resumed))
        if scope["type"] == "http" and self.lose:
            self.lose -= 1
            await self.app(scope, receive, nowhere)
            return await HTMLResponse("Bad gateway", 502)(scope, receive, send)
        return await self.app(scope, receive, cutting)


@pytest.fixture
def front(app, monkeypatch):
    monkeypatch.setattr(remote, "PAUSE", 0.01)
    return Flaky(app)


@pytest.fixture
def server_table():
    return {"submissions_per_minute": 3}


async def test_a_submission_whose_answer_is_lost_makes_one_task(live, front, client):
    front.lose = 2
    async with open_service() as service:
        queued = await service.submit(FIX)
    assert [each["id"] for each in client.get("/v1/tasks").json()["tasks"]] == [queued["id"]]


async def test_a_stream_that_breaks_off_in_a_row_resumes_with_no_gap_or_repeat(
    live, front, client, service
):
    id, heard, statuses, front.cut = submitted(client, **FIX), [], [], True
    async with open_service() as connection:
        with events.listen(heard.append):
            async for status in connection.follow(id):
                statuses.append(status)
                if status == "queued":
                    with holding(service, id) as (db, task):
                        lifecycle.log(db, task, "fix", "done", "two\n\nlines \u2028é", 1.5)
                    finished(service, id)
    assert (statuses, front.resumed) == (["queued", "done"], [0, 1])
    assert heard[1:] == [events.Event("fix", "done", "two\n\nlines \u2028é", 1.5)]


async def test_following_gives_up_on_a_service_that_stays_away(live, front, client, monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE", 0.1)
    id, front.lose = "0" * 32, 10**6
    async with open_service() as service:
        with pytest.raises(CannotRun, match=f"seatrial task watch {id}"):
            await anext(service.follow(id))


async def test_pages_are_turned_and_a_rate_limit_is_waited_for(live, monkeypatch):
    monkeypatch.setattr(remote, "LONGEST_PAGE", 2)
    monkeypatch.setattr(remote, "LONGEST_PAUSE", 0.02)
    heard = []
    async with open_service() as service:
        ids = [(await service.submit(FIX))["id"] for _ in range(3)]
        assert [each["id"] for each in await service.newest(9)] == ids[::-1]
        assert [len(await service.newest(1)), await service.newest(9, status="done")] == [1, []]
        with events.listen(heard.append), pytest.raises(CannotRun, match="RATE_LIMITED"):
            await service.submit(FIX)
    assert len(heard) == remote.TRIES - 1


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("SEATRIAL_URL", "", "SEATRIAL_URL is not"),
        ("SEATRIAL_URL", "http://seatrial.invalid", "for this machine only"),
        ("SEATRIAL_URL", "http://127.0.0.1.invalid", "for this machine only"),
        ("SEATRIAL_URL", "https://ada:secret@seatrial.invalid", "SEATRIAL_URL is not"),
        ("SEATRIAL_URL", "http://127.0.0.1:99999", "SEATRIAL_URL is not"),
        ("SEATRIAL_TOKEN", "ghp_another", "SEATRIAL_TOKEN is not"),
        ("SEATRIAL_TOKEN", "sr_two\nlines", "SEATRIAL_TOKEN is not"),
    ],
)
async def test_a_wrong_setting_is_refused_before_anything_is_sent(
    monkeypatch, name, value, complaint
):
    monkeypatch.setenv("SEATRIAL_URL", "http://127.0.0.1:8000/")
    monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=complaint):
        async with open_service():
            pass
