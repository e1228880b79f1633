"""What a tree's Cargo.toml files say."""

import posixpath
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from seatrial.core.text import decode
from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.folders import join, upwards

Table = dict[str, Any]


def table(tree: Tree, path: str) -> Table:
    """A TOML file. A broken one is empty here, and Cargo says what is wrong with it."""
    try:
        return tomllib.loads(tree.text(path))
    except tomllib.TOMLDecodeError:
        return {}


class _Workspace(msgspec.Struct):
    members: list[str] = []
    exclude: list[str] = []
    dependencies: Table = {}


class _Manifest(msgspec.Struct, rename="kebab"):
    """The shapes that Seatrial relies on."""

    workspace: _Workspace = msgspec.field(default_factory=_Workspace)
    package: Table = {}
    dependencies: Table = {}
    dev_dependencies: Table = {}
    target: dict[str, Table] = {}
    bin: list[Table] = []


def read_manifest(data: bytes) -> Table | None:
    """None for a broken one. Cargo says what is wrong with it."""
    try:
        manifest = tomllib.loads(decode(data))
        msgspec.convert(manifest, _Manifest)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError):
        return None
    return manifest


@per_tree
def crates(tree: Tree) -> dict[str, Table]:
    """Each manifest, by its folder."""
    paths = (path for path in tree.files if posixpath.basename(path) == "Cargo.toml")
    return {posixpath.dirname(path): read_manifest(tree.read(path)) or {} for path in paths}


def crate_of(tree: Tree, path: str) -> str | None:
    return next((each for each in upwards(posixpath.dirname(path)) if each in crates(tree)), None)


def _paths(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from [inner] if key == "path" and isinstance(inner, str) else _paths(inner)


def reached(tree: Tree, folder: str) -> set[str]:
    """The folders of a package or workspace: itself, its members and their path dependencies."""
    found, pending = set(), [folder]
    while pending:
        if (each := pending.pop()) in crates(tree) and each not in found:
            found.add(each)
            manifest = crates(tree)[each]
            pending += [join(each, path) for path in _paths(manifest)]
            for pattern in manifest.get("workspace", {}).get("members", ()):
                pending += [c for c in crates(tree) if fnmatchcase(c, join(each, pattern))]
    return found


def roots(tree: Tree, folder: str) -> list[str]:
    """The files at which a package's library and programs start."""
    manifest = crates(tree)[folder]
    stated = [path for t in (manifest.get("lib"), *manifest.get("bin", ())) for path in _paths(t)]
    usual = (join(folder, path) for path in ("src/lib.rs", "src/main.rs", *stated))
    return [path for path in usual if path in tree]
