"""Choosing the Node that a project asks for."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from seatrial.core import process
from seatrial.core.errors import CannotRun
from seatrial.core.text import decode
from seatrial.repo.tree import Tree
from seatrial.stacks.folders import join, upwards
from seatrial.stacks.node.packages import Package, table

OLDEST = 16
"""The probes need this much."""
RELEASES = (22, 24, 26, 20, 18)
"""The long-term releases for an image, in order of preference."""
_CODE_NAMES = {"gallium": 16, "hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}
_VERSION_MANAGERS = {
    ("NVM_DIR", ".nvm"): "versions/node/*",
    ("FNM_DIR", ".local/share/fnm"): "node-versions/*/installation",
    ("VOLTA_HOME", ".volta"): "tools/image/node/*",
    ("ASDF_DATA_DIR", ".asdf"): "installs/nodejs/*",
    ("MISE_DATA_DIR", ".local/share/mise"): "installs/node/*",
    ("NODENV_ROOT", ".nodenv"): "versions/*",
}


def satisfies(version: str, wanted: str) -> bool:
    import nodesemver  # type: ignore[import-untyped]

    with suppress(ValueError):
        return not wanted or bool(nodesemver.satisfies(version, wanted, loose=True))
    return False


def wanted_node(tree: Tree, root: Package) -> str:
    """A range of versions, or "" for any. A pinned version stands for its major release."""
    pins = [root.table("volta").get("node", "")]
    for folder in upwards(root.folder):
        pins += (tree.text(join(folder, name)) for name in (".nvmrc", ".node-version"))
        pins += re.findall(r"^node(?:js)? +(\S+)", tree.text(join(folder, ".tool-versions")), re.M)
    for pin in pins:
        if found := re.search(r"^\s*(?:v?(\d+)|lts/(\w+))", pin, re.MULTILINE):
            major = int(found[1] or _CODE_NAMES.get(found[2].lower(), 0))
            if major >= OLDEST:
                return str(major)
    runtime = table(table(root.data.get("devEngines")).get("runtime"))
    wanted = str(runtime.get("version", "")) if runtime.get("name") == "node" else ""
    wanted = wanted or root.table("engines").get("node", "")
    return wanted if release_for(wanted) else ""


def release_for(wanted: str) -> int | None:
    return next((n for n in RELEASES if satisfies(f"{n}.99.0", wanted)), None)


async def host_node(wanted: str) -> tuple[str, Path]:
    """The version and prefix of an installed Node that was asked for, or else of the nearest."""
    installed = sorted(_managed(), key=lambda each: [*map(int, each[0].split("."))], reverse=True)
    if node := shutil.which("node"):
        # A version manager's shim is not the program itself.
        argv = node, "-p", "process.versions.node + ' ' + process.execPath"
        env = {key: value for key, value in os.environ.items() if key != "NODE_OPTIONS"}
        if (done := await process.run(argv, env=env, cwd=Path("/"), timeout=30)).ok:
            version, _, path = decode(done.stdout).strip().partition(" ")
            installed.insert(0, (version, Path(path).parent.parent))
    usable = [each for each in installed if _major(each[0]) >= OLDEST]
    if not usable:
        message = f"This project needs Node {wanted or f'{OLDEST} or later'}, which was not found."
        raise CannotRun(message, "Install Node with npm, or use the container sandbox.")
    if fitting := [each for each in usable if satisfies(each[0], wanted)]:
        return fitting[0]
    release = release_for(wanted) or int(wanted)
    # A newer Node runs most older code, and an older one lacks what newer code uses.
    return min(usable, key=lambda e: (_major(e[0]) < release, abs(_major(e[0]) - release)))


def _major(version: str) -> int:
    return int(version.partition(".")[0])


def _managed() -> Iterator[tuple[str, Path]]:
    for (variable, default), pattern in _VERSION_MANAGERS.items():
        home = Path(os.environ.get(variable) or Path.home() / default)
        for prefix in home.glob(pattern):
            version = re.search(r"\d+\.\d+\.\d+", str(prefix.relative_to(home)))
            if version and (prefix / "bin/node").exists():
                yield version[0], prefix
