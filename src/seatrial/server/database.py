"""One database, SQLite or PostgreSQL, which is all that the service's processes share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from sqlite3 import Connection as SqliteConnection
from typing import Any, ClassVar, TypeVar

from sqlalchemy import (
    JSON,
    URL,
    DateTime,
    Dialect,
    Engine,
    MetaData,
    Text,
    TypeDecorator,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import DeclarativeBase, Session

from seatrial.core.errors import UsageError

DRIVERS = {"sqlite": "sqlite", "postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"}
WAIT_SECONDS = 20


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone, and PostgreSQL answers in the session's."""

    impl, cache_ok = DateTime, True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Words(TypeDecorator[str]):
    """Anyone's text. PostgreSQL cannot hold a NUL, and UTF-8 cannot hold half a pair."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and re.sub("[\0\ud800-\udfff]", "\ufffd", value)


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Words,
        datetime: Moment,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
        list[float]: JSON,
    }


Row = TypeVar("Row", bound=Table)


def locked(db: Session, table: type[Row], key: object) -> Row | None:
    """A row as it is now, which nobody else can change until this `write` ends."""
    return db.get(table, key, with_for_update={"key_share": True}, populate_existing=True)


class Database:
    def __init__(self, address: str) -> None:
        self.url = _url(address)
        self.engine = _sqlite(self.url) if self.is_sqlite else _postgresql(self.url)

    @property
    def is_sqlite(self) -> bool:
        return self.url.drivername == "sqlite"

    def read(self) -> Session:
        """Rows stay readable after the block."""
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. On SQLite it shuts out all other writers, so do nothing slow in it."""
        with self.read() as db, db.begin():
            if self.is_sqlite:
                db.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield db


def _url(address: str) -> URL:
    with suppress(ArgumentError, KeyError, ValueError):
        url = make_url(address)
        url = url.set(drivername=DRIVERS[url.get_backend_name()])
        in_memory = url.drivername == "sqlite" and url.database in (None, "", ":memory:")
        # With an @ in the password, the rest of it would be shown as the host.
        if not in_memory and "@" not in (url.host or ""):
            return url
    hint = (
        "Write it as postgresql://USER:PASSWORD@HOST/NAME, with %40 for an @, or sqlite:////PATH."
    )
    raise UsageError("The database's address cannot be read.", hint)


def _postgresql(url: URL) -> Engine:
    patience = {
        "connect_timeout": 5,
        "tcp_user_timeout": WAIT_SECONDS * 1000,
        # A process that is paused or cut off must not keep its locks.
        "options": f"-c idle_in_transaction_session_timeout=10s {url.query.get('options', '')}",
    }
    return create_engine(url, pool_pre_ping=True, hide_parameters=True, connect_args=patience)


def _sqlite(url: URL) -> Engine:
    path = Path(url.database or "")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": WAIT_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: SqliteConnection, _: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON")

    return engine
