"""Real databases and real processes, for the service's tests."""

import os
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import psycopg
import pytest
import tomlkit

from seatrial.core.paths import config_file
from seatrial.server.accounts.tables import Account
from seatrial.server.accounts.tokens import create_token
from seatrial.server.database import locked
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import Task
from tests.helpers import SEATRIAL

on_both = pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def configure(**tables):
    config_file().parent.mkdir(parents=True, exist_ok=True)
    config_file().write_text(tomlkit.dumps(tables))


@contextmanager
def new_postgresql():
    if not (admin := os.environ.get("TEST_DATABASE_URL")):
        pytest.skip("needs TEST_DATABASE_URL, which scripts/test-postgres.sh prints")
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(admin, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{admin.rpartition('/')[0]}/{name}"
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def add_person(service, name="ada", *, write=True, **fields):
    """An account, and a token of its."""
    with service.db.write() as db:
        fields = {"plan_name": "default", "email": f"{name}@example.com"} | fields
        db.add(account := Account(name=name, **fields))
        db.flush()
        return account, create_token(db, account, account, "test", write=write)


def eventually(condition, seconds=120):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Running:
    process: subprocess.Popen
    log: Path
    url: str = ""

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", httpx2.URL(self.url).port))


@contextmanager
def running(folder, *args, env=None):
    """A `seatrial` process, with all that it prints in its `log`."""
    log = folder / f"{args[0]}-{uuid.uuid4().hex[:8]}.log"
    with log.open("wb") as output:
        argv, env = [SEATRIAL, *map(str, args)], os.environ | (env or {})
        process = subprocess.Popen(argv, env=env, stdout=output, stderr=subprocess.STDOUT)
    try:
        yield Running(process, log)
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()


@contextmanager
def serving(folder, *flags, env=None, port=None):
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    env = {"SEATRIAL_PUBLIC_URL": url} | (env or {})
    with running(folder, "serve", "--port", port, *flags, env=env) as server:
        server.url = url
        eventually(server.answers)
        yield server


def submitted(client, **fields):
    """The id of a new fix task."""
    request = {"repo_url": "https://github.com/acme/shop", "prompt": "It crashes"} | fields
    answer = client.post("/v1/tasks", json=request)
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


@contextmanager
def holding(service, task_id, **fields):
    """A session and a locked task with these fields set, as a worker has them."""
    with service.db.write() as db:
        task = locked(db, Task, uuid.UUID(str(task_id)))
        for name, value in fields.items():
            setattr(task, name, value)
        yield db, task


def finished(service, task_id, status="done", **fields):
    with holding(service, task_id, **fields) as (db, task):
        lifecycle.end(db, task, status, "It ended.")
    return task_id
