"""Plans are the operator's data. A new database begins with the presets."""

from collections.abc import Mapping

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.orm import Session

from seatrial.server.accounts.tables import Plan
from seatrial.server.errors import Refusal

MOST_CANDIDATES = 3
LABELS = {
    "tasks_per_month": "Tasks a month",
    "usd_per_month": "Spending cap",
    "max_files": "Files a fix",
    "candidates": "Candidates",
    "retry": "Retry",
    "pull_requests": "Pull requests",
    "private_repositories": "Private repositories",
    "own_key_required": "Own key required",
}


def presets() -> list[Plan]:
    return [
        Plan(name="default"),
        Plan(
            name="free",
            tasks_per_month=5,
            usd_per_month=10,
            max_files=1,
            candidates=1,
            retry=False,
            pull_requests=False,
            private_repositories=False,
        ),
        Plan(name="starter", tasks_per_month=50, max_files=3, candidates=1),
        Plan(name="pro", tasks_per_month=250, usd_per_month=500, max_files=3),
        Plan(name="team", usd_per_month=2000, own_key_required=True),
    ]


class Terms(BaseModel):
    """A plan, as its form sends it: an unticked box is left out."""

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]*$", max_length=40)
    tasks_per_month: int | None = Field(None, ge=0, le=10**9)
    usd_per_month: float = Field(ge=0, le=10**9)
    max_files: int = Field(ge=1, le=1000)
    candidates: int = Field(ge=1, le=MOST_CANDIDATES)
    retry: bool = False
    pull_requests: bool = False
    private_repositories: bool = False
    own_key_required: bool = False


def terms(form: Mapping[str, object]) -> Terms:
    given = {name: str(value).strip().lower() for name, value in form.items()}
    try:
        return Terms.model_validate({name: value for name, value in given.items() if value})
    except ValidationError as error:
        fault = error.errors()[0]
        if (name := str(fault["loc"][0])) == "name":
            hint = "Use up to 40 letters, digits, `-` and `_`."
            raise Refusal("INVALID", "That cannot be a plan's name.", hint) from None
        raise Refusal("INVALID", f"{LABELS[name]}: {fault['msg']}.", "Correct it.") from None


def save(db: Session, terms: Terms, *, new: bool) -> None:
    if not new:
        find(db, terms.name)
    elif db.get(Plan, terms.name):
        raise Refusal("CONFLICT", f"There is a {terms.name} plan already.", "Edit that one.")
    db.merge(Plan(**terms.model_dump()))


def find(db: Session, name: str) -> Plan:
    if not (plan := db.get(Plan, name)):
        raise Refusal("NOT_FOUND", "There is no such plan.", "Choose one on the Plans page.")
    return plan
