"""The examples of docs/api.md, as they stand on the page."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from seatrial.server.tasks.submission import Submission
from tests.fake_github import github  # noqa: F401
from tests.fix.project import FILES
from tests.helpers import git
from tests.remote.working import connected_person, fixing

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text()
PROGRAMS = {
    "python": ("example.py", sys.executable),
    "js": ("example.mjs", "node"),
    "sh": ("example.sh", "bash", "-eu", "-o", "pipefail"),
}
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture
def server_table(github):  # noqa: F811
    return {"github": {"site": github.site}}


def run(language, folder, env):
    """All the blocks in one language are one program."""
    name, *program = PROGRAMS[language]
    (folder / name).write_text("\n".join(code for kind, code in BLOCKS if kind == language))
    options = {"capture_output": True, "text": True, "timeout": 300}
    done = subprocess.run([*program, name], cwd=folder, env=env, input="yes\nyes\n", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.needs("bwrap", "curl", "jq", "node")
def test_the_examples_fix_a_bug(github, service, checkout, tmp_path):  # noqa: F811
    hosted, token = github.host(root := checkout(FILES)), connected_person(service)
    with fixing(tmp_path, 3) as (server, _):
        env = {"SEATRIAL_URL": server.url, "SEATRIAL_TOKEN": token, "REPO_URL": hosted.url}
        python, js, sh = (run(each, tmp_path, os.environ | env) for each in PROGRAMS)
        ids = [task["id"] for task in server.client(token).get("/v1/tasks").json()["tasks"]]
    assert re.findall(r"Approve this (\w+)", python) == ["plan", "diff"]
    assert python.endswith(f"Ended as done {hosted.pulls[0].url}\n")
    assert js.startswith("queue done") and js.endswith("Ended as done\n")
    assert '\nevent: end\ndata: {"status": "done"}\n\ndone\nfixed\nProven: ' in sh
    assert sh.splitlines()[-5:] == [*ids, "5", '{"plan":"default","used_this_month":3}']
    git(root, "apply", tmp_path / "fix.patch")
    exported = map(json.loads, (tmp_path / "training.jsonl").read_text().splitlines())
    assert {each["id"]: each["rating"] for each in exported}[ids[0]] == 5


def test_the_page_has_every_field_and_route_and_no_example_that_is_not_run(app):
    assert {kind for kind, _ in BLOCKS} == set(PROGRAMS)
    assert [name for name in Submission.model_fields if f"`{name}`" not in PAGE] == []
    text = re.sub(r"/v1/tasks/(\$id|\{id\})|\{path\}", "/v1/tasks/{task_id}", PAGE)
    routes = [path for path in app.openapi()["paths"] if re.match("/v1/(tasks|me)", path)]
    assert [path for path in routes if path not in text] == []
