"""The task list, which on a first visit says what to do."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from seatrial.server.accounts.caller import Caller
from seatrial.server.pages import repositories
from seatrial.server.pages.readiness import readiness
from seatrial.server.pages.render import render
from seatrial.server.pages.standing import STATUSES
from seatrial.server.service import Serving
from seatrial.server.tasks import queries
from seatrial.server.tasks.tables import ENDED, Kind, Status, repo_key

router = APIRouter()


class Filters(BaseModel):
    status: Status | Literal[""] = ""
    task_type: Kind | Literal[""] = ""
    repo_url: str = ""
    cursor: str | None = Field(None, pattern=queries.CURSOR)

    def address(self, **changes: str | None) -> str:
        """Of the first page, unless `changes` holds a cursor."""
        values = self.model_dump(exclude={"cursor"}) | changes
        query = urlencode({name: value for name, value in values.items() if value})
        return f"/?{query}" if query else "/"


@router.get("/")
def list_tasks(
    request: Request, service: Serving, caller: Caller, filters: Annotated[Filters, Query()]
) -> Response:
    given = filters.model_dump(exclude_defaults=True)
    with service.db.read() as db:
        page = queries.page(db, caller.account.id, **given)
        ready = readiness(db, caller.account)
        urls = repositories.of_account(db, caller.account.id)
    if not page.tasks and not given:
        return render(request, caller, "pages/welcome.html", ready=ready)
    return render(
        request,
        caller,
        "pages/tasks.html",
        page=page,
        filters=filters,
        repositories={repo_key(url): url for url in (*urls, filters.repo_url) if url}.values(),
        ready=ready,
        statuses={name: each.label for name, each in STATUSES.items()},
        live=any(task.status not in ENDED for task in page.tasks),
    )


@router.get("/start")
def get_started(request: Request, service: Serving, caller: Caller) -> Response:
    with service.db.read() as db:
        ready = readiness(db, caller.account)
    return render(request, caller, "pages/welcome.html", ready=ready)
