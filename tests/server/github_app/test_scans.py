import shutil
from datetime import timedelta

import pytest

from seatrial.server.accounts.tables import Account
from seatrial.server.database import now
from seatrial.server.github_app import repositories, scans
from seatrial.server.github_app.tables import App, Repo
from seatrial.server.jobs.tables import Worker
from tests.helpers import EXAMPLES, commit, write
from tests.server.accounts.signing import signed_in
from tests.server.github_app.stage import DISPATCH, GRAPH, on_both, post, scanned
from tests.server.harness import add_person, finished

OURS = """
id = "{id}"
provider = "Acme"
summary = "It is gone."
first_seen = 2026-01-01
endpoints = ["GET api.acme.example/v1/old"]
sources = ["https://acme.example/changes"]
[retired]
"""


@pytest.fixture
def root(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return commit(shutil.copytree(EXAMPLES / "drift", tmp_path / "drift", ignore=ignore))


def count(stage):
    return len(stage.tasks("drift"))


@pytest.mark.slow
@pytest.mark.needs("bwrap")
def test_installing_scans_and_a_tick_opens_that_advisorys_pull_request(stage):
    stage.tell("installation", "created")
    stage.work("drift")
    member, (repo,) = stage.member(), stage.all(Repo)
    before = member.get("/repositories").text
    assert before.count("Affected") == repo.open_sites == 2
    assert f"/blob/{stage.hosted.tip('main')}/releases/" in before and not stage.hosted.pulls

    post(member, f"/repositories/{repo.id}/fix", advisory=GRAPH)
    stage.work("drift")
    (pull,) = stage.hosted.pulls
    after = member.get("/repositories").text
    assert GRAPH in pull.title and pull.url in after
    assert (after.count("Affected"), after.count("Fixed")) == (1, 1)


@on_both
def test_a_burst_of_pushes_makes_one_scan_and_one_during_a_scan_makes_another(stage):
    scanned(stage)
    stage.tell("push", ref="refs/heads/topic")
    stage.later()
    for _ in range(3):
        stage.tell("push", ref="refs/heads/main")
    assert count(stage) == 1
    stage.later()
    stage.later()
    assert count(stage) == 2

    stage.tell("push", ref="refs/heads/main")
    stage.later()
    assert count(stage) == 2
    scanned(stage)
    assert count(stage) == 3
    assert {(x.credit, x.mode, x.options["scan"]) for x in stage.tasks("drift")} == {
        (False, "preview", True)
    }


def test_pushes_that_never_pause_are_scanned_all_the_same():
    scans.pushed(repo := Repo(changed_at=now() - timedelta(hours=1)))
    assert repo.scan_due < now()


class TestOwnAdvisories:
    @pytest.fixture
    def server_table(self, server_table, tmp_path):
        self.folder = write(tmp_path / "ours", {"first.toml": OURS.format(id="first")})
        return server_table | {"advisories": [str(self.folder)]}

    def test_a_new_or_corrected_one_starts_a_scan_but_not_of_an_archive(self, stage):
        scanned(stage)
        stage.survey()
        assert count(stage) == 1
        for text, scans_by_now in ((OURS, 2), (f"advice = 'Move.'{OURS}", 3)):
            write(self.folder, {"new.toml": text.format(id="new")})
            stage.survey()
            scanned(stage)
            assert count(stage) == scans_by_now
        stage.hosted.archived = True
        write(self.folder, {"newer.toml": OURS.format(id="newer")})
        stage.survey()
        assert count(stage) == 3

    @pytest.mark.slow
    def test_a_broken_one_is_named_and_once_it_is_mended_its_calls_are_found(self, stage):
        call = 'import requests\n\nrequests.get("https://api.acme.example/v1/old")\n'
        stage.hosted.push(commit(write(stage.root, {"old.py": call})), "main")
        write(self.folder, {"first.toml": "id = "})
        member = stage.member()
        stage.work("drift")
        assert "first.toml" in stage.all(App)[0].trouble
        assert "first.toml" in member.get("/repositories").text
        write(self.folder, {"first.toml": OURS.format(id="first")})
        stage.survey()
        stage.work("drift")
        page = member.get("/repositories").text
        assert "It is gone." in page and "old.py:3" in page


@on_both
def test_each_tick_is_one_task_of_the_team_however_often_it_is_sent(stage):
    scanned(stage)
    member, path = stage.member(), f"/repositories/{stage.all(Repo)[0].id}/fix"
    assert post(member, path, advisory=[GRAPH, "slack-files-upload-retired"]).status_code == 409
    assert member.post(path, data={"advisory": GRAPH}).status_code == 403
    outsider = signed_in(stage.app, add_person(stage.service, "eve")[0], stage.team)
    assert "acme/widgets" not in outsider.get("/repositories").text
    outsider = signed_in(stage.app, add_person(stage.service, "bob")[0])
    assert post(outsider, path, advisory=GRAPH).status_code == 404
    assert count(stage) == 1

    assert "2 tasks started" in post(member, path, advisory=[GRAPH, DISPATCH, GRAPH]).text
    assert "under way already" in post(member, path, advisory=GRAPH).text
    ticked = [(x.options["advisories"], x.mode) for x in stage.tasks("drift")[1:]]
    assert ticked == [([GRAPH], "pr"), ([DISPATCH], "pr")]


def test_a_failed_scan_says_why_and_keeps_the_last_sites_as_text(stage, monkeypatch):
    monkeypatch.setattr(repositories, "PER_PAGE", 1)
    scanned(stage, file='<b>"größe #1\udcff.py')
    member = stage.member()
    post(member, f"/repositories/{stage.all(Repo)[0].id}/scan")
    stage.tend()
    finished(stage.service, stage.tasks("drift")[1].id, "failed")
    stage.installed.repositories.append(stage.github.copy(stage.root, "acme/a"))
    stage.survey()
    page = member.get("/repositories").text
    assert "The last scan did not finish. It ended." in page and "?page=2" in page
    assert "&lt;b&gt;&#34;größe #1" in page and "%3Cb%3E%22gr%C3%B6%C3%9Fe%20%231" in page
    assert "A scan is under way" in member.get("/repositories?page=2").text


def test_the_model_is_off_and_is_offered_only_where_there_is_one(stage):
    member, words = stage.member(), "Use a model when no recipe fits"
    assert words not in member.get("/repositories").text
    assert post(member, "/repositories/model", drift_with_model="on").status_code == 409
    with stage.service.db.write() as db:
        seen = now() + timedelta(hours=1)
        db.add(Worker(id="w", host="", pid=1, seen_at=seen, problem="", model="openai:some"))
    assert words in member.get("/repositories").text and not stage.team.drift_with_model
    post(member, "/repositories/model", drift_with_model="on")
    assert [each.name for each in stage.all(Account, Account.drift_with_model)] == ["acme"]
