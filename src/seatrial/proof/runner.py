"""Running one project's trees for a gate, and remembering what they showed."""

import asyncio
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from seatrial.core import cache, events
from seatrial.core.errors import CannotRun
from seatrial.core.text import count
from seatrial.proof.receipt import Tally
from seatrial.repo.tree import Tree
from seatrial.stacks.environment import Environment
from seatrial.stacks.results import Check, Pick, Request, Result, Run

SLOW_SECONDS = 20
KEPT_RUNS = 40


def tally(results: Sequence[Result]) -> Tally:
    statuses = Counter(result.status for result in results)
    return Tally(statuses["passed"], statuses["failed"], statuses["skipped"])


def describe(run: Run) -> str:
    counts = tally(run.results)
    parts = [f"{counts.passed:,} passed"] if counts.passed or not counts.failed else []
    parts += [
        f"{n:,} {word}" for n, word in ((counts.failed, "failed"), (counts.skipped, "skipped")) if n
    ]
    return ", ".join(parts + ["did not finish"] * bool(run.error))


@dataclass
class Runner:
    environment: Environment
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(os.cpu_count() or 1))
    """For the many short runs, so that they don't starve the suite."""
    _runs: dict[object, Run] = field(default_factory=dict)
    _checks: dict[object, list[Check]] = field(default_factory=dict)
    _shared: dict[object, asyncio.Task[Run]] = field(default_factory=dict)

    @property
    def base(self) -> Tree:
        return self.environment.base.tree

    @property
    def _contents(self) -> str:
        return self.environment.contents.of(self.base).id

    def request(self, picks: Sequence[Pick] | None = None) -> Request:
        return Request(
            picks if picks is None else tuple(picks), self.environment.project.test_seconds
        )

    async def run(
        self, tree: Tree, request: Request, like: Tree | None = None, attempt: int = 0
    ) -> Run:
        """Only another `attempt` runs the same thing again."""
        key = tree, request, like or tree, attempt
        if key not in self._runs:
            if request.picks == ():
                return Run()
            await self.environment.built(like or tree)
            async with self.slots if request.picks else nullcontext():
                self._runs[key] = await self.environment.test(tree, request, like)
        return self._runs[key]

    async def check(
        self, tree: Tree, changed: Sequence[str], like: Tree | None = None
    ) -> list[Check]:
        key = tree, tuple(changed), like or tree
        if key not in self._checks:
            self._checks[key] = await self.environment.check(tree, changed, like)
        return self._checks[key]

    def before(self, picks: Sequence[Pick] | None = None) -> "asyncio.Task[Run]":
        """The base's run, from the cache if it can be. It goes on when a proof is given up."""
        request = self.request(picks)
        if request not in self._shared:
            self._shared[request] = self.environment.background(self._before(request))
        return self._shared[request]

    async def _before(self, request: Request) -> Run:
        path = await self._file("before", self._contents, request)
        if known := cache.load(path, Run):
            return known
        with events.stage(
            "before", await self.estimate(request) or "the tests on the base"
        ) as stage:
            run = await self.run(self.base, request)
            stage.output = describe(run)
        if not run.error:
            cache.save(path, run)
            for old in sorted(path.parent.glob("before-*"), key=os.path.getmtime)[:-KEPT_RUNS]:
                old.unlink(missing_ok=True)
            if request.picks is None:
                cache.save(await self._file("seconds"), run.seconds)
        return run

    async def works(self) -> bool:
        """Whether any test passes on the base."""
        with suppress(CannotRun):
            return tally((await asyncio.shield(self.before())).results).passed > 0
        return False

    async def suite_seconds(self) -> float | None:
        """How long the whole suite took when it last ran on a base."""
        return cache.load(await self._file("seconds"), float)

    async def estimate(self, request: Request) -> str:
        """How long the suite takes, if it is known to be slow."""
        seconds = await self.suite_seconds() or 0
        if request.picks is not None or seconds < SLOW_SECONDS:
            return ""
        about = count(round(seconds / 60), "minute") if seconds > 90 else f"{seconds:.0f} s"
        return f"the whole suite, about {about} (--scope affected is quicker)"

    async def flaky(self, *found: str) -> set[str]:
        """The tests known to flip on this base, to which `found` is added."""
        path = await self._file("flaky", self._contents)
        known = {*(cache.load(path, list[str]) or ()), *found}
        if found:
            cache.save(path, sorted(known))
        return known

    async def _file(self, kind: str, *key: object) -> Path:
        """A file beside the base's environment, which no sandbox can see."""
        environment = self.environment
        folder = (await environment.built(self.base)).folder / "results"
        folder.mkdir(exist_ok=True)
        inputs = environment.project, environment.contents.mounted, environment.settings.limits
        return folder / f"{kind}-{cache.digest(*key, *inputs)}.json"
