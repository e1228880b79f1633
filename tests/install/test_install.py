"""Seatrial as it is installed: from a wheel with no extra, and from a git URL with all of them."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from uv import find_uv_bin

from tests.fake_model import FakeModel, tool
from tests.site.samples import reply

pytestmark = [pytest.mark.slow, pytest.mark.needs("bwrap")]

PAGE = Path(__file__).parents[2] / "docs/cli.md"
LARGEST_MB = 216
TEST = "    def test_no_email(self):\n        self.assertEqual(self.post()[0], 400)\n"
SCRIPT = (
    [
        tool("plan", kind="bug", title="Refuse a missing email", cause="It is None.", steps=[]),
        tool("reproduce", edits=[{"path": "tests/test_signup.py", "new": TEST}]),
        tool("edit", path="signup/app.py", old='get("email")', new='get("email", "")'),
        tool("submit", summary="A missing email is an empty one."),
    ],
    [tool("review", matches_report=True)],
    [tool("report", summary="It is sound.", findings=[])],
    reply("fern"),
)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder) for path in found}


def examples():
    """Each command of the page's console blocks, with the lines that it must print."""
    text = "".join(re.findall(r"```console\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))
    return [each.splitlines() for each in re.split(r"(?m)^\$ ", text)[1:]]


@contextmanager
def serving(user):
    argv = user.argv("seatrial", "serve", "--port", "0", tools="full")
    with subprocess.Popen(argv, cwd=user.home, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def test_a_wheel_is_small_and_whole_and_runs_the_manuals_examples(user, monkeypatch):
    user.run(find_uv_bin(), "build", "--out-dir", "dist", "source")
    (wheel,) = user.home.glob("dist/*.whl")
    plain = user.install("plain", wheel)
    assert int(user.run("du", "-sm", plain).stdout.split()[0]) < LARGEST_MB
    (package,) = plain.glob("lib/*/site-packages/seatrial")
    assert files(user.home / "source/src/seatrial") <= files(package)

    with FakeModel(*SCRIPT) as fake:
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        folder = Path("examples")
        for command, *lines in examples():
            done = user.run("sh", "-c", command, tools="plain", cwd=folder)
            folder /= command.removeprefix("cd ") if command.startswith("cd ") else ""
            assert all(line in done.stdout for line in lines), f"{command}\n{done.stdout}"
    assert len(fake.requests) == len(SCRIPT)
    assert files(user.home / "source/skills") <= files(user.home / ".claude/skills")

    for command in ("serve", "worker", "token create"):
        refusal = user.run("seatrial", *command.split(), tools="plain", code=3).stderr
        assert f"uv tool install --reinstall 'seatrial[server] @ {wheel.as_uri()}'" in refusal


def test_a_git_url_gives_the_service_with_its_migrations_pages_and_example(user, monkeypatch):
    user.install("full", f"seatrial[server,mcp] @ git+{(user.home / 'source').as_uri()}")
    user.run("seatrial", "mcp", tools="full")
    with serving(user) as url, httpx2.Client(base_url=url, timeout=60) as http:
        assert urlsplit(url).hostname == "127.0.0.1"
        page = http.get("/", follow_redirects=True, headers={"Accept": "text/html"})
        assets = re.findall(r'"(/static/[^"]+)"', page.raise_for_status().text)
        assert assets and all(http.get(each).is_success for each in (*assets, "/docs"))

        token = user.run("seatrial", "token", "create", tools="full").stdout.strip()
        task = http.post("/v1/tasks/example", headers={"Authorization": f"Bearer {token}"})
        monkeypatch.setenv("SEATRIAL_URL", url)
        monkeypatch.setenv("SEATRIAL_TOKEN", token)
        watch = "seatrial", "task", "watch", task.raise_for_status().json()["id"], "--json"
        assert json.loads(user.run(*watch, tools="full").stdout)["task"]["outcome"] == "proven"
