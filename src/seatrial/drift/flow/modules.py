"""Which file an import names, and that file's code."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from seatrial.drift.flow.code import Code
from seatrial.drift.flow.python import Python
from seatrial.drift.flow.script import Script
from seatrial.repo.syntax import line_of, parse
from seatrial.repo.tree import Tree

SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts")
LARGEST_FILE = 1_000_000


def is_python(path: str) -> bool:
    return path.lower().endswith(".py")


def folders_above(path: str) -> Iterator[str]:
    """From the file's own folder to the root, which is ""."""
    while path:
        yield (path := posixpath.dirname(path))


@dataclass
class Modules:
    tree: Tree
    unread: dict[str, str] = field(default_factory=dict)
    """Why a file that was needed could not be read."""

    def code(self, path: str) -> Code | None:
        root = parse(path, self.tree.read(path)) if self.tree.size(path) <= LARGEST_FILE else None
        if root is None:
            self.unread[path] = f"it is larger than {LARGEST_FILE:,} bytes"
        elif error := root.find(any=[{"kind": "ERROR"}, {"regex": "^$", "inside": {"regex": "."}}]):
            self.unread[path] = f"it does not parse at line {line_of(error)}"
        else:
            return (Python(path) if is_python(path) else Script(path)).lower(root)
        return None

    def resolve(self, importer: str, name: str) -> str | None:
        """A file of the project, or a Python package's `__init__.py` even where it has none."""
        return self._python(importer, name) if is_python(importer) else self._script(importer, name)

    def imports(self, path: str, stems: Collection[str] = ()) -> set[str | None]:
        """The files that one may import, told from its text. `stems` saves looking for others."""
        text = self.tree.text(path)
        if not is_python(path):
            names = re.findall(r"""\b(?:from|import|require)[ (]*['"]([^'"\n]+)""", text)
            return {self.resolve(path, name) for name in names}
        names = []
        for source, listed in re.findall(r"(?:from +([\w.]+) +)?\bimport +(\([^)]*|.*)", text):
            prefix = source if source.endswith(".") or not source else f"{source}."
            names += [source, *(prefix + each for each in re.findall(r"[\w.]+", listed))]
        wanted = (x for x in set(names) if not stems or x.rpartition(".")[2] in ("", *stems))
        return {self.resolve(path, name) for name in wanted if name}

    def package_names(self, paths: Iterable[str]) -> set[str]:
        """The names of the workspace packages that hold these files."""
        above = {folder for path in paths for folder in folders_above(path)}
        return {name.lstrip("@") for name, folder in self._workspaces.items() if folder in above}

    def _python(self, importer: str, name: str) -> str | None:
        rest, above = name.lstrip("."), list(folders_above(importer))
        if dots := len(name) - len(rest):
            roots = above[dots - 1 : dots]
        else:
            outside = [x for x in above if posixpath.join(x, "__init__.py") not in self.tree]
            roots = [posixpath.join(x, sub) for x in (*outside, "") for sub in ("", "src")]
        for root in roots:
            stem = posixpath.join(root, *rest.split(".")).rstrip("/")
            package = posixpath.join(stem, "__init__.py")
            if f"{stem}.py" in self.tree and rest:
                return f"{stem}.py"
            if package in self.tree or (dots and not rest):
                return package
        return None

    def _script(self, importer: str, name: str) -> str | None:
        if name.startswith("."):
            return self._file(posixpath.join(posixpath.dirname(importer), name))
        for folder in folders_above(importer):
            for target in self._aliased(folder, name):
                if found := self._file(target):
                    return found
        package, rest = re.findall(r"^((?:@[^/]*/)?[^/]*)/?(.*)", name)[0]
        if folder := self._workspaces.get(package, ""):
            return self._file(f"{folder}/src/{rest}") or self._file(f"{folder}/{rest}")
        return None

    def _aliased(self, folder: str, name: str) -> Iterator[str]:
        """Where the `paths` and `baseUrl` of a folder's configuration may send a name."""
        names = ("tsconfig.json", "tsconfig.app.json", "tsconfig.base.json", "jsconfig.json")
        config = "".join(self.tree.text(posixpath.join(folder, each)) for each in names)
        base = re.search(r'"baseUrl"\s*:\s*"([^"]*)"', config)
        root = posixpath.join(folder, base[1] if base else "")
        for alias, star, target in re.findall(r'"([^"*]+)(\*?)"\s*:\s*\[\s*"([^"]+)"', config):
            if name.startswith(alias) if star else name == alias:
                yield posixpath.join(root, target.replace("*", name.removeprefix(alias)))
        if base and "/" in name:
            yield posixpath.join(root, name)
        if name.startswith(("@/", "~/", "#")):  # aliases that only a bundler's configuration has
            yield from (posixpath.join(folder, x, name.lstrip("@~#/")) for x in ("src", ""))

    def _file(self, path: str) -> str | None:
        path = posixpath.normpath(path)
        stem = re.sub(r"\.[cm]?[jt]sx?$", "", path)
        names = (path, *(stem + x for x in SCRIPTS), *(f"{path}/index{x}" for x in SCRIPTS))
        names = tuple(each.removeprefix("./") for each in names if each.endswith(SCRIPTS))
        return next((each for each in names if each in self.tree), None)

    @cached_property
    def _workspaces(self) -> dict[str, str]:
        if "pnpm-workspace.yaml" not in self.tree and '"workspaces"' not in self.tree.text(
            "package.json"
        ):
            return {}
        manifests = (path for path in self.tree.files if path.endswith("/package.json"))
        names = ((re.search(r'"name"\s*:\s*"([^"]+)"', self.tree.text(p)), p) for p in manifests)
        return {name[1]: posixpath.dirname(path) for name, path in names if name}
