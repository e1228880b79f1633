"""What a change does to the source's functions and names, and variants of it to test with."""

import re
from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from seatrial.proof.reading import bindings, names_read, statements, words
from seatrial.proof.split import Split, is_prose
from seatrial.repo import edit, syntax
from seatrial.repo.syntax import Definition
from seatrial.repo.tree import Tree
from seatrial.stacks.language import Role

_VERSION = re.compile(r"version\w*\W[^\d\n]{0,12}(\d+(?:\.\d+)+)", re.IGNORECASE)
_EXPORT = re.compile(r"(?:module \. )?exports?\b|__all__")
_WORD = re.compile(r"\w+")
Key = tuple[str, tuple[str, ...], int]


@lru_cache(maxsize=64)
def keyed(path: str, data: bytes) -> dict[Key, Definition]:
    """A file's functions and variables. Those of one name are told apart by their order."""
    seen: Counter[tuple[str, ...]] = Counter()
    found: dict[Key, Definition] = {}
    for each in syntax.definitions(path, data):
        if each.kind != "type":
            seen[each.name] += 1
            found[each.kind, each.name, seen[each.name]] = each
    return found


@dataclass(frozen=True)
class Edited:
    """A function or variable of the head, with its form in the base, if it had one."""

    path: str
    new: Definition
    old: Definition | None = None

    @property
    def label(self) -> str:
        return f"{self.path}::{'.'.join(self.new.name)}"

    @property
    def place(self) -> tuple[str, tuple[int, int]]:
        return self.path, syntax.span(self.new.node)


