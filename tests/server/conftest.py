from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from seatrial.server.app import create_app
from seatrial.server.service import open_service
from tests.browser import axe, browser, new_page, page  # noqa: F401
from tests.server.harness import add_person, configure, new_postgresql, serving


@pytest.fixture
def database_url(request, tmp_path):
    """SQLite, unless the test is marked with `harness.on_both` or `harness.on_postgresql`."""
    if getattr(request, "param", "sqlite") == "sqlite":
        yield f"sqlite:///{tmp_path}/server/seatrial.db"
    else:
        with new_postgresql() as url:
            yield url


@pytest.fixture
def server_table():
    """The `[server]` table. A module overrides this fixture to change it."""
    return {}


@pytest.fixture
def service(database_url, server_table, tmp_path):
    """Its configuration is on disk too, where `seatrial serve` and `worker` find it."""
    base = {"secret_key": "k" * 32, "allow_private": ["127.0.0.1", str(tmp_path)]}
    configure(server=base | {"database_url": database_url} | server_table)
    service = open_service()
    yield service
    service.db.engine.dispose()


@pytest.fixture
def app(service):
    return create_app(service)


@pytest.fixture
def client_for(app, service):
    """Makes a person, and a client with their token and their `account`. No worker runs."""

    def make(name="ada", **fields):
        account, token = add_person(service, name, **fields)
        headers = {"Authorization": f"Bearer {token}"}
        client = TestClient(app, base_url=service.server.public_url, headers=headers)
        client.account, client.token = account, token
        return client

    return make


@pytest.fixture
def client(client_for):
    return client_for()


@pytest.fixture
def serve(service, tmp_path):
    """Starts the real `seatrial serve` with these flags and variables, on a free port."""
    with ExitStack() as stack:
        yield lambda *flags, env=None: stack.enter_context(serving(tmp_path, *flags, env=env))
