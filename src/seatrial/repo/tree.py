"""Snapshots: immutable git trees, in an object store of Seatrial's own."""

import os
import posixpath
import re
import stat
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
import pygit2
from pygit2.enums import FileMode

from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.text import clip, decode
from seatrial.repo.git import NO_USER_CONFIG, git, line, try_git
from seatrial.repo.patches import depth, readings

MOST_LINK_HOPS = 16
# libgit2 reads the user's own settings, and these would change a patch or break it.
_SETTINGS = {
    "diff.noprefix": "false",
    "diff.mnemonicPrefix": "false",
    "core.abbrev": "7",
    "core.attributesFile": os.devnull,
}
# With the spellings that Windows and macOS take for .git.
_UNSAFE_NAME = re.compile(r"(?is)\.{0,2}|.*/.*|(\.git|git~1)[. ]*([:\\].*)?")
_FOLDER = FileMode.TREE.value
P = ParamSpec("P")
T = TypeVar("T")


class Entry(msgspec.Struct, frozen=True, gc=False):
    mode: int
    blob: str

    @property
    def is_link(self) -> bool:
        return self.mode == FileMode.LINK

    @property
    def is_submodule(self) -> bool:
        return self.mode == FileMode.COMMIT


@dataclass(frozen=True)
class File:
    """A file's content and git mode. A symbolic link's content is its target."""

    data: bytes
    mode: int = FileMode.BLOB


class Store:
    """A private, bare repository that can read other object folders but never writes to them."""

    def __init__(self, folder: Path, *borrowed: Path) -> None:
        self.folder = folder
        self.objects = pygit2.init_repository(folder, bare=True)
        for name, value in _SETTINGS.items():
            self.objects.config[name] = value
        self.known: dict[object, Any] = {}
        """What was worked out about its trees and files. It ends with the job, as they do."""
        self._listings: dict[str, dict[str, Entry]] = {}
        for objects in borrowed:
            self.borrow(objects)

    def borrow(self, objects: Path) -> None:
        with (self.folder / "objects/info/alternates").open("ab") as alternates:
            alternates.write(os.fsencode(objects) + b"\n")
        self.objects.odb.add_disk_alternate(str(objects))

    def tree(self, id: str) -> "Tree":
        """The tree with this id, or of the commit with this id."""
        return Tree(str(self.objects[id].peel(pygit2.Tree).id), self)

    def listing(self, id: str) -> Mapping[str, Entry]:
        """What is directly in a folder. libgit2 would inflate a large one for each lookup."""
        if id not in self._listings:
            inside = self.objects[id].peel(pygit2.Tree)
            found = {
                os.fsdecode(e.raw_name or b""): Entry(e.filemode or 0, str(e.id)) for e in inside
            }
            for name in filter(_UNSAFE_NAME.fullmatch, found):
                message = f"The repository holds a file named {name!r}, which git cannot check out."
                raise UsageError(message, "`git fsck` shows where.")
            self._listings[id] = found
        return self._listings[id]

    def empty(self) -> "Tree":
        return Tree(str(self.objects.TreeBuilder().write()), self)

    def new_index(self) -> dict[str, str]:
        """The environment for git commands that work on a fresh index of this store."""
        index = self.folder / f"index-{uuid.uuid4().hex}"
        return NO_USER_CONFIG | {"GIT_DIR": str(self.folder), "GIT_INDEX_FILE": str(index)}


def per_tree(
    function: Callable[Concatenate["Tree", P], T],
) -> Callable[Concatenate["Tree", P], T]:
    """Work out an answer about a tree once in a job."""

    @wraps(function)
    def once(tree: "Tree", /, *args: P.args, **options: P.kwargs) -> T:
        known, key = tree.store.known, (function, tree.id, *args, *options.items())
        if key not in known:
            known[key] = function(tree, *args, **options)
        answer: T = known[key]
        return answer

    return once


def per_content(function: Callable[[str], T]) -> Callable[["Tree", str], T]:
    """Work out an answer about a file's text once in a job, whichever of its trees hold it."""

    def once(tree: "Tree", path: str) -> T:
        known, key = tree.store.known, (function, tree.entry(path))
        if key not in known:
            known[key] = function(tree.text(path))
        answer: T = known[key]
        return answer

    return once


