"""A task as the API shows it."""

import json
import re
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, ConfigDict

from seatrial.server.tasks.tables import Kind, Mode, Status


def _encodable(value: object) -> object:
    """A repository's bytes need not be UTF-8, but JSON must be."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))


Shown = Annotated[str, BeforeValidator(_encodable)]
Data = Annotated[dict[str, Any], BeforeValidator(_encodable)]


class View(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class TaskState(View):
    status: Status
    pr_url: str | None
    deployed_url: str | None
    cost_usd: float | None


class TaskSummary(TaskState):
    id: UUID
    task_type: Kind
    title: Shown
    repo_url: str | None
    base_branch: str | None
    mode: Mode
    approval_mode: str
    outcome: str | None
    message: Shown
    hint: Shown
    pr_state: str | None
    rating: int | None
    correct: bool | None
    created_at: datetime
    expires_at: datetime | None
    ended_at: datetime | None


class TaskDetail(TaskSummary):
    prompt: str
    work_plan: str | None
    diff: Shown | None
    digest: str | None
    receipt: Data | None
    result: Data | None


class LogRow(View):
    id: int
    step: str
    status: str
    output: str
    seconds: float
    created_at: datetime
