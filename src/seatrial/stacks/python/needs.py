"""What to install for a project: of all that it declares, what its tests and checks use."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from packaging.utils import canonicalize_name

from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.python.checks import tools_of
from seatrial.stacks.python.command import detect_command
from seatrial.stacks.python.declared import Group, groups, name_of
from seatrial.stacks.python.layout import PLUGIN_SIGNS, suite_of
from seatrial.stacks.python.project import Project, dig, listed, project_at, strings

_FOR_TESTS = re.compile(r"(?:dev-|unit-?)?(?:tests?|testing|pytest)(?:-dev|-core|-base)?")
_FOR_DEVELOPERS = re.compile(r"dev(?:el(?:op(?:ment)?)?)?|local|ci")
_FOR_TYPES = re.compile(r".*(?:typ(?:e|es|ing)|type-?check.*|mypy|pyright)")
_FOR_OTHER_SETUPS = re.compile(r".*(?:doc|bench|min|lowest|oldest|pypy|release|publish|gpu|cuda).*")
_CHORES = re.compile(
    r"(?:sphinx|mkdoc|mdx-|flake8|pylint|tox|jupyter|types-|pre-commit|pip-).*|.*-(?:stubs|theme)"
    r"|black|blacken-docs|isort|ruff|mypy|(?:based)?pyright|ty|pyrefly|bandit|safety|nox|twine"
    r"|bump2?version|bump-my-version|codecov|coveralls|furo|myst-parser|towncrier|prek|ipdb|notebook"
    r"|doc8|rstcheck|codespell|pydocstyle|autopep8|yapf|check-manifest|commitizen"
)
_HEAVY = re.compile(r"torch.*|tensorflow.*|jax(?:lib)?|pyspark|ray|cupy.*|paddlepaddle")
_STUBS = re.compile(r"types-.*|.*-stubs|flake8-.*")
_DISTRIBUTIONS = {
    "pil": "pillow",
    "bs4": "beautifulsoup4",
    "sklearn": "scikit-learn",
    "attr": "attrs",
    "pkg-resources": "setuptools",
}
_PLUGINS = {
    "pytest-cov": r"--(?:no-)?cov\b",
    "pytest-xdist": r"(?<!\S)-n(?: |\d|auto)|--numprocesses|--dist\b",
    "pytest-timeout": r"--timeout|'timeout'",
    "pytest-asyncio": r"asyncio[-_]mode",
    "pytest-django": r"DJANGO_SETTINGS_MODULE|--ds\b|--reuse-db",
    "pytest-rerunfailures": r"--reruns",
    "pytest-random-order": r"--random-order",
    "pytest-benchmark": r"--benchmark-",
}
# The only names installed on a test's word. Any other could be a stranger's package.
_COMMON_HELPERS = (
    *("mock", "hypothesis", "freezegun", "pytz", "setuptools", "parameterized"),
    *map(canonicalize_name, PLUGIN_SIGNS),
)
_NATIVE = re.compile(r".*\.(?:c|cc|cpp|cxx|h|hh|hpp|pyx|pxd|pxi|f|f90|rs)|.*Cargo\.(?:toml|lock)")
_NATIVE_BUILD = re.compile(
    r"ext[-_]modules|maturin|meson|scikit.build|cffi_modules|setuptools.rust|(?i:cython)"
)
_HOOK = re.compile(r"/(?:mirrors-)?(ruff|mypy|flake8)(?:-pre-commit)?\s+rev: .*?\bv?(\d+\.[\d.]+)")
_BUILD_FILES = ("meson.build", "CMakeLists.txt", "build.py", "hatch_build.py")


@dataclass(frozen=True)
class Needs:
    package: bool
    runtime: tuple[str, ...]
    """What the project lists for itself. Building it may add to that."""
    testing: tuple[str, ...]
    """With the checkers. One that cannot be installed is left out."""
    spare: tuple[str, ...]
    """What else the project declares, for when its tests miss a module."""
    constraints: tuple[str, ...]
    overrides: tuple[str, ...]
    guessed: tuple[str, ...] = field(repr=False)
    """Well-known helpers that the tests use and nothing declares. They make no new install."""


def needs_of(project: Project) -> Needs:
    return _needs_at(project.tree, project.folder)


@per_tree
def _needs_at(tree: Tree, folder: str) -> Needs:
    project = project_at(tree, folder)
    found, modules = groups(project), suite_of(project).modules
    usable = [group for group in found if not _FOR_OTHER_SETUPS.fullmatch(group.name)]
    own = _lines(found, re.compile(""))
    runtime = [each for each in own if not _is_chore(each, ()) or not project.is_package]
    wanted = _lines(found, _FOR_TESTS)
    if all(each.startswith(".[") for each in wanted):
        wanted += _lines(found, _FOR_DEVELOPERS)
    testing = [each for each in wanted if not _is_chore(each, modules)]
    everything = [each for group in usable for each in group.requirements]
    offers = [*wanted, *_lines(found, _FOR_DEVELOPERS), *everything, *_hooks(project)]
    offered = {name_of(each): each for each in reversed(offers)}
    present = set(map(name_of, (*runtime, *testing)))
    used = [name for name in _used(project, offered) if name not in present]
    tools = [name for name in _tools(project, found, offered) if name not in present]
    testing += [offered.get(name, name) for name in tools]
    testing += [offered[name] for name in used if name in offered]
    taken = {name_of(each) or each for each in (*runtime, *testing)}
    spare = {name_of(e) or e: e for e in everything if not _is_chore(e, ()) and not _is_heavy(e)}
    uv = next((each.tool("uv") for each in reversed(project.lineage) if each.tool("uv")), {})
    constraints = [each[3:] for each in (*own, *wanted) if each.startswith("-c ")]
    return Needs(
        project.is_package,
        _unique([*runtime, *(f"./{folder}" for folder in members(project))]),
        _unique(testing),
        _unique(line for name, line in spare.items() if name not in taken),
        _unique([*constraints, *strings(uv.get("constraint-dependencies"))]),
        _unique(strings(uv.get("override-dependencies"))),
        _unique(name for name in used if name not in offered),
    )


def _lines(found: list[Group], name: re.Pattern[str]) -> list[str]:
    return [each for group in found if name.fullmatch(group.name) for each in group.requirements]


def _hooks(project: Project) -> list[str]:
    """The checkers that pre-commit pins. A newer one has rules that the project never met."""
    found = _HOOK.findall(project.lineage[-1].text(".pre-commit-config.yaml"))
    return [f"{name}=={version}" for name, version in found]


def _unique(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(line for line in lines if not line.startswith("-c ")))


def _is_heavy(requirement: str) -> bool:
    return bool(_HEAVY.fullmatch(name_of(requirement)))


def _is_chore(requirement: str, modules: Collection[str]) -> bool:
    name = name_of(requirement)
    return bool(_CHORES.fullmatch(name)) and name.replace("-", "_") not in modules


def _tools(project: Project, found: list[Group], declared: Collection[str]) -> Iterator[str]:
    """The runner and the checkers, with their stubs and plugins."""
    if detect_command(project).is_pytest:
        yield "pytest"
        yield from map(name_of, project.pytest_words("required_plugins"))
    tools = tools_of(project)
    yield from tools.values()
    if "pyright" in tools.values():  # without the extra, it would download Node as it starts
        yield "pyright[nodejs]"
    for name in filter(_STUBS.fullmatch, declared):
        if "flake8" in tools.values() if name.startswith("flake8") else "typecheck" in tools:
            yield name
    if "typecheck" in tools:
        typing = (each for each in _lines(found, _FOR_TYPES) if not _is_chore(each, ()))
        yield from (name_of(each) for each in typing if name_of(each) and not _is_heavy(each))


def _used(project: Project, declared: Collection[str]) -> Iterator[str]:
    """What the tests import, and the plugins that their settings call for."""
    if (command := detect_command(project)).is_pytest:
        settings = f"{next((each.pytest for each in project.lineage if each.pytest), '')} {command}"
        yield from (name for name, sign in _PLUGINS.items() if re.search(sign, settings))
    for module in sorted(map(canonicalize_name, suite_of(project).modules)):
        base = _DISTRIBUTIONS.get(module, module)
        names = (base, f"py{base}", f"python-{base}", f"{base}-py")
        known = (name for name in names if name in declared or name in _COMMON_HELPERS)
        yield from (name for name in known if name != project.name and not _is_heavy(name))


def members(project: Project) -> list[str]:
    """The members of its uv workspace that do not run their own tests."""
    workspace = project.tool("uv", "workspace")
    folders = (posixpath.dirname(n) for n in project.files if n.endswith("/pyproject.toml"))

    def matches(folder: str, key: str) -> bool:
        globs = map(posixpath.normpath, strings(workspace.get(key)))
        return any(fnmatchcase(folder, g) and g.count("/") == folder.count("/") for g in globs)

    inside = (each for each in folders if matches(each, "members") and not matches(each, "exclude"))
    return [folder for folder in inside if folder not in suite_of(project).nested]


def local_folders(project: Project) -> list[str]:
    """The other folders of the repository that it installs, directly or not."""
    found, pending = {project.folder}, [project]
    while pending:
        for folder in set(_direct_folders(pending.pop())) - found:
            found.add(folder)
            pending.append(project_at(project.tree, folder))
    return sorted(found - {project.folder})


def _direct_folders(project: Project) -> Iterator[str]:
    lines = [each for group in groups(project) for each in group.requirements]
    paths = [project.path(each.partition("[")[0]) for each in lines if each.startswith(".")]
    paths += map(project.path, members(project))
    names = set(map(name_of, lines))
    for owner in project.lineage:
        for name, source in owner.tool("uv", "sources").items():
            for each in listed(source) or [source] if canonicalize_name(name) in names else ():
                paths += [owner.path(str(each["path"]))] if dig(each, "path") else []
                paths += _folders_named(project, name) if dig(each, "workspace") else []
    return (posixpath.normpath(f"/{path}")[1:] for path in paths if not path.startswith(".."))


def _folders_named(project: Project, name: str) -> list[str]:
    manifests = (path for path in project.tree.files if path.endswith("pyproject.toml"))
    projects = (project_at(project.tree, posixpath.dirname(path)) for path in manifests)
    return [each.folder for each in projects if each.name == canonicalize_name(name)]


def native_sources(project: Project) -> list[str]:
    """The files that its build compiles."""
    build = project.text("setup.py") + project.text("pyproject.toml")
    if not (project.is_package and (_NATIVE_BUILD.search(build) or "build.py" in project)):
        return []
    found = [name for name in project.files if _NATIVE.fullmatch(name)]
    return found and [*found, *(n for n in project.files if n.endswith(_BUILD_FILES))]
