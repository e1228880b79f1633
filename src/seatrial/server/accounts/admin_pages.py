"""People and plans. An admin's token cannot get here, for letting someone in makes credentials."""

from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Depends, Form, Request, Response
from sqlalchemy import select

from seatrial.core.text import count
from seatrial.server.accounts import oidc, people, plans
from seatrial.server.accounts.caller import Admin, Identity, as_admin, in_browser
from seatrial.server.accounts.sign_in import OPERATOR, door
from seatrial.server.accounts.tables import Account, Plan
from seatrial.server.errors import Refusal
from seatrial.server.pages.render import Posted, redirect, render
from seatrial.server.service import Service, Serving

router = APIRouter(prefix="/admin", dependencies=[Depends(in_browser), Depends(as_admin)])
PEOPLE, PLANS = "/admin/people", "/admin/plans"


def _people(request: Request, service: Service, caller: Identity, **shown: Any) -> Response:
    with service.db.read() as db:
        everyone = db.scalars(select(Account).where(~Account.team).order_by(Account.name)).all()
        rules, dependants = people.rules(db), people.dependants(db)
    context: dict[str, Any] = {
        "people": [(person, people.admitting(rules, person)) for person in everyone],
        "rules": [(rule, dependants.get(rule.id, [])) for rule in rules.values()],
        "operator": OPERATOR,
        "issuer": service.server.oidc.issuer,
        "callback": service.server.public_url + oidc.CALLBACK,
    }
    return render(request, caller, "accounts/people.html", **context | shown)


@router.get("/people")
def people_page(request: Request, service: Serving, caller: Admin) -> Response:
    return _people(request, service, caller)


@router.post("/people/rules")
def add_rule(request: Request, service: Serving, caller: Admin, form: Posted) -> Response:
    try:
        rule = people.allow(service, str(form.get("kind")), str(form.get("value", "")))
    except Refusal as refusal:
        return _people(request, service, caller, refusal=refusal, form=form)
    return redirect(PEOPLE, f"The {rule.kind} {rule.value} is allowed.")


@router.post("/people/rules/{rule_id}/delete")
def delete_rule(service: Serving, rule_id: UUID) -> Response:
    lost = count(people.disallow(service, rule_id), "account")
    return redirect(PEOPLE, f"The rule is deleted, and {lost} lost access.")


@router.post("/people/{person_id}/remove")
def remove_person(service: Serving, person_id: UUID) -> Response:
    return redirect(PEOPLE, f"{people.remove(service, person_id).name} is removed.")


@router.post("/people/{person_id}/pardon")
def pardon_person(service: Serving, person_id: UUID) -> Response:
    name = people.pardon(service, person_id).name
    return redirect(PEOPLE, f"{name} can sign in again, if a rule allows it.")


@router.post("/people/{person_id}/role")
def set_role(service: Serving, person_id: UUID, admin: Annotated[bool, Form()]) -> Response:
    name = people.appoint(service, person_id, admin=admin).name
    return redirect(PEOPLE, f"{name} is {'now' if admin else 'no longer'} an admin.")


@router.get("/plans")
def plans_page(request: Request, service: Serving, caller: Admin) -> Response:
    inside = select(Account).where(Account.removed_at.is_(None)).order_by(Account.name)
    with service.db.read() as db:
        every = db.scalars(select(Plan).order_by(Plan.usd_per_month, Plan.name)).all()
        context: dict[str, Any] = {"plans": every, "accounts": db.scalars(inside).all()}
    context |= {"default": service.server.default_plan, "labels": plans.LABELS}
    return render(request, caller, "accounts/plans.html", **context)


def _plan(
    request: Request, service: Service, caller: Identity, name: str, **shown: Any
) -> Response:
    """With no name, the form of a new plan, which begins like the default."""
    with service.db.read() as db:
        plan = plans.find(db, name or service.server.default_plan)
    context: dict[str, Any] = {
        "name": name,
        "plan": plan,
        "labels": plans.LABELS,
        "most": plans.MOST_CANDIDATES,
    }
    return render(request, caller, "accounts/plan.html", **context | shown)


@router.get("/plans/edit")
def plan_page(request: Request, service: Serving, caller: Admin, name: str = "") -> Response:
    return _plan(request, service, caller, name)


@router.post("/plans/edit")
def save_plan(
    request: Request, service: Serving, caller: Admin, form: Posted, name: str = ""
) -> Response:
    try:
        terms = plans.terms({**form, "name": name} if name else form)
        with service.db.write() as db:
            door(db, service)
            plans.save(db, terms, new=not name)
    except Refusal as refusal:
        return _plan(request, service, caller, name, refusal=refusal, form=form)
    return redirect(PLANS, f"The {terms.name} plan is saved.")


@router.post("/plans/assign")
def assign_plan(
    service: Serving, account: Annotated[UUID, Form()], plan: Annotated[str, Form()]
) -> Response:
    with service.db.write() as db:
        chosen = people.present(db, account)
        chosen.plan = plans.find(db, plan)
    return redirect(PLANS, f"{chosen.name} is on the {plan} plan.")
