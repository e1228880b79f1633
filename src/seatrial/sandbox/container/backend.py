"""Leases on containers.

A container takes most of a second to start, so one that is done with waits for the next lease on
the same environment. That finds no process, an empty /tmp, and every file put back.
"""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from seatrial.core.config import Settings
from seatrial.core.errors import CannotRun
from seatrial.sandbox import copies
from seatrial.sandbox.base import Install, Lease, Tools
from seatrial.sandbox.companion import companion
from seatrial.sandbox.container.agent import Agent, Stopped
from seatrial.sandbox.container.engine import Engine, find_engine
from seatrial.sandbox.lease import HOME, PROBES, WORKSPACE, Command, OpenLease, names, tmp_size

IDLE_SECONDS = 120
AGENT = "/seatrial/agent.pl"
_WIPE = "find /tmp /dev/shm -mindepth 1 -delete && rm -f /dev/mqueue/* && ipcrm -a"
WIPE = Command(["sh", "-c", _WIPE], "/", {}, 30, None)
WILL_NOT_START = (
    "The image needs Perl, as every Debian-based one has, and the engine must be able to mount "
    "Seatrial's cache folder. `seatrial doctor` shows where that is."
)


@dataclass(frozen=True)
class Berth:
    """A running container, and the folder of the host that it works in."""

    folder: Path
    agent: Agent
    path: str
    shared: Path
    """Its read-only files. They are gone if its environment was cleared from the cache."""
    exits: AsyncExitStack


@dataclass
class Containers:
    settings: Settings
    engine: Engine
    name = "container"
    uses_host_tools = False
    _idle: dict[asyncio.Task[None], tuple[Path, Tools, Berth]] = field(default_factory=dict)

    @property
    def enforced(self) -> Sequence[str]:
        limits, held = self.settings.limits, self.engine.controllers
        runtime = self.settings.container.runtime
        polled = {True: "", False: " (by polling, without cgroups)"}
        return [
            *("no network", "no host files or variables"),
            "no root or capabilities" if self.engine.user[0] else "no capabilities",
            "read-only system",
            *([f"runtime {Path(runtime).name}"] if runtime else []),
            f"memory {limits.memory_mb} MB{polled['memory' in held]}",
            *([f"CPUs {limits.cpus:g}"] if "cpu" in held else []),
            f"processes {limits.processes}{polled['pids' in held]}",
            *(f"/tmp {limits.tmp_mb} MB", "output", "time"),
        ]

    @property
    def _copier(self) -> copies.Copier:
        return copies.Copier(self.engine.owner)

    async def copy(self, environment: Path, into: Path) -> None:
        await copies.copy(environment, into, copies.Copier())

    @asynccontextmanager
    async def lease(
        self, environment: Path, tools: Tools, install: Install | None = None
    ) -> AsyncIterator[Lease]:
        environment = environment.resolve()
        async with AsyncExitStack() as exits:
            if install:
                await copies.prepare(environment, tools.borrowed, WORKSPACE, self.engine.owner)
                berth = await self._start(environment, tools, installing=True)
                exits.push_async_exit(berth.exits)
            else:
                berth = await self._take(environment, tools)
                exits.push_async_callback(self._park, environment, tools, berth)
            path = ":".join([*tools.path, berth.path])
            lease = OpenLease(berth.folder, berth.agent.execute, path, disks=[environment])
            if install:
                hosts, listen = self.settings.allow_hosts, berth.agent.listen
                await exits.enter_async_context(lease.online(install.registries, hosts, listen))
            yield lease

    async def _take(self, environment: Path, tools: Tools) -> Berth:
        """An idle container, made clean, or else a new one."""
        fitting = (task for task, idle in self._idle.items() if idle[:2] == (environment, tools))
        if waiting := next(fitting, None):
            _, _, berth = self._idle.pop(waiting)
            waiting.cancel()
            with suppress(Stopped):
                async with AsyncExitStack() as unless_clean:
                    unless_clean.push_async_exit(berth.exits)
                    if berth.shared.exists() and (await berth.agent.execute(WIPE)).ok:
                        await copies.refresh(environment, berth.folder, self._copier)
                        unless_clean.pop_all()
                        return berth
        return await self._start(environment, tools, installing=False)

    async def _park(self, environment: Path, tools: Tools, berth: Berth) -> None:
        if not berth.agent.in_step:
            await berth.exits.aclose()
            return

        async def wait() -> None:
            try:
                await asyncio.sleep(IDLE_SECONDS)
            finally:
                # Also reached when the event loop ends, which cancels every task.
                if self._idle.pop(waiting, None):
                    await berth.exits.aclose()

        self._idle[waiting := asyncio.create_task(wait())] = environment, tools, berth
        # A task that is cancelled before its first step never reaches its `finally`.
        await asyncio.sleep(0)

    async def _start(self, environment: Path, tools: Tools, installing: bool) -> Berth:
        image = self.settings.container.images.get(tools.stack, tools.image)
        async with AsyncExitStack() as exits:
            name = await exits.enter_async_context(self.engine.name())
            place = exits.enter_context(copies.reserve(environment))
            shared = await exits.enter_async_context(copies.scratch(place)) / name
            folder = environment if installing else place
            if not installing:
                await copies.refresh(environment, place, self._copier)
            volumes = self._share(shared, tools)
            volumes += [f"{folder}/workspace:{WORKSPACE}:z", f"{folder}/home:{HOME}:z"]
            argv = self._command(name, image, volumes, installing)
            try:
                agent, path = await _launch(exits, argv)
            except Stopped:
                await self.engine.fetch(image, tools.stack)
                try:
                    agent, path = await _launch(exits, argv)
                except Stopped as error:
                    raise CannotRun(error.message, WILL_NOT_START) from None
            return Berth(folder, agent, path, shared, exits.pop_all())

    def _share(self, shared: Path, tools: Tools) -> list[str]:
        """Copy Seatrial's own files to the cache: an engine's VM sees few of the host's folders."""
        shared.mkdir()
        mounts = {"agent.pl": AGENT}
        shutil.copyfile(Path(__file__).with_name("agent.pl"), shared / "agent.pl")
        for name, text in names(*self.engine.user).items():
            (shared / name).write_text(text)
            mounts[name] = f"/etc/{name}"
        for name in mounts:
            (shared / name).chmod(0o644)
        if tools.probes:
            self._copier.tree(str(tools.probes.resolve()), f"{shared}/probes")
            mounts["probes"] = PROBES
        return [f"{shared / name}:{place}:ro,z" for name, place in mounts.items()]

    def _command(self, name: str, image: str, volumes: list[str], installing: bool) -> list[str]:
        limits, runtime = self.settings.limits, self.settings.container.runtime
        return [
            *(self.engine.program, "run", "--interactive", "--pull=never", f"--name={name}"),
            *([f"--runtime={runtime}"] if runtime else []),
            *self.engine.isolation(limits, tmp_size(limits, installing)),
            *(f"--volume={volume}" for volume in volumes),
            *("--workdir=/", "--entrypoint=perl", "--", image, AGENT),
            *(str(limits.memory_mb * 2**20), str(limits.processes)),
        ]


async def _launch(exits: AsyncExitStack, argv: Sequence[str]) -> tuple[Agent, str]:
    agent = Agent(await exits.enter_async_context(companion(argv, os.environ)))
    return agent, await agent.greet()


async def open_containers(settings: Settings, *, remembered: bool) -> Containers:
    engine = await find_engine(settings.container, remembered=remembered)
    await engine.sweep()
    return Containers(settings, engine)
