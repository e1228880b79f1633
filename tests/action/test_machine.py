import shutil
import tempfile
from pathlib import Path

import pytest

from seatrial.action.machine import sandboxed_settings
from seatrial.core.errors import CannotRun

pytestmark = pytest.mark.needs("bwrap")


@pytest.fixture
def programs():
    """Not in tmp_path, which the user of root's sandboxes cannot enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def commands(programs, tmp_path, monkeypatch):
    """A machine with no bubblewrap. Its `sudo` only notes what it is asked, and links bwrap."""
    log, sudo = tmp_path / "log", programs / "sudo"
    log.touch()
    link = f"{shutil.which('ln')} -s {shutil.which('bwrap')} {programs}/bwrap"
    sudo.write_text(
        f'#!/bin/sh\necho "$*" >>{log}\n'
        f'case "$*" in *update) exit 100 ;; *bubblewrap) {link} ;; esac\n'
    )
    sudo.chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("RUNNER_OS", "Linux")
    return lambda: log.read_text().splitlines()


async def test_githubs_runner_is_given_a_sandbox_though_a_package_list_is_down(
    commands, monkeypatch
):
    monkeypatch.setenv("RUNNER_ENVIRONMENT", "github-hosted")
    await sandboxed_settings()
    assert [line.split()[-1] for line in commands()] == [
        "update",
        "bubblewrap",
        "kernel.apparmor_restrict_unprivileged_userns=0",
        "/usr/local/bin/bwrap",
    ]


async def test_anybody_elses_runner_is_left_as_it_is(commands, monkeypatch):
    monkeypatch.setenv("RUNNER_ENVIRONMENT", "self-hosted")
    with pytest.raises(CannotRun, match="bubblewrap is not installed"):
        await sandboxed_settings()
    assert commands() == []
