"""Telling a project's source from its checks."""

import json
import posixpath
import re
from collections.abc import Iterator

from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.folders import join, within
from seatrial.stacks.language import Role
from seatrial.stacks.node.blend import MIXED, TOOL
from seatrial.stacks.node.imports import resolve, specifiers, specifiers_in
from seatrial.stacks.node.packages import CODE, Package, packages

_CONFIG = re.compile(
    r"(vite(st)?|jest|mocha|ava|karma|playwright|cypress|babel|eslint|xo|oxlint|craco)"
    r"([.-][\w.-]+)?[.-](conf(ig)?|workspace|projects|preset|shared)(\.[\w-]+)*\.\w+"
    r"|jest(-\w+)?\.json|\.(mocha|eslint|babel|swc|nyc|c8|tap|jshint|oxlint|npm|yarn|nvm)rc([.-].*)?"
    r"|\.eslintignore|eslint-suppressions\.json|mocha\.opts|[tj]sconfig([.-].*)?\.json|biome\.jsonc?"
    r"|\.node-version|\.env\.test(\.local)?|\.?pnpmfile\.[cm]?js|pnpm-(lock|workspace)\.yaml"
    r"|yarn\.lock|bun\.lockb?"
)
_CONFIG_FOLDER = re.compile(r"(^|/)(node_modules|\.yarn|(ts|eslint-|typescript-)config)/")
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__(tests?|specs?|mocks|snapshots|fixtures|\w+_snapshots)__|e2e|cypress"
    r"|tap-snapshots|test[-_](d|utils?|helpers?|support|fixtures|data)|testdata)/",
    re.IGNORECASE,
)
_FIXTURES = re.compile(r"(^|/)_*(fixtures?|testdata|snapshots)_*/")
_TEST_NAME = re.compile(r"\.(test|spec|e2e-spec|test-d|tst|cy)\.")
_MAYBE_TEST = re.compile(r"(^|/)(specs?/|tests?[._-][^/]*$)|[_-](test|spec)\.\w+$", re.IGNORECASE)
_SUPPORT_NAME = re.compile(
    r"(jest|vitest|mocha|tests?)[._-]?(setup|utils?|helpers?)\b|setup-?tests?\.", re.I
)
_DEFINES_TESTS = re.compile(
    r"^\s*(await )?([xf]?(describe|it|test)|suite|context|specify|tape|t\.test)(\.\w+)*\s*[(`]",
    re.M,
)
_RUNNER = re.compile(
    r"""['"](node:test|vitest|tape|mocha|chai|@jest/globals|(node:)?assert\S*)['"]"""
)
_EXPORTS = re.compile(r"^\s*(export\b(?!\s*\{\s*\})|module\.exports|exports\.)", re.MULTILINE)
_HOOK_KEYS = (
    r"setupFiles\w*|global(?:Setup|Teardown)|require|file|import|testEnvironment|environment|runner"
    r"|test(?:Runner|Sequencer|ResultsProcessor)|reporters?|resolver|snapshot\w+|transform|preset"
)
_HOOKS = re.compile(
    rf"""\b(?:{_HOOK_KEYS})['"]?\s*:\s*(\[[^\]]*\]|\{{[^}}]*\}}|(?:\n\s*- .*)+|[^\n]*)"""
    r"|(?:--(?:require|import|file|loader|config|setupFiles\w*|test-global-setup)|\s-[rc])[= ](\S+)"
)


def role(tree: Tree, path: str) -> Role:
    name = posixpath.basename(path)
    is_code = name.lower().endswith(CODE)
    among_tests = bool(_TEST_FOLDER.search(_inside_package(tree, path)))
    if name.endswith((".snap", ".snapshot")) or (among_tests and _FIXTURES.search(path)):
        return Role.DATA
    if _is_config(path):
        return Role.CONFIG
    if name in MIXED:
        return Role.MIXED
    if is_code and (_TEST_NAME.search(name) or _holds_tests(tree, path, among_tests)):
        return Role.TEST
    if path in _named_by_config(tree):
        return Role.SUPPORT if is_code else Role.CONFIG
    if among_tests:
        return Role.SUPPORT if is_code else Role.DATA
    return Role.SUPPORT if is_code and _SUPPORT_NAME.match(name) else Role.SOURCE


