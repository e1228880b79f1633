"""What an account needs before its tasks can do all that they might."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from seatrial.server.accounts.tables import Account, GitHubLink, ModelKey
from seatrial.server.jobs.tables import alive


@dataclass(frozen=True)
class Readiness:
    workers: int
    sandbox: str | None
    problem: str
    """Why no worker has a sandbox."""
    model: bool
    github: bool


def readiness(db: Session, account: Account) -> Readiness:
    workers = alive(db)
    lent = not account.plan.own_key_required and any(each.model for each in workers)
    return Readiness(
        workers=len(workers),
        sandbox=next((each.sandbox for each in workers if each.sandbox), None),
        problem=next((each.problem for each in workers if each.problem), ""),
        model=lent or bool(db.get(ModelKey, account.id)),
        github=account.team or bool(db.get(GitHubLink, account.id)),
    )
