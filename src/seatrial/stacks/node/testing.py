"""Running a project's suites, or picked tests, and joining their results."""

import glob
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.folders import relative, within
from seatrial.stacks.junit import run_command
from seatrial.stacks.language import Role
from seatrial.stacks.node.imports import specifiers_in
from seatrial.stacks.node.jobs import out_dirs
from seatrial.stacks.node.language import SCRIPT
from seatrial.stacks.node.packages import TYPED, Layout, Package
from seatrial.stacks.node.roles import role
from seatrial.stacks.node.runners import OUTSIDE, Picks, run_suite
from seatrial.stacks.node.scripts import Step
from seatrial.stacks.node.shell import script_variables
from seatrial.stacks.node.suites import Plan, Runner, Suite, bare_suite, declared_runner
from seatrial.stacks.results import Pick, Request, Result, Run
from seatrial.stacks.workspace import Workspace

_LOADS_TYPES = re.compile(r"tsx|ts-node|ts-mocha|swc|babel|register|-types|\.[cm]?ts\b")
_IMPORTED: dict[str, Runner] = {
    "vitest": "vitest",
    "@jest/globals": "jest",
    "node:test": "node",
    "tape": "tape",
}


def _imported(tree: Tree, path: str) -> Runner | None:
    return next((_IMPORTED[n] for n in specifiers_in(tree, path) if n in _IMPORTED), None)


def candidates(tree: Tree, layout: Layout, plans: Sequence[Plan], path: str) -> list[Suite]:
    """The suites that a file of tests may belong to."""
    package, named = layout.owner(path), _imported(tree, path)
    every = [suite for plan in plans for suite in plan.suites if named in (None, suite.runner)]
    for holder in (package, layout.root):
        if suites := [each for each in every if layout.owner(each.step.folder) == holder]:
            return suites
    return [bare_suite(named or declared_runner(layout, package), package.folder, [])]


@dataclass(frozen=True)
class Tester:
    workspace: Workspace
    request: Request
    layout: Layout
    plans: Sequence[tuple[Package, Plan]]

    async def run(self) -> Run:
        picks = self.request.picks
        runs = [run async for run in (self._all() if picks is None else self._picked(picks))]
        results, earlier = [], Counter[str]()
        wanted = defaultdict[str, list[Pick]](list)
        for pick in picks or ():
            wanted[pick.file].append(pick)
        for run in runs:
            for result in run.results:
                # Two suites may run one file, as with two settings.
                suffix = f" run {earlier[result.id] + 1}" if earlier[result.id] else ""
                if picks is None or not run.per_test or _was_picked(result, wanted[result.file]):
                    results.append(replace(result, case=(result.case + suffix).strip()))
            earlier.update({result.id for result in run.results})
        return Run(
            tuple(results),
            "; ".join(run.command for run in runs),
            sum(run.seconds for run in runs),
            "\n".join(run.error for run in runs if run.error),
            next((run.limit for run in runs if run.limit), None),
            any(run.per_test for run in runs) or not runs,
        )

    async def _all(self) -> AsyncIterator[Run]:
        covered = set[Package]()
        for package, plan in self.plans:
            if package in covered:
                continue
            for suite in plan.suites:
                run = await self._suite(suite, None)
                covered.update(self.layout.owner(result.file) for result in run.results)
                yield run
            for step in plan.opaque:
                yield await self._opaque(step)

    async def _picked(self, picks: Sequence[Pick]) -> AsyncIterator[Run]:
        tree, plans = self.workspace.tree, [plan for _, plan in self.plans]
        groups = defaultdict[tuple[Suite, ...], dict[str, list[tuple[str, ...]]]](dict)
        opaque: list[Step] = []
        for pick in (each for each in picks if each.file in tree):
            suites = tuple(candidates(tree, self.layout, plans, pick.file))
            steps = [s for plan in plans for s in plan.opaque if within(pick.file, s.folder)]
            if steps and not suites[0].step.scripts and not _imported(tree, pick.file):
                opaque += steps
            else:
                groups[suites].setdefault(pick.file, []).append(pick.name)
        for step in dict.fromkeys(opaque):
            yield await self._opaque(step)
        for suites, files in groups.items():
            left = dict(files)
            for suite in suites if len(suites) > 1 else ():
                listed = suite.runner in ("node", "tape")
                if own := {f: names for f, names in files.items() if not listed or suite.names(f)}:
                    yield (run := await self._suite(suite, own, force=False))
                    left = {f: n for f, n in left.items() if all(r.file != f for r in run.results)}
            if left:
                yield await self._suite(suites[0], left)

    async def _suite(self, suite: Suite, picks: Picks | None, *, force: bool = True) -> Run:
        tree, package = self.workspace.tree, self.layout.owner(suite.step.folder)
        if picks:
            picks = {await self._compiled(package, suite, f): names for f, names in picks.items()}
            suite = _for_types(tree, suite, picks)
        run = await run_suite(self.workspace, self.request, suite, picks, force=force)
        results = (replace(result, file=_source(tree, result.file)) for result in run.results)
        # `node --test` also runs the helpers in a folder of tests.
        kept = (
            r
            for r in results
            if r.name != (SCRIPT,) or r.status == "failed" or _is_test(tree, suite, r.file)
        )
        return replace(run, results=tuple(kept))

    async def _compiled(self, package: Package, suite: Suite, path: str) -> str:
        """The file that a runner is to load for `path`, where tests run from tsc's output."""
        tree, line = self.workspace.tree, suite.step.line
        if not path.endswith(TYPED) or suite.runner == "vitest" or _LOADS_TYPES.search(line):
            return path
        name = re.sub(r"\.([cm]?)tsx?$", r".\1js", posixpath.basename(path))
        settings = line + str(package.data.get(suite.runner))
        for folder in out_dirs(tree, package):
            if suite.runner in ("node", "mocha") or relative(folder, package.folder) in settings:
                for found in await self.workspace.lease.read(f"{folder}/**/{glob.escape(name)}"):
                    if _source(tree, found) == path:
                        return found
        return path

    async def _opaque(self, step: Step) -> Run:
        env = {**self.workspace.env, **script_variables(self.workspace, step)}
        there = replace(self.workspace, folder=step.folder, env=env)
        return await run_command(there, self.request, step.line, None)


