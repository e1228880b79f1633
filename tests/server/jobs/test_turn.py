from dataclasses import replace
from functools import partial

import pytest

from seatrial.core.config import Container
from seatrial.core.errors import MAKE_ROOM
from seatrial.core.paths import config_file
from seatrial.models.ledger import OutOfBudget
from seatrial.server.jobs.fence import Stale
from seatrial.server.jobs.hints import for_users
from seatrial.server.jobs.host import Host
from seatrial.server.jobs.messages import Result
from seatrial.server.jobs.surroundings import job_environment, job_settings
from seatrial.server.jobs.turn import MOST_ATTEMPTS, _begin, settle, take_turn
from tests.server.harness import finished, holding, on_both, submitted
from tests.server.jobs.driving import carried_out, credits_used, post, read, taken

ACME = "https://github.com/acme"
SPENT = {"spent": {"usage": {"priced_usd": 0.25, "unpriced_calls": 0}}}


@pytest.fixture
def server_table():
    everyone = {"limits": {"memory_mb": 1024}, "registries": {"UV_INDEX": "canary-index"}}
    shop = {"limits": {"cpus": 2}, "env": {"MODE": "test"}}
    known = {f"{ACME}/*": everyone, "https://*.acme.example/*": everyone}
    return {"repositories": known | {f"{ACME}/Shop.git": shop}}


def begun(fence):
    fence.attempt, *rest = fence.write(partial(_begin, fence.service))
    return Host(fence, *rest)


@on_both
def test_a_worker_that_was_replaced_changes_nothing(service, client):
    task_id = submitted(client)
    fence = taken(service, task_id)
    old, new = begun(replace(fence)), begun(replace(fence))
    before = read(client, task_id)
    for act in (
        lambda: old._on_event({"stage": "fix", "status": "done"}),
        lambda: old._on_save(SPENT),
        lambda: old._on_token("https://github.com"),
        lambda: old.fence.write(partial(settle, service, Result("fixed", "It is."))),
    ):
        with pytest.raises(Stale):
            act()
    assert read(client, task_id) == before
    assert (old.fence.holds(), new.fence.holds()) == (False, True)


@on_both
def test_a_charge_counts_once_even_after_a_cancel(service, client):
    host = begun(taken(service, task_id := submitted(client)))
    post(client, {"id": task_id}, "cancel")
    host._on_save(SPENT)
    host._on_save(SPENT)
    assert (read(client, task_id)["cost_usd"], host.fence.holds()) == (0.25, False)


def test_a_task_that_keeps_killing_its_worker_fails(service, client):
    fence = taken(service, task_id := submitted(client))
    for _ in range(MOST_ATTEMPTS):
        begun(replace(fence))
    take_turn(fence)
    task = read(client, task_id)
    assert task["status"] == "failed" and "cut short 5 times" in task["message"]
    assert credits_used(client) == 0


def test_a_done_task_stays_done_whatever_befalls_a_later_step(service, client):
    task_id = finished(service, submitted(client), outcome="built")
    take_turn(taken(service, task_id, step="ship", attempt=MOST_ATTEMPTS))
    task = read(client, task_id)
    assert (task["status"], task["outcome"], credits_used(client)) == ("done", "built", 1)
    assert "It was not published" in task["message"]


def test_a_diff_that_changed_since_its_approval_asks_again(service, client):
    task_id = submitted(client, approval_mode="manual")
    with holding(service, task_id, step="publish", mode="pr", diff=b"seen") as (_, task):
        task.approved, task.diff = task.digest, b"other"
    assert carried_out(service, client, task_id)["status"] == "awaiting_diff"


def test_a_fault_in_a_step_fails_its_task_and_is_logged(service, client, caplog):
    task_id = submitted(client, task_type="prove", head_branch="topic")
    with holding(service, task_id, step="missing"):
        pass
    task = carried_out(service, client, task_id)
    assert "a fault in Seatrial" in task["message"] and "Traceback" not in str(task)
    assert "AttributeError" in caplog.text and credits_used(client) == 0


def test_a_fix_with_no_model_says_how_to_get_one(service, client):
    task = carried_out(service, client, submitted(client))
    assert "no model" in task["message"] and "Model key" in task["hint"]


def test_a_step_inherits_none_of_the_services_secrets(service, monkeypatch, tmp_path):
    names = "SEATRIAL_SECRET_KEY", "SEATRIAL_DATABASE_URL", "OPENAI_API_KEY", "GH_TOKEN"
    for name in (*names, "PGPASSWORD", "GOOGLE_API_KEY", "SSH_AUTH_SOCK", "GIT_ASKPASS"):
        monkeypatch.setenv(name, "canary-secret")
    env = job_environment(service, f"{ACME}/shop", tmp_path, tmp_path)
    assert "canary-secret" not in env.values() and env["UV_INDEX"] == "canary-index"
    assert job_settings(service).server == {}


def test_a_repositorys_credentials_go_to_no_address_that_only_looks_like_it(service, tmp_path):
    for url, fits in {
        "https://git.acme.example/shop": True,
        "https://other.example/git.acme.example/shop": False,
        "https://other.example?.acme.example/shop": False,
        "https://other.example#.acme.example/shop": False,
        "https://github.com/acme-two/shop": False,
        f"{ACME}/%2E%2E/other/shop": False,
    }.items():
        env = job_environment(service, url, tmp_path, tmp_path)
        assert ("canary-index" in env.values()) == fits, url


def test_a_repositorys_settings_lie_over_the_services(service):
    shop, other = (
        job_settings(service, f"{ACME}/shop"),
        job_settings(service, "https://a.example/b"),
    )
    assert (shop.limits.memory_mb, shop.limits.cpus, shop.limits.processes) == (1024, 2, 200)
    assert (shop.test_env, other.test_env, other.limits.memory_mb) == ({"MODE": "test"}, {}, 512)


@pytest.mark.parametrize(("runtime", "sandbox"), [(None, None), ("runsc", "container")])
def test_the_local_sandbox_is_never_used(service, runtime, sandbox):
    settings = replace(service.settings, sandbox="local", container=Container(runtime=runtime))
    assert job_settings(replace(service, settings=settings)).sandbox == sandbox


def test_hints_name_no_flag_and_no_file_of_the_server():
    hint = OutOfBudget("$2", "usd").hint
    assert str(config_file()) in hint
    assert for_users(hint) == "Raise `usd` under [budget] in the operator's settings."
    assert "gpu" not in for_users("Check that the server at http://gpu.internal/v1/ is up.")
    assert "has room" in for_users(MAKE_ROOM)
    assert for_users("Ask for write access. Or leave out --pr.") == "Ask for write access."
