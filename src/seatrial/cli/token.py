"""`seatrial token`."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from seatrial.cli.extras import require
from seatrial.cli.serve import Port

if TYPE_CHECKING:
    from seatrial.server.service import Service

command = App(
    name="token", help="On the server's machine: make an admin's API token or sign-in link."
)


def _service(**defaults: object) -> "Service":
    require("server", "dbos")
    from seatrial.server.service import open_service

    return open_service(**defaults)


@command.command
def create(
    *,
    name: Annotated[str, Parameter(help="What the Tokens page calls it.")] = "Command line",
    read_only: Annotated[bool, Parameter(help="It can read, and change nothing.")] = False,
) -> None:
    """Print a new API token of the admin's, and nothing else. It is shown only this once."""
    service = _service()
    from seatrial.server.accounts.sign_in import admin_token

    print(admin_token(service, name, write=not read_only))


@command.command
def link(*, port: Port = 8000) -> None:
    """Print a link that signs the admin in, once, within an hour.

    Parameters
    ----------
    port
        The port that `serve` listens on (8000). It matters only where no `public_url` is set.
    """
    service = _service(public_url=f"http://127.0.0.1:{port}")
    from seatrial.server.accounts.sign_in import admin_link

    print(admin_link(service))
