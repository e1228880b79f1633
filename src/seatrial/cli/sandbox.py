"""Settings with a sandbox that works, asking once where the machine has none."""

import asyncio
import sys

import tomlkit

from seatrial.cli.output import err
from seatrial.core.cache import write_atomically
from seatrial.core.config import Settings, load_settings
from seatrial.core.errors import CannotRun, no_room
from seatrial.core.paths import config_file, data_dir
from seatrial.core.text import decode
from seatrial.sandbox.backends import choose_sandbox

QUESTION = "Run code with no isolation instead? Say yes only if you trust every repository you use"


async def settings_with_sandbox(**overrides: object) -> Settings:
    settings, declined = load_settings(**overrides), data_dir() / "local-declined"
    try:
        await choose_sandbox(settings)
    except CannotRun as error:
        can_ask = sys.stdin.isatty() and err.is_terminal
        if settings.sandbox or declined.exists() or no_room(error) or not can_ask:
            raise
        err.print(str(error))
        if not await ask(QUESTION):
            declined.parent.mkdir(parents=True, exist_ok=True)
            declined.touch()
            raise CannotRun("Stopped, as there is no sandbox.", "Follow the cure above.") from error
        _remember_local()
        return load_settings(**overrides)
    return settings


async def ask(question: str) -> bool:
    """A yes or no from the terminal. Ctrl-C still works while it waits."""
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    err.print(f"{question} [y/N] ", end="", style="bold")
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _remember_local() -> None:
    path = config_file().resolve()
    document = tomlkit.parse(decode(path.read_bytes()) if path.exists() else "")
    document["sandbox"] = "local"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, tomlkit.dumps(document).encode())
    err.print(f'Saved sandbox = "local" in {path}.')
