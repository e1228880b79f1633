import json

import pytest

from seatrial.server.accounts.tables import ModelKey
from seatrial.server.jobs.merges import poll_merges
from seatrial.server.tasks import usage
from seatrial.server.tasks.tables import Task
from tests.fake_github import TOKEN, Fault
from tests.fake_model import Failure, FakeModel, said
from tests.fix.project import GIVE_UP
from tests.helpers import git
from tests.server.harness import holding, on_postgresql, submitted
from tests.server.jobs.driving import carried_out, credits_used, ended, post, read, row, run
from tests.server.jobs.project import REPORT

pytestmark = [pytest.mark.needs("bwrap"), pytest.mark.usefixtures("model")]


@pytest.fixture
def server_table(github):
    return {"github": {"site": github.site}}


def own_key(service, client, base_url):
    with service.db.write() as db:
        db.add(key := ModelKey(account_id=client.account.id, model="openai-chat:own"))
        key.base_url = base_url
        key.sealed = service.vault.seal("canary-own-key", key.label)


@pytest.mark.slow
@on_postgresql
def test_an_issue_becomes_a_pull_request_whose_merge_teaches_that_account_alone(
    model, service, client_for, connect, hosted, start_worker
):
    ada, hosted.private = connect(client_for()), True
    issue = hosted.issue("Halving is wrong", REPORT)
    crew = start_worker()
    task = ended(service, ada, submitted(ada, repo_url=hosted.url, prompt=issue))
    crew.stopping.set()

    (pull,) = hosted.pulls
    assert (task["status"], task["outcome"], task["pr_url"]) == ("done", "fixed", pull.url)
    tree = git(hosted.bare, "rev-parse", f"refs/heads/{pull.branch}^{{tree}}")
    assert tree == task["receipt"]["subject"]["head_tree"]
    assert f"Fixes {issue}" in pull.body
    assert task["cost_usd"] == pytest.approx(2 * (100 * 2.5 + 20 * 10) / 1e6)
    stages = {"clone", "locate", "plan", "inspect", "reproduce", "fix", "review", "validate"}
    assert {each["step"] for each in task["logs"]} >= stages | {"publish", "remember"}
    with service.db.read() as db:
        stored = json.dumps([task, db.get(Task, row(service, task["id"]).id).state])
    assert TOKEN not in stored and "canary-model-key" not in stored

    pull.merge()
    with holding(service, task["id"]) as (_, held):
        held.pr_due_at = held.created_at
    poll_merges(service)
    assert read(ada, task["id"])["pr_state"] == "merged"
    model.script = [GIVE_UP]
    for client, recalls in ((ada, True), (connect(client_for("bob")), False)):
        assert run(service, client, hosted.url)["outcome"] == "gave-up"
        assert ("Tests are kept in tests/" in said(model.requests[-1])) == recalls


@pytest.mark.slow
def test_manual_approval_and_a_promotion_that_fails_at_first(
    model, service, client, connect, github, hosted
):
    task = run(service, client, hosted.url, approval_mode="manual")
    assert (task["status"], task["diff"]) == ("awaiting_plan", None)
    assert "Divide." in task["work_plan"]
    task = carried_out(service, client, post(client, task, "approve", stage="plan"))
    assert task["status"] == "awaiting_diff" and "+    return number / 2" in task["diff"]
    preview = carried_out(service, client, post(client, task, "approve", stage="diff"))
    assert (preview["status"], preview["mode"], hosted.pulls) == ("done", "preview", [])

    connect(client)
    github.faults.append(Fault("POST /api/v3/repos/acme/widgets/pulls", 403, {"message": "No."}))
    task = carried_out(service, client, post(client, task, "promote"))
    assert "It was not published" in task["message"] and "seatrial publish" not in task["hint"]
    kept = "status", "mode", "outcome", "diff", "receipt"
    assert [task[key] for key in kept] == [preview[key] for key in kept]

    task = carried_out(service, client, post(client, task, "promote"))
    (pull,) = hosted.pulls
    assert (task["pr_url"], task["message"], task["hint"]) == (pull.url, preview["message"], "")
    assert (len(model.requests), credits_used(client)) == (2, 1)

    # As if its worker had died just after GitHub answered.
    with holding(service, task["id"], status="queued", pr_url=None):
        pass
    assert carried_out(service, client, task["id"])["pr_url"] == pull.url
    assert len(hosted.pulls) == 1


@pytest.mark.slow
def test_a_job_has_its_accounts_plan_and_own_key_and_follows_no_redirect(
    model, service, client_for, root
):
    client = client_for(plan_name="free")
    moved = Failure(307, headers={"Location": f"{model.url}/v1/chat/completions"})
    with FakeModel(moved) as own:
        own_key(service, client, f"{own.url}/v1")
        seen = []
        handler = own._server.RequestHandlerClass

        class Watched(handler):
            def do_POST(self):
                seen.append(str(self.headers))
                super().do_POST()

        own._server.RequestHandlerClass = Watched
        task = run(service, client, root)
    (headers,) = seen
    assert "canary-own-key" in headers and "canary-model-key" not in headers
    assert (task["status"], model.requests, credits_used(client)) == ("failed", [], 0)
    assert "307" in task["message"]
    with holding(service, task["id"]) as (_, held):
        options = held.state["job"]["options"]
    assert options == {"max_files": 1, "retries": 0, "candidates": 1, "allow": []}


@pytest.mark.slow
def test_a_model_address_is_checked_again_when_it_is_used(model, service, client, root):
    own_key(service, client, model.url.replace("127.0.0.1", "localhost") + "/v1")
    task_id = submitted(client, repo_url=str(root))
    object.__setattr__(service.server, "allow_private", (str(root),))
    task = carried_out(service, client, task_id)
    assert (task["status"], model.requests) == ("failed", [])
    assert "the server's own network" in task["message"]


def test_the_free_plan_cannot_read_a_private_repository(service, client_for, connect, hosted):
    client, hosted.private = connect(client_for(plan_name="free")), True
    task = run(service, client, hosted.url)
    assert "is private, and your plan" in task["message"]
    assert not [line for line in hosted.github.requests if "git-upload-pack" in line]
    assert credits_used(client) == 0


def test_a_used_spending_cap_stops_a_queued_task(model, service, client, root):
    first, second = (submitted(client, repo_url=str(root)) for _ in range(2))
    with holding(service, first) as (db, task):
        usage.charge(db, task, 100)
    assert "spending cap" in carried_out(service, client, second)["message"]
    assert model.requests == []
