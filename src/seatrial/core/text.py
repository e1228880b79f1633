"""Text for people and models to read."""

import re
from collections.abc import Sequence

from seatrial.core.secrets import redact

_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def plain(text: str) -> str:
    """`text` with no secret, escape sequence or character that UTF-8 cannot hold."""
    return redact(_CONTROL.sub("", text.encode(errors="replace").decode()))


def clip(text: str, limit: int = 4000) -> str:
    """`plain(text)`, cut in the middle to about `limit` characters."""
    text = plain(text).strip("\n")
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n… {len(text) - 2 * half:,} characters dropped …\n{text[-half:]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def release(version: str) -> tuple[int, ...]:
    """The first two numbers of what a program calls its version."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
