import re
from datetime import timedelta
from uuid import UUID

import msgspec
import pytest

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
    assert re.findall(r"acme/(\w+) (\d)", Read(web.get("/memory")).text) == [
        ("blog", "1"),
        ("shop", "2"),
    ]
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
    assert "1 of 5" in page.text and "1 correct, 0 not; 4.0 stars" in page.text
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
