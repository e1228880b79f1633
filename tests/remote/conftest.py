import pytest

from tests.remote.live import listening
from tests.server.conftest import app, client, client_for, database_url, server_table, service  # noqa: F401


@pytest.fixture
def front(app):  # noqa: F811
    """What listens. A module overrides this fixture to put something before the service."""
    return app


@pytest.fixture
def live(front, client, monkeypatch):  # noqa: F811
    """The service with no worker, which SEATRIAL_URL and SEATRIAL_TOKEN lead to."""
    with listening(front) as url:
        monkeypatch.setenv("SEATRIAL_URL", url)
        monkeypatch.setenv("SEATRIAL_TOKEN", client.token)
        yield url
