"""Which projects a repository holds, and how it is configured."""

import pkgutil
import posixpath
from dataclasses import fields, replace
from importlib import import_module
from pathlib import Path

from seatrial.core.config import Commands, Project, convert, read_file, read_toml
from seatrial.core.errors import UsageError
from seatrial.repo.tree import Tree
from seatrial.stacks.base import Stack
from seatrial.stacks.custom import Custom

CONFIG_FILE = "seatrial.toml"
NO_PROJECT = (
    "Found no Python, Node, Go or Rust project in this repository.",
    f"For any other, set `test` and `junit` in {CONFIG_FILE} and commit it.",
)


def kinds() -> list[type[Stack]]:
    """Every stack that a module beside this one defines, or the `stack.py` of a package."""
    for each in pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}."):
        import_module(f"{each.name}.stack" if each.ispkg else each.name)
    return sorted(Stack.__subclasses__(), key=lambda kind: (kind.precedence, kind.name))


def load_project(tree: Tree, file: Path | None = None) -> Project:
    """The configuration in `file`, or else in the tree's seatrial.toml or pyproject.toml."""
    if file:
        name, data = str(file), read_file(file)
    else:
        name = next((path for path in tree.files if path.lower() == CONFIG_FILE), "pyproject.toml")
        data = tree.read(name)
    if not name.endswith("pyproject.toml"):
        return convert(read_toml(data, name), Project, name)
    table = read_toml(data, name).get("tool", {}) if b"seatrial" in data else {}
    return convert(table.get("seatrial", {}), Project, f"[tool.seatrial] in {name}")


def find_stacks(tree: Tree, project: Project) -> list[Stack]:
    """The detected projects with their configured commands, and those that are only configured."""
    stacks = [stack for kind in kinds() for stack in kind.detect(tree)]
    configured = {
        posixpath.normpath(f"/{name}")[1:]: each for name, each in project.folders.items()
    }
    root = Commands(**{each.name: getattr(project, each.name) for each in fields(Commands)})
    if root != Commands():
        configured.setdefault(stacks[0].folder if len(stacks) == 1 and not configured else "", root)
    for folder, commands in configured.items():
        if folder and not any(path.startswith(f"{folder}/") for path in tree.files):
            message = f"The configuration names the folder {folder}, which does not exist."
            raise UsageError(message, "Give each folder from the repository's root.")
        here = [stack for stack in stacks if stack.folder == folder]
        # Of two ecosystems in one folder, the commands are for the one whose runner they name.
        chosen = max(here, key=lambda stack: stack.runs(commands.test or ""), default=None)
        stacks = [stack for stack in stacks if stack is not chosen]
        stacks.append(replace(chosen or Custom(folder), commands=commands))
    return sorted(stacks, key=lambda stack: stack.folder)
