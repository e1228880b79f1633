"""Which of a tree's files a module loads."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from seatrial.repo.tree import Tree, per_content, per_tree
from seatrial.stacks.folders import join, upwards
from seatrial.stacks.node.packages import CODE, Package, packages

_SPECIFIER = re.compile(
    r"""(?:\bfrom|\bimport\s*\(?|(?:[rR]equire\w*|\bresolve|[mM]ock|importActual|\bURL)\s*\()"""
    r"""\s*['"`]([^'"`\n]+)['"`]"""
)
_ENDINGS = ("", *CODE, ".json", ".vue", ".svelte", *(f"/index{suffix}" for suffix in CODE))
_OUTPUT = re.compile(r"(^|/)(dist|build|out|lib)(/(esm|cjs|es|commonjs))?(?=/|$)")


def specifiers(text: str) -> list[str]:
    return [each.partition("?")[0] for each in _SPECIFIER.findall(text)]


specifiers_in = per_content(specifiers)


def imports(tree: Tree, path: str) -> set[str]:
    folder = posixpath.dirname(path)
    found = {each for name in specifiers_in(tree, path) for each in _meant(tree, folder, name)}
    return found - {path}


@per_tree
def _meant(tree: Tree, folder: str, name: str) -> list[str]:
    """The files that a specifier may mean to a module in `folder`."""
    targets = [join(folder, name)] if name.startswith(".") else _targets(tree, folder, name)
    return [each for target in targets for each in resolve(tree, target)]


def resolve(tree: Tree, target: str, *, sources: bool = True) -> Iterator[str]:
    """The files that a path may mean. With `sources`, a build's output leads to its sources."""
    package = packages(tree).get(target)
    entries = package.entry_points() if package else []
    for each in (target, *entries):
        stems = {each, re.sub(r"\.[cm]?jsx?$", "", each)}
        if sources:
            stems |= {_OUTPUT.sub(into, stem) for stem in stems for into in (r"\1src", "")}
        candidates = ((stem + ending).lstrip("/") for stem in stems for ending in _ENDINGS)
        yield from filter(tree.entries.__contains__, candidates)


def _targets(tree: Tree, start: str, name: str) -> Iterator[str]:
    """Where a name that is not a path may lead: a package of the tree, or an alias."""
    parts = name.split("/")
    size = 2 if re.match(r"@\w", name) else 1
    if package := _named(tree).get("/".join(parts[:size])):
        rest = "/".join(parts[size:])
        yield from (package.folder, package.path(rest), package.path(f"src/{rest}"))
    for folder in upwards(start):
        if folder in packages(tree) and not name.startswith("node:"):
            bare = re.sub(r"^[@~#$]/?", "", name)
            yield from (join(folder, bare), join(folder, f"src/{bare}"))
            yield from (packages(tree)[folder].entry_points() if name.startswith("#") else ())
        for prefix, target in _aliases(tree, folder):
            if name.startswith(prefix):
                yield join(folder, target + name.removeprefix(prefix))


@per_tree
def _named(tree: Tree) -> Mapping[str, Package]:
    return {package.name: package for package in packages(tree).values()}


@per_tree
def _aliases(tree: Tree, folder: str) -> list[tuple[str, str]]:
    """The `paths` of TypeScript's configuration, which may hold comments and so is not JSON."""
    names = "tsconfig.json", "tsconfig.base.json", "tsconfig.app.json", "jsconfig.json"
    text = "".join(tree.text(join(folder, name)) for name in names)
    base = "".join(re.findall(r'"baseUrl"\s*:\s*"([^"]*)"', text)[:1])
    pairs = re.findall(r'"([^"*]+)\*?"\s*:\s*\[\s*"([^"*]+)\*?"', text.partition('"paths"')[2])
    return [(prefix, posixpath.join(base, target)) for prefix, target in pairs]
