"""The one place where a failure becomes a message and an exit code."""

import tempfile
import traceback

from cyclopts import CycloptsError
from rich.text import Text

from seatrial.cli.output import err, print_json
from seatrial.core.errors import CannotRun, SeatrialError, UsageError, expected
from seatrial.core.text import plain


class Interrupted(SeatrialError):
    exit_code = 130


def report(error: BaseException, *, as_json: bool) -> int:
    known = _explain(error)
    if as_json:
        print_json({"error": known.message, "hint": known.hint})
    err.print(Text.assemble(("error: ", "bold red"), plain(known.message)))
    if known.hint:
        err.print(Text(plain(known.hint)))
    return known.exit_code


def _explain(error: BaseException) -> SeatrialError:
    match error:
        case KeyboardInterrupt():
            return Interrupted("Interrupted.")
        case CycloptsError():
            return UsageError(str(error), "See `seatrial --help`.")
    return expected(error) or _bug(error)


def _bug(error: BaseException) -> CannotRun:
    with tempfile.NamedTemporaryFile("w", prefix="seatrial-", suffix=".log", delete=False) as log:
        log.write(plain("".join(traceback.format_exception(error))))
    return CannotRun(f"Seatrial has a bug: {error!r}", f"Please report it, with {log.name}.")
