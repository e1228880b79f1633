"""Telling a regression from a flaky test, which is one that flips on the base."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from seatrial.core import events
from seatrial.core.text import count
from seatrial.proof.case import Case, picks_of, together
from seatrial.repo.tree import Tree
from seatrial.stacks.results import Pick, Result, Status

Setting = Literal["base, alone", "base, in the suite", "change, alone"]
FIRST_ATTEMPTS, FURTHER_ATTEMPTS = range(11, 14), range(14, 22)
"""Past those of the witnesses, whose runs are remembered by number."""
SUITE_SECONDS, MOST_SUITE_RUNS = 15, 8


@dataclass
class Reruns:
    """Repeats tests of the base that ended differently on `tree`."""

    case: Case
    tree: Tree
    suite: Sequence[Pick] | None
    seconds: float
    """How long that suite takes."""
    _seen: dict[tuple[Setting, str], set[Status | None]] = field(
        default_factory=lambda: defaultdict(set)
    )
    _siblings: dict[Pick, set[str]] = field(default_factory=lambda: defaultdict(set))

    async def steady(self, tests: Sequence[Result]) -> list[Result]:
        """Those of `tests` whose result on the base stays what it was."""
        case = self.case
        flaky = await case.runner.flaky() & {test.id for test in tests}
        if doubtful := [test for test in tests if test.id not in flaky]:
            with events.stage(
                "rerun", f"{count(len(doubtful), 'test')} that may be flaky"
            ) as stage:
                await self._repeat(doubtful)
                flaky |= {test.id for test in doubtful if self._is_flaky(test)}
                stage.output = f"{len(flaky)} of {count(len(tests), 'test')} flaky on the base"
            await case.runner.flaky(*(test.id for test in doubtful if self._flips(test.id)))
        case.record.flaky |= flaky
        return [test for test in tests if test.id not in flaky]

    async def _repeat(self, tests: Sequence[Result]) -> None:
        def settled() -> bool:
            return all(self._is_flaky(test) or self._is_plain(test) for test in tests)

        for test in tests:
            self._seen["base, in the suite", test.id].add(test.status)
        alone = picks_of(test for test in tests if test.file in self.case.base)
        sides: tuple[Setting, ...] = "base, alone", "change, alone"
        await together(
            *(self._run(side, alone, n, tests) for side in sides for n in FIRST_ATTEMPTS)
        )
        if not settled():
            await together(*(self._run("base, alone", alone, n, tests) for n in FURTHER_ATTEMPTS))
        for attempt in range(min(MOST_SUITE_RUNS, 1 + int(SUITE_SECONDS / (self.seconds + 0.1)))):
            if not settled():
                await self._run("base, in the suite", self.suite, attempt + 1, tests)

    async def _run(
        self, setting: Setting, picks: Sequence[Pick] | None, attempt: int, tests: Sequence[Result]
    ) -> None:
        tree = self.tree if setting == "change, alone" else self.case.base
        results = (await self.case.run(tree, picks, attempt=attempt)).by_id
        for result in results.values():
            self._seen[setting, result.id].add(result.status)
            self._siblings[result.pick].add(result.id)
        for test in tests:
            if test.id not in results:
                self._seen[setting, test.id].add(None)

    def _flips(self, id: str) -> bool:
        return (
            len(self._seen["base, alone", id]) > 1 or len(self._seen["base, in the suite", id]) > 1
        )

    def _recovers(self, test: Result) -> bool:
        return test.status in self._seen["change, alone", test.id]

    def _is_flaky(self, test: Result) -> bool:
        # The cases of one flaky function take turns to fail, so one that was not caught flipping
        # counts too, unless the change fails it every time.
        sibling = self._recovers(test) and any(map(self._flips, self._siblings[test.pick]))
        return self._flips(test.id) or sibling

    def _is_plain(self, test: Result) -> bool:
        """Whether the change alone decides how the test ends."""
        return self._seen["base, alone", test.id] == {test.status} and not self._recovers(test)
