"""Running git, with nothing inherited that would point it at another repository."""

import os
from collections.abc import Mapping
from pathlib import Path

from seatrial.core import process
from seatrial.core.errors import CannotRun, no_room
from seatrial.core.scratch import is_scratch
from seatrial.core.text import clip, decode

OLDEST_GIT = 2, 32
"""The first that lets a variable turn the user's settings off."""
STALL_SECONDS = 90
"""How long a server may send next to nothing. By default, git waits for ever."""
_INHERITED = (
    *("GIT_SSH", "GIT_SSL", "GIT_CONFIG", "GIT_ASKPASS", "GIT_EXEC_PATH", "GIT_PROXY"),
    *("GIT_HTTP", "GIT_ALLOW_PROTOCOL", "GIT_CEILING", "GIT_DISCOVERY"),
)
_SETTINGS = (
    # Programs that a repository's configuration would run outside the sandbox.
    *(f"core.hooksPath={os.devnull}", "core.fsmonitor=false"),
    *("core.splitIndex=false", "core.safecrlf=false"),
    *("http.lowSpeedLimit=100", f"http.lowSpeedTime={STALL_SECONDS}"),
)
BARE = {"GIT_DIR": "."}
"""For a bare repository. Left to find it, git would refuse where `safe.bareRepository` is set, and
pass over a damaged one for a repository further up."""
NO_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": os.devnull,  # where the user's attributes and ignore rules are
}


async def try_git(
    folder: Path, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] = {}
) -> process.Completed:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_INHERITED)
    }
    own = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    if is_scratch(folder) and (folder / "HEAD").exists():
        own |= BARE
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    argv = ["git", "--literal-pathspecs", *settings, *args]
    done = await process.run(
        argv, cwd=folder, stdin=stdin, env=inherited | own | dict(env), keep=None
    )
    if not done.ok and (full := no_room(decode(done.stderr))):
        raise full
    return done


async def git(
    folder: Path, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] = {}
) -> bytes:
    done = await try_git(folder, *args, stdin=stdin, env=env)
    if not done.ok:
        raise CannotRun(f"git {args[0]} failed: {clip(done.output, 1000)}")
    return done.stdout


def line(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")


def names(output: bytes) -> list[str]:
    """The entries of a `-z` listing."""
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def listing(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
