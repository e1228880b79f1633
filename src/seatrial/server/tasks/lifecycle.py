"""Every change of a task's status. Each function takes a task that is `locked` in a `write`.

    queued → running → done | failed | cancelled
       ↑        ↓
       awaiting_plan | awaiting_diff

The row is the truth. Workers look for queued rows, so one that waits for approval holds none.
"""

from datetime import timedelta
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.core.secrets import redact
from seatrial.core.text import clip
from seatrial.server.database import now
from seatrial.server.errors import Refusal
from seatrial.server.tasks import usage
from seatrial.server.tasks.tables import ENDED, WAITING, Log, Stage, Task
from seatrial.server.webhooks.outbox import announce

LONGEST_OUTPUT = 8_000


def log(db: Session, task: Task, step: str, status: str, output: str, seconds: float = 0) -> None:
    task.last_log += 1
    output = clip(redact(output), LONGEST_OUTPUT)
    row = {"step": step, "status": status, "output": output, "seconds": seconds}
    db.add(Log(task_id=task.id, id=task.last_log, **row))


def enqueue(task: Task, step: str) -> None:
    task.status, task.step, task.turn = "queued", step, task.turn + 1
    task.expires_at = None


def pause(db: Session, task: Task, stage: Stage, then: str, minutes: float) -> None:
    """Wait for a person. Their approval queues the step `then`."""
    task.status = "awaiting_plan" if stage == "plan" else "awaiting_diff"
    task.step, task.expires_at = then, now() + timedelta(minutes=minutes)
    log(db, task, "approval", "started", f"Waiting for approval of the {stage}.")
    announce(db, task, "task.awaiting_approval")


def approve(db: Session, task: Task, stage: Stage, digest: str | None, by: str) -> None:
    if task.status != f"awaiting_{stage}" or (task.expires_at and task.expires_at <= now()):
        message = f"The task does not await approval of its {stage}."
        raise Refusal("CONFLICT", message, "Read it again, to see its status.")
    accept(task, digest)
    log(db, task, "approval", "done", f"{by} approved the {stage}.")
    enqueue(task, task.step)


def accept(task: Task, digest: str | None) -> None:
    """Let what the task now shows go ahead, if it is what the person saw."""
    if digest not in (None, task.digest):
        raise Refusal("CONFLICT", "The work has changed since you saw it.", "Read it again.")
    task.approved = task.digest


def end(
    db: Session,
    task: Task,
    status: Literal["done", "failed", "cancelled"],
    message: str,
    hint: str = "",
) -> None:
    task.status, task.ended_at, task.expires_at = status, now(), None
    task.message, task.hint = redact(message), redact(hint)
    log(db, task, "task", status, f"{message}\n{hint}".strip())
    if status != "cancelled":
        announce(db, task, f"task.{status}")


def cancel(db: Session, task: Task, message: str) -> None:
    """A task that waited for approval, or had not begun, gives its credit back."""
    if task.status in ENDED:
        raise Refusal(
            "CONFLICT", f"The task has already ended, as {task.status}.", "Read it again."
        )
    if task.ended_at:  # a done task, queued again to be published
        task.mode = "preview"
        log(db, task, "publish", "cancelled", message)
        task.status, task.expires_at = "done", None
        return
    if task.status in WAITING or (task.status, task.turn) == ("queued", 1):
        usage.refund(db, task)
    end(db, task, "cancelled", message)


def expire(db: Session) -> None:
    """Cancel the tasks that nobody approved in time."""
    late = select(Task).where(Task.status.in_(WAITING), Task.expires_at <= now())
    late = late.order_by(Task.account_id, Task.created_at)  # the order in which refunds lock
    for task in db.scalars(late.with_for_update(key_share=True, skip_locked=True)).all():
        cancel(db, task, "Nobody approved it in time. It cost no credit.")


def merged(db: Session, task: Task) -> None:
    """Its pull request was merged. Hearing so twice changes nothing."""
    if task.pr_state != "merged":
        task.pr_state, task.remembered = "merged", task.correct is not False
        announce(db, task, "pr.merged")
