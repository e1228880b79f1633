"""Which packages have to be built before their tests mean anything."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seatrial.repo.tree import Tree
from seatrial.stacks.folders import join, relative, within
from seatrial.stacks.language import Role
from seatrial.stacks.node.imports import resolve, specifiers_in
from seatrial.stacks.node.packages import CODE, Layout, Package
from seatrial.stacks.node.roles import role
from seatrial.stacks.node.scripts import Reader, Step, typed_from, unquote
from seatrial.stacks.node.suites import Plan, is_check, read_plan

_SCRIPTS = ("build", "compile", "prepare", "postinstall", "prepack", "prepublishOnly", "prepublish")
_OUTPUTS = ("dist", "build", "out", "lib")
_BUNDLER = re.compile(
    r"tsup|tsdown|tshy|zshy|rollup|rolldown|vite|unbuild|pkgroll|bunchee|microbundle|ncc"
)
_COMPILER = re.compile(r"tsc|tsgo|babel|swc|esbuild|webpack|preconstruct")


@dataclass(frozen=True)
class Job:
    package: Package
    steps: tuple[Step, ...]
    is_asked: bool
    """Whether a test script runs it, and not just that tests load its output."""

    @property
    def reads_tests(self) -> bool:
        return self.is_asked and not any(_BUNDLER.fullmatch(step.program) for step in self.steps)


def compiles(step: Step) -> bool:
    named = any(re.search(r"build|compile", name) for name in step.scripts)
    return named or bool(_COMPILER.fullmatch(step.program) or _BUNDLER.fullmatch(step.program))


def jobs(tree: Tree, layout: Layout, plans: Sequence[Plan]) -> Iterator[Job]:
    asked = [step for plan in plans for step in plan.before]
    for package in layout.all:
        own = tuple(step for step in asked if layout.owner(step.folder) == package)
        steps = () if any(map(compiles, own)) else _build_steps(layout, package)
        if steps and _runs_output(tree, package, plans):
            yield Job(package, steps, is_asked=True)
        elif steps and _is_loaded_built(tree, layout, package):
            yield Job(package, steps, is_asked=False)
        if own:
            yield Job(package, own, is_asked=True)


def as_command(wanted: Sequence[Job], top: str) -> str:
    lines = (typed_from(top, step.folder, step.line) for job in wanted for step in job.steps)
    return " && ".join(dict.fromkeys(lines))


def _build_steps(layout: Layout, package: Package) -> tuple[Step, ...]:
    for holder in (package, layout.root):
        for name in _SCRIPTS:
            steps = [step for step in Reader(layout).script(holder, name) if not is_check(step)]
            if steps and not read_plan(layout, steps).suites:
                return tuple(steps)
    return ()


def _configs(tree: Tree, package: Package, pattern: str) -> str:
    """The text of the package's own top-level files with such names."""
    folder = tree.raw / package.folder if package.folder else tree.raw
    names = (str(entry.name) for entry in folder.peel(type(tree.raw)))
    return "\n".join(tree.text(package.path(name)) for name in names if re.match(pattern, name))


def out_dirs(tree: Tree, package: Package) -> list[str]:
    """Where TypeScript's configurations of this package put their output."""
    text = _configs(tree, package, r"tsconfig.*\.json")
    found = re.findall(r'^(?![ \t]*/[/*]).*"outDir"\s*:\s*"([^"]+)"', text, re.MULTILINE)
    return [package.path(each) for each in found]


def outputs(tree: Tree, package: Package) -> list[str]:
    """The package's folders that only a build fills."""
    tops = [relative(path, package.folder).split("/")[0] for path in package.entry_points()]
    folders = {*out_dirs(tree, package), *(package.path(each) for each in (*tops, *_OUTPUTS))}
    inside = (
        each for each in folders if not relative(each, package.folder).startswith(("..", "/"))
    )
    # A native addon is compiled by the install.
    installed = package.path("build") if package.path("binding.gyp") in tree else ""
    inside = (each for each in inside if each != installed)
    return sorted(f for f in inside if f and f not in tree.raw and "node_modules" not in f)


def _is_generated(tree: Tree, package: Package, path: str) -> bool:
    if not any(resolve(tree, path, sources=False)):
        return "*" not in path or path.split("*")[0].rstrip("/") in outputs(tree, package)
    top = relative(path, package.folder).split("/")[0]
    return top in _OUTPUTS and package.path("src") in tree.raw


def _runs_output(tree: Tree, package: Package, plans: Sequence[Plan]) -> bool:
    """Whether a runner is given files that only a build writes."""
    steps = (step for plan in plans for step in plan.steps)
    named = [join(step.folder, unquote(word)) for step in steps for word in step.words[1:]]
    return any(within(path, folder) for folder in outputs(tree, package) for path in named)


def _has_alias(tree: Tree, layout: Layout, user: Package, name: str) -> bool:
    """Whether a package's tests are sent to the sources when they import `name`."""
    holders = dict.fromkeys((user, layout.root))
    text = "".join(_configs(tree, each, r"(vite(st)?|jest)\.") for each in holders)
    text += json.dumps([each.data.get("jest") for each in holders])
    if re.search(r"(?i)tsconfig-?paths|pathsToModule", text):
        text += "alias" + "".join(_configs(tree, each, r"tsconfig.*\.json") for each in holders)
    aliases = "".join(re.split(r"alias|moduleNameMapper", text, maxsplit=1)[1:])
    return bool(re.search(rf"(?<![\w/.@-]){re.escape(name)}(?![\w-])", aliases))


def _is_loaded_built(tree: Tree, layout: Layout, package: Package) -> bool:
    """Whether tests reach this package through files that its build writes."""
    entries = [each for each in package.entry_points() if not re.search(r"\.d\.[cm]?ts$", each)]
    is_built = any(_is_generated(tree, package, each) for each in entries)
    users = (each for each in layout.all if each != package and package.name in each.dependencies)
    if is_built and any(not _has_alias(tree, layout, each, package.name) for each in users):
        return True
    by_name = is_built and package.name and not _has_alias(tree, layout, package, package.name)
    folders = [*out_dirs(tree, package), *map(package.path, _OUTPUTS)]

    def loads_output(path: str, name: str) -> bool:
        if not name.startswith("."):
            return bool(by_name) and within(name, package.name)
        target = join(posixpath.dirname(path), name)
        if target == package.folder:
            return is_built
        return any(within(target, f) for f in folders) and _is_generated(tree, package, target)

    for path in tree.files:
        is_code = within(path, package.folder) and path.endswith(CODE)
        if is_code and role(tree, path) in (Role.TEST, Role.SUPPORT):
            text = tree.text(path)
            runs_it = is_built and re.search(
                r"""['"`]([./]*|\$\{\w+\}[./]*)(dist|bin)['"`/]""", text
            )
            if runs_it or any(loads_output(path, name) for name in specifiers_in(tree, path)):
                return True
    return False
