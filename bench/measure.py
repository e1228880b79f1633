"""What every benchmark shares: a private home, timing a command, and printing a table."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

KEPT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "seatrial-bench")
"""Inputs that are slow to make: large repositories, their environments, and the peers."""
SAMPLE_SECONDS = 0.01
_PRIVATE = re.compile("PYTHON|SEATRIAL_|OPENAI_|ANTHROPIC_|GH_|GITHUB_|.*_(KEY|TOKEN)$")


def isolate(scratch: Path, cache: Path | None = None) -> None:
    """Keep this process and its children from the user's settings, records, keys and cache."""
    for name in list(filter(_PRIVATE.match, os.environ)):
        del os.environ[name]
    os.environ.update({f"XDG_{kind}_HOME": str(scratch / kind) for kind in ("CONFIG", "DATA")})
    os.environ["XDG_CACHE_HOME"] = str(cache or scratch / "CACHE")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    """Of the command's main process alone, as is `megabytes`."""
    megabytes: float
    output: str


def measure(
    argv: Sequence[object],
    root: Path,
    *,
    expect: int = 0,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
) -> Cost:
    """Run a command. Any exit code but the expected one ends the benchmark."""
    with tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        start, memory = time.perf_counter(), 0
        child = psutil.Popen(
            list(map(str, argv)),
            cwd=root,
            env={**os.environ, **env},
            stdin=given,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            with suppress(psutil.Error):
                memory = max(memory, child.memory_info().rss)
            time.sleep(SAMPLE_SECONDS)
        seconds, cpu = time.perf_counter() - start, sum(child.cpu_times()[:2])
        log.seek(0)
        output = log.read().decode(errors="replace")
    if (code := child.wait()) != expect:
        sys.exit(f"{' '.join(map(str, argv))[:200]} ended with {code}:\n{output[-4000:]}")
    return Cost(seconds, cpu, memory / 1e6, output)


def row(*cells: object) -> None:
    """A line of a Markdown table, as the docs quote it."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(cells: Iterable[object]) -> None:
    cells = list(cells)
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
