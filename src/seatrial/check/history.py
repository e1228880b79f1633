"""What is known of a tree, so that a fresh review of it cannot drop a finding."""

from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from seatrial.check.diff import Diff
from seatrial.check.findings import Finding
from seatrial.core import cache


@dataclass(frozen=True)
class History:
    rounds: int = 0
    findings: tuple[Finding, ...] = ()
    """Those that were fixed on the way, and the blocking ones that were not."""


def _entry(diff: Diff) -> AbstractAsyncContextManager[Path]:
    return cache.entry("repairs", cache.digest(diff.base.tree.id, diff.head.id))


async def recall(diff: Diff) -> History:
    async with _entry(diff) as folder:
        return cache.load(folder / "history.json", History) or History()


async def remember(diff: Diff, rounds: int, findings: Iterable[Finding]) -> None:
    kept = (
        each.now("open") if each.state == "accepted" else each  # that holds for one run only
        for each in findings
        if each.state == "fixed" or (each.blocking and each.state != "dismissed")
    )
    history = History(rounds, tuple(kept))
    async with _entry(diff) as folder:
        cache.save(folder / "history.json", history)
        cache.measure(folder)
