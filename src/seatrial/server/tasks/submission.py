"""From a request to a queued task."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.core.text import plain
from seatrial.github.address import parse_item, parse_remote
from seatrial.server.accounts.tables import Account, GitHubLink, ModelKey
from seatrial.server.addresses import screen_repository
from seatrial.server.database import locked, now
from seatrial.server.errors import Refusal
from seatrial.server.service import Service
from seatrial.server.sites.options import screen
from seatrial.server.tasks import lifecycle, usage
from seatrial.server.tasks.tables import Kind, Task

Branch = Annotated[str, Field(pattern=r"^[^\x00-\x20\x7f~^:?*\[\\-][^\x00-\x20\x7f~^:?*\[\\]*$")]
TITLES = {"drift": "Repair the calls that API changes broke", "prove": "Prove a change"}
SAMPLE = {"repo_url": "https://github.com/OWNER/NAME", "prompt": "Sign-up crashes with no email."}
OWN_FIELDS = {
    "fix": {"issue_url"},
    "prove": {"head_branch", "patch"},
    "scaffold": {"brand", "folder", "overwrite"},
}


class Submission(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [dict(SAMPLE)]})

    repo_url: str | None = Field(None, max_length=500, description="Optional for `scaffold`.")
    prompt: str = Field("", max_length=100_000, description="The bug report, or a site's brief.")
    base_branch: Branch | None = Field(None, max_length=250)
    task_type: Kind = "fix"
    approval_mode: Literal["auto", "manual"] | None = Field(
        None, description="By default, the account's setting."
    )
    head_branch: Branch | None = Field(None, max_length=250, description="What `prove` judges.")
    patch: str | None = Field(None, description="What `prove` judges, in place of a branch.")
    issue_url: str | None = Field(None, max_length=500, description="What a `fix`'s PR closes.")
    brand: str | None = Field(
        None, max_length=60, description="The name on a `scaffold` site. By default, its brief's."
    )
    folder: str | None = Field(None, max_length=200, description="Where a site goes: `site`.")
    overwrite: bool | None = Field(None, strict=True, description="Let it replace files there.")


@dataclass(frozen=True)
class Order:
    """A task that is about to be queued. The service's own parts may order more than a user can."""

    task_type: Kind
    prompt: str = ""
    repo_url: str | None = None
    base_branch: str | None = None
    approval_mode: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    title: str = ""
    preview: bool = False
    """Open no pull request, even where one could be opened."""
    credit: bool = True

    @classmethod
    def of(cls, task: Task) -> "Order":
        """The same request again. What was a preview stays one."""
        request = task.prompt, task.repo_url, task.base_branch, task.approval_mode, task.options
        preview, credit = task.mode == "preview", not task.options.get("example")
        return cls(task.task_type, *request, task.title, preview, credit)


def order_of(submission: Submission, service: Service) -> Order:
    kind, prompt, url = submission.task_type, submission.prompt.strip(), submission.repo_url
    options = _options(submission)
    if not url and kind != "scaffold":
        raise Refusal("INVALID", f"A {kind} task needs `repo_url`.", "Give its https:// address.")
    if not prompt and kind in ("fix", "scaffold"):
        raise Refusal("INVALID", f"A {kind} task needs `prompt`.", "Describe the bug or the site.")
    if kind == "scaffold":
        screen(prompt, options)
    if kind == "prove":
        options = _change(prompt, options)
    url = screen_repository(url.strip(), service.server.allow_private) if url else None
    if url and (address := parse_remote(url)) and address.site == service.server.github.site:
        url = f"{address.site}/{address}"
    if issue := options.pop("issue_url", None):
        options["issue"] = _issue(issue, url)
    return Order(kind, prompt, url, submission.base_branch, submission.approval_mode, options)


def _options(submission: Submission) -> dict[str, Any]:
    """A field of another type is refused: a patch sent with no `task_type` would buy a fix."""
    kind, given = submission.task_type, submission.model_dump(exclude_none=True)
    for other, names in OWN_FIELDS.items():
        if other != kind and (stray := [name for name in sorted(names) if given.get(name)]):
            hint = f"Set `task_type` to {other}, or leave it out."
            raise Refusal("INVALID", f"A {kind} task takes no `{stray[0]}`.", hint)
    return {name: given[name] for name in given if name in OWN_FIELDS.get(kind, ())}


