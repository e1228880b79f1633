"""Tokens, the model key and GitHub. Only a signed-in browser gets here, never a token."""

import asyncio
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Request, Response
from sqlalchemy import delete, select

from seatrial.server.accounts import github, model_keys, oauth
from seatrial.server.accounts.caller import Identity, SignedIn
from seatrial.server.accounts.people import leave_teams, present
from seatrial.server.accounts.sessions import clear_cookie
from seatrial.server.accounts.tables import GitHubLink, ModelKey, Token
from seatrial.server.accounts.tokens import create_token
from seatrial.server.database import now
from seatrial.server.errors import Refusal
from seatrial.server.pages.readiness import readiness
from seatrial.server.pages.render import Posted, hand_over, redirect, render
from seatrial.server.service import Service, Serving
from seatrial.server.slow_routes import CALLS_OUT

router = APIRouter(prefix="/settings")


def _tokens(request: Request, service: Service, caller: Identity, **shown: Any) -> Response:
    theirs = select(Token).where(Token.person_id == caller.person.id)
    with service.db.read() as db:
        tokens = db.scalars(theirs.order_by(Token.created_at.desc())).all()
    context: dict[str, Any] = {"tokens": tokens, "url": service.server.public_url}
    return render(request, caller, "accounts/tokens.html", **context | shown)


@router.get("/tokens")
def tokens_page(request: Request, service: Serving, caller: SignedIn) -> Response:
    return _tokens(request, service, caller)


@router.post("/tokens")
def make_token(request: Request, service: Serving, caller: SignedIn, form: Posted) -> Response:
    name, write = str(form.get("name", "")), form.get("access") == "write"
    try:
        with service.db.write() as db:
            person = present(db, caller.person.id)
            secret = create_token(db, person, caller.account, name, write=write)
    except Refusal as refusal:
        return _tokens(request, service, caller, refusal=refusal, form=form)
    return hand_over(request, caller, secret)


@router.post("/tokens/{token_id}/revoke")
def revoke_token(service: Serving, caller: SignedIn, token_id: UUID) -> Response:
    with service.db.write() as db:
        theirs = delete(Token).where(Token.id == token_id, Token.person_id == caller.person.id)
        if not (name := db.scalar(theirs.returning(Token.name))):
            raise Refusal("NOT_FOUND", "You have no such token.", "It may be revoked already.")
    return redirect("/settings/tokens", f"{name} is revoked.")


def _model(request: Request, service: Service, caller: Identity, **shown: Any) -> Response:
    with service.db.read() as db:
        saved = db.get(ModelKey, caller.account.id)
        ready = readiness(db, caller.account)
    providers = {name: each.title for name, each in model_keys.PROVIDERS.items()}
    usual = [each.base_url for each in model_keys.PROVIDERS.values()]
    context: dict[str, Any] = {
        "saved": saved,
        "providers": providers,
        "custom_url": saved.base_url if saved and saved.base_url not in usual else "",
        "modelless": ready.workers and not ready.model,
    }
    return render(request, caller, "accounts/model.html", **context | shown)


@router.get("/model")
def model_page(request: Request, service: Serving, caller: SignedIn) -> Response:
    return _model(request, service, caller)


@router.post("/model", dependencies=CALLS_OUT)
def save_model(request: Request, service: Serving, caller: SignedIn, form: Posted) -> Response:
    fields = (str(form.get(name, "")) for name in ("provider", "model", "base_url", "key"))
    try:
        own = model_keys.parse(service, *fields)
        said = asyncio.run(model_keys.try_key(service, own))
    except Refusal as refusal:
        return _model(request, service, caller, refusal=refusal, form=form)
    row = ModelKey(account_id=caller.account.id, model=own.model, base_url=own.base_url)
    row.sealed, row.created_at = service.vault.seal(own.key, row.label), now()
    with service.db.write() as db:
        row.member_id = caller.person.id if present(db, caller.account.id).team else None
        db.merge(row)
    return redirect("/settings/model", f"Saved. {said}")


@router.post("/model/delete")
def delete_model(service: Serving, caller: SignedIn) -> Response:
    with service.db.write() as db:
        db.execute(delete(ModelKey).where(ModelKey.account_id == caller.account.id))
    return redirect("/settings/model", "The key is deleted.")


def _github(request: Request, service: Service, caller: Identity, **shown: Any) -> Response:
    with service.db.read() as db:
        link = db.get(GitHubLink, caller.person.id)
    callback = service.server.public_url + github.CALLBACK
    context: dict[str, Any] = {
        "connection": link,
        "github": service.server.github,
        "callback": callback,
    }
    return render(request, caller, "accounts/github.html", **context | shown)


@router.get("/github")
def github_page(request: Request, service: Serving, caller: SignedIn) -> Response:
    return _github(request, service, caller)


@router.post("/github/connect")
def connect_github(request: Request, service: Serving, caller: SignedIn) -> Response:
    """It answers with a page that moves on, as `form-action 'self'` would block a redirect."""
    trip = oauth.Trip(service, "github", str(caller.person.id))
    response = render(request, None, "accounts/onward.html", url=github.consent_url(trip))
    trip.begin(response)
    return response


@router.get(github.CALLBACK.removeprefix(router.prefix), dependencies=CALLS_OUT)
def finish_github(request: Request, service: Serving, caller: SignedIn) -> Response:
    try:
        trip, code = oauth.returned(request, service, "github", str(caller.person.id))
        link = github.exchange(trip, code, caller.person.id)
    except Refusal as refusal:
        return _github(request, service, caller, refusal=refusal)
    with service.db.write() as db:
        person = present(db, caller.person.id)
        old = github.disconnect(db, person.id)
        if old and old.user_id != link.user_id and not person.admin:
            leave_teams(db, person.id)
        db.add(link)
    response = redirect("/settings/github", f"Connected as {link.login}.")
    clear_cookie(response, service, "github")
    return response


@router.post("/github/disconnect")
def disconnect_github(service: Serving, caller: SignedIn) -> Response:
    with service.db.write() as db:
        person = present(db, caller.person.id)
        github.disconnect(db, person.id)
        if not person.admin:  # GitHub is what vouched for the membership
            leave_teams(db, person.id)
    return redirect("/settings/github", "Disconnected. A worker will revoke the token at GitHub.")
