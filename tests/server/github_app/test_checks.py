import asyncio
import re
import signal
import threading
from datetime import timedelta
from uuid import uuid4

import pytest

from seatrial.server.database import now
from seatrial.server.github_app import chore, deliveries, members
from seatrial.server.github_app.tables import App, Check, Delivery, Installation
from seatrial.server.tasks.tables import Month, Task
from tests.fake_github import Fault
from tests.fake_github_data import Pull
from tests.server.accounts.signing import signed_in
from tests.server.github_app.fake_app import APP_ID, OWNERS
from tests.server.github_app.stage import facts, on_both, post
from tests.server.harness import add_person, eventually, finished, holding, on_postgresql
from tests.server.jobs.project import FIXED


def opened(stage, *files, **options):
    pull = stage.propose(*files, **options)
    stage.tell("pull_request", "opened", **facts(pull))
    return pull


def said(stage, commit):
    run = stage.github.run_of(commit)
    return run and (run["conclusion"] or run["status"])


def rerun(stage, commit, event="check_run", app=APP_ID):
    stage.tell(event, "rerequested", **{event: {"head_sha": commit, "app": {"id": app}}})


@pytest.mark.slow
@pytest.mark.needs("bwrap")
def test_a_forks_rejected_change_passes_once_a_writer_accepts_it_for_that_commit(stage):
    pull = opened(stage, FIXED | {"tests/test_maths.py": None}, fork=True)
    assert said(stage, pull.head) == "in_progress"
    stage.work("prove")
    assert said(stage, pull.head) == "failure"
    command = re.search("/seatrial accept .*", stage.github.runs[0]["output"]["summary"])[0]

    stage.comment(pull, command, "passer-by")
    assert (stage.outcome, len(stage.github.runs)) == (
        "passer-by cannot write to the repository.",
        1,
    )
    stage.comment(pull, command)
    stage.work("prove")
    assert said(stage, pull.head) == "success"
    assert "`ada` accepted test-gone" in stage.github.runs[1]["output"]["summary"]

    group = pull.enqueue()["merge_group"]
    stage.tell("merge_group", "checks_requested", merge_group=group)
    stage.work("prove")
    assert said(stage, group["head_sha"]) == "success"
    assert stage.tasks("prove")[-1].receipt["subject"]["base_commit"] == group["base_sha"]
    assert not any(grant.permissions.get("contents") == "write" for grant in stage.github.grants)
    assert [(month.tasks, month.usd) for month in stage.all(Month)] == [(0, 0)]


@pytest.mark.slow
@pytest.mark.needs("bwrap")
@on_postgresql
def test_a_whole_worker_passes_docs_and_then_follows_the_admins_policy(stage, start_worker):
    start_worker()
    pull = stage.propose({"NEWS.md": "News"})
    stage.send("pull_request", "opened", **facts(pull))
    eventually(lambda: said(stage, pull.head) not in (None, "in_progress"))
    admin = signed_in(stage.app, add_person(stage.service, "root", admin=True)[0])
    post(admin, f"/admin/github-app/{OWNERS['acme']}/policy", report_only=1, require_proven=1)
    eventually(lambda: stage.github.runs[1:] and said(stage, pull.head) != "in_progress")
    assert [run["conclusion"] for run in stage.github.runs] == ["success", "neutral"]


@on_both
def test_late_and_repeated_events_prove_the_present_head_once(stage):
    pull = stage.propose()
    first, old = pull.head, facts(pull)
    stage.tell("pull_request", "opened", guid="first", **old)
    second = stage.push(pull, {"b": "2"})
    stage.tell("pull_request", "synchronize", **facts(pull))
    stage.tell("pull_request", "opened", guid="first", **old)
    stage.tell("pull_request", "synchronize", **old)
    stage.later()
    assert [each.status for each in stage.tasks("prove")] == ["cancelled", "queued"]
    assert (said(stage, first), said(stage, second)) == ("cancelled", "in_progress")

    third = stage.push(pull, {"b": "3"})
    stage.conclude(stage.tasks("prove")[1], "success")
    assert (said(stage, second), said(stage, third)) == ("success", None)


def test_an_event_that_is_ahead_of_the_api_waits_for_it(stage):
    pull = opened(stage)
    stage.tell("pull_request", "synchronize", pull_request={"number": 1, "head": {"sha": "f" * 40}})
    head = stage.push(pull, {"b": "2"})
    stage.later()
    assert said(stage, head) == "in_progress"


