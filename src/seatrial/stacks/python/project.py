"""What a Python project's own files say of it. None of its code is run to find out."""

import ast
import configparser
import posixpath
import re
import tomllib
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from packaging.utils import canonicalize_name

from seatrial.repo.tree import Tree, per_tree

Table = Mapping[str, Any]
ASIDE = re.compile(
    r"(?:^|/)(?:\.[^/]+|_?examples?|samples?|demos?|docs?|bench(?:marks?)?|_?vendor(?:ed)?"
    r"|third[-_]?party|node_modules|site-packages|templates?|[^/]*\{\{[^/]*)/",
    re.IGNORECASE,
)
"""Folders whose code is not the project's own business."""


def dig(table: object, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, Mapping) else None
    return table


def table_at(table: object, *keys: str) -> Table:
    found = dig(table, *keys)
    return found if isinstance(found, Mapping) else {}


def listed(value: object) -> list[Any]:
    """A list as it is, and the lines of a text."""
    if isinstance(value, str):
        return [line.strip() for line in value.splitlines() if line.strip()]
    return list(value) if isinstance(value, list | tuple) else []


def strings(value: object) -> list[str]:
    return [each for each in listed(value) if isinstance(each, str)]


def parse_toml(text: str) -> dict[str, Any] | None:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)
    return None


def parse_ini(text: str) -> dict[str, dict[str, str]] | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False, default_section="\0")
    parser.optionxform = str  # type: ignore[method-assign, assignment]
    with suppress(configparser.Error):
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser.sections()}
    return None


def _literal(node: ast.expr, names: Mapping[str, Any]) -> Any:
    """The value of an expression, with None for the parts that only running it would tell."""
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name(id=name):
            return names.get(name)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_literal(item, names) for item in items]
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return [*listed(_literal(left, names)), *listed(_literal(right, names))]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {str(key and _literal(key, names)): _literal(v, names) for key, v in pairs}
        case ast.Call(func=ast.Name(id="dict"), keywords=keywords):
            return {each.arg: _literal(each.value, names) for each in keywords if each.arg}
    return None


def _setup_arguments(source: bytes) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError):
        return {}
    names: dict[str, Any] = {}
    arguments: dict[str, Any] = {}
    for node in ast.walk(module):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                names[name] = _literal(value, names)
            case ast.Call(func=ast.Name(id="setup") | ast.Attribute(attr="setup")):
                for keyword in node.keywords:
                    found = _literal(keyword.value, names)
                    arguments |= {keyword.arg: found} if keyword.arg else table_at(found)
    return arguments


@dataclass(frozen=True)
class Project:
    """Its paths are from its own folder."""

    tree: Tree
    folder: str

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))

    def __contains__(self, name: str) -> bool:
        return self.path(name) in self.tree

    def text(self, name: str) -> str:
        return self.tree.text(self.path(name))

    def toml(self, name: str) -> Table:
        return (name in self and parse_toml(self.text(name))) or {}

    def ini(self, name: str) -> Table:
        return (name in self and parse_ini(self.text(name))) or {}

    @cached_property
    def files(self) -> tuple[str, ...]:
        prefix = f"{self.folder}/" if self.folder else ""
        return tuple(path[len(prefix) :] for path in self.tree.files if path.startswith(prefix))

    @cached_property
    def lineage(self) -> "tuple[Project, ...]":
        """This project, and each folder above it."""
        above = project_at(self.tree, posixpath.dirname(self.folder)).lineage if self.folder else ()
        return (self, *above)

    @cached_property
    def pyproject(self) -> Table:
        return self.toml("pyproject.toml")

    @cached_property
    def setup_cfg(self) -> Table:
        return self.ini("setup.cfg")

    @cached_property
    def tox_ini(self) -> Table:
        return self.ini("tox.ini")

    @cached_property
    def setup(self) -> Table:
        """The arguments of setuptools, from setup.cfg and setup.py."""
        sections = table_at(self.setup_cfg, "metadata"), table_at(self.setup_cfg, "options")
        extras = table_at(self.setup_cfg, "options.extras_require")
        declared = {**sections[0], **sections[1], "extras_require": extras}
        return declared | dict(_setup_arguments(self.tree.read(self.path("setup.py"))))

    def tool(self, *keys: str) -> Table:
        return table_at(self.pyproject, "tool", *keys)

    def declared(self, key: str) -> Any:
        """A piece of metadata that every way of packaging gives the same name."""
        tables = table_at(self.pyproject, "project"), self.tool("poetry"), self.setup
        return next((table[key] for table in tables if table.get(key)), None)

    @cached_property
    def name(self) -> str:
        return canonicalize_name(str(self.declared("name") or ""))

    @cached_property
    def is_package(self) -> bool:
        """Whether it is meant to be built, and is not an application that runs where it lies."""
        if False in (self.tool("uv").get("package"), self.tool("poetry").get("package-mode")):
            return False
        built = "build-system" in self.pyproject or "setup.py" in self or self.tool("setuptools")
        return bool(built or dig(self.pyproject, "project", "scripts"))

    @cached_property
    def pytest(self) -> Table | None:
        """Its pytest settings; None where it has none."""
        for name in ("pytest.toml", ".pytest.toml"):
            if name in self:
                return table_at(self.toml(name), "pytest")
        for name in ("pytest.ini", ".pytest.ini"):
            if name in self:
                return table_at(self.ini(name), "pytest")
        found = (
            self.tool("pytest", "ini_options") or self.tool("pytest"),
            table_at(self.tox_ini, "pytest"),
            table_at(self.setup_cfg, "tool:pytest"),
        )
        return next(filter(None, found), None)

    def pytest_words(self, key: str) -> list[str]:
        return " ".join(strings(dig(self.pytest, key))).split()

    @cached_property
    def packages(self) -> tuple[str, ...]:
        """The folders of its top-level packages."""
        pattern = re.compile(r"((?:src/|lib/|python/)?(?!test)\w+)/__init__\.py")
        found = filter(None, map(pattern.fullmatch, self.files))
        return tuple(match[1] for match in found if not ASIDE.search(match[0]))


@per_tree
def project_at(tree: Tree, folder: str) -> Project:
    return Project(tree, folder)
