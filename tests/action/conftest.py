from tests.cli.conftest import signup  # noqa: F401
from tests.fake_github import github  # noqa: F401
from tests.remote.conftest import app, client, client_for, database_url, front, live, service  # noqa: F401
