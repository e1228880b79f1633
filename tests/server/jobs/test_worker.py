import math
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil
import psycopg
import pytest
from dbos import DBOS
from sqlalchemy import update

from seatrial.core.errors import CannotRun
from seatrial.core.paths import cache_dir
from seatrial.server.database import now
from seatrial.server.jobs import chores, worker, workflows
from seatrial.server.jobs.fence import Stale
from seatrial.server.jobs.tables import Worker, alive
from seatrial.server.tasks import lifecycle
from tests.fake_model import Reply
from tests.helpers import git, write
from tests.server.harness import eventually, holding, on_both, on_postgresql, running, submitted
from tests.server.jobs.driving import credits_used, ended, post, read, row, taken
from tests.server.jobs.project import REPORT, fixer, is_review

pytestmark = pytest.mark.needs("bwrap")
LONG_AGO = timedelta(minutes=1)


def workers(service):
    with service.db.read() as db:
        return alive(db)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def reviewing(model):
    """Set once the model is asked for a review, the first of which it never gives."""
    asked = threading.Event()

    def answer(request):
        if is_review(request) and not asked.is_set():
            asked.set()
            return Reply(delay=600)
        return fixer(request)

    model.script = [answer]
    return asked


@pytest.mark.slow
@pytest.mark.parametrize(
    ("database_url", "blow"),
    [("sqlite", signal.SIGKILL), ("postgresql", signal.SIGSTOP), ("postgresql", signal.SIGTERM)],
    indirect=["database_url"],
)
def test_another_worker_goes_on_and_pays_for_no_reply_twice(
    reviewing, model, service, client, root, tmp_path, start_worker, blow
):
    task_id = submitted(client, repo_url=str(root), prompt=REPORT)
    with running(tmp_path, "worker") as first:
        assert reviewing.wait(120), first.log.read_text()
        steps = psutil.Process(first.process.pid).children(recursive=True)
        folder = Path(psutil.Process(first.process.pid).children()[0].cwd())
        first.process.send_signal(blow)
        if blow == signal.SIGTERM:
            assert first.process.wait(60) == 0
            assert (row(service, task_id).status, workers(service)) == ("queued", [])
        if blow != signal.SIGSTOP:
            eventually(lambda: all(map(is_gone, steps)))
        with service.db.write() as db:  # in place of waiting out its silence
            db.execute(update(Worker).values(seen_at=now() - LONG_AGO))
        start_worker()
        task = ended(service, client, task_id)
        first.process.send_signal(signal.SIGCONT)
        eventually(lambda: all(map(is_gone, steps)))
    assert (task["status"], task["outcome"], credits_used(client)) == ("done", "fixed", 1)
    assert [is_review(each) for each in model.requests] == [False, True, True]
    assert read(client, task_id) == task and not folder.exists()


@pytest.mark.slow
def test_cancel_stops_the_tests_that_are_running(service, client, root, start_worker):
    slow = "import os, unittest\n\n\nclass Slow(unittest.TestCase):\n    def test(self):\n"
    write(root, {"tests/test_slow.py": f"{slow}        os.system('sleep 54.321')\n"})
    git(root, "add", "-A")
    patch = git(root, "diff", "--cached") + "\n"
    start_worker()
    task_id = submitted(client, repo_url=str(root), task_type="prove", patch=patch)

    def sleeping():
        with suppress(psutil.Error):
            below = psutil.Process().children(recursive=True)
            return below if any(each.cmdline() == ["sleep", "54.321"] for each in below) else None

    processes = eventually(sleeping)
    post(client, {"id": task_id}, "cancel")
    eventually(lambda: all(map(is_gone, processes)), seconds=30)
    assert read(client, task_id)["logs"][-1]["status"] == "cancelled"


