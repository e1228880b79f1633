import msgspec
import pytest

from seatrial.server.jobs.messages import Result
from seatrial.server.jobs.turn import settle
from seatrial.server.sites.steps import Built
from tests.fake_model import FakeModel
from tests.server.harness import holding, submitted
from tests.server.jobs.conftest import connect  # noqa: F401
from tests.server.jobs.driving import read
from tests.server.sites.founding import FoundingGitHub
from tests.site.samples import made, reply


@pytest.fixture
def model(monkeypatch):
    """The operator's. Name it before `service`, which reads the settings."""
    with FakeModel(reply("fern"), forever=True) as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.fixture
def github(tmp_path_factory, monkeypatch):
    with FoundingGitHub(tmp_path_factory.mktemp("github")) as fake:
        monkeypatch.setenv("GITHUB_SERVER_URL", fake.site)
        yield fake


@pytest.fixture
def built(service):
    """A task of this client's, as a worker leaves it once the site is made."""

    def make(client, files=None, **fields):
        site = made("fern")
        task_id = submitted(
            client, task_type="scaffold", repo_url=None, prompt="Flowers.", **fields
        )
        saved = Built(site.order.brand, site.order.slug, dict(files or site.files), 0)
        answer = {"receipt": msgspec.to_builtins(site.receipt)}
        result = Result("built", "Built.", then="publish", approve="diff", result=answer)
        with holding(service, task_id, state={"site": msgspec.to_builtins(saved)}) as (db, task):
            settle(service, result, db, task)
        return read(client, task_id)

    return make
