"""Which files are source, and which are checks."""

import posixpath
import re
import sys
from fnmatch import fnmatchcase

from seatrial.repo.tree import Tree, per_content, per_tree
from seatrial.stacks.language import Role
from seatrial.stacks.python.project import project_at

MIXED = ("pyproject.toml", "setup.cfg")
_CONFIG = re.compile(
    r"""(?:^|/)(?:
      \.?(?:pytest|mypy)\.(?:ini|toml) | tox\.(?:ini|toml) | noxfile\.py | \.?ruff\.toml | ty\.toml
    | \.flake8 | \.?pylintrc | \.coveragerc | pyrightconfig\.json | \.pre-commit-config\.ya?ml
    | (?:site|user)customize(?:\.py|/.*) | [^/]+\.pyc | [^/]+\.(?:dist|egg)-info/entry_points\.txt
    | (?:tests?_settings|settings_tests?|settings/test(?:s|ing)?)\.py
    | (?=.*require)(?:[^/]*[-_.])?(?:dev|test(?:s|ing)?|lint|typing|mypy)(?:[-_.][^/]*)?\.(?:txt|in)
    | requirements/(?:dev|test(?:s|ing)?|lint|typing|mypy)\.(?:txt|in)
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_TEST_FOLDER = re.compile(
    r"(?:\w+[-_])?tests|tests[-_]\w+|(?:unit|smoke)tests?|__snapshots__|test[-_]?(?:data|suite)",
    re.IGNORECASE,
)
_MAYBE_TEST_FOLDER = re.compile(r"test|testing|test[-_]\w+|specs?|e2e", re.IGNORECASE)
_DATA_FOLDER = re.compile(r"/(?:test[-_]?)?(?:data|samples|_*snapshots_*|expected|golden)/")
_TEST_NAME = re.compile(r"(?:test\w*|\w+_tests?)\.py")
_DEFINES_TESTS = re.compile(
    r"^[ \t]*(?:async +)?def +(?:test|load_tests)|^class +(?:Test|\w+\(.*Test)", re.MULTILINE
)
_CHECKS_RESULTS = re.compile(rb"^\s*(?:self\.)?assert|TestCase|import pytest", re.MULTILINE)
_RUNNER_MODULE = re.compile(r"_?pytest(?:_\w+)?|pluggy|xdist|iniconfig|seatrial_\w+")


def role(tree: Tree, path: str) -> Role:
    name = posixpath.basename(path)
    if name in MIXED:
        return Role.MIXED
    if _CONFIG.search(path) or _shadows_runner(tree, path) or _is_path_file(tree, path):
        return Role.CONFIG
    if name in ("conftest.py", "runtests.py", "run_tests.py"):
        return Role.SUPPORT
    among_tests = _is_test_folder(tree, posixpath.dirname(path))
    if not name.endswith(".py"):
        return Role.DATA if among_tests else Role.SOURCE
    if _is_named_as_test(tree, path) and _holds_tests(tree, path, among_tests):
        return Role.TEST
    if among_tests:
        return Role.DATA if _DATA_FOLDER.search(f"/{path}") else Role.SUPPORT
    return Role.SOURCE


def _is_path_file(tree: Tree, path: str) -> bool:
    """Python runs the lines of a .pth file as it starts. PyTorch's weights share the suffix."""
    return path.endswith(".pth") and b"\0" not in tree.read(path)[:1024]


def _shadows_runner(tree: Tree, path: str) -> bool:
    """Whether the test runner would import this file in place of a part of itself."""
    parts = path.removesuffix(".py").split("/")
    for depth, module in enumerate(parts if path.endswith(".py") else ()):
        is_file = depth == len(parts) - 1
        if _RUNNER_MODULE.fullmatch(module) or (is_file and module in sys.stdlib_module_names):
            project = project_at(tree, "/".join(parts[:depth]))
            is_root = not depth or "pyproject.toml" in project or "setup.py" in project
            is_own = module.replace("_", "-").strip("-") in project.name
            if is_root and not is_own and "__init__.py" not in project:
                return True
    return False


def _in_package(tree: Tree, path: str) -> bool:
    return posixpath.join(posixpath.dirname(path), "__init__.py") in tree


@per_tree
def _is_test_folder(tree: Tree, folder: str) -> bool:
    while folder:
        name = posixpath.basename(folder)
        if _TEST_FOLDER.fullmatch(name):
            return True
        # Inside a package, `test` and `testing` are often what a library offers to its users.
        if _MAYBE_TEST_FOLDER.fullmatch(name) and (
            folder in _folders_with_tests(tree)
            or (name == "test" and not _in_package(tree, folder))
        ):
            return True
        folder = posixpath.dirname(folder)
    return False


@per_tree
def _folders_with_tests(tree: Tree) -> frozenset[str]:
    """Those that hold a test_*.py, at any depth, unless a `tests` folder lies between."""
    found = set()
    for path in tree.files:
        folder, name = posixpath.split(path)
        if name.endswith("_test.py") or (name.startswith("test_") and name.endswith(".py")):
            while folder and not _TEST_FOLDER.fullmatch(posixpath.basename(folder)):
                found.add(folder)
                folder = posixpath.dirname(folder)
    return frozenset(found)


def _is_named_as_test(tree: Tree, path: str) -> bool:
    folder, name = posixpath.split(path)
    if _TEST_NAME.fullmatch(name.replace("-", "_").replace(" ", "_")):
        return True
    return any(fnmatchcase(f"/{path}", f"*/{glob}") for glob in _test_globs(tree, folder))


@per_tree
def _test_globs(tree: Tree, folder: str) -> list[str]:
    lineage = project_at(tree, folder).lineage
    return [glob for project in lineage for glob in project.pytest_words("python_files")]


def _holds_tests(tree: Tree, path: str, among_tests: bool) -> bool:
    """A name is not enough: a library can have a tests.py of its own, full of `test_odd`."""
    if path not in tree:
        return among_tests or posixpath.basename(path).startswith("test_")
    if among_tests or not _in_package(tree, path):
        return _defines_tests(tree, path)
    data = tree.read(path).removeprefix(b"\xef\xbb\xbf")
    if posixpath.basename(path) == "tests.py" and b"TestCase" in data:
        return True
    return bool(re.search(rb"def +test_", data) and _CHECKS_RESULTS.search(data))


@per_content
def _defines_tests(text: str) -> bool:
    return bool(_DEFINES_TESTS.search(text))
