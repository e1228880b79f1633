"""Where a repository's Python projects are, and which tests belong to each."""

import re
import sys
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property

from seatrial.repo.tree import Tree, per_content, per_tree
from seatrial.stacks.language import Role
from seatrial.stacks.python.imports import imported_names
from seatrial.stacks.python.project import ASIDE, Project, project_at
from seatrial.stacks.python.roles import role

_MANIFEST = re.compile(
    r"(?:(.*)/)??(?:pyproject\.toml|setup\.(?:py|cfg)|Pipfile|tox\.ini|pytest\.ini"
    r"|[\w.-]*requirements[\w.-]*\.txt|requirements/[^/]+\.txt)"
)
_FOREIGN = ("package.json", "go.mod", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts")
_FIXTURES = re.compile(r"(?:^|/)(?:tests?|testing|fixtures?|test[-_]?data)/")
_SKIPS_WITHOUT = re.compile(r"""importorskip\(\s*["'](\w+)""")
PLUGIN_SIGNS = {
    "pytest_mock": r"def \w+\([^)]*\bmocker\b",
    "pytest_asyncio": r"\.mark\.asyncio\b",
    "pytest_django": r"\.mark\.django_db\b",
    "pytest_timeout": r"\.mark\.timeout\b",
    "pytest_benchmark": r"def test\w*\([^)]*\bbenchmark\b",
}
"""Tests use a plugin without importing it."""
_NEEDS_PYTEST = re.compile(
    r"\n(?:(?:async +)?def +test(?!_?suite\b)|class +Test\w*(?:\((?:object)?\))?:)"
)


@per_tree
def find_folders(tree: Tree) -> list[str]:
    """The folder of each project. One with no tests is part of the project around it, if any."""
    code = [path for path in tree.files if path.endswith(".py") and not ASIDE.search(path)]
    marked = {match[1] or "" for match in map(_MANIFEST.fullmatch, tree.files) if match}
    found: list[str] = []
    for folder in sorted(marked):
        project = project_at(tree, folder)
        if ASIDE.search(f"{folder}/") or _FIXTURES.search(f"{folder}/"):
            continue
        around = [each for each in project.lineage[1:] if each.folder in found]
        if _stands_alone(project, around) if around else _is_python(project):
            found.append(folder)
    taken = tuple(f"{folder}/".lstrip("/") for folder in found)
    loose = [path for path in code if not path.startswith(taken)]
    alone = not found and not any(name in tree for name in _FOREIGN)
    if loose and (alone or any(role(tree, path) is Role.TEST for path in loose)):
        found.insert(0, "")
    return [folder for folder in found if len(found) == 1 or _has_code(tree, folder, found, code)]


def _test_files(project: Project) -> list[str]:
    globs = ["test*.py", "*_test.py", "*_tests.py", *project.pytest_words("python_files")]
    named = re.compile("|".join(translate(f"*/{glob}") for glob in globs))
    code = (name for name in project.files if name.endswith(".py"))
    likely = (name for name in code if named.match(f"/{name}") and not ASIDE.search(name))
    return [name for name in likely if role(project.tree, project.path(name)) is Role.TEST]


def _is_python(project: Project) -> bool:
    if not any(name.endswith((".py", ".pyx", ".c")) for name in project.files):
        return False
    declared = project.is_package or "project" in project.pyproject or "Pipfile" in project
    foreign = any(name in each for name in _FOREIGN for each in project.lineage)
    return declared or not foreign or "manage.py" in project or bool(_test_files(project))


def _stands_alone(project: Project, around: list[Project]) -> bool:
    declared = project.is_package or "project" in project.pyproject
    if "__init__.py" in project or not (declared or "requirements.txt" in project):
        return False
    claimed = any(
        each.pytest_words("testpaths") and each.tool("uv", "workspace") for each in around
    )
    return bool(_test_files(project)) and (project.pytest is not None or not claimed)


def _has_code(tree: Tree, folder: str, found: list[str], code: list[str]) -> bool:
    inside = f"{folder}/".lstrip("/")
    nested = tuple(f"{each}/" for each in found if each != folder and each.startswith(inside))
    return not nested or any(p.startswith(inside) and not p.startswith(nested) for p in code)


@dataclass(frozen=True)
class _Facts:
    modules: frozenset[str]
    has_plain_tests: bool
    loads_tests: bool


@per_content
def _facts_of(text: str) -> _Facts:
    hinted = (name for name in PLUGIN_SIGNS if name.removeprefix("pytest_") in text)
    plugins = (name for name in hinted if re.search(PLUGIN_SIGNS[name], text))
    names = (*imported_names(text), *_SKIPS_WITHOUT.findall(text), *plugins)
    modules = frozenset(name.partition(".")[0] for name in names)
    return _Facts(modules, bool(_NEEDS_PYTEST.search(f"\n{text}")), "def load_tests" in text)


@dataclass(frozen=True)
class Suite:
    """A project's own tests. Paths are from its folder."""

    project: Project

    @cached_property
    def nested(self) -> tuple[str, ...]:
        """The projects inside this one, which run their own tests."""
        inside = f"{self.project.folder}/".lstrip("/")
        others = (each for each in find_folders(self.project.tree) if each != self.project.folder)
        return tuple(each.removeprefix(inside) for each in others if each.startswith(inside))

    @cached_property
    def files(self) -> tuple[str, ...]:
        nested = tuple(f"{folder}/" for folder in self.nested)
        return tuple(name for name in _test_files(self.project) if not name.startswith(nested))

    @cached_property
    def conftests(self) -> tuple[str, ...]:
        names = (name for name in self.project.files if f"/{name}".endswith("/conftest.py"))
        nested = tuple(f"{folder}/" for folder in self.nested)
        return tuple(n for n in names if not (n.startswith(nested) or ASIDE.search(n)))

    @cached_property
    def _facts(self) -> list[_Facts]:
        paths = map(self.project.path, (*self.files, *self.conftests))
        return [_facts_of(self.project.tree, path) for path in paths]

    @cached_property
    def modules(self) -> frozenset[str]:
        """The top-level modules that the tests ask for, outside the standard library."""
        return frozenset().union(*(each.modules for each in self._facts)) - sys.stdlib_module_names

    @property
    def uses_pytest(self) -> bool:
        return bool(self.conftests) or "pytest" in self.modules

    @property
    def has_plain_tests(self) -> bool:
        """Whether it seems to have tests that only pytest would find."""
        return any(each.has_plain_tests for each in self._facts)

    @property
    def builds_own_suites(self) -> bool:
        """Whether it has tests that only unittest's loader would find."""
        return "test_suite" in self.project.setup or any(each.loads_tests for each in self._facts)


@per_tree
def _suite_at(tree: Tree, folder: str) -> Suite:
    return Suite(project_at(tree, folder))


def suite_of(project: Project) -> Suite:
    return _suite_at(project.tree, project.folder)
