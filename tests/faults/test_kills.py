"""`kill -9` at each stage in turn, each time followed by the command that a user would give."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fake_model import MODEL
from tests.faults.changes import HONEST, NOISY, model
from tests.fix.project import REPORT
from tests.helpers import git, seatrial, state, write

pytestmark = pytest.mark.slow


@pytest.fixture
def survive(tmp_path, monkeypatch, own_cache):
    """Gives the answer of the first run to meet no new stage, and the stages that ended one."""
    (log := tmp_path / "stages").touch()
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))

    def survive(root, *args, then=()):
        before = state(root / ".git")
        while True:
            argv = [sys.executable, Path(__file__).with_name("dying.py"), log, *args, "--json"]
            done = subprocess.run(argv, cwd=root, capture_output=True, text=True, check=False)
            if done.returncode != -signal.SIGKILL:
                break
            args = then or args
        assert done.returncode == 0, done.stdout + done.stderr
        assert state(root / ".git") == before and not list(scratch.iterdir())
        return json.loads(done.stdout), set(log.read_text().splitlines())

    return survive


def test_a_fix_goes_on_and_pays_for_no_reply_twice(root, serve, survive):
    fake = serve(model, forever=True)
    write(root, {"mine.txt": "Uncommitted."})
    again = "fix", "--continue", "last", "--apply"
    answer, stages = survive(root, "fix", REPORT, "--apply", then=again)
    assert stages >= {"locate", "install", "plan", "reproduce", "fix", "review", "validate"}
    assert (answer["status"], len(fake.requests)) == ("fixed", 2)
    assert git(root, "status", "-s").split()[1::2] == [*HONEST, "mine.txt"]


def test_a_proof_is_made_again(root, survive):
    before = state(write(root, HONEST))
    receipt, stages = survive(root, "prove")
    assert stages >= {"install", "before", "red", "after"}
    assert receipt["tests"]["before"]["passed"] == 2 and state(root) == before


def test_drift_is_repaired_once(drifted, survive):
    answer, stages = survive(drifted, "drift", "fix", "--apply")
    assert stages >= {"scan", "contracts", "install", "prove"}
    assert {site["outcome"] for site in answer["sites"]} == {"fixed"} and answer["applied"]


def test_a_check_goes_on_and_its_repair_can_be_undone(root, serve, survive):
    fake, before = serve(model, forever=True), state(write(root, NOISY))
    answer, stages = survive(root, "check", "--local", "--reviewer", MODEL, *NOISY)
    assert stages >= {"prove", "review", "repair"}
    assert (answer["status"], len(fake.requests)) == ("Ready to land", 2)
    assert (root / "maths.py").read_text() == HONEST["maths.py"]
    assert seatrial(root, "check", "--undo").returncode == 0 and state(root) == before
