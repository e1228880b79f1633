import pytest

from seatrial.server.accounts.tables import Plan
from tests.fake_github import Fault
from tests.helpers import git
from tests.server.harness import submitted
from tests.server.jobs.driving import carried_out, credits_used, post
from tests.site.samples import made, order, reply

pytestmark = pytest.mark.usefixtures("model")
FERN = {"task_type": "scaffold", "brand": "Fern & Furrow", "prompt": order("fern").brief}


@pytest.fixture
def server_table(github):
    return {"github": {"site": github.site}}


def scaffold(service, client, repo_url=None, **fields):
    return carried_out(service, client, submitted(client, repo_url=repo_url, **FERN | fields))


def shipped(service, client, task, **wish):
    return carried_out(service, client, post(client, task, "site/ship", **wish))


def files_of(hosted, branch):
    tree = hosted.objects[hosted.tip(branch)].tree
    paths = git(hosted.bare, "ls-tree", "-r", "--name-only", branch).splitlines()
    return {path: tree[path].data for path in paths}


@pytest.mark.slow
def test_a_brief_alone_goes_live_once_it_is_approved(model, service, client):
    model.script = [reply("fern", {"brand": "Fern & Furrow"})]
    task = scaffold(service, client, brand=None, approval_mode="manual")
    assert (task["status"], task["deployed_url"]) == ("awaiting_diff", None)
    task = carried_out(service, client, post(client, task, "approve", stage="diff"))
    assert (task["status"], task["outcome"], task["pr_url"]) == ("done", "built", None)
    assert client.get(task["deployed_url"]).content == made("fern").files["index.html"]
    assert task["receipt"]["passed"]
    assert {"write", "render", "validate", "deploy"} <= {row["step"] for row in task["logs"]}
    assert len(model.requests) == 1


@pytest.mark.slow
def test_a_pull_request_overwrites_nothing_unasked(
    model, service, client, connect, github, checkout
):
    hosted = github.host(checkout({"README.md": "Ours.", "app.py": "x = 1"}))
    task = scaffold(service, connect(client), hosted.url, folder=".")
    assert (task["status"], task["message"]) == ("failed", "The repository already has README.md.")
    assert (model.requests, hosted.pulls, credits_used(client)) == ([], [], 0)

    task = scaffold(service, client, hosted.url)
    (pull,) = hosted.pulls
    assert (task["status"], task["pr_url"]) == ("done", pull.url)
    assert client.get(task["deployed_url"]).status_code == 200
    site = {f"site/{path}": data for path, data in made("fern").files.items()}
    assert files_of(hosted, pull.branch) == files_of(hosted, "main") | site
    assert "the repository's tests were not run" in pull.body
    assert "pricing.html: [price]" in pull.body

    scaffold(service, client, hosted.url, folder=".", overwrite=True)
    assert files_of(hosted, hosted.pulls[1].branch) == {"app.py": b"x = 1"} | made("fern").files
    assert files_of(hosted, "main")["README.md"] == b"Ours."


@pytest.mark.slow
def test_a_site_that_fails_a_check_is_not_live_and_costs_no_credit(model, service, client):
    section = {"heading": "More", "paragraphs": ["&" * 700] * 3}
    model.script = [reply("fern", {"docs.sections": [section] * 8})]
    task = scaffold(service, client)
    assert (task["status"], task["deployed_url"], credits_used(client)) == ("failed", None, 0)
    assert task["message"] == "The site failed a check (weight), so it is not live."


@pytest.mark.slow
def test_a_taken_name_loses_nothing(service, client, connect, github, checkout, built):
    theirs = github.host(checkout({"app.py": "x = 1"}), "dev/shop")
    before, task = files_of(theirs, "main"), built(connect(client))
    refused = shipped(service, client, task, name="Shop", private=False)
    assert refused["result"]["repository"]["error"] == "The name dev/Shop is taken."
    assert (refused["status"], refused["deployed_url"]) == ("done", task["deployed_url"])
    assert "publish" not in {row["step"] for row in refused["logs"]}
    assert (theirs.branches, files_of(theirs, "main")) == (["main"], before)

    done = shipped(service, client, task, name="flowers", private=False)
    new = github.repositories["dev/flowers"]
    assert done["result"]["repository"] == {"name": "flowers", "private": False, "url": new.web}
    assert (new.private, files_of(new, "trunk")) == (False, made("fern").files)
    assert git(new.bare, "log", "--format=%s") == "Add a site for Fern & Furrow"
    again = client.post(f"/v1/tasks/{task['id']}/site/ship", json={"name": "more"})
    assert (again.status_code, credits_used(client)) == (409, 1)


@pytest.mark.slow
def test_shipping_goes_on_after_a_lost_answer_and_a_failed_push(
    service, client, connect, github, built
):
    github.faults += [Fault("POST /api/v3/user/repos", 502, after_acting=True)]
    github.faults += [Fault("git-receive-pack", 500)]
    task = shipped(service, client, built(connect(client)), name="flowers")
    assert "was made, but the push to it failed" in task["result"]["repository"]["error"]
    task = shipped(service, client, task, name="flowers")
    (new,) = github.repositories.values()
    assert (task["result"]["repository"]["url"], new.private) == (new.web, True)
    assert files_of(new, "trunk") == made("fern").files


def test_what_cannot_ship_is_refused_at_once(service, client, connect, built):
    path = f"/v1/tasks/{built(client)['id']}/site/ship"

    def code(name="flowers", **more):
        return client.post(path, json={"name": name} | more).json().get("code")

    assert code() == "NOT_CONNECTED"
    connect(client)
    assert {code(name) for name in ("", "..", "a/b", "my site", "a.git", "a\n")} == {"INVALID"}
    with service.db.write() as db:
        db.get(Plan, "default").private_repositories = False
    assert code() == "NOT_IN_PLAN"
    assert [code(private=False), code(private=False)] == [None, "CONFLICT"]
