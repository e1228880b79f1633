"""Which runners a project's scripts call, and what they do first."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from seatrial.repo.tree import Tree
from seatrial.stacks.folders import join, relative
from seatrial.stacks.node.packages import Layout, Package, has_test_script, matches
from seatrial.stacks.node.roles import node_test_files
from seatrial.stacks.node.scripts import Reader, Step, part, program, unquote

Runner = Literal["vitest", "jest", "mocha", "tape", "node"]
RUNNERS: tuple[Runner, ...] = ("vitest", "jest", "mocha", "tape")
_PROGRAMS: dict[str, Runner] = {
    **{name: name for name in RUNNERS},
    **dict.fromkeys(("_mocha", "ts-mocha"), "mocha"),
    **dict.fromkeys(("jest-cli", "react-scripts", "craco", "react-app-rewired"), "jest"),
    **dict.fromkeys(("node", "tsx", "ts-node", "borp"), "node"),
}
_WRAPPERS = ("dotenv", "dotenvx", "env-cmd", "xvfb-run")
_OTHER_RUNNERS = ("ava", "tap", "uvu", "jasmine", "lab", "qunit", "zora", "brittle", "bun", "make")
_TASK_RUNNERS = ("gulp", "grunt", "nps", "jake", "hereby", "zx")
_SCRIPT_OF_CHECKS = re.compile(
    r"lint|format|prettier|style|audit|spell|licen[sc]e|size|docs?\b|tsd|dts|browser|bench|knip"
    r"|type-?check|(check|test)[:-]?(types?(cript)?|ts)\b|e2e|cypress|playwright"
)
_CHECKER = re.compile(
    r".*lint.*|(ts-|semi)?standard|xo|prettier|biome|dprint|oxfmt|tsd|tstyche|attw|flow|jshint|jscs"
    r"|knip|depcheck|dependency-check|aud|audit-ci|nsp|snyk|size-limit|cspell|evalmd|codecov|echo"
    r"|coveralls|karma|playwright|cypress|husky|lefthook|simple-git-hooks|curl|wget|docker.*|git"
    r"|vue-tsc|svelte-check|(not-)?in-publish|safe-publish-latest|npmignore|exit|only-allow"
)
VALUED = (
    *("-r", "--require", "--import", "--loader", "--experimental-loader", "-C", "--conditions"),
    *("--env-file", "--test-name-pattern", "--test-skip-pattern", "--test-concurrency"),
    *("--test-timeout", "--test-reporter", "--test-reporter-destination", "--tsconfig"),
    *("--test-shard", "--test-global-setup", "--env-file-if-exists", "--disable-warning"),
    *("--unhandled-rejections", "--experimental-default-type", "--dns-result-order"),
    *("-i", "--ignore", "--ignore-pattern"),
)
"""The options of node, tsx and tape that take a value."""
_TEST_SCRIPTS = ("test:unit", "unit", "test:ci", "tests", "test:node", "test-unit")


@dataclass(frozen=True)
class Suite:
    runner: Runner
    step: Step

    @property
    def arguments(self) -> tuple[list[str], list[str]]:
        """For node and tape: the options, and the files."""
        return part(self.step.words[1:], VALUED)

    def names(self, path: str) -> bool:
        """For node and tape: whether its command line leads to this file."""
        patterns = [unquote(word) for word in self.arguments[1]]
        patterns += [f"{each.rstrip('/')}/**" for each in patterns]
        return not patterns or matches(relative(path, self.step.folder), patterns)


@dataclass(frozen=True)
class Plan:
    """What one command to run the tests comes down to."""

    suites: tuple[Suite, ...] = ()
    before: tuple[Step, ...] = ()
    """The steps that prepare for them, such as a compiler's."""
    opaque: tuple[Step, ...] = ()
    """Runners of which only the exit code can be read."""

    @property
    def steps(self) -> tuple[Step, ...]:
        return (*(suite.step for suite in self.suites), *self.opaque)

    def __bool__(self) -> bool:
        return bool(self.steps)


def is_check(step: Step) -> bool:
    """Whether a step only judges the code, or needs more than a sandbox has."""
    return bool(_CHECKER.fullmatch(step.program)) or "--noEmit" in step.words


