"""Finding witnesses: tests that enter the code, fail without the change and pass with it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from seatrial.core import events
from seatrial.core.text import count
from seatrial.proof.affected import dependants
from seatrial.proof.case import Case, picks_of, together
from seatrial.proof.code import Edited
from seatrial.proof.hollow import hollow
from seatrial.proof.reading import names_read, words, words_in
from seatrial.proof.receipt import Witness, WitnessKind
from seatrial.repo.tree import Tree
from seatrial.stacks.cases import UNBUILT
from seatrial.stacks.language import Role
from seatrial.stacks.results import Result, Run

PASSES_ALONE = 5
FAILURES_OF_NEW, FAILURES_OF_OLD = 2, 5
"""An old test that failed may have been picked for being flaky, so it has more to show."""
MOST_TRACED_FILES = 2000
_AS_TEXT = re.compile(
    r"(\w+)\.(?:toString\(|__doc__|__annotations__|__(?:kw)?defaults__)"
    r"|(?:\b(?:String|signature|getfullargspec|get_type_hints)\(|\$\{)[\w.]*?(\w+)[)}]"
)
"""Finds the name of a function whose text or signature a test looks at."""


@dataclass
class Hearing:
    """Puts tests that pass with the change through every condition of being a witness."""

    case: Case
    tests: Sequence[Result]
    passed_alone: bool
    """Whether these tests were run apart from the suite already."""
    _failures: dict[str, Result] = field(default_factory=dict)
    _kinds: dict[str, WitnessKind] = field(default_factory=dict)
    _entered: dict[str, tuple[str, ...] | None] = field(default_factory=dict)
    _dismissed: dict[str, str] = field(default_factory=dict)

    async def hold(self) -> list[Result]:
        """Record the witnesses, and why each other test is none. Returns the witnesses."""
        if not self.tests:
            return []
        with events.stage("red", f"{count(len(self.tests), 'test')} without the change") as stage:
            await self._red()
            stage.output = f"{len(self._failures)} of {len(self.tests)} failed without the change"
        self._read()
        if standing := self._standing():
            with events.stage(
                "witness", f"{count(len(standing), 'test')}, again and alone"
            ) as stage:
                await together(
                    *(
                        step(standing)
                        for step in (
                            self._classify,
                            self._ablate,
                            self._trace,
                            self._red_again,
                            self._repeat,
                        )
                    )
                )
                stage.output = count(len(self._standing()), "witness")
        record = self.case.record
        record.not_witnesses |= self._dismissed
        for test in self._standing():
            failure, line = self._failures[test.id].message, self.case.catalog.line(test)
            kind, entered = self._kinds[test.id], self._entered[test.id]
            record.witnesses.append(
                Witness(test.id, kind, test.file, line, failure, PASSES_ALONE + 1, entered)
            )
        return self._standing()

    def _standing(self) -> list[Result]:
        return [test for test in self.tests if test.id not in self._dismissed]

    def _dismiss(self, test: Result, why: str) -> None:
        self._dismissed.setdefault(test.id, why)

    async def _outcomes(
        self, tree: Tree, tests: Sequence[Result], attempt: int = 0, like: Tree | None = None
    ) -> tuple[Run, dict[str, Result]]:
        """Run tests that may fail. Where one ends the runner, those after it get another run."""
        # A hang is a failure, but slowness on a busy machine must not pass for one.
        seconds = 5 + 20 * max(test.seconds for test in tests)
        run = await self.case.run(
            tree, picks_of(tests), attempt=attempt, like=like, seconds=round(seconds)
        )
        found = {test.id: each for test in tests if (each := run.outcome(test))}
        rest = [test for test in tests if test.id not in found]
        if run.error and rest and picks_of(rest) != picks_of(tests):
            found |= (await self._outcomes(tree, rest, attempt, like))[1]
        return run, found

    async def _red(self) -> None:
        run, found = await self._outcomes(self.case.split.red, self.tests)
        self.case.log("red", run)
        for test in self.tests:
            if test.id not in found or found[test.id].status == "skipped":
                self._dismiss(test, "does not run without the change")
            elif found[test.id].status == "passed":
                self._dismiss(test, "passes without the change too")
            else:
                self._failures[test.id] = found[test.id]

    def _text(self, test: Result) -> str:
        written = self.case.catalog.find(self.case.head, test)
        return written.text if written else ""

    def _read(self) -> None:
        case = self.case
        functions = {each.new.name[-1] for each in case.code.functions}

        def reads_source(code: str) -> bool:
            shown = {name for found in _AS_TEXT.findall(code) for name in found}
            return bool(case.stack.language.reads_source.search(code) or shown & functions)

        files = {test.file for test in self._standing() if test.file}
        tainted = {path for path in files if reads_source(case.catalog.added_helpers(path))}
        for test in self._standing():
            text, message = self._text(test), self._failures[test.id].message
            if test.file in tainted or reads_source(text):
                self._dismiss(test, "reads the text of the source")
            elif "version" in text.lower() and any(v in message for v in case.code.new_versions):
                self._dismiss(test, "fails without the change only on the version number")
            elif why := hollow(case.code, case.catalog.find(case.head, test)):
                self._dismiss(test, why)

    async def _red_again(self, tests: Sequence[Result]) -> None:
        old = any(not self.case.catalog.is_changed(test) for test in tests)
        attempts = range(1, FAILURES_OF_OLD if old else FAILURES_OF_NEW)
        for _, found in await together(
            *(self._outcomes(self.case.split.red, tests, n) for n in attempts)
        ):
            for test in tests:
                if test.id not in found or found[test.id].status != "failed":
                    self._dismiss(test, "is flaky without the change")
                    self.case.record.flaky.add(test.id)

    async def _repeat(self, tests: Sequence[Result]) -> None:
        # One more of the passes is the traced run's.
        attempts = range(1, PASSES_ALONE - self.passed_alone)
        await together(*(self._pass_again(tests, attempt) for attempt in attempts))

    async def _pass_again(self, tests: Sequence[Result], attempt: int) -> None:
        case = self.case
        run = await case.run(case.head, picks_of(tests), attempt=attempt)
        for test in tests:
            found = run.outcome(test)
            if found is None or found.status != "passed":
                self._dismiss(test, "does not pass every time with the change")
                if found and found.status == "failed" and case.catalog.is_changed(test):
                    message = "fails some of the time with the change, or when run alone."
                    case.report("new-test-fails", test, message, found.message)

    async def _ablate(self, tests: Sequence[Result]) -> None:
        """A test may call the changed code, and yet fail only on a value that nothing uses."""
        code = self.case.code
        if (
            any(e.old and e.new.kind == "variable" for e in code.edited)
            and not code.acts_outside_functions
        ):
            tree = code.variant(
                restore=code.functions, empty=[e for e in code.functions if not e.old]
            )
            _, found = await self._outcomes(tree, tests, like=self.case.head)
            for test in tests:
                if test.id in found and found[test.id].status == "passed":
                    self._dismiss(test, "passes with the changed functions as they were")

    def _needs_new_name(self, test: Result, failure: Result) -> bool:
        """Whether the test may have failed only because it asks for something new by name."""
        case = self.case
        written = case.catalog.find(case.head, test)
        if (
            failure.message.startswith(UNBUILT)
            or words(self._text(test)) & case.code.new_definitions
        ):
            return True
        if written and names_read(written.definition.body) & case.code.newly_readable:
            return True
        files = [test.file, *case.split.paths(Role.SUPPORT)]
        asked = {w for path in files for w in words_in(case.head, path) & case.code.new_words}
        if not failure.name:
            # A compiler also refuses a call whose signature is new.
            asked |= {each.new.name[-1] for each in case.code.functions} & words(self._text(test))
            return bool(asked & (words(failure.message) | case.code.new_definitions))
        missing = filter(case.stack.language.missing_name.search, failure.message.splitlines())
        return bool(asked & words(" ".join(missing)))

    async def _classify(self, tests: Sequence[Result]) -> None:
        """Give the old behaviour the new names: a test that still fails shows a real change."""
        code, head = self.case.code, self.case.head
        self._kinds |= {test.id: "changed-behaviour" for test in tests}
        doubtful = [t for t in tests if self._needs_new_name(t, self._failures[t.id])]
        if not doubtful:
            return
        _, found = await self._outcomes(code.only_new_names(), doubtful, like=head)
        content, lacking = [], []
        for test in doubtful:
            result = found.get(test.id)
            if result and result.status != "failed":
                content.append(test)
            elif (
                not result
                or not result.name
                or self.case.stack.language.missing_name.search(result.message)
            ):
                lacking.append(test)
            else:
                self._failures[test.id] = result
        self._kinds |= {test.id: "new-code" for test in content + lacking}
        why = "fails only because a name is new, and passes with the new code emptied"
        await self._must_fail(code.only_new_names(empty=True), content, why)
        await self._must_fail(code.variant(empty=code.functions), lacking, why)

    async def _must_fail(self, tree: Tree, tests: Sequence[Result], why: str) -> None:
        found = (await self._outcomes(tree, tests, like=self.case.head))[1] if tests else {}
        for test in tests:
            result = found.get(test.id)
            if result is None or result.status != "failed":
                self._dismiss(test, why)
            elif not result.name or result.message.startswith(UNBUILT):
                self._dismiss(test, "does not load with the new code emptied, which shows nothing")

    async def _entries(
        self, functions: Sequence[Edited], tests: Sequence[Result]
    ) -> dict[str, tuple[str, ...] | None]:
        """The functions that each test enters; None where the traced run could not show it."""
        case, tree = self.case, self.case.code.traced(functions)
        run = await case.run(tree, picks_of(tests), like=case.head, trace=True)

        def entered(result: Result | None) -> tuple[str, ...] | None:
            if result is None or result.status != "passed" or result.entered is None:
                return None
            if functions and tree == case.head:
                return None
            return tuple(
                functions[n].label for n in sorted(result.entered) if 0 <= n < len(functions)
            )

        return {test.id: entered(run.by_id.get(test.id)) for test in tests}

    async def _trace(self, tests: Sequence[Result]) -> None:
        code = self.case.code
        self._entered |= await self._entries(code.functions, tests)
        if untraced := [test for test in tests if self._entered[test.id] is None]:
            await self._pass_again(untraced, PASSES_ALONE)
            self.case.record.note(f"Witnesses could not be traced in {self.case.stack.label}.")
            if code.functions and not code.acts_outside_functions:
                why = "passes with the changed functions emptied"
                await self._must_fail(code.variant(empty=code.functions), untraced, why)
        outside = [test for test in tests if self._entered[test.id] == ()]
        reached = (
            await self._entries(self._nearby(), outside)
            if outside and code.acts_outside_functions
            else {}
        )
        for test in outside:
            if reached.get(test.id, ()) == ():
                self._dismiss(
                    test, "enters none of the code that the change affects, except by importing it"
                )

    def _nearby(self) -> list[Edited]:
        """The functions whose behaviour a changed table, setting or data file can alter."""
        case, source = self.case, self.case.split.source
        only_code = set(source.paths) <= set(case.code.paths)
        paths = dependants(case.split, case.stack, source.paths) if only_code else case.head.files
        own = [
            p
            for p in sorted(paths)
            if case.stack.holds(p) and case.split.role(p) in (Role.SOURCE, Role.MIXED)
        ]
        return case.code.functions_in(
            [p for p in own if case.split.language(p)][:MOST_TRACED_FILES]
        )
