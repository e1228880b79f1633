"""The part of a lease that is the same on every back end."""

import asyncio
import errno
import os
import shutil
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from seatrial.core.config import Limits
from seatrial.core.errors import MAKE_ROOM, CannotRun
from seatrial.core.process import Completed
from seatrial.repo.tree import File
from seatrial.sandbox.base import Registry
from seatrial.sandbox.copies import uninterrupted
from seatrial.sandbox.files import lay, read

if TYPE_CHECKING:
    from seatrial.sandbox.registries.proxy import Proxy

WORKSPACE, HOME, PROBES = "/seatrial/workspace", "/seatrial/home", "/seatrial/probes"
SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
HOSTNAME, USER, USER_ID = "seatrial", "seatrial", 1000
LEAST_ROOM = 1_000_000
FIRST_PROXY_PORT = 24100
"""The same for every install, as the lock files and caches that one writes hold the address."""

Accept = Callable[[asyncio.StreamReader, asyncio.StreamWriter], None]
Listen = Callable[[Sequence[Accept]], AbstractAsyncContextManager[Sequence[int]]]
"""Opens a port on the sandbox's loopback for each taker of connections."""


@asynccontextmanager
async def serve(
    takers: Sequence[Accept], sockets: Sequence[socket.socket]
) -> AsyncIterator[Sequence[int]]:
    with ExitStack() as servers:
        for accept, listener in zip(takers, sockets, strict=True):
            servers.callback((await asyncio.start_server(accept, sock=listener)).close)
        yield [listener.getsockname()[1] for listener in sockets]


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    timeout: float
    on_stdout: Callable[[bytes], None] | None


def tmp_size(limits: Limits, installing: bool) -> int:
    """In MB. Installers unpack and build whole packages in /tmp."""
    return max(limits.tmp_mb, limits.disk_mb) if installing else limits.tmp_mb


def names(user_id: int = USER_ID, group_id: int = USER_ID) -> dict[str, str]:
    """The files of /etc that give the sandbox's user and machine their names."""
    return {
        "hosts": f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n",
        "passwd": f"{USER}:x:{user_id}:{group_id}::{HOME}:/bin/sh\n"
        "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
        "group": f"{USER}:x:{group_id}:\nroot:x:0:\nnogroup:x:65534:\n",
    }


@dataclass
class OpenLease:
    folder: Path
    """Where Seatrial itself finds the lease's `workspace` and `home`."""
    execute: Callable[[Command], Awaitable[Completed]]
    path: str
    workspace: str = WORKSPACE
    home: str = HOME
    probes: str = PROBES
    variables: dict[str, str] = field(default_factory=dict)
    proxy: "Proxy | None" = None
    disks: Sequence[Path] = ()
    """Folders on each of the host's own disks that commands write to."""

    @property
    def blocked_hosts(self) -> Sequence[str]:
        return self.proxy.blocked if self.proxy else ()

    def address(self, registry: Registry) -> str:
        assert self.proxy, "Only an install reaches a registry."
        return self.proxy.address(registry)

    async def lay(self, files: Mapping[str, File | None]) -> None:
        await uninterrupted(lambda: lay(self.folder / "workspace", files))

    async def read(self, pattern: str) -> dict[str, bytes]:
        return await uninterrupted(lambda: read(self.folder / "workspace", pattern))

    async def run(
        self,
        argv: Sequence[str],
        *,
        cwd: str = "",
        env: Mapping[str, str] = {},
        timeout: float,
        on_stdout: Callable[[bytes], None] | None = None,
    ) -> Completed:
        usual = {"PATH": self.path, "HOME": self.home, "USER": USER, "LOGNAME": USER}
        env = {**usual, "LANG": "C.UTF-8", **self.variables, **env}
        if any("\0" in text for text in (*argv, cwd, *env, *env.values())):
            return Completed(126, b"", b"A command cannot hold a NUL character.\n", 0)
        folder = os.path.normpath(os.path.join(self.workspace, cwd))
        done = await self.execute(Command(argv, folder, env, timeout, on_stdout))
        for disk in self.disks:
            # A test that failed for lack of room would pass for one that the code fails.
            if (usage := shutil.disk_usage(disk)).total and usage.free < LEAST_ROOM:
                raise CannotRun(f"{os.strerror(errno.ENOSPC)}: {disk}.", MAKE_ROOM)
        return done

    @asynccontextmanager
    async def online(
        self,
        registries: Sequence[Registry],
        allow_hosts: Sequence[str],
        listen: Listen,
    ) -> AsyncIterator[None]:
        """Bring the registries in reach, for the commands of this lease."""
        from seatrial.sandbox.registries import trust
        from seatrial.sandbox.registries.proxy import open_proxy

        bundle = trust.bundle()
        lay(self.folder / "home", {trust.BUNDLE: File(bundle.encode())})
        async with open_proxy(registries, allow_hosts, bundle, listen) as self.proxy:
            self.variables |= dict.fromkeys(trust.VARIABLES, f"{self.home}/{trust.BUNDLE}")
            self.variables |= self.proxy.variables
            yield
