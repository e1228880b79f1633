"""The admins' page: registering the App, and ruling on each installation."""

import asyncio
import json
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.server.accounts.caller import Identity, SignedIn, as_admin
from seatrial.server.accounts.tables import Member
from seatrial.server.database import locked, now
from seatrial.server.errors import Refusal
from seatrial.server.github_app import deliveries, installations, manifest
from seatrial.server.github_app.manifest import PAGE
from seatrial.server.github_app.tables import ONLY, App, Installation
from seatrial.server.guards import POLICY
from seatrial.server.pages.render import Posted, redirect, render
from seatrial.server.service import Service, Serving

router = APIRouter(prefix=PAGE, include_in_schema=False, dependencies=[Depends(as_admin)])
Owner = Annotated[int, Path(ge=0, lt=2**63)]


def _page(request: Request, service: Service, me: Identity, error: Refusal | None) -> Response:
    with service.db.read() as db:
        app = db.get(App, ONLY)
        installed = db.scalars(select(Installation).order_by(Installation.login)).all()
    shown: dict[str, Any] = {
        "app": app,
        "installations": installed,
        "permissions": manifest.PERMISSIONS,
    }
    return render(request, me, "github_app/admin.html", refusal=error, **shown)


@router.get("")
def github_app(request: Request, service: Serving, me: SignedIn) -> Response:
    return _page(request, service, me, None)


@router.post("/manifest")
def offer_manifest(request: Request, service: Serving, me: SignedIn, form: Posted) -> Response:
    """A page of its own, as GitHub takes a manifest from a form that names the organization."""
    organization = str(form.get("organization", "")).strip().removeprefix("@")
    try:
        address = manifest.form_address(service, me, organization)
    except Refusal as error:
        return _page(request, service, me, error)
    shown: dict[str, Any] = {
        "address": address,
        "organization": organization,
        "permissions": manifest.PERMISSIONS,
    }
    text = json.dumps(manifest.manifest(service))
    response = render(request, me, "github_app/manifest.html", manifest=text, **shown)
    targets = f"form-action 'self' {service.server.github.site}"
    response.headers["Content-Security-Policy"] = POLICY.replace("form-action 'self'", targets)
    return response


@router.get("/registered")
def registered(
    request: Request, service: Serving, me: SignedIn, code: str = "", state: str = ""
) -> Response:
    try:
        asyncio.run(manifest.register(service, me, code, state))
    except Refusal as error:
        return _page(request, service, me, error)
    return redirect(PAGE, "The App is registered. Now install it on your repositories.")


@router.post("/refresh")
def refresh(service: Serving, me: SignedIn) -> Response:
    with service.db.write() as db:
        _look_again(db)
    return redirect(PAGE, "A worker is asking GitHub. Reload in a moment.")


@router.post("/{owner}/policy")
def set_policy(service: Serving, me: SignedIn, owner: Owner, form: Posted) -> Response:
    with service.db.write() as db:
        installation = _held(db, owner)
        policy = "report_only" in form, "require_proven" in form
        if policy != (installation.report_only, installation.require_proven):
            installation.report_only, installation.require_proven = policy
            deliveries.rerun_all(db, installation)
    return redirect(PAGE, "Saved. After a change, open pull requests are checked again.")


@router.post("/{owner}/{verb}")
def rule(
    service: Serving, me: SignedIn, owner: Owner, verb: Literal["allow", "stop", "join", "leave"]
) -> Response:
    with service.db.write() as db:
        installation = _held(db, owner)
        member = {"person_id": me.person.id, "team_id": installation.account_id}
        if verb == "allow":
            installations.allow(db, service, installation)
            _look_again(db)
        elif not installation.account_id:
            raise Refusal("CONFLICT", f"{installation.login} has no team yet.", "Allow it first.")
        elif verb == "stop":
            installations.forbid(db, installation)
        elif verb == "join":
            db.merge(Member(**member))
        elif joined := db.get(Member, member):
            db.delete(joined)
    return redirect("/repositories" if verb == "join" else PAGE)


def _held(db: Session, owner: int) -> Installation:
    if not (installation := locked(db, Installation, owner)):
        raise Refusal("NOT_FOUND", "There is no such installation.", "Reload the page.")
    return installation


def _look_again(db: Session) -> None:
    if app := db.get(App, ONLY):
        app.stale_at = now()
