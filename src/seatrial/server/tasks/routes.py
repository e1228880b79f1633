"""The task API."""

from collections.abc import AsyncIterator
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, Field

from seatrial.server.accounts.caller import Caller
from seatrial.server.accounts.tables import ModelKey
from seatrial.server.errors import Refusal
from seatrial.server.service import Serving
from seatrial.server.tasks import actions, queries, usage
from seatrial.server.tasks.submission import Submission, order_of, submit
from seatrial.server.tasks.tables import Kind, Mode, Stage, Status, Task
from seatrial.server.tasks.viewers import Viewer
from seatrial.server.tasks.views import LogRow, TaskDetail, TaskSummary, View

router = APIRouter(prefix="/v1/tasks", tags=["Tasks"])
Acting = Annotated[actions.Actions, Depends()]
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key", max_length=255, description="The same key gives the same task."
    ),
]


class Created(BaseModel):
    id: UUID
    status: Status
    mode: Mode
    plan: str

    @classmethod
    def of(cls, task: Task, caller: Caller) -> "Created":
        return cls(id=task.id, status=task.status, mode=task.mode, plan=caller.account.plan_name)


class Tasks(View):
    tasks: list[TaskSummary]
    next_cursor: str | None


class TaskAndLogs(View):
    task: TaskDetail
    logs: list[LogRow]


class Limits(View):
    tasks_per_month: int | None
    usd_per_month: float
    max_files: int
    candidates: int
    retry: bool
    pull_requests: bool
    private_repositories: bool
    own_key_required: bool


class Allowance(View):
    limits: Limits
    used_this_month: int
    spent_this_month_usd: float
    plan: str
    use_byok: bool


class Seen(BaseModel, extra="forbid"):
    digest: str | None = Field(None, description="The task's `digest`, as it was when you read it.")


class Approval(Seen):
    stage: Stage


class Feedback(BaseModel):
    rating: int = Field(ge=1, le=5, strict=True)
    correct: bool = Field(strict=True)


@router.post("", status_code=201)
def submit_task(body: Submission, service: Serving, caller: Caller, key: Key = None) -> Created:
    return Created.of(submit(service, caller.account.id, order_of(body, service), key), caller)


@router.post("/example", status_code=201)
def submit_example(service: Serving, caller: Caller, key: Key = None) -> Created:
    """Prove a bundled fix. It needs no model and costs no credit."""
    return Created.of(actions.example(service, caller, key), caller)


@router.get("")
def list_tasks(
    service: Serving,
    caller: Caller,
    status: Status | None = None,
    task_type: Kind | None = None,
    repo_url: str | None = None,
    cursor: Annotated[str | None, Query(pattern=queries.CURSOR)] = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 25,
) -> Tasks:
    """Newest first. Send `next_cursor` as `cursor` for the next page."""
    with service.db.read() as db:
        found = queries.page(
            db,
            caller.account.id,
            status=status,
            task_type=task_type,
            repo_url=repo_url,
            cursor=cursor,
            limit=limit,
        )
    return Tasks.model_validate(found)


@router.get("/limits")
def read_limits(service: Serving, caller: Caller) -> Allowance:
    account = caller.account
    with service.db.read() as db:
        used, key = usage.this_month(db, account.id), db.get(ModelKey, account.id)
    return Allowance(
        limits=Limits.model_validate(account.plan),
        used_this_month=used.tasks,
        spent_this_month_usd=round(used.usd, 6),
        plan=account.plan_name,
        use_byok=key is not None,
    )


@router.get("/{task_id}")
def read_task(task_id: UUID, service: Serving, caller: Caller) -> TaskAndLogs:
    with service.db.read() as db:
        task = queries.find(db, caller.account.id, task_id)
        logs = queries.logs(db, task.id, task.last_log)
    return TaskAndLogs.model_validate({"task": task, "logs": logs})


@router.get(
    "/{task_id}/diff", response_class=Response, responses={200: {"content": {"text/x-diff": {}}}}
)
def download_diff(task_id: UUID, service: Serving, caller: Caller) -> Response:
    """The diff's exact bytes, for `git apply`."""
    with service.db.read() as db:
        task = queries.find(db, caller.account.id, task_id)
    if not task.diff:
        raise Refusal("NOT_FOUND", "The task has no diff.", "Read it, to see its status.")
    name = {"Content-Disposition": f'attachment; filename="{task.id}.patch"'}
    return Response(task.diff, headers=name, media_type="text/x-diff")


async def _viewer(request: Request, caller: Caller) -> AsyncIterator[Viewer]:
    with request.app.state.hub.viewers.admit(caller) as viewer:
        yield viewer


@router.get(
    "/{task_id}/logs/stream",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def stream_logs(
    task_id: UUID,
    request: Request,
    service: Serving,
    viewer: Annotated[Viewer, Depends(_viewer)],
    after: Annotated[int, Header(alias="Last-Event-ID", ge=0)] = 0,
) -> EventSourceResponse:
    """`log` for each row, `state` on change and every 1.5 s, and `end`. Then it closes."""
    with service.db.read() as db:
        queries.find(db, viewer.account_id, task_id, whole=False)
    events = request.app.state.hub.stream(task_id, after, viewer)
    return EventSourceResponse(events, headers={"X-Accel-Buffering": "no"})


@router.post("/{task_id}/approve")
def approve_task(body: Approval, acting: Acting) -> TaskSummary:
    return TaskSummary.model_validate(acting.approve(body.stage, body.digest))


@router.post("/{task_id}/promote")
def promote_task(acting: Acting, body: Seen | None = None) -> TaskSummary:
    """Open a finished preview as a pull request. The model does not run again."""
    return TaskSummary.model_validate(acting.promote(body.digest if body else None))


@router.post("/{task_id}/cancel")
def cancel_task(acting: Acting) -> TaskSummary:
    """Also how a plan or a diff is rejected."""
    return TaskSummary.model_validate(acting.cancel())


@router.post("/{task_id}/retry", status_code=201)
def retry_task(acting: Acting, key: Key = None) -> Created:
    """Submit a failed or cancelled task's request again, as a new task."""
    return Created.of(acting.retry(key), acting.caller)


@router.post("/{task_id}/feedback")
def rate_task(body: Feedback, acting: Acting) -> TaskSummary:
    """A correct fix enters this account's memory of the repository, and a wrong one leaves it."""
    return TaskSummary.model_validate(acting.rate(body.rating, correct=body.correct))


@router.delete("/{task_id}", status_code=204)
def delete_task(acting: Acting) -> None:
    acting.delete()
