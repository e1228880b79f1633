"""`seatrial serve`."""

from typing import Annotated

from cyclopts import Parameter, validators

from seatrial.cli.extras import require
from seatrial.cli.output import out

Port = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**16))]


async def command(
    *,
    port: Port = 8000,
    host: str = "127.0.0.1",
    worker: Annotated[bool, Parameter(negative="--no-worker")] = True,
) -> None:
    """Run the service: the task API, the dashboard and a worker.

    Parameters
    ----------
    port
        The port to listen on (8000).
    host
        The address to listen on. By default only this machine can connect.
    worker
        Whether this process also carries out tasks, as it does by default.
    """
    require("server", "dbos")
    from seatrial.server.accounts.sign_in import admin_link
    from seatrial.server.logs import start_logging
    from seatrial.server.serve import listen, serve
    from seatrial.server.service import open_service

    start_logging()
    with listen(host, port) as listener:
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        name = f"[{name}]" if ":" in name else name
        service = open_service(public_url=f"http://{name}:{listener.getsockname()[1]}")
        out.print(f"Seatrial is at {service.server.public_url}")
        out.print(f"Sign in as its admin, once: {admin_link(service)}")
        await serve(service, listener, worker=worker)
