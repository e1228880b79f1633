"""The dashboard's form for a site, and what the panel on its task's page posts."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData

from seatrial.server.accounts.caller import Caller, Identity
from seatrial.server.errors import Refusal
from seatrial.server.pages.readiness import readiness
from seatrial.server.pages.render import Posted, once, redirect, render
from seatrial.server.service import Service, Serving
from seatrial.server.sites.actions import Owning
from seatrial.server.tasks.submission import Submission, order_of, submit
from seatrial.site.order import LONGEST_BRAND, LONGEST_BRIEF

LABELS = {
    "brand": "Brand",
    "prompt": "Brief",
    "repo_url": "Repository",
    "folder": "Folder",
    "approval_mode": "Approval",
}
router = APIRouter(include_in_schema=False)


@router.get("/tasks/new/site")
def show_form(request: Request, service: Serving, caller: Caller) -> Response:
    return _form(request, service, caller)


@router.post("/tasks/new/site")
def send_form(request: Request, service: Serving, caller: Caller, form: Posted) -> Response:
    try:
        task = submit(service, caller.account.id, order_of(_submission(form), service), once(form))
    except Refusal as refusal:
        return _form(request, service, caller, refusal=refusal, form=form)
    return redirect(f"/tasks/{task.id}")


def _form(request: Request, service: Service, caller: Identity, **refused: Any) -> Response:
    with service.db.read() as db:
        ready = readiness(db, caller.account)
    longest = {"brand": LONGEST_BRAND, "brief": LONGEST_BRIEF}
    context: dict[str, Any] = {"ready": ready, "server": service.server, "longest": longest}
    return render(request, caller, "sites/new.html", **context, **refused)


def _submission(form: FormData) -> Submission:
    fields = {name: text for name in LABELS if (text := str(form.get(name, "")).strip())}
    fixed = {"task_type": "scaffold", "overwrite": "overwrite" in form}
    try:
        return Submission.model_validate(fields | fixed)
    except ValidationError as error:
        faults = " ".join(f"{LABELS[str(e['loc'][0])]}: {e['msg']}." for e in error.errors())
        raise Refusal("INVALID", faults, "Correct it, and send it again.") from error


@router.post("/tasks/{task_id:uuid}/site")
def set_live(owning: Owning, live: Annotated[bool, Form()]) -> Response:
    notice = "The site is live again." if live else "The site is taken down."
    return redirect(f"/tasks/{owning.set_live(live=live).id}", notice)


@router.post("/tasks/{task_id:uuid}/site/preview")
def preview(owning: Owning) -> Response:
    return redirect(owning.preview())


@router.post("/tasks/{task_id:uuid}/site/ship")
def ship(
    request: Request,
    owning: Owning,
    form: Posted,
    visibility: Annotated[Literal["private", "public"], Form()],
) -> Response:
    try:
        owning.ship(str(form.get("name", "")).strip(), private=visibility == "private")
    except Refusal as refusal:
        here = f"/tasks/{owning.task_id}"
        return render(
            request, owning.caller, "sites/ship.html", refusal=refusal, form=form, here=here
        )
    return redirect(f"/tasks/{owning.task_id}")
