"""What a worker and the process of a step say to each other, one JSON value a line."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from seatrial.core.config import Settings
from seatrial.core.errors import SeatrialError
from seatrial.proof.receipt import Receipt

Data = dict[str, Any]


@dataclass(frozen=True)
class Allowance:
    """What the account may do."""

    max_files: int
    candidates: int
    retry: bool
    private_repositories: bool
    drift_with_model: bool
    repository_mb: float
    allow_private: tuple[str, ...]


@dataclass(frozen=True)
class Assignment:
    """A task, as one of its steps sees it."""

    id: str
    account_id: str
    kind: str
    step: str
    title: str
    prompt: str
    repo_url: str | None
    base_branch: str | None
    options: Data
    mode: str
    manual: bool
    diff: bytes | None
    result: Data | None
    state: Data
    site: str
    """The one GitHub host that the service works with."""
    public_url: str
    allowance: Allowance
    settings: Settings
    fork: bool
    """Whether it runs a stranger's code."""
    advisories: tuple[str, ...]
    """The operator's folders of them."""


@dataclass(frozen=True)
class ModelAccess:
    name: str
    strong: str | None
    variables: dict[str, str] = field(default_factory=dict, repr=False)
    """The operator's settings for those models' providers."""
    own: tuple[str, str] | None = field(default=None, repr=False)
    """The address and the key of the account's own model."""
    usd: float = 0
    """What the task may spend in all."""


@dataclass(frozen=True)
class Result:
    """How a step went. A field that is None leaves the task's own as it is."""

    outcome: str | None = None
    """The command line's word. `failed` and `cannot-test` are no answer, and cost no credit."""
    message: str | None = None
    hint: str | None = None
    ok: bool = True
    """Whether the task is `done`, if it ends here."""
    then: str | None = None
    """The next step. For a preview, `publish` is left for a person to ask for."""
    approve: Literal["plan", "diff"] | None = None
    """What a person must approve before `then`, where the task's approval is manual."""
    work_plan: str | None = None
    diff: bytes | None = None
    receipt: Receipt | None = None
    result: Data | None = None
    lesson: Data | None = None
    base_branch: str | None = None
    pr_url: str | None = None
    deployed_url: str | None = None

    @classmethod
    def failure(cls, error: SeatrialError) -> "Result":
        return cls("failed", error.message, error.hint, ok=False)


def encode(*values: object) -> bytes:
    # The standard encoder's escapes can hold file names that are not UTF-8.
    return json.dumps(msgspec.to_builtins(values)).encode() + b"\n"
