"""Write the migration that the service's tables now need: `make migration NAME="Add a column"`.

Read what it wrote. SQLite alters little in place, and rebuilding a table there deletes the rows
that cascade from it.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import TypeDecorator

from seatrial.server import schema
from seatrial.server.database import Database, Table


def plain_type(kind, item, context):
    """A migration must not change when the service's own types do."""
    return f"sa.{item.impl!r}" if isinstance(item, TypeDecorator) else False


for path in Path(schema.__file__).parent.glob("*/tables.py"):
    import_module(f"seatrial.server.{path.parent.name}.tables")
with tempfile.TemporaryDirectory() as folder, Database(f"sqlite:///{folder}/db").write() as db:
    config = schema.alembic(db.connection(), target_metadata=Table.metadata, render_item=plain_type)
    command.upgrade(config, "head")
    number = len(list(ScriptDirectory.from_config(config).walk_revisions())) + 1
    command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
