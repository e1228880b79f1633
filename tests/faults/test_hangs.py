"""Servers on loopback that take a request and then say nothing, or a byte now and then."""

import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from seatrial.core.config import Budget
from seatrial.core.errors import CannotRun
from seatrial.core.paths import config_file
from seatrial.github import client
from seatrial.models.ledger import Ledger
from seatrial.models.messages import user
from seatrial.models.model import Model
from seatrial.repo.repository import open_repository
from tests.fake_model import MODEL, Reply
from tests.fix.project import APPROVE, REPORT, SOLVE
from tests.helpers import seatrial_json, write


@pytest.fixture(params=["silent", "dripping"])
def stalled(request):
    over = threading.Event()

    class Handler(BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            with suppress(OSError):
                if request.param == "dripping":
                    self.request.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n")
                    while not over.wait(0.1):
                        self.request.sendall(b" ")
            over.wait()

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        over.set()
        server.shutdown()


@pytest.mark.parametrize("name", [MODEL, "openai:gpt-4o", "anthropic:claude-sonnet-4-6"])
async def test_a_model_is_given_up_on(serve, stalled, monkeypatch, name):
    serve()
    monkeypatch.setenv("OPENAI_BASE_URL", stalled)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", stalled)
    model = Model(name, Ledger(Budget(reply_minutes=0.005)))
    with pytest.raises(CannotRun, match=r"(?s)gave no reply in .*`reply_minutes`"):
        await model.call("Be brief.", [user("Hello.")])
    assert model.ledger.usage.calls == 1


@pytest.mark.slow
def test_a_fix_goes_on_after_its_reviewer_hung(root, serve):
    fake = serve(SOLVE, Reply(delay=600), APPROVE)
    settings = config_file()
    write(settings.parent, {settings.name: "[budget]\nreply_minutes = 0.1\n"})
    code, answer = seatrial_json(root, "fix", REPORT)
    assert (code, answer["status"]) == (3, "failed") and "gave no reply" in answer["message"]
    settings.unlink()
    _, answer = seatrial_json(root, "fix", "--continue", "last")
    assert (answer["status"], len(fake.requests)) == ("fixed", 3)


async def test_github_is_given_up_on(stalled, monkeypatch):
    async def anonymous(_):
        return None

    monkeypatch.setenv("GITHUB_SERVER_URL", stalled)
    monkeypatch.setattr(client, "ANSWER_SECONDS", 0.2)
    monkeypatch.setattr(client, "FIRST_PAUSE", 0)
    async with client.connect(stalled, anonymous) as github:
        with pytest.raises(client.Unavailable, match="gave no answer in"):
            await github.get("/repos/acme/widgets")


async def test_a_fetch_is_given_up_on(stalled, monkeypatch):
    monkeypatch.setenv("GIT_HTTP_LOW_SPEED_TIME", "1")
    with pytest.raises(CannotRun, match="The server has stalled"):
        async with open_repository(f"{stalled}/acme/widgets.git"):
            pass
