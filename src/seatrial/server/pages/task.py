"""One task: its page, and what a person can do there."""

from collections.abc import Callable
from typing import Annotated, Any, Literal
from uuid import UUID

import msgspec
from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.proof.receipt import Receipt
from seatrial.server.accounts.caller import Caller, Identity
from seatrial.server.database import now
from seatrial.server.errors import Refusal
from seatrial.server.pages import diff
from seatrial.server.pages.new_task import PATHS
from seatrial.server.pages.readiness import readiness
from seatrial.server.pages.render import Posted, once, redirect, render
from seatrial.server.pages.stages import Stages, stages
from seatrial.server.service import Service, Serving
from seatrial.server.tasks import queries
from seatrial.server.tasks.actions import Actions, promotable
from seatrial.server.tasks.routes import Acting
from seatrial.server.tasks.submission import no_pull
from seatrial.server.tasks.tables import ENDED, Stage, Task
from seatrial.server.tasks.views import TaskDetail

router = APIRouter(prefix="/tasks/{task_id:uuid}")
Digest = Annotated[str, Form(description="Of the plan or the diff that the page showed.")]


@router.get("")
def show_task(request: Request, service: Serving, caller: Caller, task_id: UUID) -> Response:
    """A link from GitHub or a colleague may be to a task of another of this person's accounts."""
    with service.db.read() as db:
        owner = db.scalar(select(Task.account_id).where(Task.id == task_id))
    for account in (caller.person, *caller.teams) if caller.csrf else ():
        if account.id == owner != caller.account.id:
            return render(request, caller, "pages/task/elsewhere.html", account=account)
    return _page(request, service, caller, task_id)


@router.get("/stages")
def show_stages(request: Request, service: Serving, caller: Caller, task_id: UUID) -> Response:
    """The parts of the page that change while its status stays the same."""
    with service.db.read() as db:
        task = queries.find(db, caller.account.id, task_id, whole=False)
        return render(request, caller, "pages/task/live.html", stages=_stages(db, task))


@router.post("/approve")
def approve(
    request: Request, acting: Acting, stage: Annotated[Stage, Form()], digest: Digest
) -> Response:
    return _act(request, acting, lambda: acting.approve(stage, digest))


@router.post("/promote")
def promote(request: Request, acting: Acting, digest: Digest) -> Response:
    return _act(request, acting, lambda: acting.promote(digest))


@router.post("/cancel")
def cancel(request: Request, acting: Acting) -> Response:
    return _act(request, acting, acting.cancel)


@router.post("/retry")
def retry(request: Request, acting: Acting, form: Posted) -> Response:
    return _act(request, acting, lambda: acting.retry(once(form)))


@router.post("/rate")
def rate(
    request: Request,
    acting: Acting,
    rating: Annotated[int, Form(ge=1, le=5)],
    correct: Annotated[Literal["yes", "no"], Form()],
) -> Response:
    notice = "Your rating is saved."
    return _act(request, acting, lambda: acting.rate(rating, correct=correct == "yes"), notice)


@router.post("/delete")
def delete(request: Request, acting: Acting) -> Response:
    return _act(request, acting, acting.delete, "The task is deleted.")


def _act(
    request: Request, acting: Actions, action: Callable[[], Task | None], notice: str = ""
) -> Response:
    try:
        task = action()
    except Refusal as refusal:
        return _page(request, acting.service, acting.caller, acting.task_id, refusal)
    return redirect(f"/tasks/{task.id}" if task else "/", notice)


def _page(
    request: Request,
    service: Service,
    caller: Identity,
    task_id: UUID,
    refusal: Refusal | None = None,
) -> Response:
    with service.db.read() as db:
        task = queries.find(db, caller.account.id, task_id)
        shown = TaskDetail.model_validate(task)
        context: dict[str, Any] = {
            "stages": _stages(db, task),
            "ready": readiness(db, caller.account),
            "no_pull": no_pull(db, service, caller.account, task.repo_url),
        }
    context |= {
        "task": shown,
        "last_log": task.last_log,
        "ended": task.status in ENDED,
        "form_path": next((path for path, kind in PATHS.items() if kind == task.task_type), None),
        "promotable": promotable(task),
        "seconds_left": task.expires_at and max(0, int((task.expires_at - now()).total_seconds())),
        "diff": task.diff and diff.read(task.diff),
        "receipts": _receipts(shown),
    }
    return render(request, caller, "pages/task/page.html", refusal=refusal, **context)


def _stages(db: Session, task: Task) -> Stages:
    return stages(task, queries.logs(db, task.id, task.last_log))


def _receipts(task: TaskDetail) -> dict[str, Receipt]:
    """A drift task has one for each advisory. A site has a panel of its own."""
    if not task.receipt or task.task_type == "scaffold":
        return {}
    found = (task.result or {}).get("receipts") or {"": task.receipt}
    return msgspec.convert(found, dict[str, Receipt])
