"""A ticked advisory that no recipe fits."""

import pytest

from seatrial.server.accounts.tables import Account
from seatrial.server.github_app.tables import Repo
from tests.drift.test_model import FILES, RIGHT, edit
from tests.fake_model import Reply
from tests.helpers import commit, write
from tests.server.github_app.stage import post

pytestmark = [pytest.mark.slow, pytest.mark.needs("bwrap")]


@pytest.fixture
def root(checkout):
    return checkout(FILES)


def ticked(stage, member):
    (repo,) = stage.all(Repo)
    post(member, f"/repositories/{repo.id}/fix", advisory=repo.found["sites"][0]["advisory"])
    stage.work("drift")
    return stage.tasks("drift")[-1]


def test_the_model_repairs_it_only_once_the_team_has_turned_that_on(model, stage):
    model.script, member = [lambda request: Reply(RIGHT)], stage.member()
    stage.work("drift")
    assert (ticked(stage, member).outcome, model.requests) == ("manual", [])

    stage.set(Account, Account.team, drift_with_model=True)
    task, (pull,) = ticked(stage, member), stage.hosted.pulls
    assert (task.outcome, task.receipt["verdict"], len(model.requests)) == ("fixed", "proven", 1)
    assert "search/jql" in pull.file("tickets.py") and task.cost_usd > 0


def test_each_tick_has_20_calls_of_its_own(model, stage):
    """Seven sites, at three attempts each, would take 21."""
    head, body = stage.hosted.objects.revparse_single("main:tickets.py").data.decode().split("def ")
    calls = head + "".join(f"def {body}".replace("keys", f"keys{n}") for n in range(7))
    stage.hosted.push(commit(write(stage.root, {"tickets.py": calls})), "main")
    model.script = [lambda request: Reply(edit("elsewhere.py", "", "x = 1"))]
    member = stage.member()
    stage.work("drift")
    stage.set(Account, Account.team, drift_with_model=True)
    for calls_by_now in (20, 40):
        assert (ticked(stage, member).outcome, len(model.requests)) == ("manual", calls_by_now)
