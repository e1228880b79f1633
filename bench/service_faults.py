"""Two workers and the API on PostgreSQL, while each is killed at random moments.

    python -m bench.service_faults [--tasks 200] [--seed 1]

It needs TEST_DATABASE_URL (scripts/test-postgres.sh). The model and GitHub are the tests' fakes;
git, the sandbox and the proofs are real.
"""

import argparse
import os
import random
import statistics
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import UUID

import httpx2
import psutil
from sqlalchemy import func, select, text

from bench.measure import heading, isolate, row
from seatrial.server.accounts.tables import GitHubLink
from seatrial.server.database import now
from seatrial.server.jobs.tables import alive
from seatrial.server.service import open_service
from seatrial.server.tasks.tables import ENDED, Log, Month, Task
from tests.fake_github import TOKEN, FakeGitHub
from tests.fake_model import FakeModel
from tests.helpers import commit, git, write
from tests.server import harness
from tests.server.harness import eventually
from tests.server.jobs.project import FILES, FIXED, PRICED, REPORT, fixer

WORKERS, JOBS = 2, 2
MIX = ("fix", "drift", "prove", "drift", "drift")
"""A fix opens a pull request and is charged for. A drift task finds nothing, and is cheap."""
FIX_USD = 2 * (100 * 2.5 + 20 * 10) / 1e6
KILL_EVERY = 5, 20
UNDER_WAY = 12
SAMPLES = 15
PATIENCE = 300


class Cluster:
    def __init__(self, stack, folder, url):
        self.stack, self.folder, self.port = stack, folder, harness.free_port()
        (folder / "github").mkdir()
        self.github = stack.enter_context(FakeGitHub(folder / "github"))
        self.model = stack.enter_context(FakeModel(fixer, forever=True))
        for server in (self.github.server, self.model._server):
            server.handle_error = lambda *_: None  # a killed client leaves a broken pipe
        self.hosted = self.github.host(root := commit(write(folder / "maths", FILES)))
        git(write(root, FIXED), "add", "-A")
        self.patch = git(root, "diff", "--cached") + "\n"
        server = {"database_url": url, "secret_key": "k" * 32, "allow_private": ["127.0.0.1"]}
        server |= {"github": {"site": self.github.site}, "jobs": JOBS, "approval_minutes": 60}
        harness.configure(model=PRICED, server=server | {"submissions_per_minute": 10_000})
        self.service = open_service()
        stack.callback(self.service.db.engine.dispose)
        self.account, token = harness.add_person(self.service)
        with self.service.db.write() as db:
            db.add(link := GitHubLink(account_id=self.account.id, login="dev"))
            link.sealed = self.service.vault.seal(TOKEN, link.label)
        self.workers, self.api = [self.start_worker() for _ in range(WORKERS)], self.start_api()
        self.client = stack.enter_context(self.api.client(token))
        eventually(lambda: len(self.alive()) == WORKERS)

    def start_worker(self):
        env = self.model.env | {"SEATRIAL_MODEL": PRICED}
        return self.stack.enter_context(harness.running(self.folder, "worker", env=env))

    def start_api(self):
        return self.stack.enter_context(harness.serving(self.folder, "--no-worker", port=self.port))

    def alive(self):
        with self.service.db.read() as db:
            return {each.pid: each.id for each in alive(db)}

    def rows(self, query):
        with self.service.db.read() as db:
            return db.execute(query).all()

    def count(self, *where):
        return self.rows(select(func.count()).select_from(Task).where(*where))[0][0]

    def submit(self, name, kind, **fields):
        """As a careful client does: again with the same key, until there is an answer."""
        request = {"repo_url": self.hosted.url, "task_type": kind, "prompt": f"{name} {REPORT}"}
        request |= fields | ({"patch": self.patch} if kind == "prove" else {})

        def post():
            with suppress(httpx2.TransportError):
                key = {"Idempotency-Key": name}
                return self.client.post("/v1/tasks", json=request, headers=key).raise_for_status()

        return UUID(eventually(post).json()["id"])

    def wait(self, tasks, most=0):
        """Until at most that many of them are under way, or none has moved on for a long time."""
        left, since = None, time.monotonic()
        while time.monotonic() - since < PATIENCE:
            now_left = self.count(Task.id.in_(tasks), Task.status.in_(("queued", "running")))
            if now_left <= most:
                return
            left, since = now_left, since if now_left == left else time.monotonic()
            time.sleep(0.2)


class Killer(threading.Thread):
    def __init__(self, cluster, seed):
        super().__init__(daemon=True)
        self.cluster, self.random, self.over = cluster, random.Random(seed), threading.Event()
        self.kills, self.orphans = Counter(), []

    def victims(self):
        """Each worker and the API once, in any order, and so on."""
        while True:
            yield from self.random.sample(range(WORKERS + 1), WORKERS + 1)

    def run(self):
        cluster, victims = self.cluster, self.victims()
        while not self.over.wait(self.random.uniform(*KILL_EVERY)):
            if (victim := next(victims)) == WORKERS:
                self.kill("API", cluster.api)
                cluster.api = cluster.start_api()
            else:
                name = cluster.alive().get(cluster.workers[victim].process.pid)
                moment = self.kill("workers", cluster.workers[victim])
                self.orphans += [(task, moment) for task in self.held_by(name)]
                cluster.workers[victim] = cluster.start_worker()

    def kill(self, kind, running):
        running.process.kill()
        running.process.wait()
        self.kills[kind] += 1
        return now()

    def held_by(self, worker):
        """Those of its workflows, and any that it took but did not get to start."""
        query = """
            SELECT t.id FROM tasks t
            LEFT JOIN dbos.workflow_status w ON w.workflow_uuid = t.id || '/' || t.turn
            WHERE t.status = 'running' AND (w.executor_id = :worker OR w.executor_id IS NULL)"""
        return [task for (task,) in self.cluster.rows(text(query).bindparams(worker=worker))]

    def resumptions(self):
        """The seconds from each kill to the next log row of a task that it cut short."""
        for task, moment in self.orphans:
            later = Log.task_id == task, Log.created_at > moment
            ((first,),) = self.cluster.rows(select(func.min(Log.created_at)).where(*later))
            yield (first - moment).total_seconds() if first else float("inf")


