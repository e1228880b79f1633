import os
import subprocess
import sys
from dataclasses import replace

import pytest

from seatrial.core.config import Container
from tests.helpers import write
from tests.sandbox.test_ordinary_user import AS_USER, CHECKOUT
from tests.sandbox.world import IMAGE
from tests.server.jobs.driving import carried_out

pytestmark = [pytest.mark.slow, pytest.mark.needs("podman", "runc")]
# Podman keeps its images and settings in the folders that other tests are kept away from.
ENGINE_FOLDERS = {name: os.environ.get(name, "") for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME")}


def as_ordinary_user():
    """Root's containers would not be rootless."""
    if subprocess.run(["id", "seatrial-test"], capture_output=True, check=False).returncode:
        pytest.skip("needs the user that scripts/test-image.sh makes")
    argv = [*AS_USER, sys.executable, "-m", "pytest", "-pno:cacheprovider", __file__]
    done = subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def test_a_job_runs_in_the_operators_runtime(service, client, tmp_path, monkeypatch):
    if os.geteuid() == 0:
        as_ordinary_user()
        return
    for variable, folder in ENGINE_FOLDERS.items():
        monkeypatch.setenv(variable, folder)
    if subprocess.run(["podman", "image", "exists", IMAGE], check=False).returncode:
        pytest.skip("needs the image that scripts/test-image.sh makes")
    script = f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\nPATH={os.environ["PATH"]} exec runc "$@"\n'
    (runtime := write(tmp_path, {"own-kernel": script}) / "own-kernel").chmod(0o755)
    container = Container("podman", str(runtime), {"python": IMAGE})
    service = replace(service, settings=replace(service.settings, container=container))
    task = carried_out(service, client, client.post("/v1/tasks/example").json()["id"])
    assert task["outcome"] == "proven", task["logs"]
    assert "runtime own-kernel" in task["receipt"]["enforced"]
    assert "create" in (tmp_path / "calls").read_text()
