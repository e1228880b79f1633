"""Brings a database to the tables of this release."""

from importlib import import_module
from pathlib import Path

from sqlalchemy import select, text

from seatrial.server.accounts.plans import presets
from seatrial.server.accounts.tables import Plan
from seatrial.server.database import Database, Table


def migrate(database: Database) -> None:
    for path in sorted(Path(__file__).parent.glob("*/tables.py")):
        import_module(f"seatrial.server.{path.parent.name}.tables")
    with database.write() as db:
        if not database.is_sqlite:
            db.execute(text("SELECT pg_advisory_xact_lock(hashtext('seatrial'))"))
        Table.metadata.create_all(db.connection())
        if not db.scalar(select(Plan.name)):
            db.add_all(presets())
