"""What an account's fixes have taught, by repository, and how to forget it."""

from typing import Annotated
from urllib.parse import urlencode
from uuid import UUID

import msgspec
from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import ColumnElement, select, update

from seatrial.server.accounts.caller import Caller, Identity
from seatrial.server.pages.render import redirect, render
from seatrial.server.pages.repositories import MOST_REPOSITORIES, latest_of_each
from seatrial.server.service import Serving
from seatrial.server.tasks.tables import Task

MOST_SHOWN = 100
router = APIRouter(prefix="/memory")


def _remembered(caller: Identity) -> ColumnElement[bool]:
    return (Task.account_id == caller.account.id) & Task.remembered & Task.lesson.is_not(None)


@router.get("")
def list_repositories(request: Request, service: Serving, caller: Caller) -> Response:
    with service.db.read() as db:
        rows = latest_of_each(db, _remembered(caller))
    rows.sort(key=lambda each: each.created_at, reverse=True)
    cut = len(rows) == MOST_REPOSITORIES
    return render(request, caller, "pages/memory.html", repositories=rows, cut=cut)


@router.get("/repository")
def list_lessons(request: Request, service: Serving, caller: Caller, url: str) -> Response:
    from seatrial.fix.memory import Lesson, conventions

    query = select(Task.id, Task.lesson).where(_remembered(caller), Task.of_repository(url))
    with service.db.read() as db:
        rows = db.execute(query.order_by(Task.created_at.desc()).limit(MOST_SHOWN)).all()
    lessons = {row.id: msgspec.convert(row.lesson, Lesson) for row in rows}
    return render(
        request,
        caller,
        "pages/lessons.html",
        url=url,
        lessons=lessons,
        conventions=conventions([*reversed(lessons.values())]),
        cut=len(lessons) == MOST_SHOWN,
    )


@router.post("/forget")
def forget(
    service: Serving,
    caller: Caller,
    url: Annotated[str, Form()],
    task_id: Annotated[UUID | None, Form()] = None,
) -> Response:
    """One fix, or all of a repository's. The tasks themselves stay."""
    chosen = (
        update(Task).where(_remembered(caller), Task.of_repository(url)).values(remembered=False)
    )
    with service.db.write() as db:
        db.execute(chosen.where(Task.id == task_id) if task_id else chosen)
    if task_id:
        return redirect(f"/memory/repository?{urlencode({'url': url})}", "That fix is forgotten.")
    return redirect("/memory", "The repository's fixes are forgotten.")
