"""A user's repository, read without touching its files, index, stash or refs."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pygit2

from seatrial.core.errors import CannotRun, UsageError, no_room
from seatrial.core.scratch import scratch_folder
from seatrial.core.secrets import is_secret_file, token_in
from seatrial.core.text import clip, decode
from seatrial.repo import clones
from seatrial.repo.change import Change
from seatrial.repo.git import BARE, git, line, listing, names, try_git
from seatrial.repo.syntax import language_of
from seatrial.repo.tree import Store, Tree

# Never someone's work, even where no .gitignore says so.
ARTEFACTS = {"node_modules", "__pycache__", ".venv", ".tox", ".pytest_cache", ".mypy_cache"}
ARTEFACTS |= {".ruff_cache", ".DS_Store"}
SECRET_SCAN_BYTES = 100_000
ROOM_PER_FILE = 65_536
_QUESTIONS = (
    *("--absolute-git-dir", "--git-path", "objects", "--show-object-format"),
    *("--is-inside-work-tree", "--show-prefix"),
)


@dataclass(frozen=True)
class Snapshot:
    """A tree, and the commit that it is or that it started from."""

    commit: str
    tree: Tree
    name: str
    """How the user knows the commit, such as "main"."""
    left_out: tuple[str, ...] = ()
    """Untracked files that look like secrets."""

    @property
    def label(self) -> str:
        return (
            self.commit[:7]
            if self.commit.startswith(self.name)
            else f"{self.name}@{self.commit[:7]}"
        )

    @property
    def uncommitted(self) -> Change:
        return Change(self.tree.store.tree(self.commit), self.tree)

    @property
    def date(self) -> datetime:
        commit = self.tree.store.objects[self.commit].peel(pygit2.Commit)
        return datetime.fromtimestamp(commit.commit_time, UTC)


@dataclass(frozen=True)
class Repository:
    origin: str
    """The checkout's path or the URL, with no credentials: the repository's identity."""
    git_dir: Path
    checkout: Path | None
    store: Store
    start: str = ""
    """The folder of the checkout that the user named, from its root."""

    async def query(self, *args: str) -> str | None:
        """The answer of a read-only git command, or None if it has none."""
        done = await try_git(
            self.checkout or self.git_dir, *args, env={} if self.checkout else BARE
        )
        return line(done.stdout) if done.ok else None

    async def at(self, ref: str = "HEAD") -> Snapshot:
        for name in (ref, f"origin/{ref}"):
            revision = f"{name}^{{commit}}"
            if commit := await self.query(
                "rev-parse", "-q", "--verify", "--end-of-options", revision
            ):
                branch = await self.branch() if ref == "HEAD" else name
                return Snapshot(commit, self.store.tree(commit), branch or commit)
        if ref == "HEAD":
            raise UsageError(f"{self.origin} has no commits yet.", "Commit your files first.")
        hint = "Name a branch, tag or commit; `git fetch` if it exists only on the remote."
        raise UsageError(f"There is no `{ref}` in {self.origin}.", hint)

    async def branch(self) -> str | None:
        return await self.query("symbolic-ref", "-q", "--short", "HEAD")

    async def default_branch(self) -> str:
        """The remote's HEAD, or else a branch with a usual name, or else the current one."""
        if self.checkout is None:
            return await self.branch() or "HEAD"
        refs = await self.query("for-each-ref", "--format=%(refname) %(symref:short)") or ""
        targets = dict(each.split(" ", 1) for each in refs.splitlines())
        heads = [ref for ref in targets if ref.endswith("/HEAD") and targets[ref]]
        if heads:
            return targets[min(heads, key=lambda ref: ref != "refs/remotes/origin/HEAD")]
        for prefix, shown in (("refs/remotes/origin/", "origin/"), ("refs/heads/", "")):
            for name in ("main", "master", "trunk", "develop"):
                if prefix + name in targets:
                    return shown + name
        return await self.branch() or "HEAD"

    async def fork_point(self, ref: str | None = None, head: str = "HEAD") -> Snapshot:
        """The merge base of `head` with `ref`, by default the default branch."""
        tip = await self.at(head)
        base = await self.at(ref or await self.default_branch())
        if commit := await self.query("merge-base", base.commit, tip.commit):
            return Snapshot(commit, self.store.tree(commit), base.name)
        shallow = await self.query("rev-parse", "--is-shallow-repository") == "true"
        hint = (
            "This clone is shallow: run `git fetch --unshallow` (in CI, fetch the full history)."
            if shallow
            else "Name the branch that this work started from with --base."
        )
        raise UsageError(f"{tip.label} and {base.label} have no commit in common.", hint)

    async def working_tree(self) -> Snapshot:
        """The checkout as it is now, untracked files included. For a URL, the default branch."""
        head = await self.at()
        if self.checkout is None:
            return head
        root, env = self.checkout, self._private_index()
        untracked = names(
            await git(root, "ls-files", "-z", "--others", "--exclude-standard", env=env)
        )
        # A name that ends in a slash is another repository, nested in this one.
        wanted = [
            p for p in untracked if not p.endswith("/") and ARTEFACTS.isdisjoint(p.split("/"))
        ]
        secrets = {path for path in wanted if _holds_secret(root / path)}
        await git(root, "add", "--update", env=env)
        if added := [path for path in wanted if path not in secrets]:
            await git(root, "update-index", "--add", "-z", "--stdin", stdin=listing(added), env=env)
        tree = Tree(line(await git(root, "write-tree", env=env)), self.store)
        return Snapshot(head.commit, tree, head.name, tuple(sorted(secrets)))

    def _private_index(self) -> dict[str, str]:
        """Points git at a copy of the index, and at the private store for new objects."""
        index = self.store.new_index()["GIT_INDEX_FILE"]
        with suppress(FileNotFoundError):
            shutil.copy2(self.git_dir / "index", index)  # its date tells git which files to reread
        return {"GIT_INDEX_FILE": index, "GIT_OBJECT_DIRECTORY": str(self.store.folder / "objects")}

    async def apply(self, change: Change) -> None:
        """Write a change into the checkout: all of it, or nothing if its files have moved on."""
        if self.checkout is None:
            hint = "Clone it, and apply the patch there with `git apply`."
            raise UsageError(f"{self.origin} is not a checkout, so nothing can be written.", hint)
        now = (await self.working_tree()).tree
        moved = [path for path in change.paths if now.entry(path) != change.base.entry(path)]
        if moved:
            message = f"Nothing was written, as these files have changed since: {', '.join(moved)}."
            raise UsageError(message, "Try `git apply` on the saved patch, or run again.")
        _ensure_room(self.checkout, change)
        flags = "--whitespace=nowarn", "-"
        writing = asyncio.create_task(try_git(self.checkout, "apply", *flags, stdin=change.patch))
        try:
            done = await asyncio.shield(writing)
        finally:
            await asyncio.wait([writing])  # Ctrl-C must not stop git halfway
        if not done.ok:
            raise UsageError(f"Nothing was written: {clip(done.output, 600)}", "Apply it by hand.")


