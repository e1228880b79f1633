"""The project's own type checker and linter, where it configures them."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from seatrial.stacks.folders import within
from seatrial.stacks.language import Role
from seatrial.stacks.problems import read_check
from seatrial.stacks.python.declared import tox_environments
from seatrial.stacks.python.project import Project, Table, dig, project_at, strings, table_at
from seatrial.stacks.python.roles import role
from seatrial.stacks.results import Check, CheckKind
from seatrial.stacks.workspace import Workspace

# Whatever the configuration says, they write nothing, and print a problem to a line.
_FLAGS = {
    "mypy": ("--no-pretty", "--no-color-output", "--no-error-summary"),
    "ruff": ("--no-fix", "--no-fix-only", "--no-cache", "--force-exclude"),
    "flake8": ("--format=default",),
}


def _mypy_settings(project: Project) -> Table | None:
    for name in ("mypy.ini", ".mypy.ini"):
        if name in project:
            return table_at(project.ini(name), "mypy")
    tables = table_at(project.pyproject, "tool"), project.setup_cfg
    return next((table_at(table, "mypy") for table in tables if "mypy" in table), None)


def _configures(project: Project, tool: str, *files: str) -> bool:
    tables = table_at(project.pyproject, "tool"), project.setup_cfg, project.tox_ini
    return any(tool in table for table in tables) or any(name in project for name in files)


def _mypy_owner(project: Project) -> Project | None:
    """A member of a workspace is checked by the workspace's settings."""
    owners = (each for each in project.lineage if each is project or each.tool("uv", "workspace"))
    return next((each for each in owners if _mypy_settings(each) is not None), None)


def tools_of(project: Project) -> dict[CheckKind, str]:
    """The tool of each kind. Where a project configures two, the quicker to set up."""
    tools: dict[CheckKind, str] = {}
    if _mypy_owner(project):
        tools["typecheck"] = "mypy"
    elif _configures(project, "basedpyright"):
        tools["typecheck"] = "basedpyright"
    elif _configures(project, "pyright", "pyrightconfig.json"):
        tools["typecheck"] = "pyright"
    if any(_configures(each, "ruff", "ruff.toml", ".ruff.toml") for each in project.lineage):
        tools["lint"] = "ruff"
    elif _configures(project, "flake8", ".flake8"):
        tools["lint"] = "flake8"
    return tools


def check_command(project: Project, kind: CheckKind) -> list[str]:
    tool = tools_of(project).get(kind)
    if tool == "ruff":
        return ["ruff", "check"]
    if tool != "mypy" or not (owner := _mypy_owner(project)):
        return [tool] if tool else []
    if owner is project and {"files", "packages", "modules"} & set(_mypy_settings(project) or ()):
        return ["mypy"]
    has_source = any(name.startswith("src/") for name in project.files)
    return [
        "mypy",
        *(_checked_by_tox(project) or project.packages or ["src" if has_source else "."]),
    ]


def _checked_by_tox(project: Project) -> list[str]:
    lines = (
        line for env in tox_environments(project).values() for line in strings(dig(env, "commands"))
    )
    calls = (re.search(r"(?:^|: |-m )mypy (.*)", line) for line in lines)
    words = {word.rstrip("/") for call in calls if call for word in re.split(r"[ {}:]", call[1])}
    code = [name for name in project.files if name.endswith((".py", ".pyi"))]
    return sorted(word for word in words if word and any(within(name, word) for name in code))


def _code(workspace: Workspace, changed: Sequence[str]) -> list[str]:
    """The changed Python files, from the project's folder. A test's sample may well be broken."""
    tree, inside = workspace.tree, f"{workspace.folder}/".lstrip("/")
    paths = (
        p for p in changed if p.endswith((".py", ".pyi")) and p.startswith(inside) and p in tree
    )
    real = (path for path in paths if role(tree, path) is not Role.DATA and "{{" not in path)
    return [f"./{posixpath.relpath(path, workspace.folder or '.')}" for path in real]


async def check_syntax(workspace: Workspace, changed: Sequence[str]) -> Check | None:
    probe = f"{workspace.lease.probes}/syntax_errors.py"
    if files := _code(workspace, changed):
        done = await workspace.run(["python", "-IS", probe, *files])
        return read_check(workspace, "build", "python -m py_compile", done)
    return (
        Check("build", "python -m py_compile") if any(p.endswith(".py") for p in changed) else None
    )


async def run_check(workspace: Workspace, kind: CheckKind, changed: Sequence[str]) -> Check | None:
    argv = check_command(project_at(workspace.tree, workspace.folder), kind)
    if not argv:
        return None
    command, files = shlex.join(argv), _code(workspace, changed) if argv[0] == "flake8" else []
    if argv[0] == "flake8" and not files:
        return Check(kind, command)
    env = {"RUFF_OUTPUT_FORMAT": "pylint", "MYPY_CACHE_DIR": f"{workspace.lease.home}/mypy"}
    done = await workspace.run([*argv, *_FLAGS.get(argv[0], ()), *files], env=env)
    check = read_check(workspace, kind, command, done)
    if done.code > 1 and check.problems and not check.problems[0].file:  # the tool itself failed
        return replace(check, problems=(), skipped=check.problems[0].message)
    return check
