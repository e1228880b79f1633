from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from seatrial.core.errors import UsageError
from seatrial.server.database import Table
from seatrial.server.schema import migrate
from tests.helpers import seatrial
from tests.server.harness import configure, on_both


@on_both
def test_the_migrations_make_the_tables_that_the_code_declares(app, service):
    with service.db.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


@on_both
def test_starting_again_keeps_the_operators_plans(service):
    with service.db.write() as db:
        db.execute(text("UPDATE plans SET max_files = 9"))
    migrate(service.db)
    with service.db.read() as db:
        assert db.scalars(text("SELECT max_files FROM plans")).all() == [9] * 5


def test_a_later_releases_database_is_refused(service):
    with service.db.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UsageError, match="later release"):
        migrate(service.db)


@pytest.mark.slow
@on_both
def test_processes_can_start_together_on_an_empty_database(database_url, tmp_path):
    configure(server={"database_url": database_url, "secret_key": "k" * 32})
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: seatrial(tmp_path, "token", "create"), range(3)))
    assert [(run.returncode, run.stdout[:3]) for run in runs] == [(0, "sr_")] * 3