@dataclass(frozen=True)
class Tree:
    """Every file of a repository at one moment. Paths are POSIX, from the repository's root."""

    id: str
    store: Store = field(compare=False, repr=False)

    @property
    def raw(self) -> pygit2.Tree:
        return self.store.objects[self.id].peel(pygit2.Tree)

    @property
    @per_tree
    def entries(self) -> Mapping[str, Entry]:
        """Files, links and submodules, in git's order."""
        found: dict[str, Entry] = {}

        def gather(prefix: str, id: str) -> None:
            for name, entry in self.store.listing(id).items():
                if entry.mode == _FOLDER:
                    gather(f"{prefix}{name}/", entry.blob)
                else:
                    found[prefix + name] = entry

        gather("", self.id)
        return found

    @property
    @per_tree
    def files(self) -> tuple[str, ...]:
        """The paths of the regular files."""
        return tuple(path for path, each in self.entries.items() if stat.S_ISREG(each.mode))

    def entry(self, path: str) -> Entry | None:
        found: Entry | None = Entry(_FOLDER, self.id)
        for name in path.split("/"):
            if found is None or found.mode != _FOLDER:
                return None
            found = self.store.listing(found.blob).get(name)
        return None if found is None or found.mode == _FOLDER else found

    def __contains__(self, path: str) -> bool:
        return self.entry(path) is not None

    def read(self, path: str) -> bytes:
        """A file's bytes; none where there is no such file."""
        entry = self.entry(path)
        if entry is None or entry.is_submodule:
            return b""
        try:
            return self.store.objects[entry.blob].read_raw()
        except KeyError:
            hint = "This is a partial clone: check that commit out once, so that git fetches it."
            raise CannotRun(f"The content of {path} is not in the repository.", hint) from None

    def size(self, path: str) -> int:
        """How many bytes `read` would give, without reading them."""
        entry = self.entry(path)
        with suppress(KeyError):
            if entry and not entry.is_submodule:
                return self.store.objects.odb.read_header(entry.blob)[1]
        return 0

    def text(self, path: str) -> str:
        """A file for reading, never for writing back: see `seatrial.repo.edit`."""
        return decode(self.read(path))

    def file(self, path: str) -> File | None:
        entry = self.entry(path)
        return File(self.read(path), entry.mode) if entry else None

    def resolve(self, path: str) -> str:
        """The file that `path` leads to. One outside the repository's own files is refused."""
        resolved = posixpath.normpath(path)
        for _ in range(MOST_LINK_HOPS):
            parts = resolved.split("/")
            if parts[0] in ("", ".", "..") or ".git" in map(str.lower, parts) or "\0" in path:
                raise UsageError(f"{path} is not a file inside the repository.")
            for level in range(1, len(parts) + 1):
                entry = self.entry(prefix := "/".join(parts[:level]))
                if entry and entry.is_submodule:
                    raise UsageError(f"{path} is in the submodule {prefix}, another repository.")
                if entry and entry.is_link:
                    target = os.fsdecode(self.read(prefix))
                    joined = posixpath.join(posixpath.dirname(prefix), target, *parts[level:])
                    resolved = posixpath.normpath(joined)
                    break
                if entry and level < len(parts):
                    raise UsageError(f"{path} cannot exist, as {prefix} is a file.")
            else:
                return resolved
        raise UsageError(f"{path} is a loop of symbolic links.")

    def with_files(self, files: Mapping[str, bytes | None]) -> "Tree":
        """This tree with some files written, keeping their modes, and those of None deleted."""

        def entry(path: str, data: bytes) -> Entry:
            old = self.entry(path)
            blob = self.store.objects.create_blob(data)
            return Entry(old.mode if old else FileMode.BLOB, str(blob))

        items = files.items()
        return self.with_entries({p: None if d is None else entry(p, d) for p, d in items})

    def take(self, other: "Tree", paths: Iterable[str]) -> "Tree":
        """This tree with `paths` as they are in `other`."""
        return self.with_entries({path: other.entry(path) for path in paths})

    def with_entries(self, entries: Mapping[str, Entry | None]) -> "Tree":
        return Tree(str(_rewrite(self.store.objects, self.raw, entries)), self.store)

    async def apply(self, patch: bytes) -> "Tree":
        """This tree with a unified diff applied, however an editor saved that diff."""
        folder, env = self.store.folder, self.store.new_index()
        await git(folder, "read-tree", self.id, env=env)
        complaint = ""
        for text in readings(patch):
            flags = "--cached", "--whitespace=nowarn", f"-p{depth(text)}"
            done = await try_git(folder, "apply", *flags, stdin=text, env=env)
            if done.ok:
                return Tree(line(await git(folder, "write-tree", env=env)), self.store)
            complaint = complaint or clip(done.output.partition(" (allow with")[0], 600)
        hint = "Make it with `git diff --output=FILE`, as UTF-8, and name its base with --base."
        raise UsageError(f"The patch does not apply.\n{complaint}", hint)

    async def export(self, folder: Path) -> None:
        """Write the files into `folder`, as a fresh checkout would have them."""
        folder.mkdir(parents=True, exist_ok=True)
        env = self.store.new_index() | {"GIT_WORK_TREE": str(folder)}
        await git(folder, "read-tree", "--reset", "-u", self.id, env=env)

    async def checked_out(self, paths: Sequence[str]) -> dict[str, File]:
        """Some files as `export` writes them, which .gitattributes can make differ from git's."""
        files = {path: file for path in paths if (file := self.file(path))}
        files = {path: file for path, file in files.items() if file.mode != FileMode.COMMIT}
        attributes = [path for path in self.files if path.endswith(".gitattributes")]
        if files and any(re.search(r"eol=crlf|ident|-encoding", self.text(p)) for p in attributes):
            with tempfile.TemporaryDirectory(dir=self.store.folder) as folder:
                await self.store.empty().take(self, [*files, *attributes]).export(Path(folder))
                for path, file in files.items():
                    if file.mode != FileMode.LINK:
                        files[path] = File(Path(folder, path).read_bytes(), file.mode)
        return files


def _rewrite(
    objects: pygit2.Repository, tree: pygit2.Tree | None, entries: Mapping[str, Entry | None]
) -> pygit2.Oid:
    builder = objects.TreeBuilder() if tree is None else objects.TreeBuilder(tree)
    below: dict[str, dict[str, Entry | None]] = defaultdict(dict)
    here: dict[str, Entry | None] = {}
    for path, entry in entries.items():
        name, _, rest = path.partition("/")
        (below[name] if rest else here)[rest or name] = entry
    for name, inner in below.items():
        old = builder.get(name)
        subtree = _rewrite(objects, old if isinstance(old, pygit2.Tree) else None, inner)
        if len(objects[subtree].peel(pygit2.Tree)):
            here[name] = here.get(name) or Entry(FileMode.TREE, str(subtree))
        elif isinstance(old, pygit2.Tree):
            here.setdefault(name, None)
    for name, entry in here.items():
        if entry:
            builder.insert(name, pygit2.Oid(hex=entry.blob), entry.mode)
        elif builder.get(name) is not None:
            builder.remove(name)
    return builder.write()
