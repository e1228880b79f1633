"""Brings a database to the tables of this release."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script.revision import ResolutionError
from alembic.util import CommandError
from sqlalchemy import Connection, select, text

from seatrial.core.errors import UsageError
from seatrial.server.accounts.plans import presets
from seatrial.server.accounts.tables import Plan
from seatrial.server.database import Database


def alembic(connection: Connection, **options: object) -> Config:
    config = Config(attributes={"connection": connection, **options})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """In one transaction, which processes that start together take in turn."""
    with database.write() as db:
        if not database.is_sqlite:
            db.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            db.execute(text("SELECT pg_advisory_xact_lock(hashtext('seatrial'))"))
        try:
            command.upgrade(alembic(db.connection()), "head")
        except CommandError as error:
            if not isinstance(error.__cause__, ResolutionError):
                raise
            hint = "Install that release again, or restore a backup from before it."
            raise UsageError("A later release has migrated this database.", hint) from error
        if not db.scalar(select(Plan.name)):
            db.add_all(presets())
