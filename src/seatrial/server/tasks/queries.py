"""Reading an account's tasks. Each query walks one index, however many are stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeVarTuple
from uuid import UUID

from sqlalchemy import Select, func, literal, select, tuple_
from sqlalchemy.orm import Session, undefer_group

from seatrial.server.database import Database, Moment, locked
from seatrial.server.errors import Refusal
from seatrial.server.tasks.tables import Kind, Log, Status, Task, repo_key

CURSOR = r"^[0-9]{1,16}-[0-9a-f]{32}$"
EPOCH = datetime.fromtimestamp(0, UTC)
TICK = timedelta(microseconds=1)
Ts = TypeVarTuple("Ts")


@dataclass(frozen=True)
class Page:
    tasks: list[Task]
    next_cursor: str | None


def find(db: Session, account_id: UUID, task_id: UUID, *, whole: bool = True) -> Task:
    return _own(db.get(Task, task_id, options=[undefer_group("large")] * whole), account_id)


def hold(db: Session, account_id: UUID, task_id: UUID) -> Task:
    """The task, locked."""
    return _own(locked(db, Task, task_id), account_id)


def _own(task: Task | None, account_id: UUID) -> Task:
    if task is None or task.account_id != account_id:
        raise Refusal("NOT_FOUND", "This account has no such task.", "Check its id.")
    return task


def logs(db: Session, task_id: UUID, upto: int, after: int = 0) -> list[Log]:
    """`upto` is the `last_log` of the task as it was read, so that the two agree."""
    rows = select(Log).where(Log.task_id == task_id, Log.id > after, Log.id <= upto)
    return list(db.scalars(rows.order_by(Log.id)))


def page(
    db: Session,
    account_id: UUID,
    *,
    status: Status | None = None,
    task_type: Kind | None = None,
    repo_url: str | None = None,
    cursor: str | None = None,
    limit: int = 25,
) -> Page:
    """Newest first. A cursor matches `CURSOR`."""
    filters = {"status": status, "task_type": task_type, "repo_key": repo_key(repo_url or "")}
    given = {key: value for key, value in filters.items() if value}
    return _page(db, select(Task).filter_by(account_id=account_id, **given), cursor, limit)


def _page(db: Session, query: Select[Task], cursor: str | None, limit: int) -> Page:
    if cursor:
        ticks, _, name = cursor.partition("-")
        last = literal(EPOCH + int(ticks) * TICK, Moment()), literal(UUID(name))
        query = query.where(tuple_(Task.created_at, Task.id) < tuple_(*last))
    query = query.order_by(Task.created_at.desc(), Task.id.desc()).limit(limit + 1)
    tasks = list(db.scalars(query))
    if len(tasks) <= limit:
        return Page(tasks, None)
    tasks.pop()
    return Page(tasks, f"{(tasks[-1].created_at - EPOCH) // TICK}-{tasks[-1].id.hex}")


def done_tasks(database: Database, account_id: UUID) -> Iterator[list[Task]]:
    """Every done task with a diff, in batches. A slow reader holds no connection."""
    query = _examples(account_id, select(Task)).options(undefer_group("large"))
    cursor = None
    while True:
        with database.read() as db:
            found = _page(db, query, cursor, 100)
        yield found.tasks
        if not (cursor := found.next_cursor):
            return


def training_summary(db: Session, account_id: UUID) -> dict[str, float | None]:
    counts = select(
        func.count().label("tasks"),
        func.count(Task.rating).label("rated"),
        func.count().filter(Task.correct.is_(True)).label("correct"),
        func.count().filter(Task.correct.is_(False)).label("incorrect"),
        func.avg(Task.rating).label("average_rating"),
    )
    return db.execute(_examples(account_id, counts)).one()._asdict()


def _examples(account_id: UUID, query: Select[*Ts]) -> Select[*Ts]:
    return query.where(Task.account_id == account_id, Task.status == "done", Task.diff.is_not(None))