def _is_test(tree: Tree, suite: Suite, path: str) -> bool:
    return "--test" not in suite.step.words or role(tree, path) is Role.TEST


def _for_types(tree: Tree, suite: Suite, picks: Picks) -> Suite:
    """A call of Node that has no way to load TypeScript gets tsx, where the picks need it."""
    step = suite.step
    is_bare = not step.scripts and has_types(tree, step.folder)
    is_needed = is_bare or any(file.endswith(TYPED) for file in picks)
    has_loader = _LOADS_TYPES.search(step.line) or re.search(r" --(import|\S*loader)\b", step.line)
    if step.program != "node" or has_loader or not is_needed:
        return suite
    return replace(suite, step=replace(step, words=("tsx", *step.words[1:])))


def has_types(tree: Tree, folder: str) -> bool:
    typed = (path for path in tree.files if within(path, folder) and path.endswith(TYPED))
    return any(not re.search(r"\.(d|test-d|tst)\.[cm]?ts$|(^|/)types?/", path) for path in typed)


@per_tree
def _source(tree: Tree, path: str) -> str:
    """The file of the tree that `path` was compiled from, or else `path`."""
    if path in tree.entries:
        return path
    stem = posixpath.splitext(path)[0]
    name = posixpath.basename(stem)
    found = [p for p in tree.files if posixpath.splitext(posixpath.basename(p))[0] == name]

    def likeness(other: str) -> tuple[int, int]:
        ours, theirs = stem.split("/"), posixpath.splitext(other)[0].split("/")
        ends = posixpath.commonprefix([ours[::-1], theirs[::-1]])
        return len(posixpath.commonprefix([ours, theirs])), len(ends)

    return max(found, key=likeness, default=path)


def _was_picked(result: Result, picks: Sequence[Pick]) -> bool:
    if not result.name or result.name[-1] == OUTSIDE:
        return True
    return any(
        len(pick.name) <= len(result.name)
        and all(part in ("*", own) for part, own in zip(pick.name, result.name, strict=False))
        for pick in picks
    )
