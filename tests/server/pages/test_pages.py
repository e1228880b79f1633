import re
from datetime import timedelta
from uuid import UUID

import msgspec
import pytest
from sqlalchemy import event, insert

from seatrial.fix.memory import Lesson
from seatrial.server.accounts.tables import Member
from seatrial.server.database import now
from seatrial.server.jobs.tables import Worker
from seatrial.server.tasks.tables import Task
from seatrial.server.webhooks.manage import webhooks
from tests.server.accounts.signing import signed_in
from tests.server.harness import on_both, submitted
from tests.server.pages.samples import MARKUP, Read, ended

SHOP, BLOG = "https://github.com/acme/shop", "https://github.com/acme/blog"
PROVE = "/tasks/new/prove"


@pytest.fixture
def server_table():
    return {"submissions_per_minute": 100}


def send(web, path, status=200, page=None, **typed):
    return Read(web.post(path, data=Read(web.get(page or path)).forms[path] | typed), status)


def tasks(client):
    return client.get("/v1/tasks").json()["tasks"]


def test_a_first_visit_says_what_is_missing(service, web):
    def worker(**fields):
        with service.db.write() as db:
            db.merge(Worker(id="w", host="h", pid=1, seen_at=now() + timedelta(hours=1), **fields))
        return Read(web.get("/")).text

    missing = re.compile(r"(\w+) Missing").findall
    assert missing(Read(web.get("/")).text) == ["Worker", "Sandbox", "Model", "GitHub"]
    assert "Sandbox Missing Install bubblewrap." in worker(problem="Install bubblewrap.")
    assert "No worker has a sandbox" in web.get("/tasks/new").text
    assert missing(worker(sandbox="bubblewrap", problem="", model="x:y")) == ["GitHub"]


def test_the_list_is_paged_within_its_filters(client, web):
    fixes = [submitted(client) for _ in range(27)]
    drift = submitted(client, task_type="drift", repo_url=BLOG)

    def listed(page):
        return [link.removeprefix("/tasks/") for link in page.links("/tasks/") if "new" not in link]

    first = Read(web.get("/?status=&task_type=fix&repo_url="))
    (older,) = first.links("/?task_type=fix&cursor=")
    assert listed(first) + listed(Read(web.get(older))) == fixes[::-1]
    assert listed(Read(web.get("/", params={"repo_url": BLOG}))) == [drift]
    assert "No task matches" in web.get("/?status=done").text
    assert "status" in Read(web.get("/?status=nonsense"), 422).text


def test_a_form_sent_twice_makes_one_task_unless_it_was_edited(client, web):
    form = Read(web.get("/tasks/new")).forms["/tasks/new"]
    form |= {"repo_url": f" {SHOP} ", "prompt": "It crashes\r\non empty carts", "base_branch": ""}
    first, second = (web.post("/tasks/new", data=form).url for _ in "12")
    assert first == second and len(tasks(client)) == 1
    assert client.get(f"/v1{first.path}").json()["task"]["prompt"] == "It crashes\non empty carts"
    assert web.post("/tasks/new", data=form | {"prompt": "Another"}).url != first


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ({"repo_url": "acme/shop"}, "That is not a web address."),
        ({"base_branch": "my branch"}, "Base branch: git allows no such name."),
    ],
)
def test_a_refused_form_says_why_and_keeps_what_was_typed(client, web, typed, reason):
    typed = {"repo_url": SHOP, "prompt": MARKUP, "approval_mode": "manual"} | typed
    page = send(web, "/tasks/new", 422, **typed)
    kept = {x["name"]: x.get("value") for x in page.elements if "checked" in x or "list" in x}
    assert reason in page.text and MARKUP in page.text and not tasks(client)
    assert kept == {"repo_url": typed["repo_url"], "approval_mode": "manual"}


def test_a_pasted_patch_keeps_its_blank_last_line(service, client, web):
    patch = "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n-a\n+b\n "
    send(web, "/tasks/new/prove", repo_url=SHOP, prompt="", patch=patch.replace("\n", "\r\n"))
    with service.db.read() as db:
        assert db.get(Task, UUID(tasks(client)[0]["id"])).options == {"patch": f"{patch}\n"}


