"""A working sandbox on a runner."""

import os
import shutil

from seatrial.core import events, process
from seatrial.core.config import Settings, load_settings
from seatrial.core.errors import UsageError
from seatrial.core.text import clip
from seatrial.sandbox.backends import choose_sandbox

APT = "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-o", "DPkg::Lock::Timeout=120"
INSTALL = (*APT, "update"), (*APT, "install", "-y", "--no-install-recommends", "bubblewrap")
ALLOW = (
    # Ubuntu 24.04 and later let no unconfined program use a user namespace of its own.
    ("sysctl", "-e", "-w", "kernel.apparmor_restrict_unprivileged_userns=0"),
    # From 25.04 on, a profile for this path also keeps what bubblewrap starts from mounting.
    ("install", "/usr/bin/bwrap", "/usr/local/bin/bwrap"),
)


async def sandboxed_settings() -> Settings:
    settings = load_settings()
    if settings.sandbox == "local":
        message = "With the `local` sandbox, code under test could read the job's token."
        raise UsageError(message, "Unset SEATRIAL_SANDBOX, or choose bubblewrap or container.")
    with events.stage("sandbox") as stage:
        if settings.sandbox != "container" and _is_disposable():
            await _set_up_bubblewrap()
        stage.output = (await choose_sandbox(settings)).name
    return settings


def _is_disposable() -> bool:
    """GitHub's own machines last for one job. Anybody else's is theirs to set up."""
    runner = os.environ.get("RUNNER_ENVIRONMENT"), os.environ.get("RUNNER_OS")
    return runner == ("github-hosted", "Linux") and bool(shutil.which("sudo"))


async def _set_up_bubblewrap() -> None:
    for command in (*(() if shutil.which("bwrap") else INSTALL), *ALLOW):
        done = await process.run(["sudo", "-n", *command], env={"PATH": os.environ["PATH"]})
        if not done.ok:  # the sandbox's own trial decides whether that matters
            events.emit("sandbox", "note", f"{' '.join(command)}: {clip(done.output, 600)}")
