"""A project's installed environments, and running a tree's build, checks and tests in them."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from seatrial.core import cache, events
from seatrial.core.config import Project, Settings
from seatrial.core.process import Completed
from seatrial.core.secrets import is_secret_file
from seatrial.repo.contents import Contents
from seatrial.repo.repository import Repository, Snapshot
from seatrial.repo.tree import Entry, File, Tree
from seatrial.sandbox.backends import choose_sandbox
from seatrial.sandbox.base import Install, Lease, Sandbox, Tools
from seatrial.sandbox.copies import PARTS
from seatrial.stacks.base import Stack
from seatrial.stacks.detect import find_stacks
from seatrial.stacks.junit import run_command
from seatrial.stacks.problems import read_check
from seatrial.stacks.results import BUILD_FAILED, Check, CheckKind, Request, Run
from seatrial.stacks.workspace import Workspace

T = TypeVar("T")
FORMAT = 2
"""Part of every cache key: raise it when installs or results change their shape."""


@dataclass(frozen=True)
class Installed:
    summary: str
    entries: dict[str, Entry]
    """The files that were installed. Their tree may be gone with the run that made it."""


@dataclass(frozen=True)
class Built:
    folder: Path
    tools: Tools
    installed: Installed


@dataclass
class Environment:
    """Runs one project's trees. Each set of manifests is installed once, when first needed."""

    stack: Stack
    repo: Repository
    base: Snapshot
    contents: Contents
    project: Project
    settings: Settings
    sandbox: Sandbox
    exits: AsyncExitStack
    """Keeps the cache entries in use until the job ends."""
    tasks: list[asyncio.Task[Any]] = field(default_factory=list)
    _manifests: dict[Tree, str] = field(default_factory=dict)
    _installs: dict[Tree, asyncio.Task[Built]] = field(default_factory=dict)

    def manifests(self, tree: Tree) -> str:
        """A digest that is equal for trees which one install serves."""
        if tree not in self._manifests:
            self._manifests[tree] = cache.digest(sorted(self.stack.manifests(tree).items()))
        return self._manifests[tree]

    async def built(self, tree: Tree) -> Built:
        """The environment for `tree`: the base's, or an extension of it made for this tree."""
        if self.manifests(tree) == self.manifests(self.base.tree):
            tree = self.base.tree
        if tree not in self._installs:
            self._installs[tree] = self.background(self._open(tree))
        return await asyncio.shield(self._installs[tree])

    def background(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        """Start work that several proofs may wait for. It is stopped when the job ends."""
        task = asyncio.create_task(work)
        self.tasks.append(task)
        return task

    async def _open(self, tree: Tree) -> Built:
        manifests = self.manifests(tree)
        parent = None if tree == self.base.tree else await self.built(self.base.tree)
        on_host, checkout = self.sandbox.uses_host_tools, self.repo.checkout
        tools = await self.stack.tools(tree, on_host=on_host, checkout=checkout)
        # An extension ran a change's code, so it is kept for that one tree.
        key = cache.digest(
            *(FORMAT, self.repo.origin, self.stack.name, self.stack.folder, manifests),
            *(
                self.sandbox.name,
                self.settings.container,
                replace(tools, probes=None),
                *self.settings.allow_hosts,
            ),
            *(self.stack.commands.install, parent and (parent.folder.name, tree.id)),
        )

        async def build(folder: Path) -> None:
            with events.stage("install", self.stack.label) as stage:
                stage.output = await self._install(folder, tree, tools, parent)
            files = dict(self.contents.of(tree).entries)
            cache.save(folder / "installed.json", Installed(stage.output, files))

        entry = cache.entry("environments", key, build, sealed=PARTS)
        folder = await self.exits.enter_async_context(entry)
        if installed := cache.load(folder / "installed.json", Installed):
            return Built(folder, tools, installed)
        cache.remove(folder)
        return await self._open(tree)

    async def _install(self, folder: Path, tree: Tree, tools: Tools, parent: Built | None) -> str:
        extend = parent is not None and parent.tools == tools
        changes: Mapping[str, File | None] = {}
        if parent and extend:
            await self.sandbox.copy(parent.folder, folder)
            changes = await self._differences(parent, tree)
        else:
            (folder / "home").mkdir()
            await self.contents.of(tree).export(folder / "workspace")
        registries = tuple(await self.stack.registries())
        async with self.sandbox.lease(folder, tools, Install(registries)) as lease:
            await lease.lay(changes)
            workspace = replace(self._workspace(lease, tools, tree, ()), registries=registries)
            return await self.stack.install(workspace, as_of=self.base.date, extend=extend)

    async def _differences(self, built: Built, tree: Tree) -> dict[str, File | None]:
        full, installed = self.contents.of(tree), built.installed.entries
        changed = [path for path, entry in full.entries.items() if installed.get(path) != entry]
        gone = dict.fromkeys(installed.keys() - full.entries.keys())
        return {**gone, **await full.checked_out(changed)}

    def _workspace(self, lease: Lease, tools: Tools, tree: Tree, laid: Sequence[str]) -> Workspace:
        env = {**self.stack.variables(lease), **self.project.env}
        # A command ends before its job does, so that there is still time for a receipt.
        timeout = self.settings.limits.max_job_minutes * 60 * 0.8
        service = self.stack.commands.service
        return Workspace(lease, tools, tree, self.stack.folder, env, timeout, service, laid)

    @asynccontextmanager
    async def open(self, tree: Tree, like: Tree | None = None) -> AsyncIterator[Workspace]:
        """Lay `tree` in a fresh lease on its environment, or on that of the tree it is `like`."""
        built = await self.built(like or tree)
        changes = await self._differences(built, tree)
        async with self.sandbox.lease(built.folder, built.tools) as lease:
            await lease.lay({**changes, **self.contents.mounted})
            yield self._workspace(lease, built.tools, tree, tuple(changes))

    async def _configured(self, workspace: Workspace, kind: CheckKind) -> Check | None:
        command: str = getattr(self.stack.commands, kind)
        if not command:
            return None
        return read_check(workspace, kind, command, await workspace.run(["sh", "-c", command]))

    async def _build(self, workspace: Workspace) -> Check | None:
        if self._overrides(workspace, "build"):
            return await self._configured(workspace, "build")
        return await self.stack.build(workspace)

    def _overrides(self, workspace: Workspace, kind: CheckKind) -> bool:
        """Whether a command is configured, other than the one that `seatrial init` detected."""
        command = getattr(self.stack.commands, kind)
        return command is not None and command != getattr(self.stack.describe(workspace.tree), kind)

    async def test(self, tree: Tree, request: Request, like: Tree | None = None) -> Run:
        """Build `tree` and test it. Tests never run on what an older tree built."""
        async with self.open(tree, like) as workspace:
            build = await self._build(workspace)
            if build and (build.problems or build.skipped):
                lines = (
                    f"{p.file}:{p.line}: {p.message}" if p.file else p.message
                    for p in build.problems
                )
                why = build.skipped or "\n".join(lines)
                return Run(command=build.command, error=f"{BUILD_FAILED}\n{why}")
            command = self.stack.commands.test
            if command == "":
                return Run()
            if command and (self.stack.commands.junit or not self.stack.runs(command)):
                return await run_command(workspace, request, command, self.stack.commands.junit)
            return await self.stack.test(workspace, request)

    async def check(
        self, tree: Tree, changed: Sequence[str], like: Tree | None = None
    ) -> list[Check]:
        """Build `tree`, then run its type checker and its linter."""
        async with self.open(tree, like) as workspace:
            checks = [
                await self._build(workspace),
                await self.stack.check(workspace, "build", changed),
            ]
            for kind in ("typecheck", "lint"):
                if self._overrides(workspace, kind):
                    checks.append(await self._configured(workspace, kind))
                else:
                    checks.append(await self.stack.check(workspace, kind, changed))
            return [check for check in checks if check]

    async def shell(self, tree: Tree, command: str, timeout: float) -> Completed:
        """Run a shell command from the repository's root, on the built tree.

        A model reads its output and could encode what it finds, so no secret file is there.
        """
        async with self.open(tree) as workspace:
            secret = [*self.contents.mounted, *filter(is_secret_file, tree.files)]
            await workspace.lease.lay(dict.fromkeys(secret))
            await self._build(workspace)
            argv = ["sh", "-c", command]
            return await workspace.run(argv, cwd="", timeout=timeout, with_service=True)


@asynccontextmanager
async def open_environments(
    repo: Repository,
    base: Snapshot,
    settings: Settings,
    project: Project,
    stacks: Sequence[Stack] | None = None,
) -> AsyncIterator[list[Environment]]:
    """An environment for each of `stacks`, by default the base's. None is installed yet."""
    sandbox = await choose_sandbox(settings)
    contents = await Contents.gather(repo, base.tree, project.mount)
    async with AsyncExitStack() as exits:
        environments = [
            Environment(stack, repo, base, contents, project, settings, sandbox, exits)
            for stack in (find_stacks(base.tree, project) if stacks is None else stacks)
        ]
        try:
            yield environments
        finally:
            tasks = [task for environment in environments for task in environment.tasks]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await asyncio.to_thread(cache.trim, int(settings.cache_gb * 1e9))