@on_both
def test_an_uploaded_patch_keeps_every_byte(service, client, web):
    patch = b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-K\xf6ln\r\n+Bonn\r\n"
    form = Read(web.get(PROVE)).forms[PROVE] | {"repo_url": SHOP, "patch": ""}
    for _ in "12":
        Read(web.post(PROVE, data=form, files={"patch_file": ("x.patch", patch)}))
    (task,) = tasks(client)
    with service.db.read() as db:
        kept = db.get(Task, UUID(task["id"])).options["patch"]
    assert kept.encode(errors="surrogateescape") == patch
    assert "Bonn" not in Read(web.get(PROVE, params={"like": task["id"]})).text


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ({}, "There is no change to prove."),
        ({"prompt": f"{SHOP}/pull/7", "head_branch": "other"}, "More than one change"),
        ({"patch": "+++ b/x", "patch_file": "+++ b/y"}, "More than one change"),
        ({"prompt": f"{SHOP}/issues/7"}, "not a pull request's address"),
    ],
)
def test_a_proof_takes_exactly_one_change(client, web, typed, reason):
    assert reason in send(web, PROVE, 422, repo_url=SHOP, **typed).text and not tasks(client)


def test_a_failed_request_is_edited_and_not_typed_again(app, service, client, client_for, web):
    request = {"prompt": "It \u202ecrashes", "base_branch": "dev", "approval_mode": "manual"}
    path = ended(service, client, "failed", request=request)
    (link,) = Read(web.get(path)).links("/tasks/new?")
    form = Read(web.get(link))
    values = [each.get("value") for each in form.elements if each.get("type") == "text"]
    assert values == [SHOP, "dev"] and request["prompt"] in form.text
    assert [each["value"] for each in form.elements if "checked" in each] == ["manual"]
    assert signed_in(app, client_for("eve").account).get(link).status_code == 404


@on_both
def test_the_filter_offers_each_of_the_accounts_repositories_once(client, client_for, web):
    def offered(path):
        values = (each.get("value", "") for each in Read(web.get(path)).elements)
        return [each for each in values if each.startswith("https://")]

    submitted(client, repo_url=BLOG.replace("blog", "Blog"))
    submitted(client, repo_url=BLOG)
    submitted(client_for("eve"), repo_url="https://github.com/eve/private")
    for _ in range(25):
        submitted(client)
    for path in ("/", f"/?repo_url={SHOP}", "/?status=done", "/tasks/new"):
        assert offered(path) == [BLOG, SHOP]


