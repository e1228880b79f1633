"""Signing in and out, and choosing whom to act for."""

import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, unquote
from uuid import UUID

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import FileResponse
from sqlalchemy import delete, update

from seatrial.server.accounts import oauth, oidc, people, sessions
from seatrial.server.accounts.caller import SignedIn
from seatrial.server.accounts.sign_in import redeem
from seatrial.server.accounts.tables import Login
from seatrial.server.accounts.tokens import digest
from seatrial.server.errors import Refusal
from seatrial.server.pages.render import redirect, render
from seatrial.server.service import Service, Serving
from seatrial.server.slow_routes import CALLS_OUT

router = APIRouter()


def local(path: str) -> str:
    """Browsers take `//host` and `/\\host` for another site, and skip tabs and line breaks."""
    return path if re.fullmatch(r"/(?![/\\])[!-~]{0,1000}", path) else "/"


def _page(request: Request, service: Service, back: str, refusal: Refusal | None) -> Response:
    start = f"{service.server.public_url}/sign-in/start?next={quote(local(back))}"
    context: dict[str, Any] = {"start": service.server.oidc.issuer and start, "next": local(back)}
    return render(request, None, "accounts/sign_in.html", refusal=refusal, **context)


def _this_login(request: Request, service: Service) -> str:
    return digest(sessions.cookie(request, service, "session"))


def _end_session(request: Request, service: Service) -> None:
    with service.db.write() as db:
        db.execute(delete(Login).where(Login.digest == _this_login(request, service)))


def _welcome(request: Request, service: Service, secret: str, back: str) -> Response:
    _end_session(request, service)
    response = redirect(local(back))
    sessions.set_cookie(response, service, "session", secret, sessions.LIFE)
    return response


@router.api_route("/sign-in", methods=["GET", "HEAD"])
def sign_in_page(request: Request, service: Serving, next: str = "/") -> Response:
    return _page(request, service, next, None)


@router.get("/sign-in/link.js")
def link_script() -> Response:
    return FileResponse(Path(__file__).with_name("link.js"), media_type="text/javascript")


@router.post("/sign-in")
def sign_in_by_link(
    request: Request,
    service: Serving,
    link: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    try:
        if request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise Refusal("FORBIDDEN", "That form came from another site.", "Sign in here.")
        with service.db.write() as db:
            secret = sessions.open_session(db, redeem(db, service, link).id)
    except Refusal as refusal:
        return _page(request, service, next, refusal)
    return _welcome(request, service, secret, next)


@router.get("/sign-in/start", dependencies=CALLS_OUT)
def start_sign_on(request: Request, service: Serving, next: str = "/") -> Response:
    trip = oauth.Trip(service, "sign_on")
    try:
        response = redirect(oidc.consent_url(trip))
    except Refusal as refusal:
        return _page(request, service, next, refusal)
    trip.begin(response)
    sessions.set_cookie(response, service, "next", quote(local(next), safe=""), oauth.LIFE)
    return response


@router.get(oidc.CALLBACK, dependencies=CALLS_OUT)
def finish_sign_on(request: Request, service: Serving) -> Response:
    back = unquote(sessions.cookie(request, service, "next"))
    try:
        visitor = oidc.exchange(*oauth.returned(request, service, "sign_on"))
        response = _welcome(request, service, people.enter(service, visitor), back)
    except Refusal as refusal:
        return _page(request, service, back, refusal)
    for purpose in ("sign_on", "next"):
        sessions.clear_cookie(response, service, purpose)
    return response


@router.post("/sign-out")
def sign_out(request: Request, service: Serving, caller: SignedIn) -> Response:
    _end_session(request, service)
    response = redirect("/sign-in", "You are signed out.")
    sessions.clear_cookie(response, service, "session")
    return response


@router.get("/account")
def account_page(request: Request, caller: SignedIn) -> Response:
    return render(request, caller, "accounts/account.html")


@router.post("/switch")
def switch_account(
    request: Request,
    service: Serving,
    caller: SignedIn,
    account: Annotated[UUID, Form()],
    next: Annotated[str, Form()] = "/",
) -> Response:
    chosen = {each.id: each for each in (caller.person, *caller.teams)}.get(account)
    if not chosen:
        raise Refusal("NOT_FOUND", "You are in no such team.", "Choose one on the Account page.")
    with service.db.write() as db:
        this = update(Login).where(Login.digest == _this_login(request, service))
        db.execute(this.values(team_id=chosen.id if chosen.team else None))
    return redirect(local(next), f"You now act for {chosen.name}.")
