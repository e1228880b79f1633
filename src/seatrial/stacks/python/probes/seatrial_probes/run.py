"""Runs a test command with the probes in place.

Its arguments: REQUEST [{NAME: PATH} ...] [PICK ...] -- (-m MODULE | SCRIPT) [ARGUMENT ...]

All are JSON. Each changed module and each pick has its own, since one argument's size is limited.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
import traceback
from typing import Any

from .shared import Channel, wrong_copy


def read_request(words: list[str]) -> dict[str, Any]:
    request: dict[str, Any] = json.loads(words[0])
    parts = [json.loads(word) for word in words[1:]]
    picks = [(os.path.realpath(each[0]), *each[1:]) for each in parts if isinstance(each, list)]
    modules = (pair for each in parts if isinstance(each, dict) for pair in each.items())
    request["picks"] = picks if request["picked"] else None
    request["modules"] = {name: os.path.realpath(path) for name, path in modules}
    return request


def start(command: list[str]) -> None:
    """Do what `python` would with these arguments."""
    try:
        if command[0] == "-m":
            sys.argv = command[1:]
            runpy.run_module(command[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv, sys.path[0] = command, os.path.dirname(os.path.abspath(command[0]))
            runpy.run_path(command[0], run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)


def run(request: dict[str, Any], command: list[str], channel: Channel) -> bool:
    """Whether the runner reached its normal end."""
    # Each runner is imported before the project is on the path, where a file could pose as it.
    if command[:2] == ["-m", "pytest"]:
        from . import with_pytest

        sys.path.insert(0, os.getcwd())
        return with_pytest.run(request, command[2:], channel)
    from . import with_unittest

    sys.path.insert(0, os.getcwd())
    return with_unittest.run(request, command, channel, start)


def main() -> None:
    channel, split, ended = Channel(), sys.argv.index("--"), False
    request, command = read_request(sys.argv[1:split]), sys.argv[split + 1 :]
    try:
        ended = run(request, command, channel)
        if complaint := wrong_copy(request):
            channel.emit("wrong-copy", complaint)
        if ended:
            channel.emit("end")
        sys.stdout.flush()
    except BaseException:
        traceback.print_exc()
    finally:
        # A thread that a test left running would hold up an orderly exit for ever.
        os._exit(0 if ended else 1)
