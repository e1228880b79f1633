"""What every part of the service works with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy import select
from sqlalchemy.exc import DatabaseError

from seatrial.core.config import Settings, load_settings
from seatrial.core.errors import CannotRun, UsageError
from seatrial.server.accounts.tables import Plan
from seatrial.server.database import Database
from seatrial.server.schema import migrate
from seatrial.server.settings import ServerSettings, server_settings
from seatrial.server.vault import Vault, open_vault


@dataclass(frozen=True)
class Service:
    settings: Settings
    server: ServerSettings
    db: Database
    vault: Vault


def open_service(**defaults: object) -> Service:
    """Read the configuration, and bring the database up to date."""
    settings = load_settings()
    server = server_settings(settings, **defaults)
    db = Database(server.database_url)
    try:
        vault = open_vault(server.secret_key, db)
        migrate(db)
    except DatabaseError as error:
        message = f"Cannot use the database at {db.url}: {str(error.orig).strip()}"
        raise CannotRun(message, "Check that it runs, and its address.") from error
    with db.read() as session:
        plans = list(session.scalars(select(Plan.name)))
    if server.default_plan not in plans:
        hint = f"Set `default_plan` to one of {', '.join(plans)}."
        raise UsageError(f"There is no plan named {server.default_plan}.", hint)
    return Service(settings, server, db, vault)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Serving = Annotated[Service, Depends(_service)]
