"""The repositories that tasks name, at a cost that follows their number and not the tasks'."""

from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Row, ScalarSelect, select
from sqlalchemy.orm import Session

from seatrial.server.tasks.tables import Task

MOST_REPOSITORIES = 500


def of_account(db: Session, account_id: UUID) -> list[str]:
    return [each.repo_url for each in latest_of_each(db, Task.account_id == account_id)]


def latest_of_each(db: Session, which: ColumnElement[bool]) -> list[Row[Any]]:
    """The latest of these tasks in each repository, by address.

    GROUP BY would read every task. This hops along an index, from one repository to the next.
    """

    def first(column: Any, where: ColumnElement[bool], *order: Any) -> ScalarSelect[Any]:
        found = select(column).where(which, where).order_by(*order).limit(1)
        return found.correlate_except(Task).scalar_subquery()

    def after(key: str | ColumnElement[str]) -> ScalarSelect[Any]:
        return first(Task.repo_key, Task.repo_key > key, Task.repo_key)

    hops = select(after("").label("key")).cte(recursive=True)
    hops = hops.union_all(select(after(hops.c.key)).where(hops.c.key.is_not(None)))
    # With `==`, PostgreSQL may take the index by time, and walk all other repositories' tasks.
    newest = Task.repo_key.desc(), Task.created_at.desc()
    latest = first(Task.id, Task.repo_key <= hops.c.key, *newest)
    ids = select(latest).where(hops.c.key.is_not(None)).limit(MOST_REPOSITORIES)
    tasks = select(Task.repo_url, Task.created_at).where(Task.id.in_(ids))
    return list(db.execute(tasks.order_by(Task.repo_key)))
