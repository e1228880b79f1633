"""A change: two snapshots, and what differs between them."""

from dataclasses import dataclass
from functools import cached_property

import pygit2
from pygit2.enums import DeltaStatus, DiffFind, DiffOption

from seatrial.repo.tree import Tree


@dataclass(frozen=True)
class Change:
    base: Tree
    head: Tree

    def __bool__(self) -> bool:
        return self.base != self.head

    def _diff(self, flags: DiffOption = DiffOption.NORMAL) -> pygit2.Diff:
        return self.base.raw.diff_to_tree(self.head.raw, flags)

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """Every path that was added, changed or deleted."""
        return tuple(sorted({delta.new_file.path for delta in self._diff().deltas}))

    @cached_property
    def renames(self) -> dict[str, str]:
        """The new path of each file that moved, by its old path."""
        diff = self._diff()
        diff.find_similar(DiffFind.FIND_RENAMES)
        moved = (delta for delta in diff.deltas if delta.status == DeltaStatus.RENAMED)
        return {delta.old_file.path: delta.new_file.path for delta in moved}

    @cached_property
    def origins(self) -> dict[str, str]:
        """The old path of each file that moved, by its new path."""
        return {new: old for old, new in self.renames.items()}

    def origin(self, path: str) -> str:
        """Where a file of the head was in the base."""
        return self.origins.get(path, path)

    @cached_property
    def patch(self) -> bytes:
        """A diff that `git apply` turns back into exactly this change."""
        return b"".join(each.data for each in self._diff(DiffOption.SHOW_BINARY) if each)

    def added_lines(self, path: str) -> dict[int, str]:
        """The lines that a file gained, by their numbers in the head."""
        old, new = self.base.read(self.origin(path)), self.head.read(path)
        patch = pygit2.Patch.create_from(old, new, context_lines=0)
        lines = (each for hunk in patch.hunks for each in hunk.lines if each.origin == "+")
        return {each.new_lineno: each.content for each in lines}

    @cached_property
    def size(self) -> int:
        """How many lines were added or deleted."""
        stats = self._diff().stats
        return stats.insertions + stats.deletions
