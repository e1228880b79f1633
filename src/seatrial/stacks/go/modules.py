"""What go.mod and go.work files say."""

import posixpath
import re

from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.folders import join


def ignored(path: str) -> bool:
    """Whether `./...` passes over this file's folder."""
    return bool(re.search(r"(^|/)(testdata|vendor|[._][^/]*)/", path))


def directives(tree: Tree, path: str, verb: str) -> list[str]:
    """The arguments of each directive of one verb, on its own or in a block."""
    text = re.sub(r"(^|\s)//.*", "", tree.text(path), flags=re.MULTILINE)
    found = re.findall(rf"^\s*{verb}\b\s*(?:\(([^)]*)\)|(.+))", text, re.MULTILINE)
    lines = (line.strip() for block, one in found for line in (block or one).splitlines())
    return [line for line in lines if line]


@per_tree
def modules(tree: Tree) -> dict[str, str]:
    """Each module's folder, with its import path."""
    return {
        posixpath.dirname(path): "".join(directives(tree, path, "module")[:1]).strip('"')
        for path in tree.files
        if posixpath.basename(path) == "go.mod" and not ignored(path)
    }


def members(tree: Tree, folder: str) -> list[str]:
    """The modules of the workspace in `folder`, or else the one module that is there."""
    used = directives(tree, join(folder, "go.work"), "use")
    return [join(folder, each.strip('"')) for each in used] or [folder]


def replacements(tree: Tree, folder: str) -> list[str]:
    """The folders that stand in for a module's or a workspace's dependencies."""
    lines = (directives(tree, join(folder, name), "replace") for name in ("go.mod", "go.work"))
    targets = (line.partition("=>")[2].strip().strip('"') for each in lines for line in each)
    return [join(folder, target) for target in targets if target.startswith(".")]


@per_tree
def packages(tree: Tree) -> dict[str, list[str]]:
    """The Go files of each folder."""
    found: dict[str, list[str]] = {}
    for path in tree.files:
        if path.endswith(".go"):
            found.setdefault(posixpath.dirname(path), []).append(path)
    return found
