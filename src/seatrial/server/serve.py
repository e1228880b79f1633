"""Runs the application, and a worker beside it, until it is cancelled."""

import asyncio
import resource
import socket
from contextlib import AbstractContextManager, nullcontext, suppress

import uvicorn

from seatrial.core.errors import UsageError
from seatrial.server.app import create_app
from seatrial.server.service import Service

GRACE_SECONDS = 10
OPEN_FILES = 10_000


class Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """The command line has them already, and turns each into a cancellation."""
        return nullcontext()


def listen(host: str, port: int) -> socket.socket:
    # Each stream is a file, and the usual limit of 1,024 is what one account may open.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        message = f"Cannot listen on {host}:{port}: {error.strerror}."
        raise UsageError(message, "Choose another --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def serve(service: Service, listener: socket.socket, *, worker: bool) -> None:
    """On cancellation, requests are finished, streams are closed and jobs are handed back."""
    app, stop = create_app(service), asyncio.Event()
    config = uvicorn.Config(
        app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=GRACE_SECONDS
    )
    server = Server(config)
    parts = [asyncio.create_task(server.serve([listener]))]
    if worker:
        from seatrial.server.jobs.worker import work

        parts.append(asyncio.create_task(work(service, stop)))
    with suppress(asyncio.CancelledError):
        await asyncio.wait(parts, return_when=asyncio.FIRST_COMPLETED)
    server.should_exit = True
    app.state.hub.close()
    stop.set()
    await asyncio.gather(*parts)
    service.db.engine.dispose()  # or SQLite's file lacks all that is still in its log
