"""The process of one step. Its argument is the descriptor of its line to the worker."""

import asyncio
import gc
import os
import socket
import sys
from contextlib import suppress
from importlib import import_module

import msgspec

from seatrial.core import events
from seatrial.core.errors import UsageError, expected
from seatrial.server.jobs.channel import Channel
from seatrial.server.jobs.messages import Assignment, Result
from seatrial.server.jobs.registry import KINDS
from seatrial.server.jobs.step import Run, protect_named


async def _perform(run: Run) -> Result:
    if run.task.kind not in KINDS:
        message = f"This worker knows no {run.task.kind} tasks."
        raise UsageError(message, "Have the operator upgrade every worker.")
    protect_named(run.task.settings.test_env)
    step = getattr(import_module(KINDS[run.task.kind]), run.task.step)
    with events.listen(lambda event: run.channel.tell("event", event)):
        result: Result = await step(run)
        return result


async def main(line: socket.socket) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    channel = Channel(line, lambda: loop.call_soon_threadsafe(task.cancel))
    with suppress(asyncio.CancelledError):
        given = await asyncio.to_thread(channel.ask, "assignment")
        try:
            result = await _perform(Run(msgspec.convert(given, Assignment), channel))
        except Exception as error:
            if not (known := expected(error)):
                raise
            result = Result.failure(known)
        channel.tell("result", result)


if __name__ == "__main__":
    gc.set_threshold(100_000)
    os.set_inheritable(descriptor := int(sys.argv[1]), False)
    asyncio.run(main(socket.socket(fileno=descriptor)))
    os._exit(0)  # tearing the interpreter down would hold the worker's slot for nothing
