"""What tests need beyond a tree's own blobs: submodules, Git LFS content and mounted files."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pygit2.enums import FileMode

from seatrial.core.errors import UsageError
from seatrial.core.secrets import protect
from seatrial.core.text import decode
from seatrial.repo.git import line, try_git
from seatrial.repo.repository import Repository
from seatrial.repo.tree import Entry, File, Tree

_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\n")
_LONGEST_POINTER = 1024
_SETTING = re.compile(r"""[=:]\s*["']?([^\s"']+)""")


@dataclass
class Contents:
    repo: Repository
    mounted: dict[str, File] = field(default_factory=dict)
    """Ignored files that the user named. They are in no tree, so no model or patch holds them."""
    missing: dict[str, str] = field(default_factory=dict)
    """Why the content of a path is not there, for each path where it is not."""
    _full: dict[Tree, Tree] = field(default_factory=dict)

    @classmethod
    async def gather(cls, repo: Repository, tree: Tree, mount: Sequence[str]) -> "Contents":
        contents = cls(repo)
        if repo.checkout:
            await contents._borrow_submodules(repo.checkout, tree)
        for name in mount:
            contents._mount(name)
        return contents

    async def _borrow_submodules(self, root: Path, tree: Tree) -> None:
        for path, entry in tree.entries.items():
            if entry.is_submodule and (root / path / ".git").exists():
                done = await try_git(root / path, "rev-parse", "--git-path", "objects")
                if done.ok:
                    tree.store.borrow((root / path / line(done.stdout)).resolve())
                if entry.blob in tree.store.objects:
                    await self._borrow_submodules(root / path, tree.store.tree(entry.blob))

    def _mount(self, name: str) -> None:
        root = self.repo.checkout
        if root is None or not (root / name).exists():
            self.missing[name] = "it is named in `mount`, but is not in the checkout"
            return
        for path in (root / name, *(root / name).rglob("*")):
            real = path.resolve()
            if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
                hint = "Name only files of the checkout in `mount`."
                raise UsageError(f"Cannot mount {name}: it is outside the checkout's files.", hint)
            if path.is_file():
                data = path.read_bytes()
                self.mounted[Path(os.path.normpath(path)).relative_to(root).as_posix()] = File(data)
                protect(*_SETTING.findall(decode(data)))

    def of(self, tree: Tree) -> Tree:
        """`tree` with the files of its submodules and its large files, where they are at hand."""
        if tree not in self._full:
            self._full[tree] = self._with_large_files(self._with_submodules(tree))
        return self._full[tree]

    def _with_submodules(self, tree: Tree) -> Tree:
        grafts: dict[str, Entry | None] = {}
        for path, entry in tree.entries.items():
            if entry.is_submodule and entry.blob in tree.store.objects:
                inner = self._with_submodules(tree.store.tree(entry.blob))
                grafts[path] = Entry(FileMode.TREE, inner.id)
            elif entry.is_submodule:
                self.missing[path] = (
                    "the submodule is not checked out (`git submodule update --init`)"
                )
        return tree.with_entries(grafts) if grafts else tree

    def _with_large_files(self, tree: Tree) -> Tree:
        attributes = (path for path in tree.files if path.endswith(".gitattributes"))
        if not any("filter=lfs" in tree.text(path) for path in attributes):
            return tree
        common = self.repo.git_dir / "commondir"  # a linked worktree's way to the main one
        git_dir = self.repo.git_dir / (common.read_text().strip() if common.exists() else "")
        found: dict[str, bytes] = {}
        for path in tree.files:
            if tree.size(path) < _LONGEST_POINTER and (pointer := _POINTER.match(tree.read(path))):
                oid = pointer[1].decode()
                if (stored := git_dir / "lfs/objects" / oid[:2] / oid[2:4] / oid).exists():
                    found[path] = stored.read_bytes()
                else:
                    self.missing[path] = "its Git LFS content is not downloaded (`git lfs pull`)"
        return tree.with_files(found)
