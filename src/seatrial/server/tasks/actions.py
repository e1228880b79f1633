"""What a person can do to a task. The API and the pages both call these."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy.orm import Session

from seatrial.server.accounts.caller import Caller, Identity
from seatrial.server.errors import Refusal
from seatrial.server.service import Service, Serving
from seatrial.server.tasks import lifecycle, queries
from seatrial.server.tasks.submission import Order, no_pull, submit
from seatrial.server.tasks.tables import ENDED, Stage, Task

EXAMPLE = Order(
    "prove",
    title="Example: a missing email must not crash sign-up",
    approval_mode="auto",
    options={"example": True},
    credit=False,
)


def example(service: Service, caller: Identity, key: str | None = None) -> Task:
    return submit(service, caller.account.id, EXAMPLE, key)


@dataclass(frozen=True)
class Actions:
    service: Serving
    caller: Caller
    task_id: UUID

    @contextmanager
    def _held(self) -> Iterator[tuple[Session, Task]]:
        with self.service.db.write() as db:
            yield db, queries.hold(db, self.caller.account.id, self.task_id)

    def approve(self, stage: Stage, digest: str | None = None) -> Task:
        with self._held() as (db, task):
            lifecycle.approve(db, task, stage, digest, self.caller.person.name)
            return task

    def cancel(self) -> Task:
        """Also how a plan or a diff is rejected."""
        with self._held() as (db, task):
            if task.status not in ENDED and (task.state or {}).get("writing"):
                message = "It is too late to cancel: the task is writing to GitHub."
                raise Refusal("CONFLICT", message, "Wait for it, and close its pull request there.")
            lifecycle.cancel(db, task, f"{self.caller.person.name} cancelled it.")
            return task

    def promote(self, digest: str | None = None) -> Task:
        """Open a finished preview as a pull request. The model does not run again."""
        with self._held() as (db, task):
            if not promotable(task):
                message = "Only a done task with a diff and no pull request can become one."
                raise Refusal("CONFLICT", message, "Read it again, to see its status.")
            if refusal := no_pull(db, self.service, self.caller.account, task.repo_url):
                raise refusal
            lifecycle.accept(task, digest)
            approval = f"{self.caller.person.name} approved the diff, for a pull request."
            lifecycle.log(db, task, "approval", "done", approval)
            task.mode, task.attempt = "pr", 0
            lifecycle.enqueue(task, "publish")
            return task

    def retry(self, key: str | None = None) -> Task:
        """A new task with the same request."""
        account = self.caller.account
        with self.service.db.read() as db:
            task = queries.find(db, account.id, self.task_id)
        if not account.plan.retry:
            message = f"The {account.plan.name} plan has no retry."
            raise Refusal("NOT_IN_PLAN", message, "Submit a new task, or ask for another plan.")
        if task.status not in ("failed", "cancelled"):
            message = "Only a failed or cancelled task can be retried."
            raise Refusal("CONFLICT", message, "Submit a new task.")
        return submit(self.service, account.id, Order.of(task), key)

    def rate(self, rating: int, *, correct: bool) -> Task:
        with self._held() as (_, task):
            _ensure_ended(task, "rated")
            task.rating, task.correct = rating, correct
            task.remembered = correct and task.status == "done"
            return task

    def delete(self) -> None:
        with self._held() as (db, task):
            _ensure_ended(task, "deleted")
            db.delete(task)


def promotable(task: Task) -> bool:
    ships = task.task_type != "prove" and bool(task.repo_url and task.diff)
    left = not task.pr_url or bool((task.result or {}).get("unpublished"))
    return ships and task.status == "done" and left


def _ensure_ended(task: Task, verb: str) -> None:
    if task.status not in ENDED:
        message = f"A task is {verb} only once it has ended."
        raise Refusal("CONFLICT", message, "Wait for it, or cancel it.")
