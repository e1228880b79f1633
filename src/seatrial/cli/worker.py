"""`seatrial worker`."""

import asyncio
from contextlib import suppress

from seatrial.cli.extras import require


async def command() -> None:
    """Carry out the service's tasks, beside any number of other workers.

    On Ctrl-C or SIGTERM it hands its tasks back, and another worker goes on with them.
    """
    require("server", "dbos")
    from seatrial.server.jobs.worker import work
    from seatrial.server.logs import start_logging
    from seatrial.server.service import open_service

    start_logging()
    with suppress(asyncio.CancelledError):
        await work(open_service(), asyncio.Event())
