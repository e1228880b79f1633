"""The Python stack."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from seatrial.core.config import Commands
from seatrial.core.text import decode
from seatrial.repo.tree import Tree
from seatrial.sandbox.base import Lease, Registry, Tools
from seatrial.stacks.base import Stack
from seatrial.stacks.python.blend import without_settings
from seatrial.stacks.python.checks import check_command, check_syntax, run_check
from seatrial.stacks.python.command import Command, detect_command, parse_command
from seatrial.stacks.python.indexes import find_registries
from seatrial.stacks.python.install import BUILD_ERROR, Setup
from seatrial.stacks.python.interpreter import find_tools, pinned
from seatrial.stacks.python.language import PythonLanguage
from seatrial.stacks.python.layout import find_folders
from seatrial.stacks.python.locks import find_lock
from seatrial.stacks.python.needs import local_folders, native_sources, needs_of
from seatrial.stacks.python.project import project_at
from seatrial.stacks.python.runner import PROBES, run_suite
from seatrial.stacks.results import Check, CheckKind, Problem, Request, Run
from seatrial.stacks.workspace import Workspace


@dataclass(frozen=True)
class Python(Stack):
    name = "python"
    language = PythonLanguage()
    precedence = 1

    @classmethod
    def detect(cls, tree: Tree) -> Sequence[Self]:
        return [cls(folder) for folder in find_folders(tree)]

    def depends_on(self, tree: Tree) -> Sequence[str]:
        return local_folders(project_at(tree, self.folder))

    def describe(self, tree: Tree) -> Commands:
        project = project_at(tree, self.folder)
        return Commands(
            typecheck=shlex.join(check_command(project, "typecheck")) or None,
            lint=shlex.join(check_command(project, "lint")) or None,
            test=str(detect_command(project)),
        )

    async def tools(self, tree: Tree, *, on_host: bool, checkout: Path | None) -> Tools:
        own = checkout if self.commands.install is None else None
        return find_tools(project_at(tree, self.folder), on_host=on_host, checkout=own)

    async def registries(self) -> Sequence[Registry]:
        return await find_registries()

    def manifests(self, tree: Tree) -> Mapping[str, bytes]:
        project = project_at(tree, self.folder)
        # An environment names the probes' folder, which moves when Seatrial does.
        found = {"needs": repr((needs_of(project), pinned(project), str(PROBES))).encode()}
        if lock := find_lock(project):
            found[lock[0].path(lock[1])] = tree.read(lock[0].path(lock[1]))
        for each in (project, *(project_at(tree, f) for f in local_folders(project))):
            tables = without_settings(each.pyproject), without_settings(each.setup_cfg)
            found[each.path("pyproject.toml")] = repr((tables, each.packages)).encode()
            # A build fails without the README or licence that it names, whatever they say.
            named = set(re.findall(r"\w[\w./-]*", f"{tables} {each.text('setup.py')}"))
            found[each.path("named")] = repr(sorted(named.intersection(each.files))).encode()
            # Compiling as part of the install does it once for a tree, and not for each run.
            paths = map(each.path, ("setup.py", *native_sources(each)))
            found |= {path: entry.blob.encode() for path in paths if (entry := tree.entry(path))}
        return found

    def variables(self, lease: Lease) -> Mapping[str, str]:
        return {
            "PATH": f"{lease.home}/venv/bin:{lease.home}/uv/bin:{lease.path}",
            **dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), f"{lease.home}/venv"),
            "UV_NO_SYNC": "1",
        }

    async def install(self, workspace: Workspace, *, as_of: datetime, extend: bool) -> str:
        setup = Setup(workspace, self._command(workspace.tree), as_of)
        return await setup.run(self.commands.install, extend=extend)

    async def build(self, workspace: Workspace) -> Check | None:
        if not native_sources(project_at(workspace.tree, self.folder)):
            return None
        done = await workspace.run(["cat", f"{workspace.lease.home}/{BUILD_ERROR}"])
        problems = (Problem("", 0, decode(done.stdout)),) if done.ok else ()
        return Check("build", "uv pip install -e .", problems)

    async def check(
        self, workspace: Workspace, kind: CheckKind, changed: Sequence[str]
    ) -> Check | None:
        if kind == "build":
            return await check_syntax(workspace, changed)
        return await run_check(workspace, kind, changed)

    async def test(self, workspace: Workspace, request: Request) -> Run:
        command = self._command(workspace.tree)
        assert command, "`Environment` runs the commands that `runs` refuses."
        return await run_suite(workspace, command, request)

    def runs(self, command: str) -> bool:
        return parse_command(command) is not None

    def _command(self, tree: Tree) -> Command | None:
        if self.commands.test is None:
            return detect_command(project_at(tree, self.folder))
        return parse_command(self.commands.test)
