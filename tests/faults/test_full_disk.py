"""A small file system of the test's own, with less and less left on it."""

import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.fake_model import MODEL
from tests.faults.changes import HONEST, NOISY, OLD_TESTS, SOURCE, model
from tests.fix.project import REPORT, TESTS
from tests.helpers import SEATRIAL, commit, state, write

pytestmark = [pytest.mark.slow, pytest.mark.needs("unshare", "nsenter")]


@dataclass
class Disk:
    """It is mounted at `folder` for the commands that it runs. The test sees it at `outside`."""

    folder: Path
    pid: int

    @property
    def outside(self):
        return Path(f"/proc/{self.pid}/root{self.folder}")

    def leave(self, free):
        (filler := self.outside / "filler").write_bytes(b"")
        with filler.open("wb") as file, suppress(OSError):
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(self.outside).free - free)

    def empty(self):
        (self.outside / "filler").unlink()

    def seatrial(self, root, *args):
        user = ["--user", "--preserve-credentials"] if os.geteuid() else []
        argv = ["nsenter", f"--target={self.pid}", *user, "--mount", "env", "-C", root, SEATRIAL]
        done = subprocess.run([*argv, *args, "--json"], capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, json.loads(done.stdout)

    def hold(self, monkeypatch, *variables):
        for name in variables:
            (self.outside / name).mkdir()
            monkeypatch.setenv(name, str(self.folder / name))


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    user = ["--user", "--map-current-user", "--keep-caps"] if os.geteuid() else []
    script = f"mount -nt tmpfs -o size=300m tmpfs {shlex.quote(str(folder))} && echo && read _"
    argv = ["unshare", *user, "--mount", "sh", "-c", script]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs to mount a tmpfs")
        yield Disk(folder, holder.pid)


@pytest.fixture
def full(disk, monkeypatch):
    disk.hold(monkeypatch, "XDG_CACHE_HOME", "XDG_DATA_HOME", "TMPDIR")
    return disk


def names_the_cause(code, answer):
    named = re.search("No space left|A disk is full", json.dumps(answer))
    return code == 3 and named and "bug" not in answer.get("error", "")


def test_a_proof_names_the_cause_and_succeeds_once_there_is_room(root, full):
    before = state(write(root, HONEST))
    for free in (0, 8_000, 24_000, 48_000, 100_000, 400_000, 3_000_000):
        full.leave(free)
        assert names_the_cause(*(ended := full.seatrial(root, "prove"))), (free, ended)
    full.empty()
    assert full.seatrial(root, "prove")[1]["verdict"] == "proven" and state(root) == before


def test_drift_and_check_name_the_cause(root, drifted, full, serve):
    serve(model, forever=True)
    check = write(root, NOISY), "check", "--local", "--reviewer", MODEL
    for free in (0, 200_000):
        for command in ((drifted, "drift", "fix"), check):
            full.leave(free)
            assert names_the_cause(*(ended := full.seatrial(*command))), (free, ended)


@pytest.mark.parametrize("reply", [1, 2])
def test_a_fix_goes_on_once_there_is_room(root, full, serve, reply):
    def filling(request):
        if len(fake.requests) == reply:
            full.leave(0)
        return model(request)

    fake = serve(filling, forever=True)
    full.seatrial(write(root, {"maths.py": SOURCE + "\n"}), "prove")  # no install frees room later
    assert names_the_cause(*(ended := full.seatrial(root, "fix", REPORT))), ended
    full.empty()
    assert "--continue" in ended[1]["hint"]
    assert full.seatrial(root, "fix", "--continue", "last")[1]["status"] == "fixed"


def test_a_test_that_found_no_room_is_not_remembered_as_failing_already(root, full):
    """Or a later change could break it unnoticed."""
    saving = "def test_saved(tmp_path):\n    (tmp_path / 'f').write_bytes(bytes(double(10**7)))\n"
    commit(write(root, {TESTS: f"{OLD_TESTS}\n\n{saving}"}))
    write(root, {"maths.py": SOURCE + "\n"})
    assert full.seatrial(root, "prove", "--sandbox", "local")[1]["verdict"] == "unproven"
    commit(root)
    write(root, {"maths.py": SOURCE + "\n\n"})
    full.leave(5_000_000)
    assert names_the_cause(*(ended := full.seatrial(root, "prove", "--sandbox", "local"))), ended
    full.empty()
    _, receipt = full.seatrial(root, "prove", "--sandbox", "local")
    assert receipt["tests"]["before"] == {"passed": 3, "failed": 0, "skipped": 0}


def test_a_fix_that_does_not_fit_the_checkout_leaves_its_files_alone(root, disk, serve):
    serve(model, forever=True)
    ends_a_page = SOURCE + "#" * (4096 - len(SOURCE) - 1) + "\n"
    write(root, {"maths.py": ends_a_page, TESTS: OLD_TESTS + "#" * (4095 - len(OLD_TESTS)) + "\n"})
    before = state(shutil.copytree(root, disk.outside / "repo"))
    disk.leave(0)
    ended = disk.seatrial(disk.folder / "repo", "fix", REPORT, "--apply")
    assert state(disk.outside / "repo") == before and names_the_cause(*ended), ended
    disk.empty()
    assert disk.seatrial(disk.folder, "runs", "apply")[1]["applied"]
