"""What every part of the service works with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from seatrial.core.config import Settings, load_settings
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
    vault = open_vault(server.secret_key, db)
    migrate(db)
    return Service(settings, server, db, vault)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Serving = Annotated[Service, Depends(_service)]
