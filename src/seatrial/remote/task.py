"""A task, as far as a client reads it."""

from dataclasses import dataclass
from typing import Any

import msgspec

from seatrial.proof.receipt import Receipt


@dataclass(frozen=True)
class Task:
    id: str
    status: str
    task_type: str
    title: str
    mode: str
    created_at: str
    outcome: str | None
    message: str
    hint: str
    pr_url: str | None
    deployed_url: str | None
    cost_usd: float | None
    work_plan: str | None = None
    diff: str | None = None
    digest: str | None = None
    receipt: dict[str, Any] | None = None

    @classmethod
    def of(cls, data: object) -> "Task":
        return msgspec.convert(data, cls)

    @property
    def proof(self) -> Receipt | None:
        """A site's receipt is of another kind."""
        proven = self.receipt and self.task_type != "scaffold"
        return msgspec.convert(self.receipt, Receipt) if proven else None

    @property
    def awaits(self) -> str | None:
        """The stage that a person has to approve."""
        waiting, _, stage = self.status.partition("_")
        return stage if waiting == "awaiting" else None

    @property
    def exit_code(self) -> int:
        return 0 if self.status == "done" else 3 if self.outcome == "cannot-test" else 1