@on_both
def test_a_second_pull_request_with_the_same_commit_cannot_pass_the_first(stage):
    pull = opened(stage)
    stage.conclude(stage.tasks("prove")[0], "failure")
    twin = stage.hosted.add(Pull, stage.hosted, "topic", "main", "Twin", None, False, "dev")
    stage.tell("pull_request", "opened", **facts(twin))
    stage.conclude(stage.tasks("prove")[1], "success")
    assert said(stage, pull.head) == "failure"
    assert stage.github.runs[-1]["output"]["title"].startswith("#1: ")
    pull.state = "closed"
    stage.tell("pull_request", "closed", **facts(pull))
    assert said(stage, twin.head) == "success"


def test_green_is_taken_back_by_a_new_base_a_rerun_or_a_withdrawn_acceptance(stage):
    pull = opened(stage, fork=True)
    accept = f"/seatrial accept test-gone-12345678 {pull.head}"
    for change in (
        lambda: stage.tell("pull_request", "edited", changes={"base": {}}, **facts(pull)),
        lambda: rerun(stage, pull.head),
        lambda: rerun(stage, pull.head, "check_suite"),
        lambda: stage.comment(pull, accept, action="deleted"),
        lambda: stage.comment(pull, "No.", action="edited", changes={"body": {"from": accept}}),
    ):
        stage.conclude(stage.tasks("prove")[-1], "success")
        rerun(stage, pull.head, "check_suite", app=1)
        assert said(stage, pull.head) == "success"
        change()
        assert said(stage, pull.head) == "in_progress"
    assert len(stage.github.runs) == 6


@pytest.mark.parametrize(("report_only", "conclusion"), [(False, "failure"), (True, "neutral")])
def test_a_task_that_fails_is_cancelled_or_is_deleted_still_ends_its_check(
    stage, report_only, conclusion
):
    pull = opened(stage)
    stage.set(Installation, report_only=report_only)
    for ending in ("failed", "cancelled", "deleted"):
        if ending == "deleted":
            with holding(stage.service, stage.tasks("prove")[-1].id) as (db, task):
                db.delete(task)
        else:
            finished(stage.service, stage.tasks("prove")[-1].id, ending)
        stage.tend()
        assert said(stage, pull.head) == conclusion
        rerun(stage, pull.head)


def test_green_is_taken_back_even_where_githubs_answer_to_it_was_lost(stage):
    pull = opened(stage)
    stage.github.faults += [Fault("PATCH", 403, {"message": "Lost."}, after_acting=True)]
    stage.conclude(stage.tasks("prove")[0], "success")
    assert said(stage, pull.head) == "success"
    stage.tell("pull_request", "edited", changes={"base": {}}, **facts(pull))
    assert said(stage, pull.head) == "in_progress"


def test_deleting_a_former_writers_acceptance_takes_back_the_queues_green_too(stage):
    pull = opened(stage)
    group = pull.enqueue()["merge_group"]
    stage.tell("merge_group", "checks_requested", merge_group=group)
    for task in stage.tasks("prove"):
        stage.conclude(task, "success")
    accept = f"/seatrial accept test-gone-12345678 {pull.head}"
    stage.comment(pull, accept, "has-left", "deleted", sender={"login": "ada"})
    assert {said(stage, pull.head), said(stage, group["head_sha"])} == {"in_progress"}


def test_a_check_that_only_reported_does_not_pass_once_it_is_meant_to_block(stage):
    pull, path = opened(stage), f"/admin/github-app/{OWNERS['acme']}/policy"
    stage.set(Installation, report_only=True)
    stage.conclude(stage.tasks("prove")[0], "neutral")
    admin = signed_in(stage.app, add_person(stage.service, "root", admin=True)[0])
    for ticked, then in (({"report_only": 1}, "neutral"), ({}, "in_progress")):
        post(admin, path, **ticked)
        stage.tend()
        assert said(stage, pull.head) == then
    assert not stage.tasks("prove")[1].options["policy"]["report_only"]


def test_leaving_the_queue_or_closing_ends_the_check_and_the_work(stage):
    pull = opened(stage)
    group = pull.enqueue()["merge_group"]
    stage.tell("merge_group", "checks_requested", merge_group=group)
    stage.tell("merge_group", "destroyed", merge_group=group)
    assert (said(stage, group["head_sha"]), said(stage, pull.head)) == ("cancelled", "in_progress")
    pull.state = "closed"
    stage.tell("pull_request", "closed", **facts(pull))
    assert said(stage, pull.head) == "cancelled"
    assert {each.status for each in stage.tasks("prove")} == {"cancelled"}


