"""The options that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from seatrial.core.config import Backend, read_file, read_stream
from seatrial.core.errors import UsageError
from seatrial.core.text import decode

Repo = Annotated[str, Parameter(help="A folder in a checkout, or a git URL. By default, here.")]
Json = Annotated[bool, Parameter(help="Print the answer as one JSON object.")]
Config = Annotated[Path | None, Parameter(help="Use this file, not the base's seatrial.toml.")]
SandboxName = Annotated[
    Backend | None, Parameter(help="Where code runs. `local` isolates nothing.")
]
Accept = Annotated[
    tuple[str, ...],
    Parameter(help="The id of a finding that you have looked at and settle. Can be repeated."),
]
Count = Annotated[int | None, Parameter(validator=validators.Number(gt=0))]
Report = Annotated[
    str, Parameter(allow_leading_hyphen=True, help="The bug report, or - for standard input.")
]

LONGEST_REPORT = 200_000


def read_input(path: Path) -> bytes:
    return read_stream(sys.stdin.buffer, "The input") if str(path) == "-" else read_file(path)


def read_report(report: str) -> str:
    if report == "-" or (not report and not sys.stdin.isatty()):
        report = decode(sys.stdin.buffer.read(4 * LONGEST_REPORT + 1))
    if not report.strip():
        raise UsageError(
            "The report is empty.", 'Say what is wrong, as in "login fails with no email".'
        )
    if len(report) > LONGEST_REPORT:
        message = f"The report is longer than {LONGEST_REPORT:,} characters."
        raise UsageError(message, "Keep the symptom and the last traceback.")
    return "\n".join(line.rstrip() for line in report.splitlines()).strip()
