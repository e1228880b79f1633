"""The tests as they are written: which are new, which changed, and which only moved."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby, takewhile
from pathlib import PurePosixPath

from ast_grep_py import SgNode

from seatrial.proof.code import keyed
from seatrial.proof.reading import words
from seatrial.proof.split import Split
from seatrial.repo import syntax
from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.language import Role, TestDefinition
from seatrial.stacks.results import Pick, Result

MOST_PICKS_IN_A_FILE = 40
ASSERTS = re.compile(r"assert|expect|raises|should|verify|^t$|\bt \. \w|\bfail", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Written:
    file: str
    definition: TestDefinition

    @property
    def name(self) -> tuple[str, ...]:
        return self.definition.name

    @property
    def line(self) -> int:
        return syntax.line_of(self.definition.node)

    @cached_property
    def text(self) -> str:
        return self.definition.node.text()

    @cached_property
    def body(self) -> str:
        return syntax.essence(self.definition.body).replace("'", '"')

    @cached_property
    def tokens(self) -> set[str]:
        return set(map(_token, syntax.leaves(self.definition.node)))

    @property
    def pick(self) -> Pick:
        return Pick(self.file, tuple(takewhile(lambda part: part != "*", self.name)))

    def gives(self, name: tuple[str, ...]) -> bool:
        pairs = zip(self.name, name, strict=False)
        return len(self.name) <= len(name) and all(part in ("*", given) for part, given in pairs)


def compact(picks: Iterable[Pick]) -> tuple[Pick, ...]:
    """The picks in order, with a whole file in place of very many of its tests."""
    by_file: dict[str, set[Pick]] = defaultdict(set)
    for pick in picks:
        by_file[pick.file].add(pick)
    for file, some in by_file.items():
        if Pick(file) in some or len(some) > MOST_PICKS_IN_A_FILE:
            by_file[file] = {Pick(file)}
    return tuple(sorted(pick for some in by_file.values() for pick in some))


class _Index:
    """The tests of one file, by each way in which a result can lead to them."""

    def __init__(self, tests: list[Written]) -> None:
        self.tests = tests
        self.generated = [each for each in tests if "*" in each.name]
        self.by_name: dict[tuple[str, ...], list[Written]] = defaultdict(list)
        self.by_own_name: dict[tuple[str, ...], list[Written]] = defaultdict(list)
        for each in tests:
            self.by_name[each.name].append(each)
            self.by_own_name[each.name[-1:]].append(each)


@dataclass(frozen=True)
class Catalog:
    split: Split
    _files: dict[tuple[Tree, str], _Index] = field(default_factory=dict)
    _names: dict[str, set[str]] = field(default_factory=dict)

    @property
    def base(self) -> Tree:
        return self.split.change.base

    @property
    def head(self) -> Tree:
        return self.split.change.head

    def _index(self, tree: Tree, path: str) -> _Index:
        if (tree, path) not in self._files:
            language = self.split.language(path)
            found = language.tests_in(path, tree.read(path)) if language else ()
            self._files[tree, path] = _Index([Written(path, each) for each in found])
        return self._files[tree, path]

    def written(self, tree: Tree, path: str) -> list[Written]:
        return self._index(tree, path).tests

    def find(self, tree: Tree, result: Result) -> Written | None:
        """Where a result's test is written: under its name, or as a class inherits it."""
        if exact := self._index(tree, result.file).by_name.get(result.name):
            number = re.search(r"#(\d+)$", result.case)
            return exact[min(int(number[1]) if number else 1, len(exact)) - 1]
        index = self._index(tree, result.file)
        starts = (index.by_name.get(result.name[:end], ()) for end in range(1, len(result.name)))
        matching = [each for each in chain(*starts, index.generated) if each.gives(result.name)]
        return min(
            matching or index.by_own_name.get(result.name[-1:], []),
            key=lambda each: (each not in self.changed, each.name.count("*"), each.line),
            default=None,
        )

    def is_generated(self, result: Result) -> bool:
        """Whether a test of the base takes its name from data."""
        found = self.find(self.base, result)
        return found is None or "*" in found.name

    def line(self, result: Result) -> int:
        places = filter(None, (self.find(tree, result) for tree in (self.head, self.base)))
        found = min(places, key=lambda each: each.name != result.name, default=None)
        return found.line if found else 0

    @cached_property
    def files(self) -> Collection[str]:
        """The files of tests that the change added, changed or deleted, in order."""
        return dict.fromkeys(filter(self.split.holds_tests, self.split.checks.paths))

    def _unmatched(self, tree: Tree, other: Tree, moves: dict[str, str]) -> set[Written]:
        return {
            each
            for path in self.files
            for each in self.written(tree, path)
            if not any(
                syntax.same(each.definition.node, twin.definition.node)
                for twin in self._index(other, moves.get(path, path)).by_name.get(each.name, ())
            )
        }

    @cached_property
    def changed(self) -> set[Written]:
        """The head's tests that the base does not have in that form."""
        return self._unmatched(self.head, self.base, self.split.change.origins)

    @cached_property
    def replaced(self) -> set[Written]:
        """The base's tests that the head does not have in that form."""
        return self._unmatched(self.base, self.head, self.split.change.renames)

    def picks(self) -> tuple[Pick, ...]:
        """The quickest way to run the new and changed tests."""
        picks = [each.pick for each in self.changed]
        named = {pick.file for pick in picks}
        new = [
            p for p in self.files if self.split.change.origin(p) not in self.base or p not in named
        ]
        return compact([*picks, *(Pick(path) for path in new if path in self.head)])

    def is_changed(self, result: Result) -> bool:
        """Whether the change wrote this test, or a table, helper or file that the test names."""
        if not result.file:
            return bool(self.files)
        if result.file not in self.files and not self._changed_data:
            return False
        found = self.find(self.head, result)
        if found is None:
            return result.file in self.files
        named = words(found.text) & self.changed_names(result.file)
        return (
            found in self.changed or bool(named) or any(n in found.text for n in self._changed_data)
        )

    @cached_property
    def _changed_data(self) -> list[str]:
        return [PurePosixPath(path).name for path in self.split.paths(Role.DATA)]

    def changed_names(self, path: str) -> set[str]:
        """The functions and variables that are new or different in a file of checks."""
        if path not in self._names:
            old = keyed(path, self.base.read(self.split.change.origin(path)))
            self._names[path] = {
                new.name[-1]
                for key, new in keyed(path, self.head.read(path)).items()
                if key not in old or not syntax.same(new.node, old[key].node)
            }
        return self._names[path]

    def added_helpers(self, path: str) -> str:
        """The lines that a file of tests gained outside its new and changed tests."""
        tests = (each for each in self.written(self.head, path) if each in self.changed)
        inside = {line.strip() for each in tests for line in each.text.splitlines()}
        added = self.split.checks.added_lines(path).values()
        return "".join(line for line in added if line.strip() not in inside)

    @cached_property
    def _replaced_by_body(self) -> dict[str, Written]:
        return {each.body: each for each in sorted(self.replaced, key=_place, reverse=True)}

    def predecessor(self, result: Result) -> Result | None:
        """What a test of the head was called in the base, unless it is plainly new."""
        written = self.find(self.head, result)
        if twin := written and self._replaced_by_body.get(written.body):
            return replace(result, file=twin.file, name=twin.name)
        old = replace(result, file=self.split.change.origin(result.file))
        return (
            old
            if old.file in self.base and (written is None or self.find(self.base, old))
            else None
        )

    @cached_property
    def _changed_by_token(self) -> dict[str, list[Written]]:
        found = defaultdict(list)
        for each in self.changed:
            for token in each.tokens:
                found[token].append(each)
        return found

    @cached_property
    def _changed_generated(self) -> list[Written]:
        return [each for each in self.changed if "*" in each.name]

    def _changed_with(self, tokens: set[str]) -> list[Written]:
        """The new and changed tests that have all of some tokens."""
        rarest = min((self._changed_by_token.get(each, []) for each in tokens), key=len, default=[])
        return [each for each in rarest if tokens <= each.tokens]

    def successors(self, result: Result) -> list[Pick]:
        """Where a test of the base may be now: in its moved file, or under another name."""
        places = [Pick(self.split.change.renames.get(result.file, result.file), result.name)]
        if old := self.find(self.base, result):
            tokens = set(map(_token, syntax.leaves(old.definition.body))) - {"{", "}"}
            kept = [each for each in self._changed_with(tokens) if _extends(each, old)]
            for each in sorted(kept, key=lambda each: (each.body != old.body, _place(each))):
                if len(each.name) == len(old.name):
                    parts = zip(each.name, result.name, strict=False)
                    name = (
                        *(b if a == "*" else a for a, b in parts),
                        *result.name[len(old.name) :],
                    )
                    places.append(Pick(each.file, name))
                else:
                    places.append(Pick(each.file, each.name))
        return places

    def is_absorbed(self, result: Result) -> bool:
        """Whether a new or changed test asserts all that a test of the base did, in any form."""
        old = self.find(self.base, result)
        if old not in self.replaced or old is None:
            return False
        tokens = syntax.leaves(old.definition.body)
        lines = [list(row) for _, row in groupby(tokens, syntax.line_of)]
        asserting = [row for row in lines if any(ASSERTS.search(leaf.text()) for leaf in row)]
        values = {_token(leaf) for row in asserting for leaf in row if leaf.is_named()}
        rest = {
            _token(leaf)
            for row in lines
            for leaf in row
            if "identifier" not in leaf.kind() and leaf.is_named()
        }
        # A generated test's table is somewhere in its file.
        holders = chain(self._changed_with(values), self._changed_generated)
        wanted = values | rest
        return bool(values) and any(wanted <= _tokens(self.head, each.file) for each in holders)


@per_tree
def _tokens(tree: Tree, path: str) -> set[str]:
    root = syntax.parse(path, tree.read(path))
    return set(map(_token, syntax.leaves(root))) if root else set()


def _place(test: Written) -> tuple[str, int]:
    return test.file, test.line


def _token(leaf: SgNode) -> str:
    return leaf.text().strip("'\"`")


def _extends(new: Written, old: Written) -> bool:
    """Whether `new` holds the whole body of `old`."""
    return old.body.strip("{} ") in new.body and len(old.body) > 8