def _inside_package(tree: Tree, path: str) -> str:
    """A path from its published package on, as one of those may well be called "test-utils"."""
    for folder, package in packages(tree).items():
        published = package.name and not package.data.get("private")
        if published and within(path, folder) and re.fullmatch(r"packages/[^/]+", folder):
            return path.removeprefix(folder)
    return path


def _is_config(path: str) -> bool:
    name = posixpath.basename(path)
    patches_tool = name.endswith(".patch") and TOOL.match(re.sub(r"\+|__", "/", name))
    return bool(_CONFIG.fullmatch(name) or _CONFIG_FOLDER.search(path) or patches_tool)


def _holds_tests(tree: Tree, path: str, among_tests: bool) -> bool:
    if "__mocks__/" in path or not (among_tests or _MAYBE_TEST.search(path)):
        return False
    text = tree.text(path)
    if _EXPORTS.search(text):
        return bool(re.search(r"^(describe|it|test|suite)\b[.\w]*\(", text, re.MULTILINE))
    asserts = _RUNNER.search(text) and re.search(r"^\s*assert[.\w]*\(", text, re.MULTILINE)
    return bool(_DEFINES_TESTS.search(text) or asserts)


@per_tree
def _named_by_config(tree: Tree) -> frozenset[str]:
    """The files that a runner loads because its configuration says so."""
    found = {path for package in packages(tree).values() for path in _in_package(tree, package)}
    pending = [p for p in tree.files if re.search(r"(^|/)\.?(vitest|vite|jest|mocha)[^/]*$", p)]
    pending = [path for path in (*pending, *found) if _is_config(path) or path.endswith(".json")]
    for path in pending:
        text, folder = tree.text(path), posixpath.dirname(path)
        found.update(_in_text(tree, folder, text))
        for name in specifiers(text):
            shared = resolve(tree, join(folder, name), sources=False) if name[0] == "." else ()
            # A configuration may also import the very plug-in that the project is.
            fresh = [p for p in shared if p not in pending and not _is_product(tree, p)]
            found.update(fresh)
            pending += fresh
    return frozenset(path for path in found if not _is_entry_point(tree, path))


def _is_product(tree: Tree, path: str) -> bool:
    return path.endswith("package.json") or bool(re.search(r"(^|/)(src|lib)/", path))


def _is_entry_point(tree: Tree, path: str) -> bool:
    return any(path in package.entry_points() for package in packages(tree).values())


def _in_package(tree: Tree, package: Package) -> Iterator[str]:
    scripts = [text for name, text in package.scripts.items() if re.search("test|unit|cov", name)]
    settings = json.dumps([package.data.get(key) for key in ("jest", "mocha", "nyc")], indent=1)
    yield from _in_text(tree, package.folder, "\n".join((settings, *scripts)))
    for word in re.findall(r"\b(?:node|tsx|sh|bash) +([\w./-]+)", "\n".join(scripts)):
        yield from resolve(tree, package.path(word), sources=False)


def _in_text(tree: Tree, folder: str, text: str) -> Iterator[str]:
    for groups in _HOOKS.findall(text):
        for word in re.findall(
            r"""['"`]([^'"`\n]+)['"`]|([\w.<>/-]*[./][\w.<>/-]+)""", "".join(groups)
        ):
            name = re.sub(r"^(<rootDir>|\$\{\w+\})/?", "", "".join(word))
            if re.search(r"[./]\w", name):
                yield from resolve(tree, join(folder, name), sources=False)


def node_test_files(tree: Tree, folder: str) -> list[str]:
    """The files of tests that need no runner installed."""
    paths = (p for p in tree.files if within(p, folder) and p.endswith(CODE))
    tests = (path for path in paths if role(tree, path) is Role.TEST)
    return [path for path in tests if {"node:test", "tape"} & set(specifiers_in(tree, path))]
