"""`init`, `doctor`, `cache` and the demo."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.helpers import EXAMPLES, HONEST, commit, seatrial, seatrial_json, write

pytestmark = pytest.mark.needs("bwrap")


def test_init_writes_commands_that_a_proof_can_use(signup):
    code, answer = seatrial_json(signup, "init")
    assert (code, answer["written"], answer["ran"][-1]["outcome"]) == (0, True, "3 passed")
    assert "unittest" in tomllib.loads((signup / "seatrial.toml").read_text())["test"]
    assert seatrial(commit(signup), "prove", "--patch", HONEST).returncode == 0


def test_init_tries_an_existing_file_and_keeps_it(signup):
    write(signup, {"seatrial.toml": 'test = "echo broken; false"'})
    done = seatrial(signup, "init")
    assert done.returncode == 3
    assert "broken" in done.stdout
    assert (signup / "seatrial.toml").read_text() == 'test = "echo broken; false"'


def test_doctor_says_what_works_and_how_to_get_a_model(signup):
    code, answer = seatrial_json(signup, "doctor")
    checks = {check["name"]: check for check in answer["checks"]}
    assert (code, checks["sandbox"]["state"], checks["model"]["state"]) == (0, "ok", "note")
    assert "SEATRIAL_MODEL" in checks["model"]["cure"]
    assert "unittest" in checks["project"]["detail"]


@pytest.mark.slow
def test_the_cache_is_shown_and_cleared(signup, tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    seatrial(signup, "init", env=env)
    size = seatrial_json(signup, "cache", env=env)[1]["bytes"]["environments"]
    assert seatrial_json(signup, "cache", "clear", env=env)[1]["freed_bytes"] >= size > 0
    assert seatrial_json(signup, "cache", env=env)[1]["bytes"] == {}


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", [True, False])
def test_the_demo_proves_one_change_and_refuses_another(tmp_path, sandbox):
    env = dict(os.environ)
    if not sandbox:
        for tool in {*os.listdir("/usr/bin"), "git"} - {"bwrap", "podman", "docker"}:
            (tmp_path / tool).symlink_to(shutil.which(tool) or os.devnull)
        env |= {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    argv = [sys.executable, EXAMPLES / "demo.py"]
    done = subprocess.run(argv, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.index("Proven:") < done.stdout.index("Rejected:")
    assert ("has no sandbox" in done.stdout) != sandbox


@pytest.mark.slow
def test_doctor_names_a_git_that_is_too_old(signup, tmp_path):
    older = f"""
        #!/bin/sh
        case "$*" in *--version) echo git version 2.30.2;; *) {shutil.which("git")} "$@";; esac
    """
    (write(tmp_path, {"git": older}) / "git").chmod(0o755)
    done = seatrial(signup, "doctor", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert done.returncode == 3 and "Install git 2.32 or later" in done.stdout
