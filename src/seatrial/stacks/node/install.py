"""Installing a project's packages."""

import glob
import json
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec

from seatrial.core.errors import CannotRun
from seatrial.core.process import Completed
from seatrial.core.text import decode, some
from seatrial.repo.tree import File
from seatrial.sandbox.base import Registry
from seatrial.stacks.node import managers
from seatrial.stacks.node.borrowing import is_complete, strays
from seatrial.stacks.node.jobs import compiles
from seatrial.stacks.node.managers import LOCKS, Manager
from seatrial.stacks.node.packages import Layout
from seatrial.stacks.node.registries import user_registries
from seatrial.stacks.node.scripts import Reader, Step
from seatrial.stacks.node.shell import run_step
from seatrial.stacks.node.suites import RUNNERS, is_check
from seatrial.stacks.node.toolchain import satisfies, wanted_node
from seatrial.stacks.workspace import Workspace

SCRIPT_SECONDS = 600
RECENT = timedelta(days=14)
"""A commit this young is not expected to be broken by newer releases."""
_ENGINES_OF = (*RUNNERS, "vite", "jsdom", "eslint", "typescript", "tsdown", "better-sqlite3")
_CURE = "install it with a version manager such as nvm, or use `--sandbox container`"
# node-gyp would fetch the headers that lie beside the program.
_HEADERS = """export npm_config_nodedir="$(node -p 'path.resolve(process.execPath, "../..")')"; """
_INSTALL_TOOLS = 'mkdir -p "$HOME/tools" && cd "$HOME/tools" && npm install --prefix . '