def _issue(address: str, repo_url: str | None) -> str:
    item = parse_item(address)
    if item and item.kind == "issues" and item.url.lower().startswith(f"{repo_url}/".lower()):
        return item.url
    raise Refusal("INVALID", "`issue_url` is not an issue of `repo_url`.", "Correct either.")


def _change(prompt: str, options: dict[str, Any]) -> dict[str, Any]:
    if "patch" in options and "head_branch" in options:
        raise Refusal("INVALID", "`patch` and `head_branch` are both given.", "Leave one out.")
    if "patch" in options or "head_branch" in options:
        return options
    if (item := parse_item(prompt)) and item.kind == "pull":
        return {"pull": item.url}
    if re.search(r"^\+\+\+ ", prompt, re.MULTILINE):
        return {"patch": f"{prompt}\n"}
    hint = "Give `head_branch` or `patch`, or a pull request's URL as `prompt`."
    raise Refusal("INVALID", "A prove task needs a change to judge.", hint)


def submit(service: Service, account_id: UUID, order: Order, key: str | None = None) -> Task:
    """A user's own submission, which the rate limit counts."""
    with service.db.write() as db:
        account = locked(db, Account, account_id)
        assert account
        if not (task := _repeated(db, account, order, key)):
            usage.pace(account, service.server.submissions_per_minute)
            task = queue(db, service, account_id, order, key)
        return task


def queue(
    db: Session, service: Service, account_id: UUID, order: Order, key: str | None = None
) -> Task:
    """Queue a task within the caller's transaction. The same key gives the same task."""
    account = locked(db, Account, account_id)
    assert account
    if task := _repeated(db, account, order, key):
        return task
    if account.removed_at:
        raise Refusal("FORBIDDEN", "This account has been removed.", "Ask an admin.")
    spends = order.task_type in ("fix", "scaffold") and not order.options.get("example")
    if spends and account.plan.own_key_required and not db.get(ModelKey, account.id):
        message = f"The {account.plan.name} plan needs your own model key."
        raise Refusal("OWN_KEY_REQUIRED", message, "Save one under Settings, Model key.")
    ships = not order.preview and order.task_type != "prove"
    task = Task(
        account_id=account.id,
        created_at=now(),
        idempotency_key=key or None,
        fingerprint=_fingerprint(order),
        task_type=order.task_type,
        title=_title(order),
        prompt=order.prompt,
        repo_url=order.repo_url,
        base_branch=order.base_branch,
        options=order.options,
        approval_mode=order.approval_mode or account.approval_mode,
        mode="pr" if ships and not no_pull(db, service, account, order.repo_url) else "preview",
        credit=order.credit,
    )
    usage.admit(db, account, task, spends=spends)
    db.add(task)
    db.flush()
    lifecycle.log(db, task, "queue", "done", "Waiting for a worker.")
    return task


def no_pull(db: Session, service: Service, account: Account, url: str | None) -> Refusal | None:
    """Why this account cannot open a pull request on that repository."""
    if not account.plan.pull_requests:
        message = f"The {account.plan.name} plan gives previews only."
        return Refusal("NOT_IN_PLAN", message, "Download the diff, or ask for another plan.")
    site = service.server.github.site
    if not (url and (address := parse_remote(url)) and address.site == site):
        return Refusal("NOT_CONNECTED", f"The repository is not on {site}.", "Download the diff.")
    if not account.team and not db.get(GitHubLink, account.id):
        return Refusal("NOT_CONNECTED", "GitHub is not connected.", "Connect it under Settings.")
    return None


def _repeated(db: Session, account: Account, order: Order, key: str | None) -> Task | None:
    same = select(Task).where(Task.account_id == account.id, Task.idempotency_key == key)
    task = db.scalar(same) if key else None
    if task and task.fingerprint != _fingerprint(order):
        message = "This Idempotency-Key was used for a different request."
        raise Refusal("KEY_REUSED", message, "Send a new key with each new task.")
    return task


def _fingerprint(order: Order) -> str:
    return hashlib.sha256(json.dumps(vars(order), sort_keys=True).encode()).hexdigest()


def _title(order: Order) -> str:
    options = order.options
    change = options.get("head_branch") or options.get("pull")
    named = order.title or options.get("brand") or (change and f"Prove {change}")
    text = named or TITLES.get(order.task_type) or order.prompt.lstrip("# ")
    return plain(text).strip().partition("\n")[0][:120]
