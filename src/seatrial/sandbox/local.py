"""No isolation, for the user's own code: a copy of the tree, and none of the user's variables."""

import os
import socket
import sys
import tempfile
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from seatrial.core import cache, process
from seatrial.core.config import Settings
from seatrial.sandbox import copies
from seatrial.sandbox.base import Install, Lease, Tools
from seatrial.sandbox.companion import tether
from seatrial.sandbox.lease import Accept, Command, OpenLease, serve

MARK = "SEATRIAL_COMMAND"


async def _execute(command: Command) -> process.Completed:
    mark, earlier = uuid.uuid4().hex, set(psutil.pids())
    try:
        with tether() as (tie, lifeline):
            # The shell finds the folder and the program, so that a missing one is an exit code.
            argv = ["/bin/sh", "-c", f'{tie}; cd "$0" && exec "$@"', command.cwd, *command.argv]
            return await process.run(
                argv,
                env={**command.env, MARK: mark},
                timeout=command.timeout,
                on_stdout=command.on_stdout,
                pass_fds=[lifeline],
            )
    finally:
        _end_daemons(mark, earlier)


def _end_daemons(mark: str, earlier: set[int]) -> None:
    """A database leaves its command's process group, but keeps its variables."""
    for pid in set(psutil.pids()) - earlier:
        with suppress(psutil.Error):
            if (daemon := psutil.Process(pid)).environ().get(MARK) == mark:
                daemon.kill()


@contextmanager
def _temporary_folder(place: Path) -> Iterator[str]:
    """It is not in the cache, where its path would be too long for a unix socket.

    A link in the reserved `place` leads the next lease to it, should this run be killed.
    """
    link = place / "tmp"

    def clear() -> None:
        if link.is_symlink():
            cache.remove(link.readlink())
            link.unlink()

    clear()
    link.symlink_to(folder := tempfile.mkdtemp(prefix="seatrial-"))
    try:
        yield folder
    finally:
        clear()


@asynccontextmanager
async def _listen(takers: Sequence[Accept]) -> AsyncIterator[Sequence[int]]:
    async with serve(takers, [socket.create_server(("127.0.0.1", 0)) for _ in takers]) as ports:
        yield ports


def _relocating(environment: Path, into: Path) -> copies.Copier:
    """Editable installs and scripts name the folder of their install, which holds the old code."""
    return copies.Copier(move=copies.Move(str(environment.resolve()), str(into.resolve())))


def _host_path() -> list[str]:
    """The user's PATH, less the virtual environments, whose packages are not the project's."""
    folders = filter(os.path.isabs, os.get_exec_path())
    return [each for each in folders if not Path(each).with_name("pyvenv.cfg").exists()]


@dataclass(frozen=True)
class Local:
    settings: Settings
    name = "local"
    uses_host_tools = True
    enforced = (
        "no isolation: only a copy of the tree and none of your variables",
        "output",
        "time",
    )

    async def copy(self, environment: Path, into: Path) -> None:
        await copies.copy(environment, into, _relocating(environment, into))

    @asynccontextmanager
    async def lease(
        self, environment: Path, tools: Tools, install: Install | None = None
    ) -> AsyncIterator[Lease]:
        folder = environment = environment.resolve()
        async with AsyncExitStack() as exits:
            if install:
                await copies.prepare(environment, tools.borrowed, f"{folder}/workspace", None)
            place = exits.enter_context(copies.reserve(environment))
            if not install:
                await copies.refresh(environment, folder := place, _relocating(environment, place))
            variables = {"TMPDIR": exits.enter_context(_temporary_folder(place))}
            variables |= {"LANG": "en_US.UTF-8"} if sys.platform == "darwin" else {}
            path = os.pathsep.join([*tools.path, *_host_path()])
            places = f"{folder}/workspace", f"{folder}/home", str(tools.probes or "")
            lease = OpenLease(folder, _execute, path, *places, variables)
            lease.disks = environment, Path(variables["TMPDIR"])
            if install:
                hosts = self.settings.allow_hosts
                await exits.enter_async_context(lease.online(install.registries, hosts, _listen))
            yield lease
