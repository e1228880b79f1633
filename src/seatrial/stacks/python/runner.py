"""Running the tests, through the probes."""

import json
import posixpath
from dataclasses import replace
from pathlib import Path

from seatrial.stacks.python.command import Command
from seatrial.stacks.python.imports import module_name
from seatrial.stacks.results import Request, Run
from seatrial.stacks.stream import run_tests
from seatrial.stacks.workspace import Workspace

PROBES = Path(__file__).parent / "probes"
_MAIN = "from seatrial_probes.run import main; main()"
# Django's workers would keep their results from the probe, and no one reads a traceback's colours.
_VARIABLES = {"DJANGO_TEST_PROCESSES": "1", "PYTHON_COLORS": "0"}


async def run_suite(
    workspace: Workspace, command: Command, request: Request, *, collect: bool = False
) -> Run:
    """With `collect`, the tests are only loaded, and each that loads is reported as skipped."""
    root, tree = workspace.lease.workspace, workspace.tree
    code = (path for path in request.changed if path.endswith(".py") and path in tree)
    header = {
        "picked": request.picks is not None,
        "seconds": request.test_seconds,
        "trace": request.trace,
        "collect": collect,
        "workspace": root,
    }
    modules = [{name: f"{root}/{path}"} for path in code if (name := module_name(tree, path))]
    picks = [(f"{root}/{pick.file}", *pick.name) for pick in request.picks or ()]
    files = sorted({posixpath.relpath(file, f"{root}/{workspace.folder}") for file, *_ in picks})
    shown = replace(command, arguments=(*command.arguments, *files)) if picks else command
    if collect and command.is_pytest:
        command = replace(command, arguments=(*command.arguments, "--collect-only", "-qq"))
    start = f"import sys; sys.path[0] = {workspace.lease.probes!r}; {_MAIN}"
    argv = [
        "python",
        "-c",
        start,
        *map(json.dumps, [header, *modules, *picks]),
        "--",
        *command.arguments,
    ]
    env = _VARIABLES | command.env
    return await run_tests(workspace, request, argv, command=str(shown), env=env)
