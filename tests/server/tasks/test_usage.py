from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from seatrial.server.accounts.tables import ModelKey
from seatrial.server.errors import Refusal
from seatrial.server.tasks import usage
from tests.server.harness import add_person, finished, holding, on_both, submitted

REQUEST = {"repo_url": "https://github.com/acme/shop", "prompt": "It crashes"}


def rush(clients, requests):
    def send(number):
        return clients[number % len(clients)].post("/v1/tasks", json=REQUEST)

    with ThreadPoolExecutor(12) as pool:
        return list(pool.map(send, range(requests)))


def codes(answers):
    return Counter((each.status_code, each.json().get("code")) for each in answers)


@pytest.mark.slow
@on_both
def test_the_quota_and_the_rate_hold_across_processes(service, serve):
    servers = [serve("--no-worker"), serve("--no-worker")]
    _, free = add_person(service, plan_name="free")
    _, busy = add_person(service, "bo")
    answers = rush([server.client(free) for server in servers], 18)
    assert codes(answers) == {(201, None): 5, (402, "FREE_LIMIT_REACHED"): 13}
    answers = rush([server.client(busy) for server in servers], 40)
    assert codes(answers) == {(201, None): 20, (429, "RATE_LIMITED"): 20}
    assert all(0 < int(each.headers["Retry-After"]) <= 60 for each in answers if each.is_error)


def test_deleting_a_task_gives_no_credit_back(service, client_for):
    client = client_for(plan_name="free")
    for _ in range(5):
        client.delete(f"/v1/tasks/{finished(service, submitted(client))}")
    assert client.post("/v1/tasks", json=REQUEST).json()["code"] == "FREE_LIMIT_REACHED"
    assert client.post("/v1/tasks/example").status_code == 201
    found = client.get("/v1/tasks/limits").json()
    assert (found["plan"], found["used_this_month"], found["use_byok"]) == ("free", 5, False)
    assert (found["limits"]["max_files"], found["limits"]["pull_requests"]) == (1, False)


def test_a_paid_plan_runs_out_of_credits(service, client_for):
    client = client_for(plan_name="starter")
    submitted(client)
    with service.db.write() as db:
        usage.this_month(db, client.account.id).tasks = 50
    assert client.post("/v1/tasks", json=REQUEST).json()["code"] == "NO_CREDITS"


def test_the_free_plan_has_no_retry(service, client_for):
    client = client_for(plan_name="free")
    answer = client.post(f"/v1/tasks/{finished(service, submitted(client), 'failed')}/retry")
    assert (answer.status_code, answer.json()["code"]) == (402, "NOT_IN_PLAN")


def test_the_team_plan_needs_an_own_key_only_where_a_model_runs(service, client_for):
    client = client_for(plan_name="team")
    assert client.post("/v1/tasks", json=REQUEST).json()["code"] == "OWN_KEY_REQUIRED"
    submitted(client, task_type="drift")
    with service.db.write() as db:
        db.add(ModelKey(account_id=client.account.id, model="openai:x", sealed=b""))
    submitted(client)
    assert client.get("/v1/tasks/limits").json()["use_byok"]


@on_both
def test_running_tasks_share_what_the_spending_cap_leaves(service, client_for):
    client = client_for(plan_name="free")
    tasks = [submitted(client) for _ in range(4)]

    def start(task_id):
        try:
            with holding(service, task_id, status="running") as (db, task):
                return usage.grant(db, task, 4)
        except Refusal as refusal:
            return refusal.code

    with ThreadPoolExecutor(4) as pool:
        assert Counter(pool.map(start, tasks)) == {4: 2, 2: 1, "SPEND_CAP_REACHED": 1}


@on_both
def test_a_charge_that_is_repeated_counts_once(service, client_for):
    client = client_for(plan_name="free")
    task_id = submitted(client)
    for total in (4, 10, 10, 4):
        with holding(service, task_id) as (db, task):
            usage.charge(db, task, total)
    assert client.get("/v1/tasks/limits").json()["spent_this_month_usd"] == 10
    assert client.post("/v1/tasks", json=REQUEST).json()["code"] == "SPEND_CAP_REACHED"
    submitted(client, task_type="prove", head_branch="topic")
