"""The items of a Rust file, each with the attributes and comments that lead it."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ast_grep_py import SgNode

from seatrial.repo.syntax import parse, span
from seatrial.repo.tree import Tree, per_tree

Name = tuple[str, ...]
_TEST = re.compile(r"#\[\s*(\w+::)*(\w*test|test_case|test_matrix|quickcheck)\b")
_ONLY_IN_TESTS = re.compile(
    r"#!?\[\s*cfg\(\s*(test|all\(((?:[^()]|\([^()]*\))*,)?\s*test\s*(,.*)?\))\s*\)\s*\]", re.DOTALL
)
_HOLDERS = ("mod_item", "impl_item", "trait_item")
_DECLARED = re.compile(r"\bmod\s+(?:r#)?(\w+)\s*;")


@dataclass(frozen=True)
class Item:
    """An item, or the file itself, whose key and name are empty."""

    node: SgNode
    key: Name
    """Tells it from the file's other items, in any version of the file."""
    name: Name
    """Its path within the file's module, as test names give it."""
    lead: Sequence[SgNode]
    inner: Sequence[SgNode]
    """The `//!` comments and `#![…]` attributes inside it."""
    items: Sequence["Item"]

    @property
    def start(self) -> int:
        return span(self.lead[0] if self.lead else self.node)[0]

    @property
    def attributes(self) -> list[str]:
        return [each.text() for each in (*self.lead, *self.inner) if "attribute" in each.kind()]

    @property
    def is_test(self) -> bool:
        return self.node.kind() == "function_item" and any(map(_TEST.match, self.attributes))

    @property
    def only_in_tests(self) -> bool:
        return self.is_test or any(map(_ONLY_IN_TESTS.fullmatch, self.attributes))

    @property
    def is_macro_call(self) -> bool:
        return self.node.kind() in ("macro_invocation", "expression_statement")

    def walk(self) -> Iterator["Item"]:
        yield self
        for item in self.items:
            yield from item.walk()


@lru_cache(maxsize=256)
def file_item(data: bytes) -> Item:
    root = parse("lib.rs", data)
    assert root
    return _item(root, root, (), (), ())


def _item(node: SgNode, body: SgNode | None, key: Name, name: Name, lead: Sequence[SgNode]) -> Item:
    inner, items, pending, taken = [], [], list[SgNode](), Counter[str]()
    for child in body.named_children() if body else ():
        if child.text().startswith(("//!", "/*!", "#![")):
            inner.append(child)
        elif child.kind() == "attribute_item" or child.kind().endswith("comment"):
            # A plain comment leads an item only from among its attributes and documentation.
            if pending or child.text().startswith(("#", "///", "/**")):
                pending.append(child)
        else:
            own = child.field("name") or child.field("type")
            word = re.sub(r"<.*", "", own.text(), flags=re.DOTALL).split("::")[-1] if own else ""
            trait = child.field("trait")
            label = f"{child.kind()} {trait.text() if trait else ''} {word or child.text()[:80]}"
            # Twins under two `cfg`s differ in their order; a test never shifts what it is beside.
            cfgs = "".join(each.text() for each in pending if each.text().startswith("#[cfg("))
            taken[label + cfgs] += 1
            inside = child.field("body") if child.kind() in _HOLDERS else None
            own_key = (*key, f"{label} {cfgs} {taken[label + cfgs]}")
            items.append(_item(child, inside, own_key, (*name, word), pending))
            pending = []
    return Item(node, key, name, lead, inner, items)


@dataclass(frozen=True)
class Module:
    file: str
    name: Name
    only_in_tests: bool


def submodules(tree: Tree, path: str, owns_folder: bool) -> Iterator[tuple[Module, bool]]:
    """The files that one file's `mod` lines load, and whether each owns its folder."""
    if not _DECLARED.search(tree.text(path)):
        return
    here = posixpath.dirname(path)
    base = here if owns_folder else path.removesuffix(".rs")
    for name, attributes, only_in_tests in _declarations(file_item(tree.read(path)), False):
        folder = posixpath.join(base, *(part.removeprefix("r#") for part in name))
        places = [(f"{folder}.rs", False), (f"{folder}/mod.rs", True)]
        if stated := re.findall(r'\bpath\s*=\s*"([^"]+)"', attributes):
            start = posixpath.dirname(folder) if len(name) > 1 else here
            places = [*((posixpath.normpath(posixpath.join(start, p)), True) for p in stated)]
        for file, owns in places:
            if file in tree:
                yield Module(file, name, only_in_tests), owns


def _declarations(holder: Item, only_in_tests: bool) -> Iterator[tuple[Name, str, bool]]:
    for item in holder.items:
        hidden = only_in_tests or item.only_in_tests
        if item.node.kind() == "mod_item" and not item.node.field("body"):
            yield item.name, "".join(item.attributes), hidden
        elif item.node.kind() == "mod_item":
            yield from _declarations(item, hidden)
        elif item.is_macro_call:
            for name in _DECLARED.findall(item.node.text()):
                yield (*holder.name, name), "", hidden


@per_tree
def crate_modules(tree: Tree, root: str) -> tuple[Module, ...]:
    """The files of the crate that starts at `root`, under any features."""
    found, pending = [], [(Module(root, (), False), True, frozenset([root]))]
    while pending:
        module, owns_folder, above = pending.pop()
        found.append(module)
        for child, owns in submodules(tree, module.file, owns_folder):
            if child.file not in above:
                hidden = module.only_in_tests or child.only_in_tests
                below = Module(child.file, (*module.name, *child.name), hidden)
                pending.append((below, owns, above | {child.file}))
    return tuple(found)