@dataclass(frozen=True)
class Code:
    split: Split

    @cached_property
    def paths(self) -> list[str]:
        """The files of code whose source changed."""
        source = self.split.source
        return [path for path in source.paths if self.split.language(path) and path in source.head]

    def _old(self, path: str) -> bytes:
        return self.split.change.base.read(self.split.change.origin(path))

    @cached_property
    def edited(self) -> list[Edited]:
        found, (base, head) = [], (self.split.change.base, self.split.change.head)
        moved: dict[Key, Definition] = {}
        for path in self.split.source.paths:
            kept = keyed(path, head.read(path))
            moved |= {k: each for k, each in keyed(path, base.read(path)).items() if k not in kept}
        for path in self.paths:
            old = ChainMap(keyed(path, self._old(path)), moved)
            # In a file that holds its own tests, only what the source part holds is source.
            source = {each.node.text() for each in keyed(path, self.split.held.read(path)).values()}
            for key, new in keyed(path, self.split.change.head.read(path)).items():
                if new.node.text() in source and not (
                    key in old and syntax.same(old[key].node, new.node)
                ):
                    found.append(Edited(path, new, old.get(key)))
        return found

    @cached_property
    def functions(self) -> list[Edited]:
        """The new and changed functions; failing those, the ones that are newly exported."""
        found = [each for each in self.edited if each.new.kind == "function" and each.new.body]
        return found or self._exported

    @cached_property
    def _exported(self) -> list[Edited]:
        found = (each for path in self.paths for each in self._newly_exported(path))
        return list({each.place: each for each in found}.values())

    def _newly_exported(self, path: str) -> list[Edited]:
        held, language = self.split.held, self.split.language(path)
        names = _exports(path, held.read(path)) - _exports(path, self._old(path))
        homes = [path, *sorted(language.imports(held, path))] if language and names else []
        own = (each for each in homes if self.split.role(each) is Role.SOURCE)
        return [each for each in self.functions_in(own) if each.new.name[0] in names]

    @cached_property
    def new_definitions(self) -> set[str]:
        """The names of new files, and of what a file newly defines or exports at its top level."""
        source = self.split.source

        def defined(tree: Tree) -> set[str]:
            return {
                each.name[0]
                for path in source.paths
                for each in syntax.definitions(path, tree.read(path))
            }

        files = [PurePosixPath(p) for p in source.paths if p not in source.base and not is_prose(p)]
        names = (f.parent.name if f.stem in ("__init__", "index", "mod") else f.stem for f in files)
        exported = {each.new.name[0] for each in self._exported}
        return defined(source.head) - defined(source.base) | words(" ".join(names)) | exported

    @cached_property
    def new_words(self) -> set[str]:
        """Those names, and every word that a file gained: methods, parameters, exports."""
        change = self.split.source
        gained = (words(change.head.text(p)) - words(change.base.text(p)) for p in change.paths)
        return self.new_definitions.union(
            *gained, (e.new.name[-1] for e in self.edited if not e.old)
        )

    @cached_property
    def newly_readable(self) -> set[str]:
        """New members, and names that are newly exported or set.

        JavaScript reads a missing one as `undefined`, so no error tells that the name is new.
        """
        names = {each.new.name[-1] for each in self.edited if each.old is None}
        for path in self.paths:
            gained = _surface(path, self.split.held.read(path)) - _surface(path, self._old(path))
            names |= {name for _, name in gained}
        return names

    @cached_property
    def new_versions(self) -> set[str]:
        change = self.split.source
        lines = (each for path in change.paths for each in change.added_lines(path).values())
        return {version for each in lines for version in _VERSION.findall(each)}

    @cached_property
    def acts_outside_functions(self) -> bool:
        """Whether behaviour can differ even where no changed function is entered."""
        source = self.split.source
        if not all(map(is_prose, set(source.paths) - set(self.paths))):
            return True
        served = {each.path for each in self.functions}
        edits = (self._has_other_edits(path, served=path in served) for path in self.paths)
        return any(edits) or self._uses_a_changed_variable()

    def _has_other_edits(self, path: str, *, served: bool) -> bool:
        old, new = self._old(path), self.split.held.read(path)
        if keyed(path, old).keys() - keyed(path, new).keys():
            return True
        differing = _skeleton(path, old) ^ _skeleton(path, new)
        # Imports usually just serve the functions that changed with them.
        return any(not (served and bindings(each) is not None) for each in differing)

    def _uses_a_changed_variable(self) -> bool:
        variables = [each for each in self.edited if each.new.kind == "variable"]
        if any(len(each.new.name) > 1 for each in variables):
            return True  # frameworks read a class's attributes without naming them
        # A name such as `a, b` is looked for by its first word.
        homes: dict[str, set[str]] = defaultdict(set)
        for each in variables:
            homes[next(iter(_WORD.findall(each.new.name[0])), "")].add(each.path)
        held = self.split.held
        for path in filter(syntax.language_of, held.files if variables else ()):
            if self.split.role(path) in (Role.SOURCE, Role.MIXED):
                named = Counter(filter(homes.__contains__, _WORD.findall(held.text(path))))
                if any(times > (homes[name] == {path}) for name, times in named.items()):
                    return True
        return False

    def functions_in(self, paths: Iterable[str]) -> list[Edited]:
        """Every function of the source in these files."""
        head = self.split.change.head
        return [
            Edited(path, each)
            for path in paths
            if (language := self.split.language(path))
            for tests in [
                [syntax.span(test.node) for test in language.tests_in(path, head.read(path))]
            ]
            for each in syntax.definitions(path, head.read(path))
            if each.kind == "function" and each.body
            if not any(start <= syntax.span(each.body)[0] < end for start, end in tests)
        ]

    def _rewritten(self, edits: Iterable[tuple[str, int, int, str]]) -> Tree:
        head = self.split.change.head
        by_path: dict[str, list[tuple[int, int, str]]] = {}
        for path, start, end, text in edits:
            by_path.setdefault(path, []).append((start, end, text))
        return head.with_files({p: edit.splice(head.read(p), each) for p, each in by_path.items()})

    def traced(self, functions: Sequence[Edited]) -> Tree:
        """The head, in which each of `functions` reports its index when it is entered."""
        return self._rewritten(
            (each.path, offset, offset, text)
            for number, each in enumerate(functions)
            if (language := self.split.language(each.path))
            for offset, text in language.marker(each.path, each.new, number)
        )

    def variant(self, *, restore: Sequence[Edited] = (), empty: Sequence[Edited] = ()) -> Tree:
        """The head with some definitions as they were in the base, and some functions emptied."""
        edits = [
            (each.path, *syntax.span(each.new.body), language.emptied(each.path, each.new))
            for each in empty
            if each.new.body and (language := self.split.language(each.path))
        ]
        reached: dict[str, int] = {}
        for each in restore:
            start, end = syntax.span(each.new.node)
            if each.old and each.new.name != ("__all__",) and start >= reached.get(each.path, 0):
                edits.append((each.path, start, end, each.old.node.text()))
                reached[each.path] = end
        return self._rewritten(edits)

    def only_new_names(self, *, empty: bool = False) -> Tree:
        """What is new in the head, beside the base's behaviour for all that it had already."""
        base, new = self.split.change.base, [each for each in self.functions if each.old is None]
        manifests = {path for stack in self.split.stacks for path in stack.manifests(base)}
        data = [
            p for p in self.split.paths(Role.SOURCE) if p in base and not self.split.language(p)
        ]
        emptied = {each.place: each for each in (*new, *self._exported) if empty}
        restored = [each for each in self.edited if each.place not in emptied]
        tree = self.variant(restore=restored, empty=list(emptied.values()))
        return tree.take(
            base, (path for path in data if not is_prose(path) and path not in manifests)
        )


def _exports(path: str, data: bytes) -> set[str]:
    """The words of a file's exports, and the names that it imports only to hand them on."""
    bodies = {syntax.span(each.body) for each in syntax.definitions(path, data) if each.body}
    found, imported, used = set[str](), set[str](), set[str]()
    for key, node in statements(path, data).items():
        if _EXPORT.match(key):
            found |= words(syntax.essence(node, without=bodies))
        if names := bindings(key):
            imported |= {clause.split()[0] for _, clause in names}
        else:
            used |= words(key)
    return found | (imported - used)


def _surface(path: str, data: bytes) -> set[tuple[str, str]]:
    """The names at the top level of a file, each with its statement's first word, as `export`."""
    bodies = {
        syntax.span(each.node) for each in keyed(path, data).values() if each.kind == "function"
    }
    return {
        (key.split()[0], name)
        for key, node in statements(path, data).items()
        if bindings(key) is None
        for name in names_read(node) & words(syntax.essence(node, without=bodies))
    }


def _skeleton(path: str, data: bytes) -> set[str]:
    """The statements of a file, each without the functions and variables in it."""
    spans = {syntax.span(each.node) for each in keyed(path, data).values()}
    return {
        text
        for key, node in statements(path, data).items()
        if (text := key if bindings(key) else syntax.essence(node, without=spans))
        if not re.fullmatch(r"""(?s)(export|const|let|var|default|[ ;,])*|['"].*['"]""", text)
    }
