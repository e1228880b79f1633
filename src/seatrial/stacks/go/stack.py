"""A Go module, or a workspace of them."""

import os
import posixpath
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from seatrial.core import process
from seatrial.core.config import Commands
from seatrial.core.errors import CannotRun
from seatrial.core.text import clip, decode
from seatrial.repo.tree import Tree
from seatrial.sandbox.base import Lease, Registry, Tools
from seatrial.stacks.automation import arguments, scripted
from seatrial.stacks.base import Stack
from seatrial.stacks.folders import relative, within
from seatrial.stacks.go.language import GoLanguage
from seatrial.stacks.go.modules import ignored, members, modules, packages, replacements
from seatrial.stacks.go.runner import Command, run_go_tests
from seatrial.stacks.problems import read_check
from seatrial.stacks.results import Check, CheckKind, Request, Run
from seatrial.stacks.workspace import Workspace

IMAGE = "golang:1"
_MANIFESTS = ("go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt")
_SAMPLES = re.compile(r"(^|/)(examples?|samples?|fixtures|tests/[^/]+|node_modules|third_party)/")
_SWITCH = re.compile(r"--?(v|race|short|cover|trimpath|fullpath)")
_OPTION = re.compile(r"--?(tags|timeout|count|p|parallel|mod|vet|ldflags|gcflags|cover\w+)(=.*)?")
# Some builds of Go name a C compiler that is not installed, and then cannot build `net`.
_CHOOSE_CC = """command -v $(go env CC) >/dev/null ||
if command -v cc >/dev/null; then go env -w CC=cc CXX=c++; else go env -w CGO_ENABLED=0; fi"""


