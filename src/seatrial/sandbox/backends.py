"""Which sandbox to use. Seatrial never settles for less isolation by itself."""

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from seatrial.core.config import Backend, Settings
from seatrial.core.errors import CannotRun, no_room
from seatrial.sandbox.base import Sandbox

LAST_RESORT = "For code that you trust, `--sandbox local` runs with no isolation."


@dataclass(frozen=True)
class Survey:
    """What a back end enforces here, or else why it is unusable and the cure."""

    name: Backend
    enforced: Sequence[str] = ()
    problem: str = ""
    cure: str = ""


async def _open(name: Backend, settings: Settings, *, remembered: bool = True) -> Sandbox:
    if name == "bubblewrap":
        from seatrial.sandbox.bubblewrap.probe import open_bubblewrap

        return await open_bubblewrap(settings, remembered=remembered)
    if name == "container":
        from seatrial.sandbox.container.backend import open_containers

        return await open_containers(settings, remembered=remembered)
    from seatrial.sandbox.local import Local

    return Local(settings)


async def choose_sandbox(settings: Settings) -> Sandbox:
    if settings.sandbox:
        return await _open(settings.sandbox, settings)
    failures = []
    names: list[Backend] = ["bubblewrap", "container"] if sys.platform == "linux" else ["container"]
    for name in names:
        try:
            return await _open(name, settings)
        except CannotRun as error:
            if no_room(error):
                raise
            failures.append(error)
    problems = " ".join(each.message for each in failures)
    raise CannotRun(f"There is no sandbox. {problems}", f"{failures[0].hint}\n{LAST_RESORT}")


async def survey(settings: Settings) -> list[Survey]:
    """Try every back end afresh."""

    async def look(name: Backend) -> Survey:
        try:
            return Survey(name, (await _open(name, settings, remembered=False)).enforced)
        except CannotRun as error:
            return Survey(name, problem=error.message, cure=error.hint)

    return await asyncio.gather(*map(look, get_args(Backend)))
