"""A step's line to its worker. The step ends when the line does."""

import json
import os
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from seatrial.core.errors import CannotRun
from seatrial.server.jobs.messages import encode

GRACE_SECONDS = 4
"""For closing sandboxes, once the worker has hung up."""
STILL_SECONDS = 15
"""How long a step may stand still. Any longer, and a test could seem to have hung."""
ABANDONED = 75


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    """A worker that stays silent is paused or has lost the database, and may have been replaced."""
    timer = threading.Timer(seconds, os._exit, [ABANDONED])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class Channel:
    def __init__(self, line: socket.socket, on_hang_up: Callable[[], object]) -> None:
        self._line, self._on_hang_up = line, on_hang_up
        self._answers: queue.Queue[Any] = queue.Queue()
        self._sending, self._asking = threading.Lock(), threading.Lock()
        self._open = True
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with suppress(OSError, ValueError):
            for line in self._line.makefile("rb"):
                self._answers.put(json.loads(line))
        self._open = False
        with suppress(RuntimeError):  # the step may have ended
            self._on_hang_up()
        self._answers.put((None, None))
        time.sleep(GRACE_SECONDS)
        os._exit(ABANDONED)

    def tell(self, name: str, *values: object) -> None:
        with _within(STILL_SECONDS), self._sending, suppress(OSError):
            self._line.sendall(encode(name, *values))

    def ask(self, name: str, *values: object, patience: float = STILL_SECONDS) -> Any:
        """The worker's answer, or None once it has hung up."""
        with _within(patience), self._asking:
            self.tell(name, *values)
            answer, error = self._answers.get() if self._open else (None, None)
        if error:
            raise CannotRun(*error)
        return answer