def test_lost_answers_and_a_suspension_leave_one_run_and_it_is_not_pending(stage):
    stage.github.faults.append(
        Fault("POST /api/v3/repos/acme/widgets/check", 502, after_acting=True)
    )
    opened(stage)
    stage.later()
    stage.installed.suspended = True
    stage.tell("installation", "suspend")
    stage.installed.suspended = False
    stage.github.faults.append(Fault("PATCH", 403, {"message": "Not now."}))
    stage.tell("installation", "unsuspend")
    assert [run["conclusion"] for run in stage.github.runs] == [None]
    stage.later()
    assert [run["conclusion"] for run in stage.github.runs] == ["failure"]


@on_both
def test_a_worker_that_dies_within_a_delivery_leaves_all_of_it_to_the_next(stage, monkeypatch):
    class Killed(BaseException):
        pass

    def die(*_):
        raise Killed

    stage.tend()
    stage.send("pull_request", "opened", **facts(stage.propose()))
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(deliveries, "clip", die)  # after the task is queued, before the commit
        stage.tend()
    stage.set(App, holder=uuid4(), held_until=now() + timedelta(hours=1))
    stage.tend()
    assert not stage.tasks("prove")
    stage.set(App, held_until=now())
    workers = [threading.Thread(target=chore.tend, args=[stage.service]) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, workers))
    assert (len(stage.all(Task, Task.task_type == "prove")), len(stage.github.runs)) == (1, 1)


def test_a_delivery_that_keeps_failing_holds_up_no_other_and_is_given_up(stage):
    stage.send("pull_request", "opened", guid="bad", pull_request={"number": 99})
    assert said(stage, opened(stage).head) == "in_progress"
    stage.set(Delivery, Delivery.guid == "bad", failures=len(deliveries.RETRY_SECONDS))
    stage.later()
    (bad,) = stage.all(Delivery, Delivery.guid == "bad")
    assert (bad.due_at, bad.outcome[:9]) == (None, "Given up.")


def test_a_pull_request_is_checked_while_members_rights_are_being_read(stage, monkeypatch):
    stage.member()
    pull, seen = stage.propose(), []

    async def slow(service):
        stage.send("pull_request", "opened", **facts(pull))
        await asyncio.to_thread(eventually, lambda: said(stage, pull.head), 30)
        seen.append(said(stage, pull.head))
        return {}

    monkeypatch.setattr(members, "read_reach", slow)
    stage.installed.repositories.append(stage.github.copy(stage.root, "acme/new"))
    stage.tell("installation_repositories", "added")
    stage.survey()
    assert seen == ["in_progress"] * 2


@pytest.mark.slow
@pytest.mark.needs("bwrap")
@on_postgresql
def test_a_service_that_is_killed_at_each_write_to_github_ends_with_one_run(stage, serve):
    """It dies as it opens the run, and as it concludes it. GitHub has acted both times."""
    stage.tend()
    stage.work("drift")
    pull, servers = stage.propose(FIXED), []
    deadly = ["POST /api/v3/repos/acme/widgets/check-runs", "PATCH"]

    def kill(line):
        if deadly and line.startswith(deadly[0]):
            servers[-1].process.kill()
            del deadly[0]

    stage.github.before_request = kill
    servers.append(serve())
    stage.send("pull_request", "opened", **facts(pull))
    for _ in range(2):
        assert servers[-1].process.wait(120) == -signal.SIGKILL
        stage.set(App, held_until=now())  # in place of waiting for its lease to end
        servers.append(serve())
    eventually(lambda: stage.all(Check, Check.due_at.is_(None)))
    assert [run["conclusion"] for run in stage.github.runs] == ["success"]
    assert [task.outcome for task in stage.tasks("prove")] == ["proven"]
    assert not any("canary-installed" in each.log.read_text() for each in servers)


def test_what_github_could_not_deliver_is_asked_for_once(stage):
    tries = [(1, "a", 502), (2, "a", 504), (3, "b", 401), (4, "c", 500)]
    stage.github.failed = [{"id": id, "guid": guid, "status_code": x} for id, guid, x in tries]
    stage.survey()
    stage.survey()
    assert stage.github.asked_again == [2, 4]
