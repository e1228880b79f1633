"""The package.json files of a tree, and which of them form one project."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from seatrial.core.text import decode
from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.folders import join, relative, within

TYPED = (".ts", ".tsx", ".mts", ".cts")
CODE = (*TYPED, ".js", ".jsx", ".mjs", ".cjs")
SECTIONS = ("peerDependencies", "optionalDependencies", "dependencies", "devDependencies")
_SAMPLE = re.compile(
    r"(^|/)_*(node_modules|bower_components|vendor|third.party|examples?|samples?|demos?|templates?"
    r"|playgrounds?|[\w-]*fixtures?|testdata|tests?|e2e|bench(marks?)?|\.\w+)_*(/|$)"
)


@dataclass(frozen=True)
class Package:
    folder: str
    data: Mapping[str, Any] = field(compare=False, repr=False)

    @property
    def name(self) -> str:
        return str(self.data.get("name", ""))

    def table(self, key: str) -> dict[str, str]:
        return {k: v for k, v in table(self.data.get(key)).items() if isinstance(v, str)}

    @property
    def scripts(self) -> dict[str, str]:
        return self.table("scripts")

    @property
    def dependencies(self) -> dict[str, str]:
        return {k: v for section in SECTIONS for k, v in self.table(section).items()}

    def path(self, name: str) -> str:
        return join(self.folder, name)

    def entry_points(self) -> list[str]:
        """The files that other packages load, some with `*` in them."""
        values = strings([self.data.get(key) for key in ("main", "exports", "bin", "imports")])
        return [self.path(value) for value in values]


@dataclass(frozen=True)
class Layout:
    """A package on its own, or a workspace."""

    root: Package
    members: tuple[Package, ...]
    """Those of a workspace, each after the ones that it depends on."""

    @property
    def all(self) -> tuple[Package, ...]:
        return (*self.members, self.root)

    @property
    def tested_members(self) -> list[Package]:
        return [m for m in self.members if not is_sample(relative(m.folder, self.root.folder))]

    def owner(self, path: str) -> Package:
        holders = (each for each in self.members if within(path, each.folder))
        return max(holders, key=lambda each: len(each.folder), default=self.root)

    def has(self, package: Package, dependency: str) -> bool:
        return dependency in package.dependencies or dependency in self.root.dependencies

    def needs(self, package: Package) -> list[Package]:
        """The workspace's packages that this one loads, however indirectly."""
        named, found = {each.name: each for each in self.all}, [package]
        for each in found:
            found += [named[n] for n in each.dependencies if n in named and named[n] not in found]
        return found[1:]


def is_sample(folder: str) -> bool:
    return bool(_SAMPLE.search(folder))


def matches(path: str, patterns: Sequence[str]) -> bool:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB | glob.NEGATE | glob.FORCEUNIX
    tidy = [re.sub(r"^(!?)\./", r"\1", each).rstrip("/") for each in patterns]
    return glob.globmatch(path, tidy, flags=flags)


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: object) -> Iterator[str]:
    """Every string value in some JSON."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)


def read_json(data: bytes) -> dict[str, Any]:
    """An object; an empty one for a damaged file, which its own tool will complain of."""
    with suppress(ValueError):
        return table(json.loads(decode(data)))
    return {}


def read_yaml(data: bytes) -> dict[str, Any]:
    import yaml

    with suppress(yaml.YAMLError):
        return table(yaml.safe_load(decode(data)))
    return {}


@per_tree
def packages(tree: Tree) -> Mapping[str, Package]:
    """Every package of the tree, by folder, outer ones first."""
    paths = [p for p in tree.files if f"/{p}".endswith("/package.json")]
    folders = sorted(posixpath.dirname(p) for p in paths if "node_modules/" not in p)
    return {f: Package(f, read_json(tree.read(join(f, "package.json")))) for f in folders}


@per_tree
def layout(tree: Tree, folder: str) -> Layout:
    root = packages(tree).get(folder) or Package(folder, {})
    declared = root.data.get("workspaces")
    patterns = list(strings(table(declared).get("packages", declared)))
    if pnpm := tree.read(root.path("pnpm-workspace.yaml")):
        patterns = list(strings(read_yaml(pnpm).get("packages")))
    inside = [p for p in packages(tree).values() if p != root and within(p.folder, folder)]
    members = [p for p in inside if patterns and matches(relative(p.folder, folder), patterns)]
    return Layout(root, tuple(_in_order(members, {each.name: each for each in members}, set())))


def _in_order(
    wanted: Iterable[Package], named: Mapping[str, Package], seen: set[Package]
) -> Iterator[Package]:
    for package in wanted:
        if package not in seen:
            seen.add(package)
            yield from _in_order(
                (named[n] for n in package.dependencies if n in named), named, seen
            )
            yield package


def has_test_script(package: Package) -> bool:
    return "no test specified" not in package.scripts.get("test", "no test specified")


def _has_own_code(tree: Tree, folder: str) -> bool:
    """A package that only installs a formatter or a stylesheet tool has none."""
    own = layout(tree, folder).all
    others = [
        p.folder for p in packages(tree).values() if p not in own and within(p.folder, folder)
    ]
    code = (path for path in tree.files if within(path, folder) and path.endswith(CODE))
    return any(
        not re.search(r"\.config\.|(^|/)\.", path)
        and not any(within(path, each) for each in others)
        for path in code
    )


def project_folders(tree: Tree) -> list[str]:
    found: list[str] = []
    taken: set[Package] = set()
    for folder, package in packages(tree).items():
        if package in taken or is_sample(folder):
            continue
        is_outermost = not any(within(folder, outer) for outer in found)
        if has_test_script(package) or (is_outermost and _has_own_code(tree, folder)):
            found.append(folder)
            taken.update(layout(tree, folder).members)
    return found
