"""Parting a change into source and checks, and the trees that mix the two sides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from seatrial.proof.reading import statements
from seatrial.repo import edit, syntax
from seatrial.repo.change import Change
from seatrial.repo.tree import Tree
from seatrial.stacks.base import Stack
from seatrial.stacks.detect import CONFIG_FILE
from seatrial.stacks.language import Language, Role

_PROSE = (".md", ".rst", ".adoc", "license", "changelog", "changes", "authors", ".gitignore")


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE)


def speaks(stack: Stack, path: str) -> bool:
    return path.lower().endswith(stack.language.suffixes)


def owner(stacks: Sequence[Stack], tree: Tree, path: str) -> tuple[Stack | None, Role]:
    """The project that a file belongs to, and what the file is to it."""
    holders = sorted((s for s in stacks if s.holds(path)), key=lambda s: -len(s.folder))
    if path.lower() == CONFIG_FILE:
        return next(iter(holders), None), Role.CONFIG
    native = [stack for stack in holders if speaks(stack, path)][:1]
    nearest = [stack for stack in holders if stack.folder == holders[0].folder]
    answers = [(stack, stack.language.role(tree, path)) for stack in native or nearest]
    return min(answers, key=lambda answer: answer[1] is Role.SOURCE, default=(None, Role.SOURCE))


@dataclass(frozen=True)
class Split:
    change: Change
    stacks: Sequence[Stack]

    @cached_property
    def _owners(self) -> dict[str, tuple[Stack | None, Role]]:
        base, head = self.change.base, self.change.head

        def judge(path: str) -> tuple[Stack | None, Role]:
            # What either side calls a check is one, so a change cannot relabel its own checks.
            answers = [owner(self.stacks, tree, path) for tree in (head, base) if path in tree]
            return min(answers, key=lambda answer: answer[1] is Role.SOURCE)

        return {path: judge(path) for path in self.change.paths}

    def _owner(self, path: str) -> tuple[Stack | None, Role]:
        if path not in self._owners:
            self._owners[path] = owner(self.stacks, self.change.head, path)
        return self._owners[path]

    def role(self, path: str) -> Role:
        return self._owner(path)[1]

    def stack(self, path: str) -> Stack | None:
        return self._owner(path)[0]

    def language(self, path: str) -> Language | None:
        """The language of a file of code; None for any other file."""
        stack = self.stack(path)
        return stack.language if stack and speaks(stack, path) else None

    @cached_property
    def _by_role(self) -> dict[Role, list[str]]:
        return {role: [p for p in self.change.paths if self.role(p) is role] for role in Role}

    def paths(self, role: Role) -> list[str]:
        """The changed paths that have this role."""
        return self._by_role[role]

    def _blended(self, source: Tree, checks: Tree, paths: Iterable[str]) -> Tree:
        twins, taken, mixed = self.change.renames | self.change.origins, [], {}
        for path in paths:
            stack, data = self.stack(path), checks.read(path)
            if stack and self.role(path) is Role.MIXED:
                if path in twins and path not in source:
                    continue  # a file that moved is blended where its source is
                data = checks.read(twins.get(path, path))
                data = stack.language.blend(path, source.read(path), data)
            if data == checks.read(path):
                taken.append(path)
            elif data != source.read(path):
                mixed[path] = data or None
        return source.take(checks, taken).with_files(mixed)

    @cached_property
    def _checks(self) -> list[str]:
        return [path for path in self.change.paths if self.role(path) is not Role.SOURCE]

    @cached_property
    def red(self) -> Tree:
        """The base's source with the change's checks."""
        # Prose goes along, so that no test fails merely for a line missing from a changelog.
        prose = filter(is_prose, self.paths(Role.SOURCE))
        return self._blended(self.change.base, self.change.head, [*self._checks, *prose])

    @cached_property
    def held(self) -> Tree:
        """The change's source with the base's checks."""
        return self._blended(self.change.head, self.change.base, self._checks)

    @cached_property
    def source(self) -> Change:
        """The source part alone."""
        return Change(self.change.base, self.held)

    @cached_property
    def checks(self) -> Change:
        """The checks part alone."""
        return Change(self.change.base, self.red)

    @cached_property
    def configuration(self) -> list[str]:
        """The files in which the set-up of a test, lint or type tool changed."""
        mixed = [path for path in self.paths(Role.MIXED) if not self.holds_tests(path)]
        return self.paths(Role.CONFIG) + [path for path in mixed if path in self.checks.paths]

    def holds_tests(self, path: str) -> bool:
        role = self.role(path)
        if role is not Role.MIXED or (language := self.language(path)) is None:
            return role is Role.TEST
        trees = self.change.head, self.change.base
        return any(language.tests_in(path, tree.read(path)) for tree in trees)

    @cached_property
    def under_old_rules(self) -> Tree:
        """The change with the base's configuration of tools."""
        return self._blended(self.change.head, self.change.base, self.configuration)

    @cached_property
    def unaided(self) -> Tree:
        """The change without what it does to every test: its configuration and its shared hooks."""
        tree = self.under_old_rules
        support = ((p, self.language(p)) for p in self.paths(Role.SUPPORT) if p in tree)
        return tree.with_files({p: self._with_old_hooks(known, p) for p, known in support if known})

    def _with_old_hooks(self, language: Language, path: str) -> bytes:
        data = self.change.head.read(path)
        old = statements(path, self.change.base.read(self.change.origin(path)))
        new = statements(path, data)
        added = [node for key, node in new.items() if key not in old and language.is_ambient(node)]
        lost = [node for key, node in old.items() if key not in new and language.is_ambient(node)]
        text = edit.splice(data, [(*syntax.span(node), "") for node in added])
        return text + "".join(f"\n{node.text()}\n" for node in lost).encode()
