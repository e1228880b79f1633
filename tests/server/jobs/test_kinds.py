import shutil

import pytest

from seatrial.server.tasks.submission import Order, queue
from tests.drift import test_model
from tests.helpers import EXAMPLES, commit, git, write
from tests.server.harness import holding
from tests.server.jobs.driving import carried_out, credits_used, run
from tests.server.jobs.project import FIXED

pytestmark = pytest.mark.needs("bwrap")
NODE = {
    "package.json": '{"name": "maths", "scripts": {"test": "node --test"}}',
    "maths.js": "exports.half = (n) => Math.floor(n / 2);\n",
    "test/even.test.js": """
        const assert = require("node:assert");
        require("node:test")("even", () => {
          assert.equal(process.env.COLOUR, "green");
          assert.equal(require("../maths.js").half(4), 2);
        });
    """,
}


@pytest.fixture
def server_table(github):
    mine = {"limits": {"processes": 150}, "env": {"COLOUR": "green"}}
    return {"github": {"site": github.site}, "repositories": {"file://*/node": mine}}


def test_the_example_gives_a_real_receipt_with_no_key(service, client):
    task = carried_out(service, client, client.post("/v1/tasks/example").json()["id"])
    assert (task["status"], task["outcome"]) == ("done", "proven")
    receipt = task["receipt"]
    assert receipt["witnesses"] and receipt["sandbox"] == "bubblewrap"
    assert "512" in " ".join(receipt["enforced"])
    assert "signup/app.py" in task["diff"] or "signup/users.py" in task["diff"]
    assert credits_used(client) == 0


@pytest.mark.slow
def test_a_pull_request_is_proven_and_a_patch_without_a_test_is_not(service, client, hosted, root):
    git(root, "switch", "-qc", "topic")
    pull = hosted.pull_from(commit(write(root, FIXED)), fork=True)
    task = run(service, client, hosted.url, pull.url, task_type="prove")
    assert (task["status"], task["outcome"]) == ("done", "proven")

    patch = git(root, "diff", "main", "--", "maths.py") + "\n"
    task = run(service, client, hosted.url, "", task_type="prove", patch=patch)
    assert (task["status"], task["outcome"], credits_used(client)) == ("failed", "unproven", 2)


def test_a_pull_request_of_another_repository_is_refused(service, client, github, hosted):
    task = run(service, client, hosted.url, f"{github.site}/acme/other/pull/1", task_type="prove")
    assert "is not a pull request of" in task["message"]
    assert github.requests == []


@pytest.mark.slow
@pytest.mark.needs("node")
def test_a_node_branch_gets_its_repositorys_limits_and_variables(service, client, checkout):
    root = checkout(NODE, "node")
    git(root, "switch", "-qc", "topic")
    odd = NODE["test/even.test.js"].replace("half(4), 2", "half(3), 1.5")
    commit(write(root, {"maths.js": "exports.half = (n) => n / 2;\n", "test/odd.test.js": odd}))
    git(root, "switch", "-q", "main")
    task = run(service, client, root, "", task_type="prove", head_branch="topic")
    assert task["outcome"] == "proven", task["message"]
    assert "150" in " ".join(task["receipt"]["enforced"])


def test_a_scan_lists_call_sites_and_repairs_nothing(service, client, tmp_path):
    root = commit(shutil.copytree(EXAMPLES / "drift", tmp_path / "drift"))
    with service.db.write() as db:
        order = Order("drift", repo_url=root.as_uri(), options={"scan": True})
        task_id = queue(db, service, client.account.id, order).id
    task = carried_out(service, client, task_id)
    assert (task["status"], task["diff"]) == ("done", None)
    assert "affected" in {each["outcome"] for each in task["result"]["sites"]}


@pytest.mark.slow
def test_drift_asks_a_model_only_if_the_account_says_so_and_only_once(
    model, service, client_for, checkout
):
    root, model.script = checkout(test_model.FILES), [test_model.RIGHT]
    task = run(service, client_for(), root, "", task_type="drift")
    assert (task["status"], task["outcome"], model.requests) == ("failed", "manual", [])
    client = client_for("bob", drift_with_model=True)
    task = run(service, client, root, "", task_type="drift")
    with holding(service, task["id"], status="queued", ended_at=None, diff=None):
        pass  # as if its worker had died just before the end
    again = carried_out(service, client, task["id"])
    assert (again["outcome"], again["diff"], len(model.requests)) == ("fixed", task["diff"], 1)
    assert again["cost_usd"] == task["cost_usd"] > 0
