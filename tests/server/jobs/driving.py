"""Carrying tasks out a turn at a time, and reading what came of them."""

import threading
from uuid import UUID

from seatrial.server.jobs.fence import Fence
from seatrial.server.jobs.turn import take_turn
from seatrial.server.tasks.tables import ENDED, Task
from tests.server.harness import eventually, holding, submitted
from tests.server.jobs.project import REPORT


def row(service, task_id):
    with service.db.read() as db:
        return db.get(Task, UUID(str(task_id)))


def taken(service, task_id, **fields):
    with holding(service, task_id, status="running", **fields) as (_, task):
        return Fence(service, threading.Event(), task.id, task.turn)


def read(client, task_id):
    """The task, with its `logs`."""
    answer = client.get(f"/v1/tasks/{task_id}").json()
    return answer["task"] | {"logs": answer["logs"]}


def carried_out(service, client, task_id):
    """The task, once it has ended or waits for a person."""
    while row(service, task_id).status == "queued":
        take_turn(taken(service, task_id))
    return read(client, task_id)


def run(service, client, repo_url, prompt=REPORT, **fields):
    task_id = submitted(client, repo_url=str(repo_url), prompt=prompt, **fields)
    return carried_out(service, client, task_id)


def post(client, task, action, **body):
    answer = client.post(f"/v1/tasks/{task['id']}/{action}", json=body)
    assert answer.is_success, answer.text
    return task["id"]


def ended(service, client, task_id):
    eventually(lambda: row(service, task_id).status in ENDED)
    return read(client, task_id)


def credits_used(client):
    return client.get("/v1/tasks/limits").json()["used_this_month"]