@dataclass
class Installer:
    workspace: Workspace
    layout: Layout
    commands: str
    """Those that build and test the project."""
    as_of: datetime | None
    """The date to go back to, if the project may."""
    works: Callable[[], Awaitable[bool]]
    """Whether the project builds and its tests load."""
    notes: list[str] = field(default_factory=list)

    @property
    def manager(self) -> Manager:
        return managers.manager(self.workspace.tree, self.layout)

    async def install(self, command: str | None, *, needs_tsx: bool) -> str:
        try:
            await self._install(command, needs_tsx=needs_tsx)
        except CannotRun as error:
            hint = " ".join((*self._misfit(*await self._engines()), error.hint))
            raise CannotRun(error.message, hint) from error
        version, needs = await self._engines()
        parts = f"Node {version}", command or self.manager.package or self.manager.name
        summary = ", ".join((*parts, *dict.fromkeys(self.notes)))
        return ". ".join((summary, *self._misfit(version, needs)))

    async def _install(self, command: str | None, *, needs_tsx: bool) -> None:
        tree, manager = self.workspace.tree, self.manager
        async with self._pointed_at_registries():
            if tools := [each for each in (manager.package, "tsx@4" * needs_tsx) if each]:
                await self._require(_INSTALL_TOOLS + shlex.join(tools))
            is_kept = await self._remove_strays()
            if command:
                await self._require(command)
            elif is_kept and is_complete(tree, self.layout, self.workspace.tools.borrowed):
                self.notes.append("the checkout's own node_modules")
            elif self.layout.members or self.layout.root.dependencies:
                await self._newest_or_older()
            if not command:
                await self._own_scripts()

    async def _remove_strays(self) -> bool:
        """Code that used one would work in this checkout only. Returns whether the rest stays."""
        workspace, borrowed = self.workspace, self.workspace.tools.borrowed
        if not (places := strays(workspace.tree, self.layout, borrowed)):
            return True
        # pnpm and Yarn trust their records, and would not put back one that was needed after all.
        is_kept = self.manager.name == "npm"
        await workspace.run(["rm", "-rf", "--", *(places if is_kept else borrowed)], cwd="")
        return is_kept

    async def _newest_or_older(self) -> None:
        workspace, as_of = self.workspace, self.as_of
        done = await self._packages("")
        is_pinned = workspace.tools.borrowed or managers.is_locked(workspace.tree, self.layout)
        is_old = as_of and datetime.now(UTC) - as_of > RECENT
        if as_of and is_old and not is_pinned and not (done.ok and await self._works()):
            done = await self._go_back(as_of)
        if not done.ok:
            raise workspace.install_failed(self.manager.install, done)

    async def _works(self) -> bool:
        await self._own_scripts()
        return await self.works()

    async def _sh(self, line: str, timeout: float | None = None) -> Completed:
        return await run_step(self.workspace, Step(self.layout.root.folder, (line,)), timeout)

    async def _require(self, line: str) -> Completed:
        if not (done := await self._sh(line)).ok:
            raise self.workspace.install_failed(line, done)
        return done

    @asynccontextmanager
    async def _pointed_at_registries(self) -> AsyncIterator[None]:
        """The project's settings and lock files name our addresses only while it is installed."""
        lease, tree, root = self.workspace.lease, self.workspace.tree, self.layout.root
        own = tree.text(root.path(".npmrc"))
        registries = (await user_registries()).with_project(own)

        def address(registry: Registry) -> str:
            return lease.address(registry).rstrip("/") + "/"

        default = address(registries.default)
        files = {".npmrc": registries.npmrc(own, address).encode()}
        for name in LOCKS:
            # A lock file that the base's install made still holds that install's addresses.
            for data in (await lease.read(glob.escape(root.path(name)))).values():
                files[name] = registries.relocate(decode(data), address).encode()
        if self.manager.package.startswith("@yarnpkg"):
            scoped = {scope: address(each) for scope, each in registries.scoped.items()}
            settings = tree.read(root.path(".yarnrc.yml"))
            files[".yarnrc.yml"] = managers.berry_settings(settings, default.rstrip("/"), scoped)
        elif self.manager.name == "yarn":
            files[".yarnrc"] = (
                tree.read(root.path(".yarnrc")) + f'\nregistry "{default}"\n'.encode()
            )
        await lease.lay({root.path(name): File(data) for name, data in files.items()})
        await self._require(f'echo {shlex.quote(f"registry={default}")} > "$HOME/.npmrc"')
        yield
        await self._require('rm -rf "$HOME/.npmrc" "$HOME/.npm" "$HOME/.cache/yarn"')
        paths = [root.path(n) for n in files if n not in LOCKS or root.path(n) in tree]
        await lease.lay({**dict.fromkeys(paths), **await tree.checked_out(paths)})

    def _probe(self, name: str) -> str:
        return f"node {shlex.quote(f'{self.workspace.lease.probes}/{name}')}"

    async def _engines(self) -> tuple[str, dict[str, str]]:
        """The version of Node, and the versions that each of the installed tools asks for."""
        done = await self._require(f"{self._probe('engines.cjs')} {shlex.join(_ENGINES_OF)}")
        return msgspec.json.decode(done.stdout, type=tuple[str, dict[str, str]])

    def _misfit(self, version: str, needs: Mapping[str, str]) -> list[str]:
        """A sentence, if this Node is not one that the project and its tools ask for."""
        if not satisfies(version, wanted := wanted_node(self.workspace.tree, self.layout.root)):
            return [f"The project asks for Node {wanted}, not {version}: {_CURE}."]
        return [
            f"{name} asks for Node {needed}, not {version}: name one in .nvmrc, then {_CURE}."
            for name, needed in needs.items()
            if not satisfies(version, needed)
        ][:1]

    async def _packages(self, options: str) -> Completed:
        line = f"{self.manager.install} {options}"
        done = await self._resolving(line)
        if not done.ok:
            done = await self._without_dispensable(line) or done
        if done.ok:
            await self._scripts()
        return done

    async def _resolving(self, line: str) -> Completed:
        # With this record of its last run, pnpm would not read the manifests again.
        await self._sh("rm -f node_modules/.pnpm-workspace-state*.json")
        done = await self._sh(line)
        conflicts = not done.ok and "ERESOLVE" in done.output
        return await self._sh(f"{line} --legacy-peer-deps") if conflicts else done

    async def _without_dispensable(self, line: str) -> Completed | None:
        """Install only what the tests can need. Old tools often depend on what is gone."""
        tree, lease = self.workspace.tree, self.workspace.lease
        files, names = {}, []
        for package in self.layout.all:
            if left := managers.dispensable(tree, package, self.commands):
                kept = {k: v for k, v in package.table("devDependencies").items() if k not in left}
                data = json.dumps({**package.data, "devDependencies": kept}).encode()
                files[package.path("package.json")] = File(data)
                names += left
        if not files:
            return None
        await lease.lay(files)
        done = await self._resolving(line)
        await lease.lay(await tree.checked_out(list(files)))
        if done.ok:
            self.notes.append(f"without {some(names)}, as the full install failed")
        return done

    async def _scripts(self) -> None:
        """Install scripts may fail: most that do would fetch a browser, or set up git hooks."""
        probe = self._probe("install-scripts.cjs")
        folders = [f"{self.workspace.lease.workspace}/{each.folder}" for each in self.layout.all]
        done = await self._sh(f"{_HEADERS}{probe} {shlex.join(folders)}", SCRIPT_SECONDS)
        if failed := decode(done.stdout).split():
            self.notes.append(f"the install scripts of {', '.join(failed)} failed")
            if hosts := ", ".join(self.workspace.lease.blocked_hosts):
                self.notes.append(
                    f"with {hosts} blocked (`allow_hosts` in your settings allows it)"
                )

    async def _own_scripts(self) -> None:
        for package in self.layout.all:
            if package.path("binding.gyp") in self.workspace.tree:
                addon = Step(
                    package.folder, (f"{_HEADERS}npm exec --no-workspaces -c 'node-gyp rebuild'",)
                )
                if not (done := await run_step(self.workspace, addon)).ok:
                    raise self.workspace.install_failed("node-gyp rebuild", done)
            # What compiles the project's code runs for each tree instead.
            for step in Reader(self.layout).script(package, "postinstall"):
                if not (is_check(step) or compiles(step)):
                    await run_step(self.workspace, step, SCRIPT_SECONDS)

    async def _go_back(self, as_of: datetime) -> Completed:
        """Resolve as of the commit's date; and return to today's releases if that fails."""
        age = int((datetime.now(UTC) - as_of).total_seconds() // 60)
        options = {
            "npm": f"--before={as_of.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "pnpm": f"--config.minimum-release-age={age}",
        }
        folders = [
            f"{self.workspace.lease.workspace}/{p.path('node_modules')}" for p in self.layout.all
        ]
        clear = f"rm -rf {shlex.join((*folders, *LOCKS))}"
        if option := options.get(self.manager.name):
            await self._require(clear)
            if (done := await self._packages(option)).ok:
                self.notes.append(f"releases as of {as_of:%Y-%m-%d}")
                return done
            await self._require(clear)
        return await self._packages("")
