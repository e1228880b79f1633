"""The forms that make a task."""

from collections.abc import Mapping
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData

from seatrial.server.accounts.caller import Caller, Identity
from seatrial.server.errors import Refusal
from seatrial.server.pages.readiness import readiness
from seatrial.server.pages.render import Posted, once, redirect, render
from seatrial.server.service import Service, Serving
from seatrial.server.tasks import actions, queries
from seatrial.server.tasks.submission import Submission, order_of, submit

Kind = Literal["fix", "drift", "prove"]
PATHS: dict[str, Kind] = {
    "/tasks/new": "fix",
    "/tasks/new/drift": "drift",
    "/tasks/new/prove": "prove",
}
LABELS = {
    "repo_url": "Repository",
    "prompt": "Report",
    "base_branch": "Base branch",
    "head_branch": "Branch",
    "patch": "Patch",
    "approval_mode": "Approval",
}
router = APIRouter()


def show_form(request: Request, service: Serving, caller: Caller) -> Response:
    return _form(request, service, caller)


def send_form(request: Request, service: Serving, caller: Caller, form: Posted) -> Response:
    try:
        order = order_of(_submission(PATHS[request.url.path], form), service)
        task = submit(service, caller.account.id, order, once(form))
    except Refusal as refusal:
        return _form(request, service, caller, refusal=refusal, form=form)
    return redirect(f"/tasks/{task.id}")


for path in PATHS:
    router.get(path)(show_form)
    router.post(path)(send_form)


@router.post("/tasks/example")
def run_example(service: Serving, caller: Caller, form: Posted) -> Response:
    return redirect(f"/tasks/{actions.example(service, caller, once(form)).id}")


def _form(request: Request, service: Service, caller: Identity, **refused: Any) -> Response:
    with service.db.read() as db:
        recent = queries.page(db, caller.account.id, limit=50).tasks
        ready = readiness(db, caller.account)
    return render(
        request,
        caller,
        "pages/new.html",
        kind=PATHS[request.url.path],
        repositories=list(dict.fromkeys(task.repo_url for task in recent if task.repo_url)),
        ready=ready,
        server=service.server,
        **refused,
    )


def _submission(kind: Kind, form: FormData) -> Submission:
    typed = {name: str(form.get(name, "")) for name in LABELS}
    fields = {name: text.strip() for name, text in typed.items() if text.strip()}
    if (
        "patch" in fields
    ):  # its last line may be a space, and needs the line break that pasting drops
        fields["patch"] = typed["patch"].rstrip("\n") + "\n"
    try:
        return Submission.model_validate(fields | {"task_type": kind})
    except ValidationError as error:
        faults = " ".join(map(_fault, error.errors()))
        raise Refusal("INVALID", faults, "Correct it, and send it again.") from error


def _fault(error: Mapping[str, Any]) -> str:
    misspelt = error["type"] == "string_pattern_mismatch"
    return f"{LABELS[error['loc'][0]]}: {'git allows no such name' if misspelt else error['msg']}."
