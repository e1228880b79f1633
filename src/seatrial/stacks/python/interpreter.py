"""Which Python a project gets. Candidates are told apart by their files, and none is run."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from seatrial.core import cache
from seatrial.core.errors import CannotRun
from seatrial.sandbox.base import Tools
from seatrial.stacks.folders import within
from seatrial.stacks.python.declared import python_range
from seatrial.stacks.python.project import Project, strings
from seatrial.stacks.python.runner import PROBES

OLDEST, NEWEST_IMAGE = 8, 14
USUAL_IMAGE = 12
_PINS = {
    ".python-version": r"^(?:cpython[-@])?3\.(\d+)",
    ".tool-versions": r"^python +3\.(\d+)",
    "mise.toml": r"""^python *= *["']3\.(\d+)""",
    "runtime.txt": r"^python-3\.(\d+)",
    "Pipfile": r"""^python(?:_full)?_version *= *["']3\.(\d+)""",
}
_RUNS_PYTHON = re.compile(
    r"^\.github/workflows/|^\.(?:gitlab-ci|travis)\.yml|^(?:\w+/)?Dockerfile$"
)
_NAMES_VERSIONS = re.compile(
    r"""Python :: 3\.\d+|\bpy3\d+|\bpy\{[^}]*|\bpython:3\.\d+"""
    r"""|\bpython(?:[-_]versions?)?["']? *[:=](?:[\s\[,"'-]+3\.[\d.]+)+"""
)
_MANAGERS = (
    ("PYENV_ROOT", ".pyenv", "versions/*/bin"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "cpython-*/bin"),
    ("ASDF_DATA_DIR", ".asdf", "installs/python/*/bin"),
    ("MISE_DATA_DIR", ".local/share/mise", "installs/python/*/bin"),
)


@dataclass(frozen=True)
class Interpreter:
    program: Path
    minor: int

    @property
    def folders(self) -> tuple[Path, ...]:
        """Not its whole prefix, which can be a folder like ~/.local."""
        prefix = self.program.parent.parent
        return self.program, *(prefix / name for name in ("bin", "lib", "include", "Frameworks"))


def _interpreters(folder: Path) -> Iterator[Interpreter]:
    """A shim or a virtual environment's link has no standard library beside it."""
    for link in sorted(folder.glob("python3.*")):
        program = link.resolve()
        if match := re.fullmatch(r"python3\.(\d+)", program.name):
            libraries = (program.parent.parent / name for name in ("lib", "lib64"))
            if any(os.path.exists(each / program.name / "os.py") for each in libraries):
                yield Interpreter(program, int(match[1]))


def _installed() -> dict[int, Interpreter]:
    folders = [Path(sys.base_prefix, "bin"), *map(Path, filter(os.path.isabs, os.get_exec_path()))]
    for variable, usual, pattern in _MANAGERS:
        folders += sorted(Path(os.environ.get(variable) or Path.home() / usual).glob(pattern))[::-1]
    found = [each for folder in folders if os.path.isdir(folder) for each in _interpreters(folder)]
    return {each.minor: each for each in reversed(found)}


def pinned(project: Project) -> int | None:
    texts = ((sign, each.text(name)) for each in project.lineage for name, sign in _PINS.items())
    matches = (re.search(sign, text, re.MULTILINE) for sign, text in texts)
    return next((int(match[1]) for match in matches if match), None)


def _tested(project: Project) -> list[int]:
    """The versions that its classifiers, its tox, its CI and its images name."""
    texts = [
        *strings(project.declared("classifiers")),
        *map(project.text, ("tox.ini", "noxfile.py")),
    ]
    texts += [project.tree.text(path) for path in project.tree.files if _RUNS_PYTHON.search(path)]
    text = "\n".join(texts)
    # tox can write py3{9,10} for py39 and py310.
    text = re.sub(r"\bpy3\{([\d,]+)", lambda found: "py3" + found[1].replace(",", " py3"), text)
    lines = " ".join(_NAMES_VERSIONS.findall(text))
    return [int(minor) for minor in re.findall(r"(?<![\d.])3\.?([4-9]|[12]\d)(?!\d)", lines)]


def _allows(project: Project) -> Callable[[int], bool]:
    try:
        allowed = SpecifierSet(python_range(project))
    except InvalidSpecifier:
        allowed = SpecifierSet()
    exact = [each.version.rstrip(".*") for each in allowed]
    return lambda minor: (
        minor >= OLDEST
        and any(
            version in allowed
            for version in (f"3.{minor}", f"3.{minor}.99", *exact)
            if version.split(".")[:2] == ["3", str(minor)]
        )
    )


def choose(project: Project, minors: Iterable[int], usual: int) -> int:
    """The allowed version nearest to the project's pin, or else to those that it is tested on."""
    tested = _tested(project) or [usual]
    ideal = pinned(project) or min(max(usual, min(tested)), max(tested))
    allows = _allows(project)
    if fitting := [minor for minor in minors if allows(minor)]:
        return min(fitting, key=lambda minor: (abs(minor - ideal), -minor))
    problem = f"The project needs Python {python_range(project)}"
    if wanted := next(filter(allows, range(OLDEST, 100)), None):
        hint = f"Install it, for example with `uv python install 3.{wanted}`."
        raise CannotRun(f"{problem}, which is not installed.", hint)
    raise CannotRun(f"{problem}.", f"Seatrial tests on Python 3.{OLDEST} and later.")


def _own_environment(project: Project, checkout: Path) -> tuple[str, Interpreter] | None:
    """The checkout's .venv, if its Python suits the project. A committed one is not the user's."""
    owners = (each for each in project.lineage if each is project or each.tool("uv", "workspace"))
    for place in (each.path(name) for each in owners for name in (".venv", "venv")):
        tracked = any(within(path, place) for path in project.tree.entries)
        if not tracked and os.path.isfile(checkout / place / "pyvenv.cfg"):
            home = (checkout / place / "bin/python").resolve()
            found = (each for each in _interpreters(home.parent) if each.program == home)
            return next(((place, each) for each in found if _allows(project)(each.minor)), None)
    return None


def _link_folders(link: Path) -> Iterator[Path]:
    """A virtual environment can reach its Python through other links, which must be there too."""
    while link.is_symlink():
        link = Path(os.path.normpath(link.parent / link.readlink()))
        if not (link.parent.parent / "pyvenv.cfg").exists():
            yield from Interpreter(link, 0).folders


def find_tools(project: Project, *, on_host: bool, checkout: Path | None) -> Tools:
    """On the host, the first of its folders is the interpreter, and the second is uv."""
    if not on_host:
        minor = choose(project, range(OLDEST, NEWEST_IMAGE + 1), USUAL_IMAGE)
        return Tools("python", f"python:3.{minor}", PROBES)
    from uv import find_uv_bin

    own = _own_environment(project, checkout) if checkout else None
    installed = {own[1].minor: own[1]} if own else _installed()
    python = installed[choose(project, installed, sys.version_info.minor)]
    folders = (python.program, Path(find_uv_bin()).resolve(), *python.folders[1:])
    tools = Tools("python", f"python:3.{python.minor}", PROBES, folders)
    if not (own and checkout):
        return tools
    venv = checkout / own[0]
    packages = sorted((str(p), p.stat().st_mtime_ns) for p in venv.glob("lib/*/*/*.dist-info"))
    return replace(
        tools,
        folders=(*folders, *_link_folders(venv / "bin/python")),
        borrowed={own[0]: venv},
        fingerprint=cache.digest(packages),
    )
