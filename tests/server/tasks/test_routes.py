import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from seatrial.server.accounts.tables import GitHubLink
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import Log
from tests.server.harness import finished, holding, on_both, submitted

REQUEST = {"repo_url": "https://github.com/acme/shop", "prompt": "It crashes"}
DIFF = b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-K\xf6ln\n+Bonn\n"


def read(client, task_id):
    return client.get(f"/v1/tasks/{task_id}").json()["task"]


def connect(service, client):
    with service.db.write() as db:
        db.add(GitHubLink(account_id=client.account.id, login="ada", sealed=b""))


def paused(service, client, stage, minutes=5, **fields):
    task_id = submitted(client, approval_mode="manual")
    with holding(service, task_id, **fields) as (db, task):
        lifecycle.pause(db, task, stage, "next", minutes)
    return task_id


@on_both
def test_a_submitted_task_is_queued_and_can_be_read(client):
    prompt = "# Größe\0 is wrong\nmore"
    answer = client.post("/v1/tasks", json=REQUEST | {"prompt": prompt})
    created = answer.json()
    assert answer.status_code == 201
    assert created == {
        "id": created["id"],
        "status": "queued",
        "mode": "preview",
        "plan": "default",
    }
    found = client.get(f"/v1/tasks/{uuid.UUID(created['id'])}").json()
    assert found["task"]["title"] == "Größe is wrong"
    assert {"diff", "receipt", "pr_url", "deployed_url", "cost_usd"} <= set(found["task"])
    assert [(row["step"], row["status"]) for row in found["logs"]] == [("queue", "done")]


@on_both
def test_a_repository_is_the_same_however_it_is_spelt(client):
    spellings = ["https://example.com/Acme/Shop.GIT/", "https://Example.com/acme/shop"]
    same = {submitted(client, repo_url=url) for url in spellings}
    submitted(client, repo_url="https://example.com/acme/shop.gitx")
    for url in [*spellings, "https://example.com/ACME/shop.git"]:
        tasks = client.get("/v1/tasks", params={"repo_url": url}).json()["tasks"]
        assert {task["id"] for task in tasks} == same


def test_a_field_that_would_be_ignored_is_refused(service, client):
    answer = client.post("/v1/tasks", json=REQUEST | {"patch": "+++ b/x\n"}).json()
    assert (answer["code"], "`task_type` to prove" in answer["hint"]) == ("INVALID", True)
    path = f"/v1/tasks/{paused(service, client, 'diff', diff=DIFF)}/approve"
    assert client.post(path, json={"stage": "diff", "digets": "old"}).status_code == 422
    hook = {"url": "https://example.com/hook", "event": ["task.done"]}
    assert client.post("/v1/webhooks", json=hook).status_code == 422


def test_the_mode_is_pr_only_where_one_can_be_opened(service, client_for):
    ada, free = client_for(), client_for("bo", plan_name="free")
    connect(service, ada)
    connect(service, free)
    elsewhere = submitted(ada, repo_url="https://example.com/acme/shop")
    proof = submitted(ada, task_type="prove", head_branch="topic")
    assert read(ada, submitted(ada))["mode"] == "pr"
    assert {read(ada, elsewhere)["mode"], read(ada, proof)["mode"]} == {"preview"}
    assert read(free, submitted(free))["mode"] == "preview"


def test_one_repository_has_one_address(client):
    task = read(client, submitted(client, repo_url=" https://GitHub.com/acme/shop.git/ "))
    assert task["repo_url"] == "https://github.com/acme/shop"


@pytest.mark.parametrize(
    ("change", "code", "named"),
    [
        ({"prompt": " "}, "INVALID", "`prompt`"),
        ({"repo_url": None}, "INVALID", "`repo_url`"),
        ({"task_type": "deploy"}, "INVALID", "`task_type`"),
        ({"task_type": "prove"}, "INVALID", "change to judge"),
        ({"base_branch": "--upload-pack=x"}, "INVALID", "`base_branch`"),
        ({"issue_url": "https://github.com/acme/shops/issues/1"}, "INVALID", "`issue_url`"),
        ({"approval": "manual"}, "INVALID", "`approval`"),
        ({"repo_url": "file:///srv/private"}, "ADDRESS_REFUSED", "own files"),
    ],
)
def test_a_bad_request_names_its_fault_and_costs_nothing(client, change, code, named):
    answer = client.post("/v1/tasks", json=REQUEST | change)
    assert (answer.status_code, answer.json()["code"]) == (422, code)
    assert named in answer.json()["error"]
    assert client.get("/v1/tasks/limits").json()["used_this_month"] == 0


@on_both
def test_one_idempotency_key_is_one_task(client_for):
    ada, bo, key = client_for(), client_for("bo"), {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda _: ada.post("/v1/tasks", json=REQUEST, headers=key), range(6))
    (task_id,) = {answer.json()["id"] for answer in answers}
    assert ada.get("/v1/tasks/limits").json()["used_this_month"] == 1
    assert bo.post("/v1/tasks", json=REQUEST, headers=key).json()["id"] != task_id
    other = ada.post("/v1/tasks", json=REQUEST | {"prompt": "Else"}, headers=key)
    assert other.json()["code"] == "KEY_REUSED"
    blank = [ada.post("/v1/tasks", json=REQUEST, headers={"Idempotency-Key": ""}) for _ in "12"]
    assert len({each.json()["id"] for each in blank}) == 2


