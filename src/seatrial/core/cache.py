"""Cache entries that concurrent runs share, and that a killed run cannot corrupt.

An entry is a folder, valid only once its marker is written. Users hold a shared lock on it, so
that it is never cleared under them. Locks are the kernel's, and end with their process. Against
damage from outside, such as a power cut or a disk cleaner, an entry can be sealed.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from seatrial.core.paths import cache_dir

LOCK_POLL_SECONDS = 0.05
_MARKER, _SEAL = ".complete", ".seal"
Build = Callable[[Path], Awaitable[None]]
T = TypeVar("T")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _try_lock(file: IO[bytes], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@asynccontextmanager
async def lock(path: Path, *, shared: bool = False) -> AsyncIterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        while not _try_lock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            await asyncio.sleep(LOCK_POLL_SECONDS)
        yield


@asynccontextmanager
async def entry(
    kind: str, key: str, build: Build | None = None, sealed: Sequence[str] = ()
) -> AsyncIterator[Path]:
    """Use the folder for `key`, which `build` fills in place if no one has yet.

    It is built again if a file of the `sealed` parts has changed or gone since.
    """
    cache_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = cache_dir() / kind / key
    async with lock(folder.with_suffix(".use"), shared=True):
        async with lock(folder.with_suffix(".build")):
            complete = (folder / _MARKER).exists()
            if not complete or (sealed and not await asyncio.to_thread(intact, folder, sealed)):
                await _build(folder, build, sealed)
        os.utime(folder / _MARKER)
        yield folder


async def _build(folder: Path, build: Build | None, sealed: Sequence[str]) -> None:
    remove(folder)
    folder.mkdir()
    try:
        if build:
            await build(folder)
        if sealed:
            await asyncio.to_thread(seal, folder, sealed)
    except BaseException:
        remove(folder)
        raise
    await asyncio.to_thread(measure, folder)


def _files(path: str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(FileNotFoundError, PermissionError):
        if stat.S_ISDIR((found := os.lstat(path)).st_mode):
            for name in sorted(os.listdir(path)):
                yield from _files(f"{path}/{name}")
        else:
            yield path, found


def _fingerprint(folder: Path, parts: Sequence[str]) -> str:
    """Relative paths and whole seconds, which survive an archive such as a CI cache."""
    start, files = len(str(folder)), (each for part in parts for each in _files(f"{folder}/{part}"))
    return digest(*((path[start:], it.st_size, int(it.st_mtime)) for path, it in files))


def seal(folder: Path, parts: Sequence[str]) -> None:
    save(folder / _SEAL, _fingerprint(folder, parts))


def intact(folder: Path, parts: Sequence[str]) -> bool:
    """Whether these files and folders of an entry are as they were when it was sealed."""
    return load(folder / _SEAL, str) == _fingerprint(folder, parts)


def measure(folder: Path) -> None:
    """Record the size of an entry, which marks it complete. Call it again after it has grown."""
    save(folder / _MARKER, sum(found.st_size for _, found in _files(str(folder))))


def write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        error.filename = str(path)
        raise


def load(path: Path, shape: type[T]) -> T | None:
    """A cached JSON value. One that is missing or damaged is simply made again."""
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(path.read_bytes(), type=shape)
    return None


def save(path: Path, value: object) -> None:
    write_atomically(path, msgspec.json.encode(value))


def remove(folder: Path) -> None:
    """Delete a folder, even one in which a build tool left read-only folders."""
    (folder / _MARKER).unlink(missing_ok=True)
    for parent, children, _ in os.walk(folder):
        for child in children:
            if not (path := Path(parent, child)).is_symlink():
                with suppress(OSError):
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def entries() -> Iterator[tuple[Path, int]]:
    """Each entry with its size in bytes, unfinished ones first and then the longest unused."""

    def last_use(folder: Path) -> float:
        with suppress(OSError):
            return (folder / _MARKER).stat().st_mtime
        return 0

    folders = [use.with_suffix("") for use in cache_dir().glob("*/*.use")]
    for folder in sorted(filter(Path.is_dir, folders), key=last_use):
        yield folder, load(folder / _MARKER, int) or 0


def trim(limit: int) -> int:
    """Delete idle entries until at most `limit` bytes remain. Returns the bytes freed."""
    found = list(entries())
    excess, freed = sum(size for _, size in found) - limit, 0
    for folder, size in found:
        if limit and size and freed >= excess:
            break
        with folder.with_suffix(".use").open("ab") as file:
            if _try_lock(file, fcntl.LOCK_EX):
                remove(folder)
                freed += size
    return freed
