"""Keeps git to the address that was checked, and to the size that the operator allows."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache as remembered
from pathlib import Path

import pygit2
from pygit2.enums import FileMode

from seatrial.core import cache
from seatrial.core.errors import UsageError
from seatrial.core.paths import cache_dir
from seatrial.repo.git import git, line
from seatrial.repo.tree import Tree
from seatrial.server.jobs.messages import Allowance

WATCH_SECONDS = 0.25
SMALLEST_ENTRY = 1024
"""What an empty file counts as, so that their number is bounded too."""
PINNING_SINCE = 2, 37
NO_NETRC = {"HOME": os.devnull, "NETRC": os.devnull}
"""git would sign in with the operator's .netrc, which it has no setting to ignore."""


async def pinned(address: str, allowed: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The address, checked afresh, and an environment in which git reaches nothing else."""
    from seatrial.server.addresses import resolve, screen_repository

    address = screen_repository(address, allowed)
    if address.startswith("file://"):
        return address, {"GIT_ALLOW_PROTOCOL": "file"}
    await _ensure_pinning()
    found = await asyncio.to_thread(resolve, address, allowed)
    url, host = found.url, found.url.raw_host.decode()
    port = url.port or (443 if url.scheme == "https" else 80)
    ips = ",".join(f"[{ip}]" if ":" in ip else ip for ip in found.ips)
    pin = {} if host in found.ips else {"http.curloptResolve": f"{host}:{port}:{ips}"}
    # A proxy would look the name up again.
    return address, _with(pin | {"http.proxy": ""})


async def _ensure_pinning() -> None:
    """An older git ignores the setting."""
    version = line(await git(Path("/"), "--version")).split()[2]
    if tuple(map(int, version.split(".")[:2])) < PINNING_SINCE:
        message = f"The worker's git {version} cannot be held to a checked address."
        raise UsageError(message, "Have the operator install git 2.37 or later.")


def _with(settings: dict[str, str]) -> dict[str, str]:
    return configured(settings.items(), int(os.environ.get("GIT_CONFIG_COUNT", 0)))


def configured(settings: Iterable[tuple[str, str]], first: int = 0) -> dict[str, str]:
    """git's settings as variables, after the `first` that are set already."""
    env: dict[str, str] = {}
    for slot, (key, value) in enumerate(settings, first):
        env |= {f"GIT_CONFIG_KEY_{slot}": key, f"GIT_CONFIG_VALUE_{slot}": value}
        env["GIT_CONFIG_COUNT"] = str(slot + 1)
    return env


def _too_large(mb: float) -> UsageError:
    message = f"The repository is larger than this service's limit of {mb:g} MB."
    return UsageError(message, "Ask the operator to raise `repository_mb`.")


def _bytes_in(folders: Iterable[Path]) -> int:
    size = 0
    for parent, _, names in (each for folder in folders for each in os.walk(folder)):
        for name in names:
            with suppress(FileNotFoundError):
                size += os.lstat(os.path.join(parent, name)).st_size
    return size


@asynccontextmanager
async def within(mb: float, url: str) -> AsyncIterator[None]:
    """Stop the block once its fetches pass the limit: the clone's, and those of pull requests."""
    clone = cache_dir() / "clones" / cache.digest(url)

    async def watch() -> None:
        while True:
            stores = Path(tempfile.gettempdir()).glob("seatrial-*/*/objects")
            if await asyncio.to_thread(_bytes_in, [clone / "objects", *stores]) > mb * 1e6:
                return stop.reschedule(0)
            await asyncio.sleep(WATCH_SECONDS)

    try:
        async with asyncio.timeout(None) as stop:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if not stop.expired():
            raise
        # Where a pull request is to blame, the account's other tasks still read the clone.
        if _bytes_in([clone / "objects"]) > mb * 1e6:
            cache.remove(clone)
        raise _too_large(mb) from None


def admit(tree: Tree, allowance: Allowance) -> None:
    """Refuse a tree that is too large once it is unpacked, which a tiny download can be."""
    objects = tree.store.objects

    @remembered
    def size(id: pygit2.Oid, mode: int) -> int:
        if mode == FileMode.TREE:
            inside = objects[id].peel(pygit2.Tree)
            return sum(max(size(each.id, each.filemode), SMALLEST_ENTRY) for each in inside)
        return 0 if mode == FileMode.COMMIT else int(objects.odb.read_header(id)[1])

    if size(pygit2.Oid(hex=tree.id), FileMode.TREE) > allowance.repository_mb * 1e6:
        raise _too_large(allowance.repository_mb)
