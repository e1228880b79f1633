"""Leases on bubblewrap."""

import math
import os
import platform
import random
import resource
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from seatrial.core import process
from seatrial.core.config import Settings
from seatrial.sandbox import copies
from seatrial.sandbox.base import Install, Lease, Tools
from seatrial.sandbox.bubblewrap import seccomp, view
from seatrial.sandbox.bubblewrap.keeper import Keeper, keep, owner, system_program
from seatrial.sandbox.bubblewrap.storage import Layers, plan
from seatrial.sandbox.bubblewrap.watchdog import Watchdog
from seatrial.sandbox.companion import tether
from seatrial.sandbox.lease import (
    HOSTNAME,
    SYSTEM_PATH,
    USER_ID,
    WORKSPACE,
    Command,
    OpenLease,
)

# No --new-session: there is no terminal to guard, and staying in the process group of the
# launcher is what gets a sandbox killed even while it is still starting.
ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--uid", str(USER_ID), "--gid", str(USER_ID), "--hostname", HOSTNAME),
    *("--cap-drop", "ALL", "--die-with-parent"),
)


@contextmanager
def _nameless_file(data: bytes) -> Iterator[int]:
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file.fileno()


@dataclass(frozen=True)
class Bubblewrap:
    settings: Settings
    program: str
    layers: Layers
    name = "bubblewrap"
    uses_host_tools = True

    @property
    def enforced(self) -> Sequence[str]:
        limits = self.settings.limits
        holds = {
            "no network": True,
            "no host files or variables": True,
            "no root or capabilities": True,
            "read-only system": True,
            "system call filter": platform.machine() in seccomp.MACHINES,
            f"memory {limits.memory_mb} MB": True,
            f"CPUs {math.ceil(limits.cpus)}": True,
            f"processes {limits.processes}": True,
            f"/tmp {limits.tmp_mb} MB": self.layers != "copies",
            f"tree writes {limits.disk_mb} MB": self.layers == "memory",
            "output": True,
            "time": True,
        }
        return [words for words, held in holds.items() if held]

    async def copy(self, environment: Path, into: Path) -> None:
        await copies.copy(environment, into, copies.Copier())

    @asynccontextmanager
    async def lease(
        self, environment: Path, tools: Tools, install: Install | None = None
    ) -> AsyncIterator[Lease]:
        async with AsyncExitStack() as exits:
            if install:
                await copies.prepare(environment, tools.borrowed, WORKSPACE, owner())
            limits, installing = self.settings.limits, install is not None
            storage = await plan(exits, self.layers, limits, environment, installing)
            binds = [*storage.binds, *view.staging(tools)]
            keeping = keep(self.program, binds, storage.script, online=installing)
            keeper = await exits.enter_async_context(keeping)
            volumes = {name: keeper.stage / folder for name, folder in storage.capped.items()}
            execute = partial(self._execute, keeper, list(view.mounts(tools)), volumes)
            lease = OpenLease(keeper.stage / "lease", execute, ":".join(tools.path + SYSTEM_PATH))
            lease.disks = [environment] if installing or self.layers != "memory" else []
            if install:
                hosts = self.settings.allow_hosts
                await exits.enter_async_context(
                    lease.online(install.registries, hosts, keeper.listen)
                )
            yield lease

    def _within_limits(self, argv: Sequence[str]) -> list[str]:
        limits, cores = self.settings.limits, sorted(os.sched_getaffinity(0))
        # Above the watchdog's limit, so that it can name what happened.
        most = min(2 * limits.processes, _process_ceiling())
        argv = [system_program("prlimit"), f"--nproc={most}", "--core=0", "--", *argv]
        if (count := math.ceil(limits.cpus)) < len(cores):
            chosen = ",".join(map(str, random.sample(cores, count)))
            argv = [system_program("taskset"), "-c", chosen, *argv]
        return [system_program("setsid"), *argv]

    async def _execute(
        self, keeper: Keeper, mounts: Sequence[str], volumes: Mapping[str, Path], command: Command
    ) -> process.Completed:
        watchdog = Watchdog(self.settings.limits, volumes)
        with ExitStack() as exits:
            handed: list[int] = []

            def hand(data: bytes) -> str:
                handed.append(exits.enter_context(_nameless_file(data)))
                return str(handed[-1])

            options = [*ISOLATION, *([] if keeper.online else ["--unshare-net"]), *mounts]
            for name, text in view.made_up_settings().items():
                options += ["--file", hand(text.encode()), f"/etc/{name}"]
            if platform.machine() in seccomp.MACHINES:
                options += ["--seccomp", hand(seccomp.program())]
            for name, value in command.env.items():
                options += ["--setenv", name, value]
            options += ["--remount-ro", "/", "--chdir", command.cwd]
            # Through a file, as every user of the machine can read a command line.
            hidden = hand(b"".join(os.fsencode(option) + b"\0" for option in options))
            # --die-with-parent takes hold only once the sandbox has started.
            tie, lifeline = exits.enter_context(tether())
            async with watchdog.watching() as info:
                argv = [*keeper.launcher(tie), self.program, "--args", hidden]
                argv += ["--info-fd", str(info)]
                done = await process.run(
                    [*argv, "--", *self._within_limits(command.argv)],
                    env={},
                    cwd=Path("/"),
                    timeout=command.timeout,
                    on_stdout=command.on_stdout,
                    pass_fds=[*handed, info, lifeline],
                )
        return replace(done, limit=done.limit or watchdog.verdict(done.code))


def _process_ceiling() -> float:
    _, hard = resource.getrlimit(resource.RLIMIT_NPROC)
    return math.inf if hard == resource.RLIM_INFINITY else hard
