"""What a runner tells a step, and how the step answers."""

import json
import os
import secrets
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seatrial.core.config import read_file
from seatrial.core.errors import UsageError
from seatrial.core.text import clip
from seatrial.github.address import Address, named_site
from seatrial.proof.receipt import Finding
from seatrial.publish.check_run import CheckRun, Policy

MOST_ANNOTATIONS = 9
"""GitHub shows ten of a kind for a step, and one is the title."""
_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


@dataclass(frozen=True)
class Job:
    event: str
    payload: Any
    repository: Address
    policy: Policy


@dataclass(frozen=True)
class Answer:
    check: CheckRun
    outputs: Mapping[str, str] = field(default_factory=dict)
    findings: Sequence[Finding] = ()


def variable(name: str) -> str:
    if name not in os.environ:
        hint = "This command is for Seatrial's action.yml. Elsewhere, use `seatrial prove`."
        raise UsageError(f"{name} is not set, so this is not a step of the GitHub Action.", hint)
    return os.environ[name]


def given(name: str) -> str:
    """An input of action.yml."""
    return variable(f"INPUT_{name.upper().replace('-', '_')}").strip()


def switch(name: str) -> bool:
    if (value := given(name).lower()) not in ("true", "false", ""):
        raise UsageError(f"The input `{name}` is `{value}`.", "Make it true or false.")
    return value == "true"


def current_job() -> Job:
    return Job(
        variable("GITHUB_EVENT_NAME"),
        json.loads(read_file(Path(variable("GITHUB_EVENT_PATH")))),
        Address(named_site(), *variable("GITHUB_REPOSITORY").split("/")),
        Policy(switch("require-proven"), switch("report-only")),
    )


@contextmanager
def commands_stopped() -> Iterator[None]:
    """A runner obeys commands in what a step prints, and tests and issues choose some of that."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", file=sys.stderr)
    try:
        yield
    finally:
        print(f"::{token}::", file=sys.stderr)


def set_outputs(outputs: Mapping[str, str]) -> None:
    lines = (f"{name}={' '.join(value.splitlines())}\n" for name, value in outputs.items())
    _append("GITHUB_OUTPUT", "".join(lines))


def deliver(answer: Answer) -> int:
    """Write the job summary, the outputs and the annotations. Gives the step's exit code."""
    check = answer.check
    _append("GITHUB_STEP_SUMMARY", f"## Seatrial\n\n{check.summary}\n")
    set_outputs(answer.outputs)
    level = {"failure": "error", "neutral": "warning", "success": "notice"}[check.conclusion]
    _annotate(level, check.title, title="Seatrial")
    for each in answer.findings[:MOST_ANNOTATIONS]:
        place = {"file": each.file, "line": str(each.line)} if each.file else {}
        _annotate(level, f"{each.message}\n{each.todo}", title=each.id, **place)
    return int(check.conclusion == "failure")


def _append(name: str, text: str) -> None:
    with Path(variable(name)).open("a", encoding="utf-8") as file:
        file.write(text)


def _annotate(level: str, message: str, **properties: str) -> None:
    pairs = ",".join(f"{key}={value.translate(_PROPERTY)}" for key, value in properties.items())
    print(f"::{level} {pairs}::{clip(message, 1000).translate(_MESSAGE)}", file=sys.stderr)
