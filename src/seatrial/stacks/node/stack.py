"""A Node project: one package, or a workspace of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from seatrial.core.config import Commands
from seatrial.core.text import some
from seatrial.repo.tree import Tree, per_tree
from seatrial.sandbox.base import Lease, Registry, Tools
from seatrial.stacks.base import Stack
from seatrial.stacks.folders import within
from seatrial.stacks.language import Role
from seatrial.stacks.node import borrowing, checks, jobs, managers, published, suites, toolchain
from seatrial.stacks.node.build import Builder
from seatrial.stacks.node.install import Installer
from seatrial.stacks.node.language import JavaScript
from seatrial.stacks.node.packages import Layout, Package, has_test_script, layout, project_folders
from seatrial.stacks.node.registries import user_registries
from seatrial.stacks.node.scripts import MANAGERS, commands, program, typed_from
from seatrial.stacks.node.suites import Plan, Runner
from seatrial.stacks.node.testing import Tester, candidates, has_types
from seatrial.stacks.results import Check, CheckKind, Pick, Request, Run
from seatrial.stacks.workspace import Workspace

TRIAL_FILES = 8
_VARIABLES = {
    "CI": "true",
    "HUSKY": "0",
    # These would download a browser, which no registry has.
    **dict.fromkeys(("PUPPETEER_SKIP_DOWNLOAD", "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD"), "1"),
    "CYPRESS_INSTALL_BINARY": "0",
    **{
        f"npm_config_{key}": "false"
        for key in ("audit", "fund", "update_notifier", "engine_strict")
    },
    # A host that is refused would otherwise be asked again for over a minute.
    **{f"npm_config_fetch_retry_{key}timeout": "1000" for key in ("min", "max")},
    "pnpm_config_verify_deps_before_run": "false",
    # Runners are called directly, which Yarn's Plug'n'Play would not allow.
    "YARN_NODE_LINKER": "node-modules",
    **dict.fromkeys(("YARN_ENABLE_IMMUTABLE_INSTALLS", "YARN_ENABLE_TELEMETRY"), "false"),
}


@per_tree
def _plans(tree: Tree, folder: str, configured: str | None) -> list[tuple[Package, Plan]]:
    return list(suites.plans(tree, layout(tree, folder), configured))


@per_tree
def _jobs(tree: Tree, folder: str, configured: str | None) -> list[jobs.Job]:
    plans = [plan for _, plan in _plans(tree, folder, configured)]
    return list(jobs.jobs(tree, layout(tree, folder), plans))


@dataclass(frozen=True)
class Node(Stack):
    name = "node"
    language = JavaScript()
    precedence = 2

    @classmethod
    def detect(cls, tree: Tree) -> Sequence[Self]:
        return [cls(folder) for folder in project_folders(tree)]

    def _layout(self, tree: Tree) -> Layout:
        return layout(tree, self.folder)

    def _test_command(self, tree: Tree) -> str | None:
        project = self._layout(tree)
        return (
            f"{managers.manager(tree, project).name} test"
            if has_test_script(project.root)
            else None
        )

    def _configured_test(self, tree: Tree) -> str | None:
        return self.commands.test if self.commands.test != self._test_command(tree) else None

    def _plans(self, tree: Tree) -> list[tuple[Package, Plan]]:
        return _plans(tree, self.folder, self._configured_test(tree))

    def _jobs(self, tree: Tree) -> list[jobs.Job]:
        return _jobs(tree, self.folder, self._configured_test(tree))

    def runner(self, tree: Tree, path: str) -> Runner:
        """The runner for a file of tests at `path`, which need not exist yet."""
        plans = [plan for _, plan in self._plans(tree)]
        return candidates(tree, self._layout(tree), plans, path)[0].runner

    def depends_on(self, tree: Tree) -> Sequence[str]:
        folders = managers.local_folders(self._layout(tree)).values()
        return [each for each in folders if not (within(each, self.folder) or within(each, ".."))]

    def describe(self, tree: Tree) -> Commands:
        project = self._layout(tree)
        everything = [path for path in tree.files if self.holds(path)]
        types = checks.type_steps(tree, project, [project.root.path("index.ts")])
        name = managers.manager(tree, project).name
        lints = "lint" in project.root.scripts and any(
            checks.lint_steps(tree, project, everything[:200])
        )
        return Commands(
            install=f"{name} install",
            build=jobs.as_command(self._jobs(tree), self.folder) or None,
            typecheck=" && ".join(typed_from(self.folder, s.folder, f"npx {s.line}") for s in types)
            or None,
            lint=f"{name} run lint" if lints else None,
            test=self._test_command(tree),
        )

    def runs(self, command: str) -> bool:
        known = (*MANAGERS, *suites.RUNNERS, "--test")
        return any(program(word) in known for words in commands(command) for word in words)

    async def tools(self, tree: Tree, *, on_host: bool, checkout: Path | None) -> Tools:
        project = self._layout(tree)
        wanted = toolchain.wanted_node(tree, project.root)
        image = f"node:{toolchain.release_for(wanted) or wanted}"
        tools = Tools(self.name, image, Path(__file__).with_name("probes"))
        if not on_host:
            return tools
        version, prefix = await toolchain.host_node(wanted)
        tools = replace(tools, fingerprint=version)
        if prefix not in (Path("/usr"), Path("/usr/local")):
            # Its `etc` may hold credentials.
            folders = tuple(prefix / name for name in ("bin", "lib", "include"))
            tools = replace(
                tools, folders=tuple(filter(Path.is_dir, folders)), path=(str(folders[0]),)
            )
        if checkout and toolchain.satisfies(version, wanted) and not self._install_command(tree):
            borrowed = borrowing.borrowable(tree, project, checkout)
            fingerprint = f"{version} {borrowing.fingerprint(borrowed)}"
            tools = replace(tools, borrowed=borrowed, fingerprint=fingerprint)
        return tools

    async def registries(self) -> Sequence[Registry]:
        return (await user_registries()).known

    def manifests(self, tree: Tree) -> Mapping[str, bytes]:
        project = self._layout(tree)
        needs = toolchain.wanted_node(tree, project.root), self._needs_tsx(tree)
        return {**managers.manifests(tree, project), "tools": repr(needs).encode()}

    def _needs_tsx(self, tree: Tree) -> bool:
        project = self._layout(tree)
        bare = (
            each
            for each in project.all
            if suites.declared_runner(project, each) in ("node", "tape")
        )
        return any(has_types(tree, each.folder) and not project.has(each, "tsx") for each in bare)

    def variables(self, lease: Lease) -> Mapping[str, str]:
        tools = f"{lease.home}/tools/node_modules/.bin"
        own = f"{lease.workspace}/{self.path('node_modules/.bin')}"
        return {**_VARIABLES, "PATH": ":".join((tools, own, lease.path))}

    def _install_command(self, tree: Tree) -> str | None:
        detected = f"{managers.manager(tree, self._layout(tree)).name} install"
        return None if self.commands.install == detected else self.commands.install

    def _builder(self, workspace: Workspace) -> Builder:
        tree = workspace.tree
        wanted = self._jobs(tree)
        if self.commands.build not in (None, jobs.as_command(wanted, self.folder)):
            wanted = []  # the configured command must not find our output in its way
        return Builder(workspace, self._layout(tree), wanted)

    async def install(self, workspace: Workspace, *, as_of: datetime, extend: bool) -> str:
        if self.commands.install == "":
            return "nothing to install"
        tree, builder = workspace.tree, self._builder(workspace)

        async def works() -> bool:
            state = await builder.install(is_base=True)
            return len(state.built) == len(builder.jobs) and await self._loads(workspace)

        steps = [step for _, plan in self._plans(tree) for step in plan.steps]
        used = " ".join(
            (jobs.as_command(builder.jobs, self.folder), *(step.line for step in steps))
        )
        installer = Installer(workspace, builder.layout, used, None if extend else as_of, works)
        command = self._install_command(tree)
        summary = await installer.install(command, needs_tsx=self._needs_tsx(tree))
        broken = (await builder.install(is_base=not extend)).broken
        return f"{summary.rstrip('.')}. {some(broken)} fails" if broken else summary

    async def _loads(self, workspace: Workspace) -> bool:
        """Whether a sample of the test files loads. None of their tests is run."""
        tree = workspace.tree
        tests = [
            p for p in tree.files if self.holds(p) and self.language.role(tree, p) is Role.TEST
        ]
        tests = [
            path
            for path in tests
            if "-d." not in path and ".tst." not in path and "types/" not in path
        ]
        if not any(plan.suites for _, plan in self._plans(tree)):
            return True
        sample = tests[:: max(1, len(tests) // TRIAL_FILES)][:TRIAL_FILES]
        run = await self.test(workspace, Request(tuple(Pick(path, ("\0",)) for path in sample)))
        return not run.error and all(result.status != "failed" for result in run.results)

    async def build(self, workspace: Workspace) -> Check | None:
        return await self._builder(workspace).update()

    async def check(
        self, workspace: Workspace, kind: CheckKind, changed: Sequence[str]
    ) -> Check | None:
        tree, own = workspace.tree, [path for path in changed if self.holds(path)]
        if kind == "build":
            return await checks.run_checks(workspace, kind, checks.syntax_steps(workspace, own))
        find = checks.type_steps if kind == "typecheck" else checks.lint_steps
        return await checks.run_checks(workspace, kind, list(find(tree, self._layout(tree), own)))

    async def test(self, workspace: Workspace, request: Request) -> Run:
        tree, project = workspace.tree, self._layout(workspace.tree)
        run = await Tester(workspace, request, project, self._plans(tree)).run()
        tests = {result.file for result in run.results}
        wrong = await published.wrong_copy(workspace, project, request.changed, tests)
        return replace(run, error=wrong, wrong_copy=True) if wrong else run