def test_no_page_reads_more_as_tasks_pile_up(service, client, web):
    """SQLite counts the steps of its programs, which no load on the machine changes."""
    steps = []

    def costs(more):
        same = {"account_id": client.account.id, "title": "", "prompt": "", "mode": "pr"}
        same |= {"task_type": "fix", "status": "done", "approval_mode": "auto", "diff": b"x"}
        same |= {"repo_url": SHOP, "remembered": True, "lesson": {"id": "1"}}
        with service.db.write() as db:
            db.execute(insert(Task), [same] * more)
        for path in paths:
            steps.clear()
            Read(web.get(path))
            yield len(steps)

    @event.listens_for(service.db.engine, "checkout")
    def watch(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    paths = ["/", "/memory", "/usage", "/tasks/new"]
    paths += [f"/?repo_url={SHOP}&{each}" for each in ("status=failed", "task_type=drift")]
    for path, few, many in zip(paths, list(costs(30)), list(costs(600)), strict=True):
        assert 0 < many < 1.5 * few, path


def test_the_approval_setting_is_the_default_of_new_tasks(client, web):
    send(web, "/settings/approval", approval_mode="manual")
    submitted(client)
    assert tasks(client)[0]["approval_mode"] == "manual"
    form = Read(web.get("/tasks/new/drift"))
    assert [each["value"] for each in form.elements if "checked" in each] == ["manual"]


@on_both
def test_memory_is_listed_by_repository_and_forgotten(app, service, client, client_for, web):
    def taught(who, title, url):
        lesson = msgspec.to_builtins(Lesson("1", now(), title, "", (f"After {title}",), ""))
        return ended(service, who, lesson=lesson, remembered=True, repo_url=url).rpartition("/")[2]

    first, _ = taught(client, "first", SHOP), taught(client, "second", f"{SHOP}.git")
    taught(client, "third", BLOG)
    eve = client_for("eve")
    taught(eve, "hers", SHOP)
    assert re.findall(r"acme/(\w+)", Read(web.get("/memory")).text) == ["blog", "shop"]
    shop = Read(web.get("/memory/repository", params={"url": SHOP})).text
    assert "After second" in shop and "first" in shop and "hers" not in shop

    form = {"csrf": web.csrf, "url": SHOP}
    left = Read(web.post("/memory/forget", data=form | {"task_id": first})).text
    assert "second" in left and "first" not in left
    left = Read(web.post("/memory/forget", data=form)).text
    assert "acme/blog" in left and "acme/shop" not in left
    assert "acme/shop" in signed_in(app, eve.account).get("/memory").text


@on_both
def test_usage_shows_the_month_and_offers_the_training_data(app, service, client_for):
    client = client_for(plan_name="free")
    ended(service, client, rating=4, correct=True)
    page = Read((web := signed_in(app, client.account)).get("/usage"))
    assert "1 of 5" in page.text
    page = Read(web.get(*page.links("/usage/")))
    assert "1 correct, 0 not; 4.0 stars" in page.text
    assert web.get(*page.links("/v1/me/")).json()["rating"] == 4


def test_a_webhooks_secret_is_shown_once_and_its_deliveries_are_listed(service, client, web):
    path = "/settings/webhooks"
    assert "needs its events" in send(web, path, 422, url="https://example.com/hook").text
    page = send(web, path, url="https://example.com/hook", events=["task.done"])
    assert "whsec_" in page.text and "whsec_" not in web.get(path).text
    ended(service, client)
    (log,) = page.links(f"{path}/")
    assert "task.done" in (text := Read(web.get(log)).text) and "Pending" in text
    send(web, f"{log}/delete", page=path)
    assert client.get("/v1/webhooks").json() == {"webhooks": []}


@pytest.mark.parametrize(
    ("path", "typed", "prefix"),
    [
        ("/settings/webhooks", {"url": "https://example.com/", "events": "task.done"}, "whsec_"),
        ("/settings/tokens", {"name": "laptop"}, "<code>sr_"),
    ],
)
def test_the_page_with_a_secret_can_be_reloaded_and_is_one_sessions(
    app, client, web, path, typed, prefix
):
    answer = web.post(path, data=typed | {"csrf": web.csrf}, follow_redirects=False)
    assert (answer.status_code, answer.headers["Location"]) == (303, path)
    other = signed_in(app, client.account)
    other.cookies.update(answer.cookies)
    assert prefix not in other.get(path).text and prefix not in web.get("/").text
    assert [prefix in web.get(path).text for _ in "12"] == [True, False]


def test_errors_are_pages_for_people_and_json_for_programs(client, web):
    assert "Go to your tasks" in Read(web.get("/nowhere"), 404).text
    assert client.get("/nowhere").json()["code"] == web.get("/v1/nowhere").json()["code"]


def test_an_asset_is_kept_only_under_the_address_of_its_content(web):
    address = Read(web.get("/")).links("/static/layout.css")[0]
    assert "immutable" in web.get(address).headers["Cache-Control"]
    assert web.get(f"{address}0").headers["Cache-Control"] == "no-store"
    assert web.get("/static/none.css").status_code == 404


def test_a_teams_webhook_is_tied_to_the_member_who_made_it(app, service, client, client_for):
    ada, team = client.account, client_for("acme", team=True).account
    with service.db.write() as db:
        db.add(Member(person_id=ada.id, team_id=team.id))
    hook = {"url": "https://example.com/hook", "events": ["task.done"]}
    send(signed_in(app, ada, team), "/settings/webhooks", **hook)
    with service.db.read() as db:
        assert [each.member_id for each in webhooks(db, team.id)] == [ada.id]
