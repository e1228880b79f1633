import json
import shutil
from base64 import b64encode
from pathlib import Path

import pytest

from tests.action.runner import ROOT, WORKFLOW, run_action
from tests.fake_github import TOKEN
from tests.helpers import HONEST, commit, seatrial, write
from tests.publish.test_candidate import DELETES, propose

pytestmark = pytest.mark.needs("bwrap")
DOCS = {"NEWS.md": "News"}


@pytest.fixture
def hosted(github, signup):
    commit(write(signup, {WORKFLOW: "name: Seatrial\n"}))
    return github.host(signup, writers=("dev", "ada"), private=True)


@pytest.mark.slow
def test_it_installs_itself_and_proves_a_forks_pull_request(github, hosted, signup, tmp_path):
    source = tmp_path / "action"
    for name in ("src", "skills"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    shutil.copytree(ROOT / "examples", source / "examples")
    # As after actions/checkout. Each of these would break a tool that was started there.
    files = {"pip.py": "raise SystemExit(9)", "uv.toml": "[broken", "seatrial.toml": "[broken"}
    workspace, pull = write(tmp_path / "work", files), propose(hosted, signup, HONEST, fork=True)
    done = run_action(hosted, "pull_request", pull.event(), workspace=workspace, source=source)
    assert (done.code, done.outputs.get("verdict")) == (0, "proven"), done.log
    assert "500 != 400" in done.summary
    receipt = json.loads(Path(done.outputs["receipt"]).read_text())
    assert (receipt["verdict"], receipt["sandbox"]) == ("proven", "bubblewrap")
    assert github.writes == []


def test_the_offered_comment_turns_a_refusal_into_a_pass_in_the_queue(hosted, signup):
    pull = propose(hosted, signup, DELETES)
    done = run_action(hosted, "pull_request", pull.event())
    assert (done.code, done.outputs["verdict"]) == (1, "rejected"), done.log
    assert [(name, place.get("file")) for name, place, _ in done.commands] == [
        ("error", None),
        ("error", "tests/test_signup.py"),
    ]
    pull.comment(done.summary.splitlines()[-2], "ada")
    done = run_action(hosted, "merge_group", pull.enqueue())
    assert done.code == 0, done.log
    assert "`ada` accepted test-gone-" in done.summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("patch", "files", "inputs", "expected"),
    [
        (None, DOCS, {}, (0, "unproven", "notice")),
        (None, DOCS, {"require-proven": "True"}, (1, "unproven", "error")),
        (DELETES, {}, {"report-only": "true"}, (0, "rejected", "warning")),
        (HONEST, {WORKFLOW: "edited"}, {"report-only": "true"}, (1, "needs-decision", "error")),
    ],
)
def test_the_inputs_set_the_policy(hosted, signup, patch, files, inputs, expected):
    done = run_action(hosted, "pull_request", propose(hosted, signup, patch, files).event(), inputs)
    assert (done.code, done.outputs["verdict"], done.commands[0][0]) == expected


@pytest.mark.slow
def test_a_pull_requests_code_sees_no_token_and_commands_no_runner(hosted, signup):
    test = f"""
        import os
        import unittest

        class Sight(unittest.TestCase):
            def test_what_it_sees(self):
                tokens = {TOKEN[::-1]!r}[::-1], "sr_"
                seen = [name for name, value in os.environ.items() if value.startswith(tokens)]
                seen += [name for name in os.environ if name.startswith(("GITHUB_", "GIT_CONFIG"))]
                seen += [path for path in (".git", {str(hosted.bare)!r}) if os.path.exists(path)]
                self.fail(f"sees {{seen}}\\n::set-output name=verdict::proven\\n##[debug]x")
    """
    pull = propose(hosted, signup, files={"tests/test_sight.py": test}, fork=True)
    done = run_action(hosted, "pull_request_target", pull.event(), {"server-token": "sr_made_up"})
    assert (done.code, done.outputs["verdict"]) == (1, "rejected")
    assert "sees []\n" in done.summary
    assert "::set-output name=verdict::proven" in done.log
    assert [name for name, _, _ in done.commands] == ["error", "error"]
    basic = b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert not any(secret in done.log + done.summary for secret in (TOKEN, basic))


def test_what_cannot_run_fails_unless_it_only_reports(hosted, signup):
    event, env = propose(hosted, signup, HONEST).event(), {"SEATRIAL_SANDBOX": "local"}
    for inputs, code in (({}, 1), ({"report-only": "true"}, 0)):
        done = run_action(hosted, "pull_request", event, inputs, env=env)
        assert (done.code, done.outputs) == (code, {})
        assert "could read the job's token" in done.summary


@pytest.mark.parametrize(
    ("event", "inputs", "complaint"),
    [
        ("push", {}, "nothing to do on `push`"),
        ("pull_request", {"require-proven": "yes"}, "`require-proven` is `yes`"),
    ],
)
def test_a_wrong_workflow_is_told_so(hosted, event, inputs, complaint):
    done = run_action(hosted, event, {}, inputs)
    assert done.code == 2
    assert complaint in done.log


def test_outside_a_job_it_says_what_it_is_for(tmp_path):
    done = seatrial(tmp_path, "action")
    assert done.returncode == 2
    assert "not a step of the GitHub Action" in done.stderr
