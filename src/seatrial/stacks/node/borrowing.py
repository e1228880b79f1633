"""Using a checkout's own node_modules, where it is what an install would give."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from seatrial.core import cache
from seatrial.repo.tree import Tree
from seatrial.stacks.folders import join, upwards, within
from seatrial.stacks.node.managers import manager
from seatrial.stacks.node.packages import Layout, Package, read_json, table
from seatrial.stacks.node.toolchain import satisfies

_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".")


def borrowable(tree: Tree, layout: Layout, checkout: Path) -> dict[str, Path]:
    """The folders to borrow, by their place: all of them, or none."""
    places = [package.path("node_modules") for package in layout.all]
    found = {place: checkout / place for place in places if (checkout / place).is_dir()}
    is_sound = (
        layout.root.path("node_modules") in found
        and all(folder.resolve() == checkout.resolve() / place for place, folder in found.items())
        and not any(link for folder in found.values() for link in _links_out(folder, checkout))
    )
    # npm keeps the versions that it finds, and adds what is missing. The others start again.
    is_npms = manager(tree, layout).name == "npm" and any(
        (folder / _RECORDS[0]).exists() for folder in found.values()
    )
    return found if is_sound and (is_npms or is_complete(tree, layout, found)) else {}


def is_complete(tree: Tree, layout: Layout, borrowed: Mapping[str, Path]) -> bool:
    """Whether the borrowed folders are what installing `tree` would give."""
    place = layout.root.path("node_modules")
    if place not in borrowed:
        return False
    checkout = borrowed[place].parents[place.count("/")]
    has_all = all(_has_dependencies(checkout, package) for package in layout.all)
    return has_all and _follows_lock(tree, layout.root, checkout)


def strays(tree: Tree, layout: Layout, borrowed: Mapping[str, Path]) -> list[str]:
    """The places of the packages that nothing asks for, such as those of another branch."""
    needs, names = defaultdict[str, set[str]](set), dict[str, str]()
    asked = {name for package in layout.all for name in (package.name, *package.dependencies)}
    for place, modules in borrowed.items():
        for key, entry in table(read_json(_read(modules / _RECORDS[0])).get("packages")).items():
            if "node_modules/" not in key:  # a folder that is installed by its path
                asked.update(Package("", table(entry)).dependencies)
        names |= {join(place, name): name for name in _names(modules)}
        for name, folder in _installed(modules):
            data = read_json(_read(folder / "package.json"))
            data.pop("devDependencies", None)
            needs[name].update(Package("", data).dependencies)
    while more := {each for name in asked for each in needs[name]} - asked:
        asked |= more
    committed = [path for path in tree.files if "node_modules/" in path]
    unasked = (place for place, name in names.items() if name not in asked)
    return [place for place in unasked if not any(within(path, place) for path in committed)]


def _names(modules: Path) -> list[str]:
    folders = (*modules.glob("[!.@]*"), *modules.glob("@*/[!.]*"))
    return [each.relative_to(modules).as_posix() for each in folders if each.is_dir()]


def _installed(modules: Path) -> Iterator[tuple[str, Path]]:
    """Each package with its folder, nested ones and those in pnpm's store too."""
    for name in _names(modules):
        yield name, modules / name
        if not (modules / name).is_symlink():
            yield from _installed(modules / name / "node_modules")
    for inner in modules.glob(".pnpm/*/node_modules"):
        yield from _installed(inner)


def fingerprint(folders: Mapping[str, Path]) -> str:
    records = [folder / name for folder in folders.values() for name in _RECORDS]
    return cache.digest([each.stat().st_mtime_ns for each in records if each.exists()])


def _read(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""


def _links_out(modules: Path, checkout: Path) -> Iterator[Path]:
    """Linked packages that would load another copy than the tree under test."""
    for entry in (*modules.iterdir(), *modules.glob("@*/*")):
        if entry.is_symlink():
            leaves = not entry.resolve().is_relative_to(checkout.resolve())
            if leaves or os.path.isabs(entry.readlink()):
                yield entry


def _version(checkout: Path, package: Package, name: str) -> str | None:
    for folder in upwards(package.folder):
        if data := _read(checkout / folder / "node_modules" / name / "package.json"):
            return str(read_json(data).get("version", ""))
    return None


def _has_dependencies(checkout: Path, package: Package) -> bool:
    for name, wanted in (package.table("dependencies") | package.table("devDependencies")).items():
        version = _version(checkout, package, name)
        if version is None or (re.match(r"[\d^~<>=]", wanted) and not satisfies(version, wanted)):
            return False
    return True


def _follows_lock(tree: Tree, root: Package, checkout: Path) -> bool:
    modules = checkout / root.path("node_modules")
    if lock := tree.read(root.path("pnpm-lock.yaml")):
        return lock.split() == _read(modules / ".pnpm/lock.yaml").split()
    if yarn := tree.text(root.path("yarn.lock")):
        entries = table(read_json(_read(modules / ".yarn-integrity")).get("lockfileEntries"))
        state = re.findall(r'^("\S+@npm:\S+"):', _read(modules / ".yarn-state.yml").decode(), re.M)
        recorded = [*entries.values(), *state]
        return bool(recorded) and all(each in yarn for each in recorded)
    if lock := tree.read(root.path("package-lock.json")):
        installed = table(read_json(_read(modules / ".package-lock.json")).get("packages"))
        return bool(installed) and all(
            table(installed.get(place)).get("version") == entry.get("version")
            for place, entry in table(read_json(lock).get("packages")).items()
            if "node_modules/" in place and not table(entry).get("optional")
        )
    return join(root.folder, "npm-shrinkwrap.json") not in tree
