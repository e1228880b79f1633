import asyncio
from datetime import timedelta

import pytest

from seatrial.core.errors import UsageError
from seatrial.server.accounts.tables import Account
from seatrial.server.database import now
from seatrial.server.github_app import tokens
from seatrial.server.github_app.tables import App, Installation, Repo
from seatrial.server.tasks.tables import Task
from tests.fake_github import Fault
from tests.server.accounts.signing import signed_in
from tests.server.github_app.fake_app import BOT, OWNERS
from tests.server.github_app.stage import on_both, post
from tests.server.harness import add_person, finished


def token(stage, url=None, site=None, write=False):
    source = tokens.team_token(stage.service, stage.team.id, url or stage.hosted.web, write=write)
    return asyncio.run(source(site or stage.github.site))


def another(stage, name="acme/secret", **settings):
    hosted = stage.github.copy(stage.root, name, **settings)
    stage.installed.repositories.append(hosted)
    return hosted


def test_a_token_is_for_one_repository_and_writes_only_to_publish(stage):
    another(stage)
    stage.tend()
    for write, level in ((False, "read"), (True, "write")):
        grant = stage.github.tokens[token(stage, stage.hosted.url.upper(), write=write)]
        assert (grant.ids, grant.permissions["contents"]) == ([stage.hosted.id], level)
    assert token(stage, site="https://example.invalid") is None
    with pytest.raises(UsageError, match="not installed on acme/other"):
        token(stage, f"{stage.github.site}/acme/other")


def test_a_stranger_gets_nothing_until_an_admin_allows_them(stage):
    theirs = stage.github.copy(stage.root, "stranger/tool")
    there = {"hosted": theirs, "installed": stage.github.install(theirs, owner="stranger")}
    stage.tell("installation", "created", **there)
    stage.tell("issues", "labeled", label={"name": "seatrial"}, sender={"login": "dev"}, **there)
    assert stage.outcome == "The App does not work on this repository."
    assert [each.name for each in stage.all(Account)] == ["acme"]
    assert {grant.installed.login for grant in stage.github.grants} == {"acme"}

    path = f"/admin/github-app/{OWNERS['stranger']}"
    assert post(signed_in(stage.app, stage.person("bob")), f"{path}/allow").status_code == 403
    admin = signed_in(stage.app, add_person(stage.service, "root", admin=True)[0])
    assert "Not allowed yet" in admin.get("/admin/github-app").text
    post(admin, f"{path}/allow")
    stage.tend()
    ours, scan = stage.tasks("drift")
    assert (scan.repo_url, scan.account_id == ours.account_id) == (theirs.web, False)
    post(admin, f"{path}/stop")
    assert [each.status for each in stage.tasks("drift")] == ["queued", "cancelled"]


@on_both
def test_suspension_and_uninstalling_hold_in_whatever_order_they_are_told(stage):
    stage.tend()
    team = stage.team.id
    stage.installed.suspended = True
    stage.tell("installation", "suspend")
    stage.tell("installation", "unsuspend")
    assert stage.tasks("drift")[0].status == "cancelled"
    with pytest.raises(UsageError, match="suspended"):
        token(stage)

    stage.installed.suspended = False
    stage.tell("installation", "suspend")
    assert stage.tasks("drift")[1].status == "queued"

    stage.github.installations.clear()
    stage.tell("installation", "deleted")
    stage.tell("installation", "created")
    assert stage.all(Installation)[0].state == "removed"
    with pytest.raises(UsageError, match="not installed"):
        token(stage)

    stage.installed = stage.github.install(stage.hosted)
    stage.tell("installation", "created")
    assert (stage.team.id, stage.tasks("drift")[2].status) == (team, "queued")
    assert token(stage)


@on_both
def test_tasks_follow_their_repository_even_when_two_swap_names(stage):
    other, first = another(stage), stage.hosted.web
    stage.tend()
    for _ in range(2):
        task = stage.tasks("drift")[-1]
        finished(stage.service, task.id, "failed", pr_url=f"{task.repo_url}/pull/1")
        stage.tend()
    before = [task.repo_url == first for task in stage.tasks("drift")]
    stage.github.rename(other, "acme/between")
    stage.github.rename(stage.hosted, "acme/secret")
    stage.github.rename(other, "acme/widgets")
    stage.installed.login = "acme-inc"
    stage.tell("repository", "renamed")
    assert [task.repo_url == stage.hosted.web for task in stage.tasks("drift")] == before
    assert all(task.pr_url == f"{task.repo_url}/pull/1" for task in stage.tasks("drift"))
    assert stage.github.tokens[token(stage)].ids == [stage.hosted.id]


@on_both
def test_a_removed_repository_stops_at_once_and_is_forgotten_after_a_week(stage):
    stage.tend()
    another(stage)
    stage.installed.repositories.remove(stage.hosted)
    stage.tell("installation_repositories", "removed")
    assert [each.status for each in stage.tasks("drift")] == ["cancelled", "queued"]
    stage.set(Task, Task.status == "cancelled", created_at=now() - timedelta(days=9))
    stage.set(Repo, Repo.removed_at.is_not(None), removed_at=now() - timedelta(days=8))
    stage.survey()
    assert [each.name for each in stage.all(Repo)] == ["acme/secret"]
    assert [each.status for each in stage.tasks("drift")] == ["queued"]


def test_every_page_of_repositories_is_read_and_a_failed_reading_removes_nothing(
    stage, monkeypatch
):
    monkeypatch.setattr(tokens, "PAGE", 1)
    another(stage)
    stage.tend()
    for path in ("GET /api/v3/app/installations", "repositories?per_page=1&page=2"):
        stage.github.faults.append(Fault(path, 404))
        stage.survey()
        assert len(stage.all(Repo, Repo.removed_at.is_(None))) == 2
        assert "has nothing at" in stage.all(App)[0].trouble


@on_both
def test_members_are_those_who_can_push_to_every_repository(stage):
    for login in ("ada", "dev", "reader"):
        stage.person(login)
    stage.person("boss", admin=True)
    stage.tend()
    assert stage.members == {"ada", "dev"}

    secret = another(stage, writers=("ada", BOT))
    stage.tell("installation_repositories", "added")
    assert stage.members == {"ada"}
    stage.installed.repositories.remove(secret)
    stage.survey()
    stage.survey()
    assert stage.members == {"ada"}, "the tasks of the removed one can still be read"

    stage.installed.suspended = True
    del stage.github.tokens["canary-of-ada"]
    stage.survey()
    assert stage.members == set()


def test_an_outage_keeps_a_member_but_shows_them_no_new_repository(stage):
    stage.member()
    refused = Fault("/user/repos", 403, {"message": "Not now."})
    stage.github.faults.append(refused)
    stage.survey()
    assert stage.members == {"ada"}
    another(stage)
    stage.github.faults.append(refused)
    stage.tell("installation_repositories", "added")
    assert stage.members == set()


def test_an_admin_joins_on_purpose_and_only_for_as_long_as_they_are_one(stage):
    stage.tend()
    admin = signed_in(stage.app, add_person(stage.service, "root", admin=True)[0])
    assert "Switch to acme" in post(admin, f"/admin/github-app/{OWNERS['acme']}/join").text
    stage.survey()
    assert stage.members == {"root"}
    stage.set(Account, admin=False)
    stage.survey()
    assert stage.members == set()
