"""Results of runners whose reports are put together after the run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from seatrial.stacks.results import Pick, Result

UNBUILT = "The code does not compile."
"""Starts the message of a test that never ran, so its failure says nothing about behaviour."""


class Numbering:
    """Puts "#2", "#3"… on each result whose id came before, so that none can hide another."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def __call__(self, result: Result) -> Result:
        unique = result
        while self._seen[unique.id]:
            self._seen[result.id] += 1
            unique = replace(result, case=f"{result.case}#{self._seen[result.id]}")
        self._seen[unique.id] = 1
        return unique


def numbered(results: Iterable[Result]) -> tuple[Result, ...]:
    return tuple(map(Numbering(), results))


def picked(results: Iterable[Result], picks: Sequence[Pick] | None) -> tuple[Result, ...]:
    """The results that `picks` ask for, and the failures of their files as a whole."""
    if picks is None:
        return tuple(results)
    wanted, files = set(picks), {pick.file for pick in picks}
    return tuple(
        each
        for each in results
        if any(Pick(each.file, each.name[:end]) in wanted for end in range(len(each.name) + 1))
        or (not each.name and each.file in files)
    )
