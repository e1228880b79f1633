"""schemathesis, on /openapi.yaml. No worker runs, and no address leads beyond the test's mocks."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import select

from seatrial.server.sites.tables import Site
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import Task
from seatrial.server.webhooks.tables import Webhook
from tests.fake_github import github  # noqa: F401
from tests.remote.live import listening
from tests.remote.working import connected_person
from tests.server.harness import finished, holding, on_both, submitted

HOOKS = Path(__file__).with_name("fuzz_hooks.py")
CHECKS = "no_server_error,response_schema_conformance"
WORK = {"diff": b"+K\xf6ln\n", "work_plan": "A plan", "receipt": {"verdict": "proven"}}


@pytest.fixture
def server_table(github):  # noqa: F811
    return {"github": {"site": github.site}, "submissions_per_minute": 100_000}


@pytest.fixture
def lookups(monkeypatch):
    """The other hosts that the service asked for. None of them is looked up."""
    hosts, real = [], socket.getaddrinfo

    def look_up(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost"):
            hosts.append(host)
            raise socket.gaierror(socket.EAI_NONAME, "Not in this test")
        return real(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return hosts


def seed(service, client, site):
    """Tasks that wait or have ended, sites and webhooks."""
    ended, *ids = (submitted(client, repo_url=f"{site}/acme/shop") for _ in range(25))
    for id, status in zip(ids[:12], ["done", "failed", "cancelled"] * 4, strict=True):
        with holding(service, finished(service, id, status, **WORK)) as (db, task):
            db.add(Site(slug=id, task_id=task.id))
    for id, stage in zip(ids[12:20], ["plan", "diff"] * 4, strict=True):
        with holding(service, id, **WORK) as (db, task):
            lifecycle.pause(db, task, stage, "publish", 60)
    hooks = [client.post("/v1/webhooks", json={"url": site}).json()["id"] for _ in range(2)]
    return {"site": site, "task_id": ids, "ended": [finished(service, ended)], "webhook_id": hooks}


@pytest.mark.slow
@on_both
def test_no_request_gets_a_500(app, service, client, github, lookups, tmp_path):  # noqa: F811
    client.headers["Authorization"] = bearer = f"Bearer {connected_person(service, admin=True)}"
    known = seed(service, client, github.site)
    env = {"SCHEMATHESIS_HOOKS": str(HOOKS), "FUZZ_KNOWN": json.dumps(known)}
    with listening(app) as url:
        argv = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.yaml"]
        argv += ["--header", f"Authorization: {bearer}", "--checks", CHECKS]
        argv += ["--phases=coverage,fuzzing", "--max-examples=20", "--seed=1", "--no-shrink"]
        argv += ["--generation-database=none", "--suppress-health-check=all", "--max-redirects=0"]
        options = {"capture_output": True, "text": True, "timeout": 600}
        done = subprocess.run(argv, cwd=tmp_path, env=os.environ | env, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    with service.db.read() as db:
        addresses = [*db.scalars(select(Task.repo_url)), *db.scalars(select(Webhook.url))]
    assert len(addresses) > 30, "Hardly a generated request was accepted."
    assert all(each.startswith(github.site) for each in addresses if each)
    assert (lookups, github.requests) == ([], [])
