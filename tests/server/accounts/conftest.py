import pytest

from tests import github_schemas
from tests.server.accounts.providers import CLIENT, FakeModels, FakeOidc, OAuthGitHub
from tests.server.accounts.signing import signed_in
from tests.server.harness import add_person


@pytest.fixture
def provider():
    with FakeOidc() as fake:
        yield fake


@pytest.fixture
def models():
    with FakeModels() as fake:
        yield fake


@pytest.fixture
def github(tmp_path):
    github_schemas.rest()  # the first use installs it, which a request cannot do
    with OAuthGitHub(tmp_path) as fake:
        yield fake


@pytest.fixture
def server_table(provider, github):
    return {"oidc": CLIENT | {"issuer": provider.issuer}, "github": CLIENT | {"site": github.site}}


@pytest.fixture
def ada(app, service):
    return signed_in(app, add_person(service)[0])


@pytest.fixture
def admin(app, service):
    return signed_in(app, add_person(service, "root", admin=True)[0])
