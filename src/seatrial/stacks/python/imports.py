"""Which modules a file imports, and which files of a tree those are."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.folders import join, upwards

# Starting at a line end, and not at `^`, makes the search several times quicker.
_IMPORT = re.compile(
    r"\n[ \t]*+(?:from +([\w.]+) +)?import[ \t]+(\([^)]*\)|(?:[^\n\\#;]|\\\r?\n)+)"
)
# As given to mock.patch, import_module, `python -m` or a framework's settings.
_DOTTED_STRING = re.compile(r"""["'](\w+(?:\.\w+)+)[:"']|(?:import_module\(|-m", )["'](\w+)["']""")
_SOURCE_FOLDERS = ("src", "lib", "python")


def imported_names(text: str) -> Iterator[str]:
    """Dotted names, in which the last part may be no module. Relative ones keep their dots."""
    for origin, names in _IMPORT.findall(f"\n{text}"):
        prefix = origin if not origin or origin.endswith(".") else f"{origin}."
        for name in re.sub(r"#.*|\bas +\w+", "", names).split(","):
            yield prefix + name.strip("()\\ \t\r\n")


def _dotted(path: str) -> list[str]:
    return path.removesuffix(".py").removesuffix("/__init__").split("/")


@per_tree
def _modules(tree: Tree) -> Mapping[str, Sequence[str]]:
    """Each file by every name that it has from a folder that is not itself a package."""
    files, found = set(tree.files), defaultdict(list)
    for path in tree.files:
        parts = _dotted(path) if path.endswith(".py") else []
        for start in range(len(parts)):
            if not start or "/".join([*parts[:start], "__init__.py"]) not in files:
                found[".".join(parts[start:])].append(path)
    return found


def imports(tree: Tree, path: str) -> set[str]:
    text, modules, found = tree.text(path), _modules(tree), set[str]()
    quoted = (dotted or plain for dotted, plain in _DOTTED_STRING.findall(text))
    for name in {*imported_names(text), *quoted}:
        parts = name.lstrip(".").split(".")
        if level := len(name) - len(name.lstrip(".")):
            parts = path.split("/")[:-level] + parts
        for end in range(1, len(parts) + 1):
            found.update(modules.get(".".join(parts[:end]), ()))
        found.update(modules.get(f"{name}.__main__", ()))
    for name in ("__init__.py", "conftest.py") if "test" in path else ("__init__.py",):
        found.update(_at_or_above(tree, posixpath.dirname(path), name))
    return found - {path}


@per_tree
def _at_or_above(tree: Tree, folder: str, name: str) -> list[str]:
    return [path for each in upwards(folder) if (path := join(each, name)) in tree]


def module_name(tree: Tree, path: str) -> str | None:
    """The name under which a project's users import this file; None for a loose script."""
    parts = path.split("/")
    for depth in reversed(range(len(parts))):
        folder = parts[:depth]
        if "/".join([*folder, "__init__.py"]) in tree:
            continue
        home = folder[:-1] if folder and folder[-1] in _SOURCE_FOLDERS else folder
        if not home or any("/".join([*home, n]) in tree for n in ("pyproject.toml", "setup.py")):
            return ".".join(_dotted("/".join(parts[depth:])))
    return None
