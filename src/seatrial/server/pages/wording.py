"""Values as people read them: the templates' filters."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from markupsafe import Markup, escape

from seatrial.core.text import count
from seatrial.server.database import now

STAGES = {
    "before": "Suite before",
    "red": "Red run",
    "after": "Suite after",
    "held": "Old tests",
    "github": "GitHub",
    "task": "End",
}


def ago(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    if abs(seconds) >= 7 * 86_400:
        return f"{moment.day} {moment:%b %Y}"
    for size, unit in ((86_400, "day"), (3600, "hour"), (60, "minute")):
        if abs(seconds) >= size:
            span = count(int(abs(seconds) // size), unit)
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now" if seconds > -1 else "within a minute"


def usd(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def repository(url: str) -> str:
    """Such as `owner/name`."""
    return unquote("/".join(url.removesuffix(".git").split("/")[-2:]))


def spelt(found: re.Match[str]) -> str:
    return f"⟨U+{ord(found[0]):04X}⟩"


def in_order(value: Any) -> Any:
    """Text with the controls that would reorder it spelled out. Markup stays as it is."""
    plain = isinstance(value, str) and not isinstance(value, Markup)
    return re.sub("[\u202a-\u202e\u2066-\u2069]", spelt, value) if plain else value


def ticks(text: str) -> Markup:
    """Text in which `this` is set as code. Nothing else in it is markup."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(in_order(text)))))


def stage(step: str) -> str:
    return STAGES.get(step) or step.capitalize()


def after(message: str, label: str) -> str:
    """A message that stands under `label`, and so need not begin with it."""
    rest = message.removeprefix(f"{label}: ")
    return message if rest == message else rest[:1].upper() + rest[1:]


FILTERS: dict[str, Callable[..., Any]] = {
    "after": after,
    "ago": ago,
    "counted": count,
    "duration": duration,
    "repository": repository,
    "stage": stage,
    "ticks": ticks,
    "usd": usd,
}
