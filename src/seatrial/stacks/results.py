"""What a stack is asked to run, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Status = Literal["passed", "failed", "skipped"]
CheckKind = Literal["build", "typecheck", "lint"]
BUILD_FAILED = "The build failed."


@dataclass(frozen=True, order=True)
class Pick:
    """A test file, or those of its tests whose names start with `name`, with all their cases."""

    file: str
    name: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    picks: tuple[Pick, ...] | None = None
    """None for the project's whole suite, exactly as it is configured.

    Picked files run even where the project's configuration would not find them, and no other
    test runs, so far as the runner can select them.
    """
    test_seconds: float = 60
    """A test that takes longer fails as hung."""
    trace: bool = False
    """Whether the tree holds `Stack.marker` statements, which `Result.entered` then reports."""
    changed: tuple[str, ...] = ()
    """Source files that must load from this tree, if they load at all: else it is an error."""


@dataclass(frozen=True)
class Result:
    """How one test ended. A file that did not load is one failed result with no name."""

    file: str
    """From the repository's root."""
    name: tuple[str, ...]
    """Its classes or suites, then its own function name or title."""
    status: Status
    """An expected failure is skipped. An error in set-up or tear-down is a failure."""
    case: str = ""
    """What tells it from others of that name: its parameters, or else "#2", "#3"…"""
    message: str = ""
    seconds: float = 0.0
    hung: bool = False
    entered: frozenset[int] | None = None
    """The markers that it reached, imports aside. None where the runner cannot show that."""

    @cached_property
    def id(self) -> str:
        return "::".join((self.file, *self.name)) + (f"[{self.case}]" if self.case else "")

    @property
    def pick(self) -> Pick:
        return Pick(self.file, self.name)


@dataclass(frozen=True)
class Run:
    """One run of tests. No tests at all is an empty run, not an error."""

    results: tuple[Result, ...] = ()
    command: str = ""
    """The command as the project's own developers would type it."""
    seconds: float = 0.0
    error: str = ""
    """Why the runner did not reach its normal end, with its output. Results may be missing."""
    limit: str | None = None
    """The sandbox's limit that stopped it, if one did."""
    per_test: bool = True
    """False where only an exit code is known, which then stands as a single result."""
    wrong_copy: bool = False
    """Whether `error` is that the tests load changed code from elsewhere."""

    @cached_property
    def by_id(self) -> Mapping[str, Result]:
        return {result.id: result for result in self.results}

    def outcome(self, test: Result) -> Result | None:
        """How a test ended in this run. A file or a suite that did not load fails it."""
        if found := self.by_id.get(test.id):
            return found
        for depth in range(len(test.name)):
            whole = self.by_id.get(Result(test.file, test.name[:depth], "failed").id)
            if whole and whole.status == "failed":
                return whole
        if self.error.startswith(BUILD_FAILED):
            return Result(test.file, (), "failed", message=self.error)
        return None


@dataclass(frozen=True)
class Problem:
    """One complaint of a compiler, type checker or linter."""

    file: str
    line: int
    message: str
    """With the rule's code, and with no line number or path in it, so that it can be compared."""


@dataclass(frozen=True)
class Check:
    kind: CheckKind
    command: str
    problems: tuple[Problem, ...] = ()
    """A failure that names no file is one problem whose file is ""."""
    skipped: str = ""
    """Why it could not run, if so."""
