"""The forms that make a task."""

import re
from collections.abc import Mapping
from typing import Any, Literal
from uuid import UUID

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData

from seatrial.github.address import parse_item
from seatrial.server.accounts.caller import Caller, Identity
from seatrial.server.errors import Refusal
from seatrial.server.pages import repositories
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


def show_form(
    request: Request, service: Serving, caller: Caller, like: UUID | None = None
) -> Response:
    """Empty, or filled in `like` an earlier task."""
    if not like:
        return _form(request, service, caller)
    with service.db.read() as db:
        task = queries.find(db, caller.account.id, like)
    asked = {name: getattr(task, name, None) or task.options.get(name) for name in LABELS}
    asked["prompt"] = task.options.get("pull") or task.prompt
    if re.search("[\0\r\ud800-\udfff]", asked["patch"] or ""):  # a text box would change it
        del asked["patch"]
    return _form(request, service, caller, form={k: v for k, v in asked.items() if v})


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


def _form(request: Request, service: Service, caller: Identity, **filled: Any) -> Response:
    with service.db.read() as db:
        urls = repositories.of_account(db, caller.account.id)
        ready = readiness(db, caller.account)
    return render(
        request,
        caller,
        "pages/new.html",
        kind=PATHS[request.url.path],
        repositories=urls,
        ready=ready,
        server=service.server,
        **filled,
    )


def _submission(kind: Kind, form: FormData) -> Submission:
    typed = {name: str(form.get(name, "")) for name in LABELS}
    fields = {name: text.strip() for name, text in typed.items() if text.strip()}
    if kind == "prove":
        fields |= _change(fields, typed["patch"], str(form.get("patch_file", "")))
    try:
        return Submission.model_validate(fields | {"task_type": kind})
    except ValidationError as error:
        faults = " ".join(map(_fault, error.errors()))
        raise Refusal("INVALID", faults, "Correct it, and send it again.") from error


def _change(fields: dict[str, str], pasted: str, uploaded: str) -> dict[str, str]:
    """With two changes given, a verdict on one would be read as a verdict on the other."""
    given = len(fields.keys() & {"prompt", "head_branch", "patch"}) + bool(uploaded)
    if given != 1:
        message = "More than one change is given." if given else "There is no change to prove."
        raise Refusal("INVALID", message, "Give one: a pull request, a branch, a patch or a file.")
    if "prompt" in fields and not ((item := parse_item(fields["prompt"])) and item.kind == "pull"):
        raise Refusal("INVALID", "That is not a pull request's address.", "It ends like /pull/7.")
    if "patch" in fields:  # its last line may be a space, and needs the break that pasting drops
        return {"patch": pasted.rstrip("\n") + "\n"}
    return {"patch": uploaded} if uploaded else {}


def _fault(error: Mapping[str, Any]) -> str:
    misspelt = error["type"] == "string_pattern_mismatch"
    return f"{LABELS[error['loc'][0]]}: {'git allows no such name' if misspelt else error['msg']}."