def _ensure_room(checkout: Path, change: Change) -> None:
    """`git apply` deletes each file before it writes it, so on a full disk it destroys work."""
    size = sum(len(change.head.read(path)) + ROOM_PER_FILE for path in change.paths)
    try:
        with tempfile.TemporaryFile(dir=checkout) as trial:
            trial.write(os.urandom(size))  # which no file system can compress
    except OSError as error:
        message = f"Nothing was written to {checkout}: {error.strerror}."
        raise no_room(message) or CannotRun(message, "Check its permissions.") from error


def _holds_secret(path: Path) -> bool:
    """Source code is never left out: a token in it is for the proof to report."""
    if is_secret_file(path.name):
        return True
    if path.is_symlink() or language_of(path.name):
        return False
    with path.open("rb") as file:
        return token_in(decode(file.read(SECRET_SCAN_BYTES))) is not None


@asynccontextmanager
async def open_repository(
    place: str | Path = ".", env: Mapping[str, str] = {}
) -> AsyncIterator[Repository]:
    """Open a folder in a checkout, or a git URL; `env` is for fetching that URL."""
    async with AsyncExitStack() as stack:
        url = str(place) if clones.is_url(str(place)) else None
        folder = await stack.enter_async_context(clones.clone(url, env)) if url else Path(place)
        hint = "Run Seatrial inside a checkout, or name one with --repo."
        if not folder.is_dir():
            raise UsageError(f"There is no folder {folder}.", hint)
        done = await try_git(folder, "rev-parse", *_QUESTIONS, env=BARE if url else {})
        if not done.ok:
            reason = "" if b"not a git repository" in done.stderr else f"\n{clip(done.output, 600)}"
            raise UsageError(f"{folder.resolve()} is not in a git repository.{reason}", hint)
        git_dir, objects, hashes, inside, prefix = [*line(done.stdout).split("\n"), ""][:5]
        if hashes != "sha1":
            raise UsageError(f"Repositories with {hashes} object names are not supported.")
        store = Store(stack.enter_context(scratch_folder()), (folder / objects).resolve())
        root = (folder / ("../" * prefix.count("/"))).resolve() if inside == "true" else None
        origin = clones.public(url) if url else os.fspath(root or git_dir)
        yield Repository(origin, Path(git_dir), root, store, prefix.removesuffix("/"))
