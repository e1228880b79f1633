"""Runs the steps of action.yml as GitHub's runner does: its variables, files and commands."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import yaml

from tests.fake_github import TOKEN

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = ".github/workflows/seatrial.yml"
SHELLS = {"bash": ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail"]}


@dataclass
class Result:
    code: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)

    @property
    def commands(self):
        """Those that a runner would obey, as (name, properties, message)."""
        obeyed, stop = [], None
        for line in self.log.splitlines():
            found = re.match(r"\s*::([\w-]+) ?(.*?)::(.*)", line)
            if not (found := found or re.search(r"##\[([\w-]+) ?(.*?)\](.*)", line)):
                continue
            if stop:
                stop = None if found[1] == stop else stop
            elif found[1] == "stop-commands":
                stop = found[3]
            else:
                pairs = (each.split("=", 1) for each in found[2].split(",") if each)
                obeyed.append((found[1], {k: unquote(v) for k, v in pairs}, unquote(found[3])))
        return obeyed


def expand(text, context):
    return re.sub(r"\$\{\{ *(\S+) *\}\}", lambda found: context[found[1]], text)


def run_action(hosted, event, payload, inputs=None, *, env=None, workspace=None, source=None):
    """With no `source` to install from, the install step gives way to the tests' own Seatrial."""
    temp = Path(tempfile.mkdtemp(prefix="runner é ", dir=hosted.github.folder))
    (temp / "event.json").write_text(json.dumps(payload))
    if source is None:
        (temp / "seatrial").mkdir()
        (temp / "seatrial/venv").symlink_to(sys.prefix)
    context = {"github.token": TOKEN, "github.action_path": str(source), "runner.temp": str(temp)}
    given = {name: each["default"] for name, each in ACTION["inputs"].items()}
    assert set(inputs or {}) <= set(given)
    given = {name: expand(value, context) for name, value in given.items()} | (inputs or {})
    context |= {f"inputs.{name}": value for name, value in given.items()}
    variables = _variables(hosted, event, temp, workspace or temp) | (env or {})
    result, outputs = Result(), {}
    for step in ACTION["runs"]["steps"]:
        if not result.code and (source or step["id"] != "install"):
            outputs |= _run_step(step, context, variables, temp, result)
    for name, each in ACTION["outputs"].items():
        if value := outputs.get(each["value"].strip("${} ")):
            result.outputs[name] = value
    return result


def _variables(hosted, event, temp, workspace):
    branch, site = hosted.default_branch, hosted.github.site
    return {name: value for name, value in os.environ.items() if name != "GH_TOKEN"} | {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_API_URL": f"{site}/api/v3",
        "GITHUB_EVENT_NAME": event,
        "GITHUB_EVENT_PATH": str(temp / "event.json"),
        "GITHUB_REF_NAME": branch,
        "GITHUB_REPOSITORY": hosted.full_name,
        "GITHUB_SERVER_URL": site,
        "GITHUB_SHA": hosted.tip(branch),
        "GITHUB_WORKFLOW_REF": f"{hosted.full_name}/{WORKFLOW}@refs/heads/{branch}",
        "GITHUB_WORKSPACE": str(workspace),
        "RUNNER_ENVIRONMENT": "self-hosted",
        "RUNNER_OS": "Linux",
        "RUNNER_TEMP": str(temp),
    }


def _run_step(step, context, variables, temp, result):
    assert set(step) <= {"id", "name", "shell", "run", "env", "working-directory"}
    script, summary, output = (temp / f"{step['id']}.{kind}" for kind in ("sh", "md", "out"))
    script.write_text(expand(step["run"], context))
    summary.touch()
    output.touch()
    env = variables | {name: expand(value, context) for name, value in step.get("env", {}).items()}
    done = subprocess.run(
        [*SHELLS[step["shell"]], script],
        cwd=expand(step.get("working-directory", env["GITHUB_WORKSPACE"]), context),
        env=env | {"GITHUB_STEP_SUMMARY": str(summary), "GITHUB_OUTPUT": str(output)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    result.code = done.returncode
    result.log += done.stdout
    result.summary += summary.read_text()
    pairs = (line.split("=", 1) for line in output.read_text().splitlines())
    return {f"steps.{step['id']}.outputs.{name}": value for name, value in pairs}
