"""The order of one project's proof: cheap, telling runs first, and the rest side by side."""

import asyncio
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from seatrial.core import events
from seatrial.core.errors import CannotRun
from seatrial.core.text import count
from seatrial.proof import affected
from seatrial.proof.case import Case, picks_of, together
from seatrial.proof.findings import finding
from seatrial.proof.holding import to_hold
from seatrial.proof.receipt import Scope, Step
from seatrial.proof.regressions import Comparison
from seatrial.proof.runner import describe, tally
from seatrial.proof.special_case import special_cases
from seatrial.proof.validation import validate
from seatrial.proof.witness import Hearing
from seatrial.repo import syntax
from seatrial.stacks.results import Pick, Result, Run

QUICK_SUITE_SECONDS = 3
"""A suite this quick is held in full whenever any test changed."""
FEWEST_FOR_A_THIN_RUN = 5


@dataclass
class Trial:
    case: Case
    scope: Scope
    extra: Sequence[str]
    """Test files to run whatever the project's configuration includes."""
    exempt: Collection[str]
    _witnesses: list[Result] = field(default_factory=list)

    async def run(self) -> None:
        case = self.case
        files = (
            affected.affected_tests(case.split, case.stack) if self.scope == "affected" else None
        )
        old, new = (
            None if files is None else [Pick(path) for path in sorted(files) if path in tree]
            for tree in (case.base, case.head)
        )
        before = case.runner.before(old)
        built = await case.runner.environment.built(case.head)
        case.record.steps.append(
            Step("install", built.installed.summary, "done", case.stack.folder)
        )
        first = await self._new_tests()
        _, comparison, _ = await together(
            self._hear(first, alone=True), self._suite(before, old, new), validate(case)
        )
        assert comparison
        case.record.stop_if_refused()
        await self._hear(self._other_candidates(comparison, first), alone=False)
        self._require_suite(comparison.after)
        await self._needs_support(first, comparison)
        self._guard()

    async def _new_tests(self) -> list[Result]:
        """Run the new and changed tests alone, and refuse the change at once if one fails."""
        case = self.case
        picks = case.own([*case.catalog.picks(), *map(Pick, self.extra)])
        if not picks:
            return []
        with events.stage("new tests", "with the change") as stage:
            run = await case.run(case.head, picks)
            stage.output, stage.failed = describe(run), _has_failures(run)
        case.log("new tests", run)
        if run.wrong_copy:
            raise CannotRun(run.error)
        changed = [t for t in run.results if case.catalog.is_changed(t) or t.file in self.extra]
        case.record.not_witnesses |= {t.id: "is skipped" for t in changed if t.status == "skipped"}
        if failing := [test for test in changed if test.status == "failed"]:
            await self._refuse_new(failing)
        case.record.stop_if_refused()
        return [test for test in changed if test.status == "passed"]

    async def _refuse_new(self, failing: Sequence[Result]) -> None:
        """Report those that are new or rewritten. The suite decides about the others."""
        case, catalog = self.case, self.case.catalog
        old = {test: catalog.predecessor(test) for test in failing if test.file}
        run = await case.run(case.base, picks_of(filter(None, old.values())))
        for test, was in old.items():
            then = was and run.outcome(was)
            is_new = not run.error and (then is None or then.status == "skipped")
            rewritten = catalog.find(case.head, test) in catalog.changed
            if is_new or (then and then.status == "passed" and rewritten):
                message = f"{'fails' if test.name else 'does not load'} with the change."
                case.report("new-test-fails", test, message, test.message)

    async def _hear(self, tests: Sequence[Result], *, alone: bool) -> None:
        self._witnesses += await Hearing(self.case, tests, alone).hold()
        self.case.record.stop_if_refused()

    async def _suite(
        self, running: asyncio.Task[Run], old: Sequence[Pick] | None, new: Sequence[Pick] | None
    ) -> Comparison:
        case = self.case
        altered = to_hold(case.catalog)
        quick = (await case.runner.suite_seconds() or math.inf) < QUICK_SUITE_SECONDS
        held_picks = old if altered is None or quick else case.own(altered)
        after, held = await together(self._after(new), self._held(held_picks))
        before = await asyncio.shield(running)
        case.log("before", before)
        case.log("after", after)
        case.record.before += (test for test in before.results if test.name)
        case.record.after += (test for test in after.results if test.name)
        self._require_runs(before, after)
        if held_picks != old and (after.seconds < QUICK_SUITE_SECONDS or not after.per_test):
            held_picks, held = old, await self._held(old)
        case.log("held", held)
        comparison = Comparison(case, old, before, after, altered)
        await comparison.judge(held if held.command else None, held_picks)
        case.record.stop_if_refused()
        self._notice_thin_run(after, whole=new is None)
        return comparison

    async def _after(self, picks: Sequence[Pick] | None) -> Run:
        case = self.case
        estimate = await case.runner.estimate(case.runner.request(picks))
        what = "the whole suite" if picks is None else count(len(picks), "affected test file")
        with events.stage("after", estimate or what) as stage:
            run = await case.run(case.head, picks)
            stage.output, stage.failed = describe(run), _has_failures(run)
        return run

    async def _held(self, picks: Sequence[Pick] | None) -> Run:
        case = self.case
        if case.split.held == case.head or (picks is not None and not picks):
            return Run()
        with events.stage("held", "the old tests on the new source") as stage:
            run = await case.run(case.split.held, picks)
            stage.output, stage.failed = describe(run), _has_failures(run)
        return run

    def _require_runs(self, before: Run, after: Run) -> None:
        """A runner that fails on the base is the environment's fault; after it, the change's."""
        record, label = self.case.record, self.case.stack.label
        if after.wrong_copy:
            raise CannotRun(after.error)
        if "time" in (before.limit, after.limit):
            record.add(
                finding("out-of-time", f"The suite of {label} outran its time.", output=after.error)
            )
            record.note("Tests that the suite did not reach were not compared.")
        elif before.error and (after.error or not before.results):
            raise CannotRun(f"The tests of {label} do not run on the base.\n{before.error}")
        elif not after.per_test and tally([*before.results, *after.results]).failed == 2:
            message = f"`{after.command}` fails with the change and without it."
            raise CannotRun(f"{message}\n{after.results[0].message}")
        elif after.error:
            message = f"The tests of {label} run to their end on the base, and not with the change."
            record.add(finding("run-broken", message, output=after.error))
        elif before.error:
            record.note(
                f"The run on the base ended early, after {count(len(before.results), 'test')}."
            )

    def _notice_thin_run(self, after: Run, *, whole: bool) -> None:
        case = self.case
        if not after.per_test or after.error:
            return
        ran = {result.file for result in after.results if result.name}
        files = affected.test_files(case.split, case.stack) if whole and "" not in ran else []
        silent = [path for path in files if path not in ran and path not in self.extra]
        not_run = sum(len(case.catalog.written(case.head, path)) for path in silent)
        case.record.not_run += not_run
        counts = tally(after.results)
        idle = not_run + counts.skipped
        few_files = len(silent) >= FEWEST_FOR_A_THIN_RUN and len(silent) > 2 * len(ran)
        mostly_failed = counts.failed >= FEWEST_FOR_A_THIN_RUN and counts.failed > counts.passed
        mostly_idle = idle >= FEWEST_FOR_A_THIN_RUN and idle > 3 * counts.passed
        if mostly_failed or mostly_idle or few_files or (counts.failed and not counts.passed):
            unheard = f"{count(len(silent), 'file')} of tests gave no result"
            message = f"The run says little: {describe(after)}, and {unheard}."
            failure = next(
                (result.message for result in after.results if result.status == "failed"), ""
            )
            case.record.add(
                finding(
                    "thin-run",
                    message,
                    next(iter(silent), ""),
                    about=case.stack.folder,
                    output=failure,
                )
            )

    def _other_candidates(self, comparison: Comparison, heard: Sequence[Result]) -> list[Result]:
        """Tests that only the suite revealed: generated ones, and old ones that now pass."""
        passed = {test.id for test in comparison.before.results if test.status == "passed"}
        unchanged = {new.id for id, new in comparison.successors.items() if id in passed}
        done = {test.id for test in heard} | self.case.record.flaky
        return [
            test
            for test in comparison.after.results
            if test.status == "passed" and test.id not in done
            if test.id not in unchanged or self.case.catalog.is_changed(test)
        ]

    def _require_suite(self, after: Run) -> None:
        """A witness has to pass among the project's own tests, unless a producer named its file."""
        record, ran = self.case.record, after.by_id
        for test in [each for each in self._witnesses if each.id not in ran]:
            if test.file in self.extra:
                record.note(f"The project's own test command does not run {test.file}.")
            elif not after.error:
                self._witnesses.remove(test)
                record.dismiss(test.id, "is not run by the project's own test command")
        if self._witnesses and not after.per_test:
            message = "An exit code shows neither which test failed before nor that none was lost."
            record.add(finding("exit-code-only", message, about=self.case.stack.folder))

    async def _needs_support(self, first: Sequence[Result], comparison: Comparison) -> None:
        case = self.case
        tests = {
            t.id: t
            for t in (*first, *self._witnesses, *comparison.newcomers)
            if t.status == "passed"
        }
        if not tests or case.split.unaided == case.head:
            return
        run = await case.run(case.split.unaided, picks_of(tests.values()), like=case.head)
        for test in tests.values():
            found = run.outcome(test)
            if found is None or found.status != "passed":
                message = "passes only with the changed hooks or configuration."
                case.report("needs-support", test, message, found.message if found else run.error)

    def _guard(self) -> None:
        case = self.case
        nodes = [
            w.definition.node for t in self._witnesses if (w := case.catalog.find(case.head, t))
        ]
        # A witness's input may stand in a table or a constant beside it.
        for path in {test.file for test in self._witnesses}:
            added = case.split.checks.added_lines(path) if path in case.catalog.files else {}
            root = syntax.parse(path, case.head.read(path))
            nodes += (
                [leaf for leaf in syntax.leaves(root) if syntax.line_of(leaf) in added]
                if root and added
                else []
            )
        case.record.add(*special_cases(case.code, nodes, self.exempt))


def _has_failures(run: Run) -> bool:
    return bool(run.error or tally(run.results).failed)
