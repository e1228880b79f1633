"""What a reviewer answers. It is advice: nothing in it is run, and all of it is validated."""

import re
from dataclasses import dataclass
from typing import Literal

import msgspec

from seatrial.check.request import Area

_KEYWORD = re.compile(r'"(severity|confidence)"\s*:\s*"\w+"')


@dataclass(frozen=True)
class Edit:
    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Claim:
    file: str
    quote: str
    problem: str
    severity: Literal["blocking", "minor"]
    confidence: Literal["high", "low"] = "low"
    areas: tuple[Area, ...] = ()
    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class Ruling:
    id: str
    upheld: bool
    reason: str


@dataclass(frozen=True)
class Report:
    """Your whole answer."""

    summary: str
    findings: tuple[Claim, ...]
    rulings: tuple[Ruling, ...] = ()
    model: str = ""


def parse(text: str) -> Report:
    """The report in a reply, which may have a code fence or a sentence around it."""
    text = _KEYWORD.sub(lambda found: found[0].lower(), text)
    try:
        return msgspec.json.decode(text[text.find("{") : text.rfind("}") + 1], type=Report)
    except msgspec.DecodeError as error:
        raise ValueError(str(error) if "{" in text else "it holds no JSON object") from error
