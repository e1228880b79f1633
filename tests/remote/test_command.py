"""`seatrial task`, as a user types it. The test plays the worker."""

import re
import shlex
import subprocess
import sys

import msgspec
import pytest

from seatrial.proof.receipt import Receipt, Subject
from seatrial.server.tasks import lifecycle
from tests.helpers import git, seatrial, seatrial_json
from tests.server.harness import (
    add_person,
    eventually,
    finished,
    free_port,
    holding,
    running,
    serving,
    submitted,
)

REPO = "http://127.0.0.1/acme/shop"
DIFF = b"--- a/caf\xc3\xa9.py\n+++ b/caf\xc3\xa9.py\n@@ -1 +1 @@\n-K\xf6ln\r\n+\x1b[2JBonn\r\n"
RECEIPT = Receipt("proven", Subject("main@1234567", "", "", "", ()), ("Proven: so it is.",))
WITHOUT_THE_EXTRA = """
import sys
sys.modules |= dict.fromkeys(["fastapi", "starlette", "sqlalchemy", "dbos", "seatrial.server"])
from seatrial.cli.main import main
sys.exit(main())
"""


def test_a_report_is_submitted_for_the_checkouts_remote_and_listed(live, client, checkout):
    git(root := checkout({"a.txt": "a"}), "remote", "add", "origin", "http://ada:pw@127.0.0.1/a/b")
    report = '\ufeff"It" $(crashes) é\r\nOften.'
    done = seatrial(root, "task", "submit", "-", "--approval", "manual", stdin=report)
    task = client.get(f"/v1/tasks/{done.stdout.strip()}").json()["task"]
    assert (task["prompt"], task["repo_url"], task["approval_mode"]) == (
        '"It" $(crashes) é\nOften.',
        "http://127.0.0.1/a/b.git",
        "manual",
    )
    argv = [sys.executable, "-c", WITHOUT_THE_EXTRA, "task", "list"]
    listed = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
    assert re.fullmatch(rf'{task["id"]} .* queued +fix +"It" \$\(crashes\) é\n', listed)


def test_a_site_is_given_its_folder_and_leave_to_overwrite(live, service, tmp_path):
    flags = "--type=scaffold", "--repo", REPO, "--folder", "web/é", "--overwrite"
    _, queued = seatrial_json(tmp_path, "task", "submit", "A shop for sails.", *flags)
    with holding(service, queued["id"]) as (_, task):
        assert task.options == {"folder": "web/é", "overwrite": True}


@pytest.mark.slow
def test_watch_shows_what_to_approve_and_outlives_a_killed_service(service, tmp_path, monkeypatch):
    port, (_, token) = free_port(), add_person(service)
    monkeypatch.setenv("SEATRIAL_TOKEN", token)
    monkeypatch.setenv("SEATRIAL_URL", f"http://127.0.0.1:{port}")
    with serving(tmp_path, "--no-worker", port=port) as first:
        id = submitted(first.client(token), repo_url=REPO)
        with running(tmp_path, "task", "watch", id) as watch:
            eventually(lambda: "Waiting for a worker" in watch.log.read_text())
            first.process.kill()
            first.process.wait()
            with holding(service, id, work_plan="Divide exactly.") as (db, task):
                lifecycle.log(db, task, "locate", "done", "maths.py", 1.5)
                lifecycle.pause(db, task, "plan", "solve", 5)
            with serving(tmp_path, "--no-worker", port=port):
                offer = eventually(lambda: re.search("To go on: (.*)\n", watch.log.read_text()))
                assert seatrial(tmp_path, *shlex.split(offer[1])[1:]).returncode == 0
                finished(service, id, diff=DIFF, receipt=msgspec.to_builtins(RECEIPT))
                assert watch.process.wait(120) == 0
    shown = watch.log.read_text()
    for once in ("for a worker", "✓ locate    maths.py  1.5 s", "Divide exactly.", "ada approved"):
        assert shown.count(once) == 1, shown
    assert "+Bonn" in shown and "Proven: so it is." in shown and "\x1b" not in shown


@pytest.mark.slow
def test_watch_fails_if_the_pull_request_could_not_be_opened(live, client, service, tmp_path):
    with holding(service, id := submitted(client, repo_url=REPO), mode="pr"):
        pass
    with running(tmp_path, "task", "watch", id) as watch:
        eventually(lambda: "Waiting for a worker" in watch.log.read_text())
        finished(service, id, mode="preview", diff=DIFF)
        assert watch.process.wait(120) == 1
    assert f"seatrial task promote {id}" in watch.log.read_text()


@pytest.mark.slow
def test_exit_codes_json_and_the_diffs_bytes(live, client, service, tmp_path):
    failed, cancelled = (submitted(client, repo_url=REPO) for _ in range(2))
    finished(service, failed, "failed", outcome="cannot-test", diff=DIFF)
    code, answer = seatrial_json(tmp_path, "task", "watch", failed)
    assert (code, answer) == (3, client.get(f"/v1/tasks/{failed}").json())
    argv = [sys.executable, "-c", WITHOUT_THE_EXTRA, "task", "diff", failed]
    assert subprocess.run(argv, capture_output=True).stdout == DIFF

    assert seatrial_json(tmp_path, "task", "cancel", cancelled)[1]["status"] == "cancelled"
    done = seatrial(tmp_path, "task", "watch", cancelled)
    assert (done.returncode, done.stdout.count("ada cancelled it.")) == (1, 1)
    assert "CONFLICT" in seatrial(tmp_path, "task", "promote", cancelled).stderr


@pytest.mark.slow
def test_bad_input_gets_one_message_and_exit_2(live, client, service, checkout):
    root, id = checkout({"latin.patch": DIFF}), submitted(client, repo_url=REPO)
    with holding(service, id, diff=DIFF) as (db, task):
        lifecycle.pause(db, task, "diff", "publish", 5)
    for arguments, env, complaint in (
        (["submit", "It crashes"], {}, "no remote"),
        (["submit", "--repo", REPO], {}, "report is empty"),
        (["submit", "--repo", REPO, "--type=prove", "--patch=latin.patch"], {}, "UTF-8"),
        (["submit", "A shop", "--repo", REPO, "--overwrite"], {}, "not for a fix task"),
        (["submit", "A shop", "--type=scaffold", "--folder=../up"], {}, "../up"),
        (["submit", "--repo", REPO, "--type=prove"], {}, "needs a change"),
        (["approve", id, "plan"], {}, "does not await approval of its plan"),
        (["approve", id, "diff", "--digest", "0" * 64], {}, "changed since you saw it"),
        (["watch", "../limits"], {}, "../limits"),
        (["watch", "0" * 32], {}, "NOT_FOUND"),
        (["list"], {"SEATRIAL_TOKEN": "sr_revoked"}, "UNAUTHENTICATED"),
    ):
        code, answer = seatrial_json(root, "task", *arguments, env=env)
        assert (code, set(answer)) == (2, {"error", "hint"})
        assert complaint in answer["error"]