def first_events(cluster):
    """From sending a submission to the worker's first row, with every worker idle."""
    times, pause = [], random.Random(0)
    for number in range(SAMPLES):
        time.sleep(pause.random() / 5)
        sent = now()
        cluster.wait([task := cluster.submit(f"idle-{number}", "drift")])
        first = select(func.min(Log.created_at)).where(Log.task_id == task, Log.step == "worker")
        times.append((cluster.rows(first)[0][0] - sent).total_seconds() * 1000)
    figures = f"median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms"
    row(f"Submission to the worker's first event ({SAMPLES} tasks)", figures)


def idle_cost(cluster, seconds=10):
    processes = [psutil.Process(each.process.pid) for each in cluster.workers]
    before = sum(sum(each.cpu_times()[:2]) for each in processes)
    time.sleep(seconds)
    used = sum(sum(each.cpu_times()[:2]) for each in processes) - before
    row("An idle worker", f"{used / WORKERS / seconds:.1%} of a core")


def approvals(cluster):
    """As many as there are slots, so that nothing else could run if they held theirs."""
    names = (f"waits-{number}" for number in range(WORKERS * JOBS))
    cluster.wait([cluster.submit(name, "fix", approval_mode="manual") for name in names])
    live = "SELECT count(*) FROM dbos.workflow_status WHERE status IN ('PENDING', 'ENQUEUED')"
    time.sleep(1)
    steps = sum(len(psutil.Process(each.process.pid).children()) for each in cluster.workers)
    waiting = cluster.count(Task.status == "awaiting_plan")
    held = f"{cluster.rows(text(live))[0][0]} workflows, {steps} processes"
    row(f"Held by {waiting} tasks that await approval", held)


def faults(cluster, number, seed):
    killer, tasks, start = Killer(cluster, seed), [], time.monotonic()
    kinds, calls = [MIX[n % len(MIX)] for n in range(number)], len(cluster.model.requests)
    killer.start()
    for n, kind in enumerate(kinds):
        tasks.append(cluster.submit(f"task{n}", kind))
        cluster.wait(tasks, most=UNDER_WAY)
    cluster.wait(tasks)
    killer.over.set()
    killer.join()
    mix = ", ".join(f"{n} {kind}" for kind, n in Counter(kinds).items())
    row("Tasks", f"{number} ({mix}), in {time.monotonic() - start:.0f} s")
    row("`kill -9`", ", ".join(f"{n} of {kind}" for kind, n in sorted(killer.kills.items())))
    ours = Task.id.in_(tasks)
    row("Tasks lost", number - cluster.count(ours, Task.status.in_(ENDED)))
    row("Tasks that failed", cluster.count(ours, Task.status == "failed"))
    doubles(cluster, ours, kinds.count("fix"), calls)
    waits = list(killer.resumptions())
    row(
        f"Longest until a dead worker's task resumed (of {len(waits)})",
        f"{max(waits, default=0):.1f} s",
    )


def doubles(cluster, ours, fixes, calls):
    opened = Counter(pull.branch.split("-")[0] for pull in cluster.hosted.pulls)
    row("Pull requests", f"{opened.total() - len(opened)} doubled, {fixes - len(opened)} missing")
    ((credits, usd),) = cluster.rows(select(func.sum(Month.tasks), func.sum(Month.usd)))
    ((charged,),) = cluster.rows(select(func.sum(Task.charged_usd)))
    dear = cluster.count(ours, Task.charged_usd > FIX_USD * 1.001)
    books = f"the month is ${abs(usd - charged):.6f} off the tasks' sum"
    row("Charges", f"{dear} above the price of two replies; {books}")
    row("Credits doubled", credits - cluster.count(Task.credit))
    row("Tasks doubled", cluster.count() - SAMPLES - WORKERS * JOBS - cluster.count(ours))
    again = len(cluster.model.requests) - calls - 2 * fixes
    row("Model calls made again, as a kill came before the reply was saved", again)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not os.environ.get("TEST_DATABASE_URL"):
        print("Skipped: it needs TEST_DATABASE_URL, which scripts/test-postgres.sh prints.")
        return
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seatrial-bench-")))
        isolate(folder)
        cluster = Cluster(stack, folder, stack.enter_context(harness.new_postgresql()))
        heading((f"{WORKERS} workers of {JOBS} jobs, on PostgreSQL", ""))
        approvals(cluster)
        idle_cost(cluster)
        first_events(cluster)
        faults(cluster, options.tasks, options.seed)


if __name__ == "__main__":
    main()
