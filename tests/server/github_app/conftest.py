import pytest

from seatrial.server.github_app.manifest import PERMISSIONS
from tests import github_schemas as schemas
from tests.server.github_app.fake_app import FakeApp
from tests.server.github_app.stage import Stage
from tests.server.jobs.conftest import model, root, start_worker  # noqa: F401


@pytest.fixture
def github(tmp_path_factory):
    """Nobody is signed in to it: only the App's own tokens can work."""
    granted = {name: level for name, (level, _) in PERMISSIONS.items()}
    with FakeApp(tmp_path_factory.mktemp("github"), granted) as fake:
        schemas.rest()
        yield fake


@pytest.fixture
def server_table(github):
    return {"github": {"site": github.site}}


@pytest.fixture
def stage(app, github, root):  # noqa: F811
    """The App is installed on one private repository, and no worker has looked yet."""
    return Stage(app, github, github.host(root, private=True), root)
