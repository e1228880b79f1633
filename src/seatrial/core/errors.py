"""The failures that Seatrial expects. Each names its cause and the next step."""

import errno
import os

from seatrial.core.secrets import redact

MAKE_ROOM = "Free some space, as with `seatrial cache clear`, and try again."


class SeatrialError(Exception):
    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        self.message, self.hint = redact(message), redact(hint)
        super().__init__(f"{self.message}\n{self.hint}".strip())


class UsageError(SeatrialError):
    """The request itself is wrong; the user has to change it."""

    exit_code = 2


class CannotRun(SeatrialError):
    """The request is fine, but a tool, a service or the sandbox failed."""

    exit_code = 3


def no_room(said: object) -> CannotRun | None:
    """The failure to report, if an error or a program's output tells of a full disk."""
    reasons = *map(os.strerror, (errno.ENOSPC, errno.EDQUOT)), "Out of diskspace"  # git's
    if not any(reason in str(said) for reason in reasons):
        return None
    return CannotRun(f"A disk is full: {str(said).strip()[-600:]}", MAKE_ROOM)


def expected(error: BaseException) -> SeatrialError | None:
    """An exception in a user's terms, unless it is a bug."""
    match error:
        case SeatrialError():
            return error
        case BaseExceptionGroup():
            return expected(error.exceptions[0])
        case OSError(strerror=str(reason)):
            message = f"{reason}: {error.filename}." if error.filename else f"{reason}."
            return no_room(message) or CannotRun(message, "Check the path and its permissions.")
    return no_room(error)  # libgit2 reports it in exceptions of its own
