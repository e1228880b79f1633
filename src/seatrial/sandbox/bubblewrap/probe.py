"""Whether bubblewrap works on this machine, in which way, and the cure if it does not."""

import os
import shutil
import sys
from pathlib import Path
from typing import get_args

from seatrial.core import cache
from seatrial.core.config import Settings
from seatrial.core.errors import CannotRun, no_room
from seatrial.core.paths import cache_dir
from seatrial.core.text import clip
from seatrial.repo.tree import File
from seatrial.sandbox import copies
from seatrial.sandbox.base import Tools
from seatrial.sandbox.bubblewrap.backend import Bubblewrap
from seatrial.sandbox.bubblewrap.keeper import owner
from seatrial.sandbox.bubblewrap.storage import Layers
from seatrial.sandbox.lease import WORKSPACE

APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
NAMESPACE_COUNT = "/proc/sys/user/max_user_namespaces"
CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv")
# An overlay whose upper layer holds no extended attributes fails at just this.
TRIAL = "rm -r built && mkdir built && test ! -e built/old"

INSTALL = (
    "Install the bubblewrap package, as in `sudo apt install bubblewrap` (or dnf, pacman, apk). "
    "Without sudo, put conda-forge's `bubblewrap` on your PATH."
)
# For a copy, since from 25.04 Ubuntu has a narrower profile of its own for /usr/bin/bwrap.
APPARMOR = (
    "AppArmor restricts user namespaces, as it does on Ubuntu since 24.04. This lifts that for "
    "whoever runs a copy of bubblewrap:\n"
    "  sudo cp -n {program} /usr/local/bin/bwrap\n"
    "  echo 'abi <abi/4.0>, profile seatrial-bwrap /usr/local/bin/bwrap flags=(unconfined) "
    "{{ userns, }}' | sudo tee /etc/apparmor.d/seatrial-bwrap\n"
    "  sudo apparmor_parser -r /etc/apparmor.d/seatrial-bwrap"
)
IN_A_CONTAINER = (
    "This container does not allow a sandbox inside it. Start it as a user other than root, with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`."
)
NAMESPACES = (
    "bubblewrap needs version 0.6 or later, and user namespaces: "
    "`sudo sysctl user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1`."
)


def _setting(path: str) -> str:
    return Path(path).read_text().strip() if os.path.exists(path) else ""


def _cure(program: str) -> str:
    if any(map(os.path.exists, CONTAINER_MARKS)):
        return IN_A_CONTAINER
    return APPARMOR.format(program=program) if _setting(APPARMOR_SWITCH) == "1" else NAMESPACES


async def open_bubblewrap(settings: Settings, *, remembered: bool) -> Bubblewrap:
    if sys.platform != "linux":
        raise CannotRun("bubblewrap runs only on Linux.", "Use Docker or Podman.")
    if not (program := shutil.which("bwrap")):
        raise CannotRun("bubblewrap is not installed.", INSTALL)
    machine = map(_setting, ("/proc/sys/kernel/random/boot_id", APPARMOR_SWITCH, NAMESPACE_COUNT))
    user = os.geteuid(), os.readlink("/proc/self/ns/mnt")
    key = cache.digest(program, os.stat(program).st_mtime, *user, *machine)
    record = cache_dir() / "bubblewrap.json"
    known = cache.load(record, dict[str, Layers]) if remembered else None
    if not known or key not in known:
        cache_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.save(record, known := {key: await _best_layers(program)})
    return Bubblewrap(settings, program, known[key])


async def _best_layers(program: str) -> Layers:
    best_first: tuple[Layers, ...] = get_args(Layers)
    with copies.reserve(cache_dir() / "trial") as place:
        for layers in best_first:
            async with copies.scratch(place) as environment:
                if not (
                    problem := await _try(Bubblewrap(Settings(), program, layers), environment)
                ):
                    return layers
    raise CannotRun(f"bubblewrap does not work here. {problem}", _cure(program))


async def _try(sandbox: Bubblewrap, environment: Path) -> str | None:
    (environment / "home").mkdir()
    (environment / "workspace/built").mkdir(parents=True)
    (environment / "workspace/built/old").touch()
    try:
        await copies.prepare(environment, {}, WORKSPACE, owner())
        async with sandbox.lease(environment, Tools("trial", "")) as lease:
            await lease.lay({"trial.sh": File(TRIAL.encode())})
            done = await lease.run(["sh", "trial.sh"], timeout=60)
    except (CannotRun, OSError) as error:
        if no_room(error):
            raise  # it says nothing of bubblewrap, and must not be remembered
        return error.message if isinstance(error, CannotRun) else str(error)
    return None if done.ok else clip(done.output, 600) or f"It exited with {done.code}."