def _suite(layout: Layout, step: Step) -> Suite | None:
    words = step.words
    if step.program in _WRAPPERS or step.program == "node":
        inner = (_PROGRAMS.get(program(word)) for word in words[1:])
        if runner := next((each for each in inner if each in RUNNERS), None):
            return Suite(runner, step)
    runner = _PROGRAMS.get(step.program)
    if step.program in ("react-scripts", "craco", "react-app-rewired") and "test" not in words:
        return None
    if runner == "vitest" and words[1:2] in (("bench",), ("typecheck",), ("list",)):
        return None
    if step.program == "borp":
        files = part(words[1:], ("--reporter", "-r", "--timeout", "-t", "--concurrency", "-c"))[1]
        return Suite("node", replace(step, words=("node", "--test", *files)))
    if runner != "node" or "--test" in words:
        return Suite(runner, step) if runner else None
    script = join(step.folder, unquote("".join(Suite("node", step).arguments[1][:1])))
    if not re.search(r"(^|[/._-])(tests?|specs?)\b", script) or re.match(
        r"(scripts?|bin)/", script
    ):
        return None
    return Suite("tape" if layout.has(layout.owner(step.folder), "tape") else "node", step)


def read_plan(layout: Layout, steps: Sequence[Step]) -> Plan:
    suites, before, pending, opaque = [], list[Step](), list[Step](), []
    for step in dict.fromkeys(steps):
        aside = any(_SCRIPT_OF_CHECKS.search(name) for name in step.scripts)
        needs_browser = re.search(r"browser|e2e", " ".join(step.scripts))
        if not needs_browser and (suite := _suite(layout, step)):
            suites.append(suite)
        elif aside or is_check(step):
            continue
        elif step.program in _OTHER_RUNNERS and not re.search("pre|build", " ".join(step.scripts)):
            opaque.append(step)
        else:
            pending.append(step)
            continue
        before += pending
        pending.clear()
    if not (suites or opaque):
        # With no runner that is known, the last step is taken for one.
        opaque = [step for step in pending[-1:] if step.program != "tsc"]
        before = pending[:-1] if opaque else []
    return Plan(tuple(suites), tuple(before), tuple(opaque))


def declared_runner(layout: Layout, package: Package) -> Runner:
    for holder in (package, layout.root):
        if found := next((each for each in RUNNERS if each in holder.dependencies), None):
            return found
    return "node"


def package_plan(layout: Layout, package: Package) -> Plan:
    """What a package's test script runs, or else the script that stands in for it."""
    names = ("test", *_TEST_SCRIPTS) if has_test_script(package) else _TEST_SCRIPTS
    plans = [read_plan(layout, Reader(layout).script(package, name)) for name in names]
    return next((plan for plan in plans if plan.suites), _unwrapped(layout, package, plans[0]))


def _unwrapped(layout: Layout, package: Package, plan: Plan) -> Plan:
    """An installed tool that only calls the package's own runner would hide each test's result."""
    runner = declared_runner(layout, package)
    if runner not in ("vitest", "jest", "mocha") or len(plan.opaque) != 1:
        return plan
    step = plan.opaque[0]
    is_tool = any(name.split("/")[-1] == step.words[0] for name in package.dependencies)
    if not is_tool or step.program in (*_OTHER_RUNNERS, *_PROGRAMS, *_TASK_RUNNERS):
        return plan
    return Plan((Suite(runner, replace(step, words=(runner,))),), plan.before)


def plans(tree: Tree, layout: Layout, command: str | None) -> Iterator[tuple[Package, Plan]]:
    """The root's plan, and then those of the members that its script does not lead to."""
    root = layout.root
    if command:
        yield root, read_plan(layout, Reader(layout).line(root, command))
        return
    first = package_plan(layout, root)
    reached = {step.folder for step in first.steps}
    members = [member for member in layout.tested_members if member.folder not in reached]
    others = [(m, plan) for m in members if (plan := package_plan(layout, m))]
    if not (first or others):
        first = Plan(tuple(_unscripted(tree, layout)))
    yield root, first
    yield from others


def _unscripted(tree: Tree, layout: Layout) -> Iterator[Suite]:
    runner, folder = declared_runner(layout, layout.root), layout.root.folder
    if runner in ("vitest", "jest", "mocha"):
        yield Suite(runner, Step(folder, (runner,)))
    elif files := node_test_files(tree, folder):
        yield bare_suite(runner, folder, files)


def bare_suite(runner: Runner, folder: str, files: Sequence[str]) -> Suite:
    """A runner as it is called where no script says how."""
    typed = any(re.search(r"\.[cm]?tsx?$", file) for file in files)
    words = ["tsx" if typed else "node", "--test"] if runner == "node" else [str(runner)]
    if runner in ("node", "tape"):
        words += (shlex.quote(f"./{relative(file, folder)}") for file in files)
    return Suite(runner, Step(folder, tuple(words)))
