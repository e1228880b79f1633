"""What the probes of both runners share: the request, the records and the time limit."""

from __future__ import annotations

import os
import signal
import sys
import time
from contextlib import contextmanager
from functools import partial
from json import dumps
from typing import Any, Iterator, Sequence

LONGEST_MESSAGE = 20_000
SHORTEST_LOAD_SECONDS = 60
REPEAT_SECONDS = 0.25

# Wrapped, so that a test that fakes the clock or the file system leaves them alone.
clock, _write, _getpid = partial(time.perf_counter), partial(os.write), partial(os.getpid)
_setitimer, _signal = partial(signal.setitimer, signal.ITIMER_REAL), partial(signal.signal)


class Channel:
    """The real standard output. Whatever else is printed goes to standard error."""

    def __init__(self) -> None:
        self.descriptor, self.process = os.dup(1), _getpid()
        os.dup2(2, 1)

    def emit(self, event: str, message: str = "", **fields: Any) -> None:
        if _getpid() != self.process:  # a fork that strayed back into the runner
            return
        if len(message) > LONGEST_MESSAGE:
            half, dropped = LONGEST_MESSAGE // 2, len(message) - LONGEST_MESSAGE
            message = f"{message[:half]}\n… {dropped:,} characters dropped …\n{message[-half:]}"
        record = dumps({"event": event, "message": message, **fields}, ensure_ascii=False)
        data = f"\x1eseatrial {record}\n".encode(errors="replace")
        while data:
            data = data[_write(self.descriptor, data) :]


class Hung(BaseException):
    """Not an Exception, which the code under test would be likely to catch."""


class Alarm:
    """Interrupts the main thread once its time is up, and again until it is disarmed."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.deadline, self.rang = seconds, clock() + seconds, False
        self.message = f"The test did not end within {seconds:g} s."

    def _ring(self, *_: object) -> None:
        __tracebackhide__ = True
        self.rang = True
        raise Hung(self.message)

    @contextmanager
    def armed(self) -> Iterator[None]:
        left, theirs = max(self.deadline - clock(), 0.5), signal.getitimer(signal.ITIMER_REAL)
        if 0 < theirs[0] <= left:  # the project's own limit comes first
            yield
            return
        try:
            handler = _signal(signal.SIGALRM, self._ring)
        except ValueError:  # not the main thread
            yield
            return
        _setitimer(left, REPEAT_SECONDS)
        try:
            yield
        finally:
            if signal.getsignal(signal.SIGALRM) == self._ring:
                _setitimer(*theirs)
                _signal(signal.SIGALRM, handler or signal.SIG_DFL)


def load_alarm(request: dict[str, Any]) -> Alarm:
    """Imports can be slow where tests are quick."""
    return Alarm(max(request["seconds"], SHORTEST_LOAD_SECONDS))


def is_picked(pick: Sequence[Any], name: Sequence[str]) -> bool:
    """Whether it asks for a test of its file. A pick is a real path, then the start of a name."""
    wanted = pick[1:]
    fits = (part in ("*", name[index]) for index, part in enumerate(wanted))
    return len(wanted) <= len(name) and all(fits)


def wrong_copy(request: dict[str, Any]) -> str:
    """A complaint, if a changed module was loaded from any file but its own."""
    standard = os.path.dirname(os.path.realpath(os.__file__))
    for name, path in request["modules"].items():
        origin = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
        if not isinstance(origin, str) or (origin := os.path.realpath(origin)) == path:
            continue
        if not origin.startswith(standard) or "-packages" in origin:
            return f"The tests load {name} from {origin}, and not from the changed {path}."
    return ""
