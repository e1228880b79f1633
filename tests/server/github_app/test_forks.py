"""Anyone can send a pull request from a fork."""

from dataclasses import replace

import pytest

from seatrial.core.paths import cache_dir
from seatrial.server.github_app.tables import Proof
from seatrial.server.jobs.surroundings import job_environment, job_settings
from tests.fake_github import Fault
from tests.server.accounts.signing import signed_in
from tests.server.github_app.fake_app import OWNERS
from tests.server.github_app.stage import facts, on_both, post
from tests.server.github_app.test_checks import opened, said
from tests.server.harness import add_person
from tests.server.jobs.project import FIXED

SEES = """
    import os
    import unittest


    class Sees(unittest.TestCase):
        def test_nothing(self):
            self.assertEqual({"SHOP", "EVERYWHERE"} & set(os.environ), set())
"""


@pytest.fixture
def server_table(server_table, github):
    private = {"env": {"SHOP": "1"}, "registries": {"CARGO_REGISTRIES_OURS_TOKEN": "ours"}}
    shared = {"env": {"OPEN": "1"}, "registries": {"CARGO_OPEN": "1"}, "forks": True}
    repositories = {f"{github.site}/acme/*": private, f"{github.site}/acme/widgets": shared}
    return server_table | {"repositories": repositories}


@pytest.mark.slow
@pytest.mark.needs("bwrap")
def test_a_fork_sees_no_test_variable_and_none_of_the_teams_caches(stage):
    stage.service = replace(
        stage.service, settings=replace(stage.service.settings, test_env={"EVERYWHERE": "1"})
    )
    change = FIXED | {"tests/test_sees.py": SEES}
    ours, theirs = opened(stage, change), opened(stage, change | {"b.md": ""}, "b", fork=True)
    stage.work("prove")
    assert (said(stage, ours.head), said(stage, theirs.head)) == ("failure", "success")
    assert "comes from a fork" in stage.github.run_of(theirs.head)["output"]["summary"]
    assert len(list(cache_dir().glob(f"accounts/{stage.team.id}*/clones"))) == 2


def test_a_fork_gets_only_what_the_operator_has_opened_to_forks(stage, tmp_path):
    service, url = stage.service, stage.hosted.web
    assert job_settings(service, url, fork=True).test_env == {"OPEN": "1"}
    env = job_environment(service, url, tmp_path, tmp_path, fork=True)
    assert "CARGO_OPEN" in env and "CARGO_REGISTRIES_OURS_TOKEN" not in env


def test_a_deleted_fork_is_still_a_fork(stage):
    pull = stage.propose(fork=True)
    shown = pull.rest()
    gone = shown | {"head": shown["head"] | {"repo": None}}
    stage.github.faults.append(Fault("GET /api/v3/repos/acme/widgets/pulls/1", 200, gone))
    stage.tell("pull_request", "opened", **facts(pull))
    assert stage.tasks("prove")[0].options["fork"]


@on_both
def test_a_flood_takes_one_task_at_a_time_and_holds_up_only_itself(stage):
    def under_way():
        return [x.options["number"] for x in stage.tasks("prove") if x.status == "queued"]

    pulls = []
    for branch, author in enumerate(("flood", "flood", "flood", "newcomer", None)):
        pulls.append(pull := stage.propose(branch=f"b{branch}", fork=bool(author)))
        pull.author = author or "dev"
        stage.tell("pull_request", "opened", **facts(pull))
    assert under_way() == [1, 5]
    assert {said(stage, pull.head) for pull in pulls} == {"in_progress"}

    stage.conclude(stage.tasks("prove")[0], "success")
    assert under_way() == [5, 4]
    pulls[3].state = "closed"
    stage.tell("pull_request", "closed", **facts(pulls[3]))
    assert under_way() == [5, 2]

    admin = signed_in(stage.app, add_person(stage.service, "root", admin=True)[0])
    post(admin, f"/admin/github-app/{OWNERS['acme']}/stop")
    stage.tend()
    assert [said(stage, pull.head) for pull in pulls[1:3]] == ["failure"] * 2
    assert not stage.all(Proof, Proof.waiting_since.is_not(None))
