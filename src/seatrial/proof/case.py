"""One change in one project: what every part of the gate reads, and the record that it writes."""

import asyncio
from collections.abc import Collection, Coroutine, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from seatrial.core.errors import CannotRun
from seatrial.proof.catalog import Catalog, compact
from seatrial.proof.code import Code
from seatrial.proof.findings import FINAL, finding
from seatrial.proof.receipt import Finding, Step, Witness
from seatrial.proof.runner import Runner, describe
from seatrial.proof.split import Split, is_prose, speaks
from seatrial.repo.tree import Tree
from seatrial.stacks.base import Stack
from seatrial.stacks.results import Pick, Result, Run

T = TypeVar("T")


class Settled(Exception):
    """The verdict is known, so the slower runs can stop."""


async def together(*work: Coroutine[Any, Any, T]) -> list[T]:
    """Like `asyncio.gather`, but the first failure stops the rest and waits for it to end."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]


@dataclass
class Record:
    """What a proof has found so far, in all of its projects."""

    accept: Collection[str] = ()
    findings: dict[str, Finding] = field(default_factory=dict)
    witnesses: list[Witness] = field(default_factory=list)
    not_witnesses: dict[str, str] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    before: list[Result] = field(default_factory=list)
    after: list[Result] = field(default_factory=list)
    flaky: set[str] = field(default_factory=set)
    not_run: int = 0

    def add(self, *findings: Finding) -> None:
        for each in findings:
            accepted = each.id in self.accept and each.kind not in FINAL
            self.findings.setdefault(each.id, replace(each, accepted=accepted))

    def stop_if_refused(self) -> None:
        if any(f.verdict == "rejected" and not f.accepted for f in self.findings.values()):
            raise Settled

    def dismiss(self, id: str, why: str) -> None:
        self.witnesses = [witness for witness in self.witnesses if witness.id != id]
        self.not_witnesses[id] = why

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@dataclass(frozen=True)
class Case:
    runner: Runner
    split: Split
    code: Code
    catalog: Catalog
    record: Record

    @property
    def stack(self) -> Stack:
        return self.runner.environment.stack

    @property
    def base(self) -> Tree:
        return self.split.change.base

    @property
    def head(self) -> Tree:
        return self.split.change.head

    @property
    def is_bystander(self) -> bool:
        """Whether the change is all code of other languages, none of which this project builds."""
        split, environment = self.split, self.runner.environment
        paths = [path for path in split.change.paths if not is_prose(path)]
        foreign = all(split.language(path) and not speaks(self.stack, path) for path in paths)
        same_install = environment.manifests(self.head) == environment.manifests(self.base)
        return bool(paths) and foreign and same_install

    def own(self, picks: Iterable[Pick]) -> tuple[Pick, ...]:
        """Those of the picks that are in this project."""
        return compact(pick for pick in picks if self.split.stack(pick.file) is self.stack)

    async def run(
        self,
        tree: Tree,
        picks: Sequence[Pick] | None,
        *,
        attempt: int = 0,
        like: Tree | None = None,
        seconds: float | None = None,
        trace: bool = False,
    ) -> Run:
        """Run tests on one of the trees that this change gives rise to."""
        request = self.runner.request(picks)
        if tree != self.base:
            request = replace(request, trace=trace, changed=tuple(self.code.paths))
        if seconds:
            request = replace(request, test_seconds=min(seconds, request.test_seconds))
        return await self.runner.run(tree, request, like or await self._like(tree), attempt)

    async def _like(self, tree: Tree) -> Tree:
        """The tree whose install serves `tree`."""
        environment = self.runner.environment
        if environment.manifests(tree) == environment.manifests(self.head):
            return self.base if tree == self.base else self.head
        try:
            await environment.built(tree)
        except CannotRun:  # half of a change to the manifests need not be installable
            return self.base if tree == self.base else self.head
        return tree

    def report(self, kind: str, test: Result, message: str, output: str = "") -> None:
        """Record a finding about a test; `message` follows its id."""
        place = test.file, self.catalog.line(test)
        self.record.add(finding(kind, f"{test.id} {message}", *place, about=test.id, output=output))

    def log(self, name: str, run: Run) -> None:
        if run.command:
            step = Step(
                name,
                run.command,
                describe(run),
                self.stack.folder,
                round(run.seconds, 2),
            )
            self.record.steps.append(step)


def picks_of(results: Iterable[Result]) -> tuple[Pick, ...]:
    return compact(result.pick for result in results)
