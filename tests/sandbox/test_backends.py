import sys

import pytest

from seatrial.core.config import Limits, Settings
from seatrial.core.errors import CannotRun
from seatrial.sandbox.backends import choose_sandbox, survey
from seatrial.sandbox.bubblewrap import probe
from seatrial.sandbox.container.backend import Containers
from seatrial.sandbox.container.engine import describe

DOCKER = {
    **dict.fromkeys(("MemoryLimit", "CpuCfsQuota", "PidsLimit"), True),
    "CgroupDriver": "cgroupfs",
    "SecurityOptions": ["name=seccomp"],
    "NCPU": 2,
}
PODMAN = {
    "cgroupVersion": "v2",
    "cgroupManager": "systemd",
    "cpus": 2,
    "security": {"rootless": True},
    "cgroupControllers": ["memory", "pids"],
}


@pytest.fixture
def refusing(tmp_path, monkeypatch):
    """An empty PATH, on which a test puts programs that fail with a message."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def add(name, message):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{message}' >&2; exit 1")
        (tmp_path / name).chmod(0o755)

    return add


async def test_with_no_sandbox_local_is_named_but_never_chosen(refusing):
    with pytest.raises(CannotRun, match="no sandbox") as raised:
        await choose_sandbox(Settings())
    assert "--sandbox local" in raised.value.hint
    assert [each.name for each in await survey(Settings()) if each.enforced] == ["local"]
    assert (await choose_sandbox(Settings(sandbox="local"))).name == "local"


async def test_a_mac_is_told_to_start_its_engine(refusing, monkeypatch):
    refusing("docker", "Cannot connect to the Docker daemon")
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(CannotRun, match="Cannot connect") as raised:
        await choose_sandbox(Settings())
    assert "Docker Desktop" in raised.value.hint and "bubblewrap" not in str(raised.value)


@pytest.mark.needs("nsenter")
@pytest.mark.parametrize(
    ("mark", "cure"),
    [("apparmor", "apparmor_parser"), ("docker", "seccomp=unconfined"), ("none", "sysctl")],
)
async def test_a_refused_bubblewrap_gets_its_machines_cure(
    refusing, tmp_path, monkeypatch, mark, cure
):
    refusing("bwrap", "bwrap: setting up uid map: Permission denied")
    (tmp_path / f"{mark}-mark").write_text("1\n")
    monkeypatch.setattr(probe, "APPARMOR_SWITCH", tmp_path / "apparmor-mark")
    monkeypatch.setattr(probe, "CONTAINER_MARKS", [tmp_path / "docker-mark"])
    with pytest.raises(CannotRun, match="setting up uid map") as raised:
        await choose_sandbox(Settings(sandbox="bubblewrap"))
    assert cure in raised.value.hint


@pytest.mark.parametrize(
    ("info", "flags"),
    [
        (DOCKER, ["--memory=4096m", "--cpus=2", "--pids-limit=2048"]),
        (DOCKER | {"CgroupDriver": "none"}, []),
        (
            {"host": PODMAN, "version": {"Version": "4.3.1"}},
            ["--memory=4096m", "--pids-limit=2048"],
        ),
        ({"host": PODMAN | {"cgroupVersion": "v1"}, "version": {"Version": "5.0.0-dev"}}, []),
    ],
)
def test_only_the_cgroup_limits_that_hold_are_asked_for_and_promised(info, flags):
    engine = describe("engine", info)
    asked = list(engine.isolation(Limits(), 200))
    assert [each for each in asked if each.startswith(("--memory=", "--cpus", "--pids"))] == flags
    enforced = Containers(Settings(), engine).enforced
    assert ("CPUs 4" in enforced) == ("--cpus=2" in flags)
    assert ("memory 4096 MB" in enforced) == ("processes 1024" in enforced) == bool(flags)


def test_a_podman_that_cannot_map_the_user_is_named():
    with pytest.raises(CannotRun, match=r"Podman 4\.3 or later"):
        describe("podman", {"host": PODMAN, "version": {"Version": "3.4.4"}})