@dataclass(frozen=True)
class Go(Stack):
    name = "go"
    language = GoLanguage()

    @classmethod
    def detect(cls, tree: Tree) -> Sequence[Self]:
        works = (p for p in tree.files if posixpath.basename(p) == "go.work" and not ignored(p))
        roots = {posixpath.dirname(path) for path in works}
        alone = modules(tree).keys() - {each for root in roots for each in members(tree, root)}
        found = (cls(each) for each in sorted(roots | alone) if not _SAMPLES.search(f"{each}/"))
        # A Hugo site has a go.mod, and no Go.
        return [each for each in found if any(each.holds(f"{f}/") for f in packages(tree))]

    def depends_on(self, tree: Tree) -> Sequence[str]:
        own = {self.folder, *members(tree, self.folder)}
        used = own | {each for folder in own for each in replacements(tree, folder)}
        return sorted(f for f in used if not (self.holds(f"{f}/") or f.startswith("..")))

    def _command(self, tree: Tree) -> Command:
        folders = (relative(f, self.folder) for f in members(tree, self.folder))
        everything = tuple("./..." if each == "." else f"./{each}/..." for each in folders)
        return _parse(self.commands.test or "") or Command((), everything)

    def describe(self, tree: Tree) -> Commands:
        command = replace(self, commands=Commands())._command(tree)
        lint = shlex.join(["go", "vet", *command.patterns]) if _vets(tree) else None
        return Commands(lint=lint, test=str(command))

    def runs(self, command: str) -> bool:
        return _parse(command) is not None

    async def tools(self, tree: Tree, *, on_host: bool, checkout: Path | None) -> Tools:
        if not on_host:
            return Tools(self.name, IMAGE, path=("/usr/local/go/bin",))
        place, version = (await _go_env("GOROOT", "GOVERSION")).splitlines()
        root = Path(place).resolve()
        return Tools(self.name, IMAGE, folders=(root,), path=(f"{root}/bin",), fingerprint=version)

    async def registries(self) -> Sequence[Registry]:
        proxies = await _go_env("GOPROXY") if shutil.which("go") else os.environ.get("GOPROXY", "")
        return [Registry(url) for url in re.split("[,|]", proxies) if url.startswith("http")]

    def manifests(self, tree: Tree) -> Mapping[str, bytes]:
        folders = (self.folder, *self.depends_on(tree))
        return {
            path: tree.read(path)
            for path in tree.files
            if posixpath.basename(path) in _MANIFESTS
            and any(within(path, folder) for folder in folders)
        }

    def variables(self, lease: Lease) -> Mapping[str, str]:
        return {
            "GOPATH": f"{lease.home}/go",
            "GOCACHE": f"{lease.home}/go-build",
            "GOENV": f"{lease.home}/go.env",
            "GOTMPDIR": lease.home,
            "GOTOOLCHAIN": "auto",
            "GOPROXY": "off",
            "GOFLAGS": "-modcacherw -buildvcs=false",
        }

    async def install(self, workspace: Workspace, *, as_of: datetime, extend: bool) -> str:
        proxies = ",".join(workspace.lease.address(each) for each in workspace.registries)
        env = {"GOPROXY": proxies or "off"}
        vendored = self.path("vendor/modules.txt") in workspace.tree
        command = self.commands.install
        if command is None:
            command = "go version" if vendored else "go mod download"
        done = await workspace.run(["sh", "-ec", f"{_CHOOSE_CC}\n{command}"], env=env)
        if not done.ok:
            raise workspace.install_failed(command, done)
        # This fills the build cache and runs no test. What fails here, a run will report.
        test = self._command(workspace.tree)
        await workspace.run(
            ["go", "test", "-exec=true", *test.build_flags, *test.patterns], env=env
        )
        await self.check(workspace, "lint", ())
        version = await workspace.run(["go", "env", "GOVERSION"], env=env)
        return f"{command}, with {decode(version.stdout).strip()}"

    async def check(
        self, workspace: Workspace, kind: CheckKind, changed: Sequence[str]
    ) -> Check | None:
        if kind == "typecheck" or (kind == "lint" and not _vets(workspace.tree)):
            return None
        test = self._command(workspace.tree)
        # Unlike `go build`, this compiles without linking, and so writes no program.
        verb = ["list", "-export", "-f", "{{/**/}}"] if kind == "build" else ["vet"]
        argv = [*test.build_flags, *test.patterns]
        done = await workspace.run(["go", *verb, *argv])
        done = replace(done, stderr=re.sub(rb"(?m)^vet: ", b"", done.stderr))
        shown = shlex.join(["go", "build" if kind == "build" else "vet", *argv])
        return read_check(workspace, kind, shown, done)

    async def test(self, workspace: Workspace, request: Request) -> Run:
        return await run_go_tests(workspace, request, self._command(workspace.tree))


def _vets(tree: Tree) -> bool:
    configured = any(posixpath.basename(path).startswith(".golangci.") for path in tree.files)
    return configured or bool(scripted(tree, r"(?i)\bgo\)?[ -]vet\b|golangci-lint"))


def _parse(command: str) -> Command | None:
    """A plain `go test`, whose flags neither choose tests nor change how they are reported."""
    if (words := arguments(command, "go", "test")) is None:
        return None
    flags, patterns = [], []
    for word in words:
        if option := _OPTION.fullmatch(word):
            flags.append(word if option[2] else f"{word}={next(words, '')}")
        elif _SWITCH.fullmatch(word):
            flags.append(word)
        elif word.startswith("-"):
            return None
        else:
            patterns.append(word)
    return Command(tuple(flags), tuple(patterns) or (".",))


async def _go_env(*names: str) -> str:
    """The user's Go settings, asked for where no go.mod can answer."""
    if not (go := shutil.which("go")):
        hint = "Install Go and put `go` on PATH, or use `--sandbox container`."
        raise CannotRun("This is a Go project, and Go is not installed.", hint)
    env = {**os.environ, "GOTOOLCHAIN": "local"}
    done = await process.run([go, "env", *names], env=env, cwd=Path("/"))
    if not done.ok:
        raise CannotRun(f"`go env` failed.\n{clip(done.output)}", "Repair the Go installation.")
    return decode(done.stdout).strip()
