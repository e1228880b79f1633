"""Whether the old tests still run and still hold."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from seatrial.proof.case import Case, picks_of
from seatrial.proof.catalog import ASSERTS
from seatrial.proof.flaky import Reruns
from seatrial.proof.moves import held_after_moves
from seatrial.proof.reading import words
from seatrial.stacks.results import Pick, Result, Run

_REWRITTEN = "fails with the change as it was written, and the change rewrites it or its data."
_CANNOT_FAIL = re.compile(
    r"(?:self \. )?assert\w*(?: \. \w+)? (?:\( )?(?:True|true|1)(?: (?:,|==) (?:True|true|1))?"
    r"(?= [)};]| ?$)|expect \( (true|1) \) \. to\w+ \( \1? ?\)"
    r"|try : (?:(?!try : ).)*? except (?:(?:AssertionError|Exception) )?: pass }(?! else)"
    r"|try { (?:(?!try { ).)*? } catch (?:\( \w+ \) )?{ }"
)


@dataclass(frozen=True)
class Comparison:
    """The same tests, run on the base and on the change."""

    case: Case
    picks: Sequence[Pick] | None
    before: Run
    after: Run
    altered: Sequence[Pick] | None
    """The files whose old tests the change may have altered; None for any."""

    @cached_property
    def successors(self) -> dict[str, Result]:
        """What became of each test of the base that still runs, under whatever name."""
        old, new = self.before.by_id, self.after.by_id
        found = {id: new[id] for id in old.keys() & new}
        unclaimed = {id: result for id, result in new.items() if id not in old}
        for test in self.before.results:
            for place in (
                self.case.catalog.successors(test) if test.id not in found and unclaimed else ()
            ):
                if moved := unclaimed.pop(replace(test, file=place.file, name=place.name).id, None):
                    found[test.id] = moved
                    break
        return found

    @cached_property
    def newcomers(self) -> list[Result]:
        """The tests of the change that did not run on the base."""
        old = self.before.by_id
        known = {new.id for id, new in self.successors.items() if old[id].status != "skipped"}
        return [result for result in self.after.results if result.id not in known]

    async def _steady(self, tests: Sequence[Result]) -> list[Result]:
        return await Reruns(self.case, self.case.head, self.picks, self.before.seconds).steady(
            tests
        )

    async def judge(self, held: Run | None, held_picks: Sequence[Pick] | None) -> None:
        """Record a finding for each test that the change made worse."""
        self._new_failures()
        broken, lost = {}, []
        for test in self.before.results:
            now = self.successors.get(test.id) or self.after.outcome(test)
            if test.status == "passed" and now and now.status == "failed":
                broken[test] = now
            elif (
                test.name and test.status != "skipped" and (now is None or now.status == "skipped")
            ):
                lost.append(test)
        for test in await self._steady(list(broken)):
            now = broken[test]
            message = (
                "passed before the change and fails with it." if now.name else "no longer loads."
            )
            self.case.report("test-broken", now, message, now.message)
        if not self.after.error:
            await self._lost(lost, held)
        if held:
            await self._held(held, held_picks)
        self._emptied()

    def _new_failures(self) -> None:
        catalog, before = self.case.catalog, self.before.by_id
        for test in self.newcomers:
            could_not_run = self.before.error or self.before.outcome(test)
            if test.status != "failed" or (
                not test.name and any(r.file == test.file for r in before.values())
            ):
                continue
            if test.id in before or not could_not_run or catalog.is_changed(test):
                self.case.report("new-test-fails", test, "fails with the change.", test.message)
            elif self.before.error:
                message = "fails, and the run on the base ended before reaching it."
                self.case.report("thin-run", test, message, self.before.error)

    async def _lost(self, tests: Sequence[Result], held: Run | None) -> None:
        """Judge the tests that are skipped or gone. A table's rows may have new labels."""
        rows = Counter(test.pick for test in self.after.results if test.status != "skipped")
        rows.subtract(test.pick for test in self.before.results if test.status != "skipped")
        old, catalog = held.by_id if held else {}, self.case.catalog
        in_file: Counter[str] = Counter()
        for pick, gained in rows.items():
            in_file[pick.file] += gained
        gone, none_fewer = [], rows.total() >= 0
        for test in tests:
            relabelled = test.id not in self.successors and rows[test.pick] >= 0
            if not relabelled and test.id not in self.successors and catalog.is_generated(test):
                relabelled = in_file[test.file] >= 0
            still = old.get(test.id)
            if not relabelled and test.id not in self.successors and none_fewer:
                relabelled = bool(still and still.status == "passed") and catalog.is_absorbed(test)
            if relabelled and still and still.status == "failed":
                self.case.report("test-rewritten", test, _REWRITTEN, still.message)
            elif not (relabelled and still and still.status == "passed"):
                gone.append(test)
        files = {test.file for test in gone} if self.case.split.configuration else catalog.files
        written = [test for test in gone if test.file in files]
        for test in written + await self._steady([t for t in gone if t.file not in files]):
            if test.status == "failed":
                self.case.report(
                    "failing-test-dropped", test, "failed before the change, and now does not run."
                )
            elif test.id in self.successors:
                self.case.report(
                    "test-skipped", test, "passed before the change and is now skipped."
                )
            else:
                self.case.report("test-gone", test, "passed before the change and no longer runs.")

    async def _held(self, held: Run, picks: Sequence[Pick] | None) -> None:
        """Judge the tests that pass with the change only in their new form."""
        case = self.case
        files = None if picks is None else {pick.file for pick in picks}
        failures = {}
        for test in self.before.results:
            now, then = self.successors.get(test.id), held.outcome(test)
            if (
                test.status == "skipped"
                or not now
                or now.status != "passed"
                or (files and test.file not in files)
            ):
                continue
            if then is None and test.status == "passed" and (held.error or files is None):
                failures[test] = held.error or "It does not run."
            elif then and then.status == "failed" and (then.name or test.status == "passed"):
                failures[test] = then.message
        for test in await self._follow_moves(failures):
            del failures[test]
        reruns = Reruns(case, case.split.held, picks, self.before.seconds)
        steady = await reruns.steady([t for t in failures if t.status == "passed"])
        # Where the change left a test's checks alone, only its source can be at fault.
        altered = None if self.altered is None else {pick.file for pick in self.altered}
        suspects = []
        for test in steady:
            if altered is None or test.file in altered:
                suspects.append(test)
            else:
                message = "fails some of the time with the change."
                case.report("test-broken", test, message, failures[test])
        # A flaky test can also fail on the base, pass with the change and fail again here.
        suspects += await reruns.steady([test for test in failures if test.status == "failed"])
        if not suspects:
            return
        unaided = await case.run(
            case.split.unaided, picks_of(self.successors[t.id] for t in suspects), like=case.head
        )
        alone = unaided.by_id if case.split.unaided != case.head else self.after.by_id
        for test in suspects:
            then = held.outcome(test)
            if then and not then.name and then.file:
                message = "no longer loads as it was written, and the change rewrites it."
                self.case.report("test-rewritten", then, message, then.message)
                continue
            now = alone.get(self.successors[test.id].id)
            if now and now.status == "passed":
                self.case.report("test-rewritten", test, _REWRITTEN, failures[test])
            else:
                message = "passes only through the changed hooks or configuration."
                self.case.report("test-masked", test, message, failures[test])

    async def _follow_moves(self, failures: Mapping[Result, str]) -> list[Result]:
        """Those that miss a name, and hold as written once they import it from its new place."""
        case, is_missing = self.case, self.case.stack.language.missing_name.search
        tests = [test for test, message in failures.items() if is_missing(message)]
        if not tests or (tree := held_after_moves(case.split)) == case.split.held:
            return []
        run = await case.run(tree, picks_of(tests))
        moved = [t for t in tests if (found := run.outcome(t)) and found.status == "passed"]
        if moved:
            case.record.note("Code moved: old tests hold only with their imports updated.")
        return moved

    def _emptied(self) -> None:
        catalog = self.case.catalog
        for test in self.before.results:
            if test.file in catalog.files and (now := self.successors.get(test.id)):
                old, new = catalog.find(catalog.base, test), catalog.find(catalog.head, now)
                if old and new and _is_hollow(new.body, old.body):
                    self.case.report(
                        "test-emptied", replace(now, case=""), "no longer asserts anything."
                    )


def _is_hollow(new: str, old: str) -> bool:
    """Whether a body lost all that can fail, and calls no new helper that might."""
    new, old = (_CANNOT_FAIL.sub("", body) for body in (new, old))
    if not ASSERTS.search(old):
        return False
    return not ASSERTS.search(new) and words(new) - words(old) <= {"pass", "return"}
