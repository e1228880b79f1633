"""Finding tests that load a published copy of a changed package, and so cannot see the change."""

import re
from collections.abc import Collection, Sequence

from seatrial.core.text import decode
from seatrial.repo.tree import Tree
from seatrial.stacks.folders import join, upwards, within
from seatrial.stacks.language import Role
from seatrial.stacks.node.imports import imports, specifiers_in
from seatrial.stacks.node.packages import CODE, Layout, Package
from seatrial.stacks.node.roles import role
from seatrial.stacks.workspace import Workspace

_LOCAL = ("file:", "link:", "portal:", "workspace:", ".")
_FIRST_FOLDER = 'for each; do cd "$each" 2>/dev/null && pwd -P && break; done'


async def wrong_copy(
    workspace: Workspace, layout: Layout, changed: Sequence[str], tests: Collection[str]
) -> str:
    """Why `tests` say nothing of `changed`; or "". What a tool loads for itself does not count."""
    tree = workspace.tree
    code = [path for path in changed if path.endswith((*CODE, ".json"))]
    for package in filter({layout.owner(path) for path in code}.__contains__, layout.all):
        for owner in dict.fromkeys((package, layout.root)):
            users = _importers(tree, layout, owner, package)
            copy = users and await _published(workspace, owner, package.name)
            if copy and (used := users & _reached(tree, tests)) and not _is_aliased(tree, package):
                return (
                    f'{min(used)} loads "{package.name}" from {copy}, a published copy, so it '
                    "cannot see the change. Import the package by a relative path, or give its "
                    'package.json an "exports" field.'
                )
    return ""


def _importers(tree: Tree, layout: Layout, owner: Package, package: Package) -> set[str]:
    """The files of `owner` that look for `package` in node_modules, where it may be a release."""
    name = package.name
    finds_itself = owner == package and package.data.get("exports")
    if not name or finds_itself or owner.dependencies.get(name, "").startswith(_LOCAL):
        return set()
    code = (path for path in tree.files if path.endswith(CODE))
    users = (p for p in code if any(within(each, name) for each in specifiers_in(tree, p)))
    return {path for path in users if layout.owner(path) == owner}


async def _published(workspace: Workspace, owner: Package, name: str) -> str:
    """The folder in which `owner` finds this name, unless it is a link into the tree."""
    root = workspace.lease.workspace
    above = upwards(owner.folder)
    places = [join(root, join(folder, f"node_modules/{name}")) for folder in above]
    done = await workspace.run(["sh", "-c", _FIRST_FOLDER, "sh", *places])
    found = decode(done.stdout).strip().removeprefix(f"{root}/")
    return found if "node_modules/" in found else ""


def _reached(tree: Tree, tests: Collection[str]) -> set[str]:
    found = set[str]()
    new = set(filter(tree.entries.__contains__, tests))
    while new:
        found |= new
        new = {each for path in new for each in imports(tree, path)} - found
    return found


def _is_aliased(tree: Tree, package: Package) -> bool:
    """Whether a runner's or compiler's settings give the name another meaning."""
    name = re.escape(package.name)
    alias = re.compile(
        rf"""(alias|moduleNameMapper|"paths")\W[^}}]*?[\s'"{{^]{name}(?![\w-])[^\s,]*\s*[:,]"""
    )
    settings = (path for path in tree.files if role(tree, path) in (Role.CONFIG, Role.MIXED))
    return any(alias.search(tree.text(path)) for path in settings if "lock" not in path)
