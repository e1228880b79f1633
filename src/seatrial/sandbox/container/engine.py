"""Docker or Podman: finding one, what it can really enforce, and its command lines."""

import asyncio
import os
import shutil
import sys
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from seatrial.core import cache, events, process
from seatrial.core.config import Container, Limits
from seatrial.core.errors import CannotRun
from seatrial.core.paths import cache_dir
from seatrial.core.text import clip, release
from seatrial.sandbox.copies import claim
from seatrial.sandbox.lease import HOSTNAME, USER_ID

ANSWER_SECONDS, PULL_SECONDS, FRESH_SECONDS = 30, 1800, 60
ENGINE_VARIABLES = ("PATH", "DOCKER_", "CONTAINER")
PROXY_VARIABLES = [f"{kind}_proxy" for kind in ("http", "https", "ftp", "all", "no")]
OLDEST_PODMAN = 4, 3
INSTALL = (
    "Install Docker Desktop and open it, or run `brew install podman && podman machine init --now`."
    if sys.platform == "darwin"
    else "Install Podman, as in `sudo apt install podman`, or Docker."
)
START = "Start it (open Docker Desktop, or run `podman machine start`), and check `{} info`."


@dataclass(frozen=True)
class Engine:
    program: str
    is_podman: bool
    rootless: bool
    cpus: int
    controllers: frozenset[str]
    """The cgroup limits that hold. Engines accept the flags of the others, and do nothing."""

    @property
    def user(self) -> tuple[int, int]:
        """Who runs commands: 1000 wherever Seatrial can still clear away that user's files."""
        if self.rootless and not self.is_podman:
            return 0, 0
        if self.rootless or sys.platform != "linux" or os.geteuid() == 0:
            return USER_ID, USER_ID
        return os.geteuid(), os.getegid()

    @property
    def owner(self) -> int | None:
        """Who must own a container's files, if not the user."""
        return USER_ID if os.geteuid() == 0 and not self.rootless else None

    @property
    def _records(self) -> Path:
        return cache_dir() / "containers" / Path(self.program).name

    def isolation(self, limits: Limits, tmp_mb: int) -> Iterator[str]:
        yield from ("--rm", "--network=none", "--user={}:{}".format(*self.user), "--read-only")
        yield from ("--cap-drop=ALL", "--security-opt=no-new-privileges:true")
        yield f"--tmpfs=/tmp:rw,exec,size={tmp_mb}m"
        # Not --shm-size, as newer versions of Podman would make that folder read-only too.
        yield f"--tmpfs=/dev/shm:rw,mode=1777,size={limits.tmp_mb}m"
        yield from (f"--hostname={HOSTNAME}", "--log-driver=none", "--no-healthcheck")
        # Both engines hand the user's proxies, passwords included, to every container.
        yield from (f"--env={case}=" for name in PROXY_VARIABLES for case in (name, name.upper()))
        if "memory" in self.controllers:
            yield from (f"--memory={limits.memory_mb}m", f"--memory-swap={limits.memory_mb}m")
        if "cpu" in self.controllers:
            yield f"--cpus={min(limits.cpus, self.cpus)}"
        if "pids" in self.controllers:
            # Above the agent's limit, so that it can name what happened.
            yield f"--pids-limit={2 * limits.processes}"
        if self.is_podman:
            yield from ("--read-only-tmpfs=false", "--image-volume=ignore", "--no-hosts")
            if self.rootless:
                yield f"--userns=keep-id:uid={USER_ID},gid={USER_ID}"
        else:
            # The agent must be the first process, whatever the daemon's default.
            yield "--init=false"

    async def call(self, *arguments: str, timeout: float = ANSWER_SECONDS) -> process.Completed:
        return await process.run([self.program, *arguments], env=os.environ, timeout=timeout)

    async def fetch(self, image: str, stack: str) -> None:
        if (await self.call("image", "inspect", "--", image)).ok:
            return
        with events.stage("image", image):
            done = await self.call("pull", "--quiet", "--", image, timeout=PULL_SECONDS)
            if not done.ok:
                hint = f"Pull it yourself, or name another as `container.images.{stack}`."
                problem = f"Could not fetch the image {image}: {clip(done.output, 800)}"
                raise CannotRun(problem, hint)

    @asynccontextmanager
    async def name(self) -> AsyncIterator[str]:
        """A name for a container. None of that name outlasts the block, or else the next sweep."""
        self._records.mkdir(parents=True, exist_ok=True)
        with claim(record := self._records / f"seatrial-{uuid.uuid4().hex}"):
            try:
                yield record.name
            finally:
                await self._remove([record])

    async def sweep(self) -> None:
        """Remove the containers of runs that were killed while one was starting."""
        with ExitStack() as held:
            records = self._records.glob("seatrial-*")
            if orphans := [each for each in records if held.enter_context(claim(each))]:
                await self._remove(orphans)

    async def _remove(self, records: list[Path]) -> None:
        at_once = ["--ignore", "--time=0"] if self.is_podman else []
        names = [record.name for record in records]
        # Docker refuses while it is removing a container by itself.
        for pause in (0.1, 0.4, 1):
            if (await self.call("rm", "--force", "--volumes", *at_once, *names)).ok:
                for record in records:
                    record.unlink(missing_ok=True)
                return
            await asyncio.sleep(pause)


