import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from seatrial.server.jobs import host
from seatrial.server.jobs.merges import poll_merges
from seatrial.server.webhooks.tables import Delivery
from tests.fake_github import Fault
from tests.helpers import EXAMPLES, commit, git, write
from tests.server.harness import holding
from tests.server.jobs.driving import carried_out, post, read, run

pytestmark = [pytest.mark.slow, pytest.mark.needs("bwrap")]
OPEN = "POST /api/v3/repos/acme/widgets/pulls"


@pytest.fixture
def server_table(github):
    return {"github": {"site": github.site}}


@pytest.fixture
def root(tmp_path):
    """Two advisories concern it."""
    return commit(shutil.copytree(EXAMPLES / "drift", tmp_path / "drift"))


def polled(service, client, task):
    with holding(service, task["id"]) as (_, held):
        held.pr_due_at = held.created_at
    poll_merges(service)
    task = read(client, task["id"])
    return task["pr_url"], task["pr_state"]


def test_each_advisory_ships_as_it_was_approved_whatever_happens_meanwhile(
    service, client_for, connect, github, hosted, root, monkeypatch
):
    monkeypatch.setattr(host, "WATCH_SECONDS", 0.05)
    client = connect(client_for(drift_with_model=True))  # and there is no model
    hook = {"url": "http://127.0.0.1:1/never-sent", "events": ["pr.merged"]}
    assert client.post("/v1/webhooks", json=hook).is_success
    task = run(service, client, hosted.url, "", task_type="drift", approval_mode="manual")
    assert (task["status"], hosted.pulls) == ("awaiting_diff", [])
    assert "Each of the 2 advisories' fixes is proven on its own." in task["message"]
    fixed = {each["advisory"] for each in task["result"]["sites"] if each["outcome"] == "fixed"}
    assert fixed == task["result"]["receipts"].keys()

    # The base moves on, a cancel comes too late, and GitHub refuses the second pull request.
    hosted.push(commit(write(root, {"NEWS": "More."})), "main")
    cancels = []

    def meddle(line):
        if line == OPEN and not hosted.pulls:
            cancel = pool.submit(client.post, f"/v1/tasks/{task['id']}/cancel")
            cancels.append(cancel.result().status_code)
        elif line == OPEN:
            github.faults.append(Fault(OPEN, 403, {"message": "No."}))

    with ThreadPoolExecutor() as pool, monkeypatch.context() as patch:
        patch.setattr(github, "before_request", meddle)
        task = carried_out(service, client, post(client, task, "approve", stage="diff"))
    (first,) = hosted.pulls
    assert (cancels, task["status"], task["pr_url"]) == ([409], "done", first.url)
    assert "Some of it was not published" in task["message"]
    assert any("The base is now" in each["output"] for each in task["logs"])

    task = carried_out(service, client, post(client, task, "promote"))
    first, second = hosted.pulls
    assert [each["url"] for each in task["result"]["pull_requests"]] == [first.url, second.url]
    assert "not published" not in task["message"]
    assert client.post(f"/v1/tasks/{task['id']}/promote", json={}).status_code == 409
    trees = [git(hosted.bare, "rev-parse", f"{each.branch}^{{tree}}") for each in hosted.pulls]
    assert trees == [x["subject"]["head_tree"] for x in task["result"]["receipts"].values()]

    first.merge()
    assert [polled(service, client, task) for _ in range(2)] == [(second.url, "open")] * 2
    second.state = "merged"
    assert polled(service, client, task) == (second.url, "merged")
    with service.db.read() as db:
        told = [json.loads(each)["data"]["pr_url"] for each in db.scalars(select(Delivery.body))]
    assert sorted(told) == [first.url, second.url]