@pytest.mark.slow
@on_postgresql
def test_a_task_outlives_the_loss_of_the_database(
    database_url, service, client, root, start_worker, caplog
):
    start_worker()
    task_id = submitted(client, repo_url=str(root), task_type="drift")
    eventually(lambda: row(service, task_id).attempt)
    name = database_url.rpartition("/")[2]
    with psycopg.connect(os.environ["TEST_DATABASE_URL"], autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        ours = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(ours, [name])
        try:
            eventually(lambda: any(hasattr(each, "task") for each in caplog.records))
        finally:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert ended(service, client, task_id)["status"] == "done"
    assert ended(service, client, submitted(client))["status"] == "failed"


@on_both
def test_chores_requeue_a_stray_task_end_a_late_approval_and_forget_workflows(
    service, client, start_worker, monkeypatch
):
    stray, late = submitted(client), submitted(client)
    taken(service, stray, taken_at=now() - LONG_AGO)  # its worker died before DBOS heard of it
    with holding(service, late) as (db, task):
        lifecycle.pause(db, task, "plan", "solve", minutes=0)
    start_worker()
    assert "no model" in ended(service, client, stray)["message"]
    assert (ended(service, client, late)["status"], credits_used(client)) == ("cancelled", 0)
    eventually(lambda: DBOS.list_workflows(status="SUCCESS"))
    workflows.forget_finished(service)
    assert DBOS.list_workflows()
    monkeypatch.setattr(workflows, "KEPT", -LONG_AGO)
    workflows.forget_finished(service)
    assert DBOS.list_workflows() == []


@on_both
def test_accounts_take_turns(service, client_for):
    ada, bob = client_for(), client_for("bob")
    first, second, third = submitted(ada), submitted(ada), submitted(bob)
    crew = worker.Crew(service)
    assert [str(crew._take()[0]) for _ in range(3)] == [first, third, second]
    assert crew._take() is None


def test_a_dead_workers_task_waits_for_room_and_then_goes_first(service, client_for):
    ada, bob = client_for(), client_for("bob")
    submitted(ada), taken(service, submitted(bob))
    orphan = taken(service, submitted(bob), attempt=1)
    crew = worker.Crew(service)
    crew._take_turn(orphan.task_id, orphan.turn)  # as DBOS calls it, on recovery
    task = row(service, orphan.task_id)
    assert (task.status, task.attempt) == ("queued", 1)
    assert crew._take() == (task.id, orphan.turn + 1)


@pytest.mark.slow
@on_postgresql
def test_a_worker_that_stands_still_loses_its_row_lock_and_writes_nothing(service, client):
    fence, holds, freed = taken(service, submitted(client)), threading.Event(), threading.Event()

    def stand_still(db, task):
        holds.set()
        freed.wait(120)
        task.message = "Written late."

    with ThreadPoolExecutor() as pool:
        write = pool.submit(fence.write, stand_still)
        assert holds.wait(120)
        post(client, {"id": fence.task_id}, "cancel")
        freed.set()
        assert isinstance(write.exception(), Stale)
    assert row(service, fence.task_id).message == "ada cancelled it."


def test_a_worker_with_a_full_disk_makes_room_and_leaves_tasks_to_its_peers(
    service, client, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    idle = write(cache_dir(), {"accounts/idle.use": "", "accounts/idle/.complete": "1"})
    sound, full = worker.Crew(service, _sandbox="any"), worker.Crew(service, _sandbox="any")
    sound._beat()
    chores.make_room(service)
    assert (idle / "accounts/idle").exists()
    submitted(client)
    with monkeypatch.context() as patch:
        patch.setattr(chores, "LEAST_FREE", math.inf)
        assert full._take() is None
        full._beat()
        chores.make_room(service)
    assert [each.id for each in workers(service) if each.sandbox] == [sound.id]
    assert not (idle / "accounts/idle").exists() and full._take()


def test_a_worker_with_no_sandbox_says_so_and_leaves_tasks_to_its_peers(
    service, client, monkeypatch
):
    sound, broken = worker.Crew(service), worker.Crew(service)
    sound._check_sandbox()

    async def refuse(settings):
        raise CannotRun("There is no sandbox.", "Install one.")

    monkeypatch.setattr(worker, "choose_sandbox", refuse)
    broken._check_sandbox()
    for crew in (sound, broken):
        crew._beat()
    states = {(each.sandbox, each.problem) for each in workers(service)}
    assert states == {("bubblewrap", ""), (None, "There is no sandbox.\nInstall one.")}
    submitted(client)
    assert broken._take() is None and sound._take()
