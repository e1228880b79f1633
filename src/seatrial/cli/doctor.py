"""`seatrial doctor`."""

import os
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Literal

from rich.text import Text

from seatrial.cli.options import Json, Repo
from seatrial.cli.output import out, print_json
from seatrial.core.config import load_settings
from seatrial.core.errors import CannotRun, SeatrialError
from seatrial.core.paths import cache_dir, config_file
from seatrial.core.text import plain, release
from seatrial.models.model import describe
from seatrial.repo.git import OLDEST_GIT, git, line
from seatrial.repo.repository import open_repository
from seatrial.sandbox.backends import choose_sandbox, survey
from seatrial.sandbox.base import Sandbox
from seatrial.stacks.detect import NO_PROJECT, find_stacks, load_project

State = Literal["ok", "note", "problem"]
_SIGNS = {"ok": ("✓", "green"), "note": ("!", "yellow"), "problem": ("✗", "red")}


@dataclass(frozen=True)
class Item:
    name: str
    state: State
    detail: str
    cure: str = ""


def _failed(name: str, error: SeatrialError, state: State = "problem") -> Item:
    return Item(name, state, error.message, error.hint)


async def command(*, repo: Repo = ".", json: Json = False) -> int:
    """Check this machine: git, the sandbox, toolchains and the model.

    Exits with 3 where a proof could not run. It calls no model.
    """
    items = [item async for item in _examine(repo)]
    healthy = all(item.state != "problem" for item in items)
    if json:
        print_json({"ok": healthy, "checks": items})
    for item in [] if json else items:
        detail = indent(plain(f"{item.detail}\n{item.cure}"), " " * 14).strip()
        out.print(Text.assemble(_SIGNS[item.state], (f" {item.name:<12}", "bold"), detail))
    return 0 if healthy else CannotRun.exit_code


async def _examine(repo: str) -> AsyncIterator[Item]:
    settings = load_settings()
    yield Item(
        "settings", "ok", f"{config_file()}{'' if config_file().exists() else ' (none yet)'}"
    )
    yield Item("cache", "ok", str(cache_dir()))
    try:
        version = line(await git(Path(os.sep), "--version"))
        if release(version) < OLDEST_GIT:
            raise CannotRun(f"{version} is too old.")
        yield Item("git", "ok", version)
    except CannotRun as error:
        yield Item(
            "git", "problem", error.message, "Install git {}.{} or later.".format(*OLDEST_GIT)
        )
    others, sandbox = await survey(settings), None
    try:
        sandbox = await choose_sandbox(settings)
        state: State = "note" if sandbox.name == "local" else "ok"
        yield Item("sandbox", state, f"{sandbox.name}: {', '.join(sandbox.enforced)}")
    except CannotRun as error:
        yield _failed("sandbox", error)
    for other in others if sandbox else ():
        if sandbox and other.name not in (sandbox.name, "local") and not other.problem:
            yield Item("sandbox", "ok", f"{other.name} works too")
    try:
        yield Item("model", "ok", await describe(settings))
    except SeatrialError as error:
        yield _failed("model", error, "note")
    async for item in _projects(repo, sandbox):
        yield item


async def _projects(place: str, sandbox: Sandbox | None) -> AsyncIterator[Item]:
    try:
        async with open_repository(place) as repo:
            tree = (await repo.working_tree()).tree
            stacks = find_stacks(tree, load_project(tree))
            if not stacks:
                yield Item("project", "problem", *NO_PROJECT)
            for stack in stacks:
                on_host = sandbox is None or sandbox.uses_host_tools
                try:
                    await stack.tools(tree, on_host=on_host, checkout=repo.checkout)
                except CannotRun as error:
                    yield _failed("project", error)
                else:
                    test = stack.commands.test or stack.describe(tree).test or "no tests"
                    yield Item("project", "ok", f"{stack.label}: {test}")
    except SeatrialError as error:
        yield _failed("project", error, "note" if "git repository" in error.message else "problem")