def describe(program: str, info: dict[str, Any]) -> Engine:
    """From the engine's own account, as `docker` can be Podman under another name."""
    if host := info.get("host"):
        rootless = host["security"]["rootless"]
        if rootless and release(version := info["version"]["Version"]) < OLDEST_PODMAN:
            message = f"Rootless Podman {version} cannot run a container as your own user."
            raise CannotRun(message, "Install Podman 4.3 or later, or use bubblewrap or Docker.")
        delegated = host["cgroupVersion"] == "v2" and host["cgroupManager"] == "systemd"
        controllers = host["cgroupControllers"] if delegated or not rootless else None
        return Engine(program, True, rootless, host["cpus"], frozenset(controllers or ()))
    keys = {"memory": "MemoryLimit", "cpu": "CpuCfsQuota", "pids": "PidsLimit"}
    held = {name for name, key in keys.items() if info[key] and info["CgroupDriver"] != "none"}
    rootless = "name=rootless" in (info["SecurityOptions"] or ())
    return Engine(program, False, rootless, info["NCPU"], frozenset(held))


async def find_engine(settings: Container, *, remembered: bool) -> Engine:
    """An engine is slow to describe itself, so its answer is kept for a moment."""
    hosts = sorted(item for item in os.environ.items() if item[0].startswith(ENGINE_VARIABLES))
    key, record = cache.digest(settings.engine, hosts), cache_dir() / "engine.json"
    known = cache.load(record, dict[str, Engine]) if remembered else None
    if not known or key not in known or time.time() - record.stat().st_mtime > FRESH_SECONDS:
        cache_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.save(record, known := {key: await _ask(settings)})
    return known[key]


async def _ask(settings: Container) -> Engine:
    names = [settings.engine] if settings.engine else ["docker", "podman"]
    failure = CannotRun(f"{settings.engine or 'A container engine'} is not installed.", INSTALL)
    for program in filter(None, map(shutil.which, names)):
        argv = [program, "info", "--format", "{{json .}}"]
        done = await process.run(argv, env=os.environ, timeout=ANSWER_SECONDS)
        try:
            info = msgspec.json.decode(done.stdout, type=dict[str, Any])
            # Some versions of Docker succeed with no daemon, and say so only here.
            if done.ok and not info.get("ServerErrors"):
                return describe(program, info)
            why = " ".join(info.get("ServerErrors") or ())
        except (msgspec.DecodeError, KeyError):
            why = done.output
        name = Path(program).name
        failure = CannotRun(f"{name} does not answer: {clip(why, 400)}", START.format(name))
    raise failure
