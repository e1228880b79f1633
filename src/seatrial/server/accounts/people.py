"""Who may enter, and what ends when they no longer may."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from seatrial.server.accounts.github import disconnect
from seatrial.server.accounts.sessions import open_session
from seatrial.server.accounts.sign_in import OPERATOR, door
from seatrial.server.accounts.tables import Account, Login, Member, ModelKey, Rule, Token
from seatrial.server.database import locked, now
from seatrial.server.errors import Refusal
from seatrial.server.service import Service
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import ENDED, Task
from seatrial.server.webhooks.tables import Webhook

_DOMAIN = r"[\w-]+(\.[\w-]+)*"
KINDS = {
    "address": (rf"[^\s@,;<>*]+@{_DOMAIN}", "ada@example.com"),
    "domain": (_DOMAIN, "example.com"),
    "group": (r"[^\x00-\x1f]+", "engineering"),
}
Rules = dict[tuple[str, str], Rule]


@dataclass(frozen=True)
class Visitor:
    """Someone whom the provider vouches for."""

    issuer: str
    subject: str
    email: str
    name: str
    groups: list[str]


def folded(address: str) -> str:
    """Only ASCII is lowered, or the Kelvin sign would pass for a k."""
    return re.sub("[A-Z]+", lambda match: match[0].lower(), address.strip())


def rules(db: Session) -> Rules:
    every = db.scalars(select(Rule).order_by(Rule.kind, Rule.value))
    return {(rule.kind, rule.value): rule for rule in every}


def admitting(rules: Rules, who: Account | Visitor) -> list[Rule]:
    email = who.email or ""
    keys = {("address", email), ("domain", email.rpartition("@")[2])}
    keys |= {("group", each) for each in who.groups}
    return [rules[key] for key in sorted(keys) if key in rules]


def dependants(db: Session) -> dict[UUID, list[Account]]:
    """For each rule, the people whom it alone lets in."""
    every, found = rules(db), dict[UUID, list[Account]]()
    inside = select(Account).where(Account.issuer != OPERATOR, Account.removed_at.is_(None))
    for person in db.scalars(inside.order_by(Account.name)):
        if len(theirs := admitting(every, person)) == 1:
            found.setdefault(theirs[0].id, []).append(person)
    return found


def enter(service: Service, visitor: Visitor) -> str:
    """A new session. The first sign-in makes the account."""
    with service.db.write() as db:
        plan = door(db, service)
        same = Account.issuer == visitor.issuer, Account.subject == visitor.subject
        person = db.scalar(select(Account).where(*same))
        barred = db.scalar(select(Account.id).where(Account.barred, Account.email == visitor.email))
        welcome = not barred and not (person and person.barred) and admitting(rules(db), visitor)
        if welcome and not person:
            db.add(person := Account(**vars(visitor), plan=plan))
            db.flush()
        if person and not person.barred:
            person.name, person.email, person.groups = visitor.name, visitor.email, visitor.groups
        if person and welcome:
            person.removed_at = None
            return open_session(db, person.id)
        leaving = _shut_out(db, [person] if person else [])
    _cancel_tasks(service, leaving)
    hint = "Ask an admin to allow it on the People page."
    raise Refusal("FORBIDDEN", f"{visitor.email} has no access to this server.", hint)


def allow(service: Service, kind: str, value: str) -> Rule:
    if kind not in KINDS:
        raise Refusal("INVALID", "That kind of rule is unknown.", f"Use: {', '.join(KINDS)}.")
    value = value.strip() if kind == "group" else folded(value)
    value = value.removeprefix("@") if kind == "domain" else value
    pattern, example = KINDS[kind]
    if len(value) > 254 or not re.fullmatch(pattern, value):
        raise Refusal("INVALID", f"That is not one {kind}.", f"Write it like `{example}`.")
    with service.db.write() as db:
        door(db, service)
        db.add(rule := rules(db).get((kind, value)) or Rule(kind=kind, value=value))
        return rule


def disallow(service: Service, rule_id: UUID) -> int:
    """Delete a rule. Returns how many people lost their access with it."""
    with service.db.write() as db:
        door(db, service)
        leaving = _shut_out(db, dependants(db).get(rule_id, []))
        db.execute(delete(Rule).where(Rule.id == rule_id))
    _cancel_tasks(service, leaving)
    return len(leaving)


def remove(service: Service, person_id: UUID) -> Account:
    with service.db.write() as db:
        person = _managed(db, service, person_id)
        person.barred = True
        leaving = _shut_out(db, [person])
    _cancel_tasks(service, leaving)
    return person


def pardon(service: Service, person_id: UUID) -> Account:
    """The rules apply to them again."""
    with service.db.write() as db:
        person = _managed(db, service, person_id)
        person.barred = False
        return person


def appoint(service: Service, person_id: UUID, *, admin: bool) -> Account:
    with service.db.write() as db:
        person = present(db, _managed(db, service, person_id).id)
        if person.admin and not admin:  # an admin may have joined any team
            leave_teams(db, person.id)
        person.admin = admin
        return person


def leave_teams(db: Session, person_id: UUID) -> None:
    db.execute(delete(Member).where(Member.person_id == person_id))


def present(db: Session, account_id: UUID) -> Account:
    """Lock an account that still has access, so that nothing is stored after its removal."""
    account = locked(db, Account, account_id)
    if not account or account.removed_at:
        raise Refusal("FORBIDDEN", "This account's access has ended.", "Ask an admin.")
    return account


def _managed(db: Session, service: Service, person_id: UUID) -> Account:
    door(db, service)
    person = locked(db, Account, person_id)
    if not person or person.team:
        raise Refusal("NOT_FOUND", "There is no such person.", "Load the page again.")
    if person.issuer == OPERATOR:
        hint = "It is the way back in, for whoever runs the server."
        raise Refusal("CONFLICT", "The server's own admin cannot be changed.", hint)
    return person


def _shut_out(db: Session, people: Iterable[Account]) -> list[UUID]:
    ids = []
    for person in people:
        person.removed_at, person.admin = now(), False
        db.flush()  # which takes the lock that `present` waits for
        for owner in (Login.person_id, Token.person_id, Member.person_id):
            db.execute(delete(owner.class_).where(owner == person.id))
        for table in (ModelKey, Webhook):
            db.execute(delete(table).where(table.account_id == person.id))
        disconnect(db, person.id)
        ids.append(person.id)
    return ids


def _cancel_tasks(service: Service, account_ids: list[UUID]) -> None:
    """In transactions of their own, because a task is never locked after its account."""
    for account_id in account_ids:
        unfinished = select(Task).where(Task.account_id == account_id, Task.status.not_in(ENDED))
        with service.db.write() as db:
            held = unfinished.order_by(Task.id).with_for_update(key_share=True)
            for task in db.scalars(held).all():
                lifecycle.cancel(db, task, "Its owner's access ended.")