@on_both
def test_pages_hold_each_task_once_while_more_arrive(service, client):
    ids = [submitted(client) for _ in range(5)]
    finished(service, ids[1])
    seen, query = [], {"limit": 2}
    while query.get("cursor", True):
        page = client.get("/v1/tasks", params=query).json()
        seen += [task["id"] for task in page["tasks"]]
        query["cursor"] = page["next_cursor"]
        submitted(client)
    assert seen == ids[::-1]
    assert [task["id"] for task in client.get("/v1/tasks?status=done").json()["tasks"]] == [ids[1]]


def test_nobody_sees_or_touches_anothers_task(service, client_for):
    ada, bo = client_for(), client_for("bo", admin=True)
    path = f"/v1/tasks/{finished(service, submitted(ada), diff=DIFF)}"
    bodies = {"approve": {"stage": "diff"}, "feedback": {"rating": 1, "correct": False}}
    bodies |= dict.fromkeys(("promote", "cancel", "retry"))
    answers = [bo.get(f"{path}{end}") for end in ("", "/diff", "/logs/stream")]
    answers += [bo.post(f"{path}/{verb}", json=body) for verb, body in bodies.items()]
    answers.append(bo.delete(path))
    assert {answer.status_code for answer in answers} == {404}
    assert bo.get("/v1/tasks").json()["tasks"] == []
    assert bo.get("/v1/me/training/export.jsonl").text == ""
    assert ada.get(path).status_code == 200


@on_both
def test_approval_is_of_one_stage_and_of_what_was_seen(service, client):
    task_id = paused(service, client, "diff", work_plan="Plan", diff=DIFF)
    path, digest = f"/v1/tasks/{task_id}/approve", read(client, task_id)["digest"]
    assert client.post(path, json={"stage": "plan"}).status_code == 409
    assert client.post(path, json={"stage": "diff", "digest": "older"}).status_code == 409
    with ThreadPoolExecutor(4) as pool:
        body = {"stage": "diff", "digest": digest}
        answers = pool.map(lambda _: client.post(path, json=body).status_code, range(4))
    assert sorted(answers) == [200, 409, 409, 409]
    with holding(service, task_id) as (_, task):
        assert (task.status, task.step, task.turn, task.approved) == ("queued", "next", 2, digest)


@on_both
def test_a_task_that_nobody_approves_is_cancelled_for_free(service, client):
    late, timely = paused(service, client, "diff", 0, diff=DIFF), paused(service, client, "plan")
    assert client.post(f"/v1/tasks/{late}/approve", json={"stage": "diff"}).status_code == 409
    with service.db.write() as db:
        lifecycle.expire(db)
    assert [read(client, each)["status"] for each in (late, timely)] == [
        "cancelled",
        "awaiting_plan",
    ]
    assert client.get(f"/v1/tasks/{late}/diff").content == DIFF
    assert client.get("/v1/tasks/limits").json()["used_this_month"] == 1


def test_a_preview_is_promoted_once_github_is_connected(service, client):
    task_id = finished(service, submitted(client), diff=DIFF)
    failed = finished(service, submitted(client), "failed", diff=DIFF)
    assert client.post(f"/v1/tasks/{task_id}/promote").json()["code"] == "NOT_CONNECTED"
    connect(service, client)
    assert client.post(f"/v1/tasks/{failed}/promote").status_code == 409
    assert client.post(f"/v1/tasks/{task_id}/promote").json()["status"] == "queued"
    with holding(service, task_id) as (_, task):
        assert (task.step, task.mode, task.approved) == ("publish", "pr", task.digest)


def test_cancelling_a_promotion_keeps_the_proven_preview(service, client):
    task_id = finished(service, submitted(client), diff=DIFF)
    connect(service, client)
    client.post(f"/v1/tasks/{task_id}/promote")
    task = client.post(f"/v1/tasks/{task_id}/cancel").json()
    assert (task["status"], task["mode"]) == ("done", "preview")


def test_cancel_retry_and_delete(service, client):
    path = f"/v1/tasks/{submitted(client, base_branch='rel/2')}"
    assert client.post(f"{path}/retry").status_code == client.delete(path).status_code == 409
    assert client.post(f"{path}/cancel").json()["status"] == "cancelled"
    assert client.post(f"{path}/cancel").status_code == 409
    again = read(client, client.post(f"{path}/retry").json()["id"])
    assert (again["status"], again["base_branch"]) == ("queued", "rel/2")
    assert client.delete(path).status_code == 204
    assert client.get(path).status_code == 404
    with service.db.read() as db:
        assert {str(each) for each in db.scalars(select(Log.task_id))} == {again["id"]}


@on_both
def test_ratings_feed_memory_and_the_export(service, client):
    receipt = {"files": ["K\udcf6ln.py"]}
    good, bad = (finished(service, submitted(client), diff=DIFF, receipt=receipt) for _ in "12")
    finished(service, submitted(client), "failed", diff=DIFF)
    client.post(f"/v1/tasks/{good}/feedback", json={"rating": 5, "correct": True})
    client.post(f"/v1/tasks/{bad}/feedback", json={"rating": 2, "correct": False})
    with holding(service, bad) as (db, task):
        lifecycle.merged(db, task)
        assert not task.remembered
    with holding(service, good) as (_, task):
        assert task.remembered
    summary = client.get("/v1/me/training/summary").json()
    assert summary == {"tasks": 2, "rated": 2, "correct": 1, "incorrect": 1, "average_rating": 3.5}
    lines = map(json.loads, client.get("/v1/me/training/export.jsonl").text.splitlines())
    assert [(each["rating"], "+Bonn" in each["diff"]) for each in lines] == [(2, True), (5, True)]
