"""The files that a fix could change: not tests, docs, or vendored, generated or minified code."""

import posixpath
import re
from collections.abc import Collection
from functools import cache

from seatrial.repo.syntax import LANGUAGES
from seatrial.repo.tree import Tree

LARGEST_FILE = 1_000_000
_SUFFIXES = (*LANGUAGES, ".pyx", ".h", ".cc", ".cpp", ".kt", ".vue", ".svelte")
_NEVER_SOURCE = re.compile(
    r"tests|__(tests|mocks|fixtures|snapshots)__|test_?data|_?vendor(ed)?|third[_-]?party"
    r"|node_modules|site-packages|_*generated_*|\.yarn"
)
_SOURCE_ONLY_IN_A_PACKAGE = re.compile(
    r"test(ing)?|e2e|cypress|spec|fixtures|docs?|examples?|samples?|demos?|tutorials|galleries"
    r"|bench(es|marks?)?|dist|build|target|coverage|extern(al)?"
)
_NOT_SOURCE_FILE = re.compile(
    r"(test_.*|.*_test|tests|conftest|.*_pb2(_grpc)?)\.pyi?|.*(_test|\.pb)\.go|tests\.rs"
    r"|(test|.*[.-](test|spec|min|bundle|stories|test-d))\.[cm]?[jt]sx?"
)
_GENERATED = re.compile(
    rb"^\W*(code generated .* do not edit|[\w ]{0,40}@generated"
    rb"|(this (file|code|module) (is|was|has been) )?(auto-?|automatically )generated\b)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER_BYTES = 1000
_LONGEST_MEAN_LINE = 300


def source_files(tree: Tree) -> list[str]:
    """Those that are source by their paths. `is_handwritten` has to judge their content."""
    packages = {posixpath.dirname(path) for path in tree.files if path.endswith("/__init__.py")}

    @cache
    def holds_source(folder: str) -> bool:
        parent, name = posixpath.split(folder)
        return not folder or (holds_source(parent) and _is_source_folder(parent, name, packages))

    return [
        path
        for path in tree.files
        if path.lower().endswith(_SUFFIXES)
        and holds_source(posixpath.dirname(path))
        and not _NOT_SOURCE_FILE.fullmatch(posixpath.basename(path).lower())
    ]


def _is_source_folder(parent: str, name: str, packages: Collection[str]) -> bool:
    # django/test and org/example are parts of a package's name, where test and example are not.
    if _NEVER_SOURCE.fullmatch(name.lower()):
        return False
    if not _SOURCE_ONLY_IN_A_PACKAGE.fullmatch(name.lower()):
        return True
    if posixpath.basename(parent) in ("src", "internal", "pkg"):
        return name.lower() not in ("test", "e2e", "fixtures")
    return parent in packages or "/src/main/" in f"/{parent}/"


def is_handwritten(data: bytes) -> bool:
    return (
        len(data) <= _LONGEST_MEAN_LINE * (data.count(b"\n") + 1)
        and b"\0" not in data
        and not _GENERATED.search(data[:_HEADER_BYTES])
    )
