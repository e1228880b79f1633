import threading
from contextlib import ExitStack, contextmanager

import pytest

from seatrial.server.accounts.tables import GitHubLink
from seatrial.server.jobs.worker import Crew
from tests.fake_github import TOKEN, github  # noqa: F401
from tests.fake_model import FakeModel
from tests.server.jobs.project import FILES, PRICED, fixer


@pytest.fixture
def model(monkeypatch):
    """The operator's. Name it before `service`, which reads the settings."""
    with FakeModel(fixer, forever=True) as fake:
        for name, value in (fake.env | {"SEATRIAL_MODEL": PRICED}).items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.fixture
def root(checkout):
    return checkout(FILES)


@pytest.fixture
def hosted(github, root):  # noqa: F811
    return github.host(root)


@pytest.fixture
def connect(service):
    def link(client, token=TOKEN):
        with service.db.write() as db:
            db.add(row := GitHubLink(account_id=client.account.id, login="dev"))
            row.sealed = service.vault.seal(token, row.label)
        return client

    return link


@contextmanager
def _working(service):
    crew = Crew(service)
    thread = threading.Thread(target=crew.run)
    thread.start()
    try:
        yield crew
    finally:
        crew.stopping.set()
        thread.join()


@pytest.fixture
def start_worker(service):
    """A whole worker, in this process."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(_working(service))
