"""An account's usage, and whether its tasks wait for approval."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import update

from seatrial.server.accounts.caller import Caller, SignedIn
from seatrial.server.accounts.tables import Account
from seatrial.server.pages.render import redirect, render
from seatrial.server.service import Serving
from seatrial.server.tasks import queries, usage

router = APIRouter()


@router.get("/usage")
def show_usage(request: Request, service: Serving, caller: Caller) -> Response:
    account = caller.account
    with service.db.read() as db:
        used, months = usage.this_month(db, account.id), usage.history(db, account.id)
    return render(request, caller, "pages/usage.html", used=used, months=months)


@router.get("/usage/training")
def show_training(request: Request, service: Serving, caller: Caller) -> Response:
    """Apart from the usage, as it counts every done task."""
    with service.db.read() as db:
        training = queries.training_summary(db, caller.account.id)
    return render(request, caller, "pages/training.html", training=training)


@router.get("/settings/approval")
def show_approval(request: Request, service: Serving, caller: Caller) -> Response:
    return render(request, caller, "pages/approval.html", server=service.server)


@router.post("/settings/approval")
def set_approval(
    service: Serving, caller: SignedIn, approval_mode: Annotated[Literal["auto", "manual"], Form()]
) -> Response:
    own = update(Account).where(Account.id == caller.account.id)
    with service.db.write() as db:
        db.execute(own.values(approval_mode=approval_mode))
    return redirect("/settings/approval", "Saved. It holds for new tasks.")
