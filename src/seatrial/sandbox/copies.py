"""Copies of an environment: for an install to extend, and for leases that have no overlay.

A lease's copy is kept for the next lease, which puts back only what was changed. A change cannot
hide, since no program can set a file's ctime.
"""

import asyncio
import fcntl
import itertools
import marshal
import os
import re
import shutil
import stat
import zlib
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from seatrial.core import cache
from seatrial.core.errors import CannotRun
from seatrial.repo.tree import File
from seatrial.sandbox import files

PARTS = ("workspace", "home")
LARGEST_RELOCATED = 2**20
NAMES_ITS_PLACE = re.compile(r"/(\.?bin/[^/]+|__editable__[^/]*|[^/]+\.(pth|egg-link))$")
Stamp = tuple[int, ...]
T = TypeVar("T")


async def uninterrupted(work: Callable[[], T]) -> T:
    """Run `work` in a thread. Cancelling waits for it, so its files are never pulled away."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(future)
    except OSError as error:
        hint = "Check the free space on that disk, or run `seatrial cache clear`."
        raise CannotRun(f"Could not prepare the sandbox's files: {error}.", hint) from error
    finally:
        await asyncio.wait([future])


@dataclass(frozen=True)
class Move:
    """Rewrites the links, scripts and editable installs that name a folder's old place."""

    old: str
    new: str
    only: re.Pattern[str] = re.compile("")

    def __call__(self, data: bytes) -> bytes:
        if b"\0" in data or (old := os.fsencode(self.old)) not in data:
            return data
        whole = rb"(?<![\w.-])" + re.escape(old) + rb"(?![\w.-])"
        return re.sub(whole, lambda _: os.fsencode(self.new), data)


@dataclass(frozen=True)
class Copier:
    owner: int | None = None
    move: Move | None = None

    def tree(self, source: str, target: str) -> None:
        found = os.lstat(source)
        if stat.S_ISDIR(found.st_mode):
            os.mkdir(target)
            for name in os.listdir(source):
                self.tree(f"{source}/{name}", f"{target}/{name}")
        elif stat.S_ISLNK(found.st_mode):
            points_to = os.readlink(os.fsencode(source))
            os.symlink(self.move(points_to) if self.move else points_to, target)
        elif not stat.S_ISREG(found.st_mode):
            return
        elif self.move and found.st_size <= LARGEST_RELOCATED and self.move.only.search(source):
            Path(target).write_bytes(self.move(Path(source).read_bytes()))
        else:
            shutil.copyfile(source, target)
        if self.owner is not None:
            os.lchown(target, self.owner, self.owner)
        if not stat.S_ISLNK(found.st_mode):
            os.chmod(target, _mode(found))
            os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))

    def restore(self, source: str, target: str, stamps: Mapping[str, Stamp]) -> bool:
        """Make `target` what it was when `stamps` were taken. Returns whether it copied any."""
        found = _status(target)
        if found and stamps.get(target) == _stamp(found):
            return False
        original = _status(source)
        if found and original and stat.S_ISDIR(found.st_mode) and stat.S_ISDIR(original.st_mode):
            if found.st_mode != original.st_mode:
                os.chmod(target, _mode(original))
            names = {*os.listdir(source), *os.listdir(target)}
            return sum(self.restore(f"{source}/{n}", f"{target}/{n}", stamps) for n in names) > 0
        if found and stat.S_ISDIR(found.st_mode):
            os.chmod(target, stat.S_IRWXU)
            cache.remove(Path(target))
        elif found:
            os.unlink(target)
        if not original:
            return False
        self.tree(source, target)
        return True


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except FileNotFoundError:
        return None


def _mode(found: os.stat_result) -> int:
    return found.st_mode & 0o777 | (stat.S_IRWXU if stat.S_ISDIR(found.st_mode) else 0)


def _stamp(found: os.stat_result) -> Stamp:
    return found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _walk(path: str) -> Iterator[tuple[str, os.stat_result]]:
    yield path, (found := os.lstat(path))
    if stat.S_ISDIR(found.st_mode):
        for name in os.listdir(path):
            yield from _walk(f"{path}/{name}")


async def copy(environment: Path, into: Path, copier: Copier) -> None:
    def work() -> None:
        for part in PARTS:
            copier.tree(f"{environment}/{part}", f"{into}/{part}")

    await uninterrupted(work)


async def prepare(
    environment: Path, borrowed: Mapping[str, Path], workspace: str, owner: int | None
) -> None:
    """Ready an environment for its install, which sees the tree at `workspace`."""

    def work() -> None:
        cache.remove(environment / "copies")
        for place, source in borrowed.items():
            # Laying a file there first turns any link on the way into a real folder.
            files.lay(environment / "workspace", {place: File(b"")})
            (target := environment / "workspace" / place).unlink()
            checkout = str(source).removesuffix(f"/{place}")
            move = Move(checkout, workspace, NAMES_ITS_PLACE) if checkout != str(source) else None
            Copier(move=move).tree(str(source.resolve()), str(target))
        if owner is not None:
            for part in PARTS:
                for path, _ in _walk(f"{environment}/{part}"):
                    os.lchown(path, owner, owner)

    await uninterrupted(work)


@contextmanager
def claim(path: Path) -> Iterator[bool]:
    """Hold the lock at `path`, unless another does. It ends with its process."""
    with path.open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            claimed = True
        except BlockingIOError:
            claimed = False
        yield claimed


@contextmanager
def reserve(environment: Path) -> Iterator[Path]:
    """A place for a copy that no other lease, of any process, is using."""
    for number in itertools.count():
        place = environment / "copies" / str(number)
        place.mkdir(parents=True, exist_ok=True)
        with claim(place / "lock") as claimed:
            if claimed:
                yield place
                return


async def refresh(environment: Path, place: Path, copier: Copier) -> None:
    """Make the reserved `place` equal to the environment."""

    def work() -> None:
        record = place / "stamps"
        stamps: dict[str, Stamp] = {}
        with suppress(OSError, zlib.error):  # whose checksum shows any damage
            stamps = marshal.loads(zlib.decompress(record.read_bytes()))
        pairs = [(f"{environment}/{part}", f"{place}/{part}") for part in PARTS]
        if sum(copier.restore(source, target, stamps) for source, target in pairs):
            found = (each for _, target in pairs for each in _walk(target))
            fresh = {path: _stamp(it) for path, it in found if not stat.S_ISDIR(it.st_mode)}
            cache.write_atomically(record, zlib.compress(marshal.dumps(fresh), 0))
        if not stamps:
            cache.measure(environment)

    await uninterrupted(work)


@asynccontextmanager
async def scratch(parent: Path) -> AsyncIterator[Path]:
    """An empty folder. What a killed run left in it goes when its place is next reserved."""
    folder = parent / "scratch"
    await uninterrupted(lambda: cache.remove(folder))
    folder.mkdir()
    try:
        yield folder
    finally:
        await uninterrupted(lambda: cache.remove(folder))
