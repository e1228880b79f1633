"""Seatrial's own time and memory in a fix, beside mini-swe-agent's and aider's. Linux only.

    python -m bench.overhead [--mini VENV] [--aider VENV] [--rounds N]

Each tool makes the same one-line fix and adds the same test in a small repository, from a scripted
model that answers at once. The tools take turns, after one round that warms their caches.

"own" is the wall time in which none of the project's tests or checks was running, and "CPU" is
that of the tool's main process. Memory is the peak sum over its processes, checks aside.
A peer whose virtual environment is not given is installed once, and kept.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from bench.measure import KEPT, SAMPLE_SECONDS, heading, isolate, row
from tests.fake_model import FakeModel, tool
from tests.fix.project import FILES, REPORT, SOLVE, TESTS, case, review
from tests.helpers import SEATRIAL, commit, git, write

PEERS = {
    "mini": ("mini-swe-agent==2.4.6", "litellm==1.81.10", "openai==2.20.0"),
    "aider": ("aider-chat==0.86.2",),
}
CHECK = re.compile(rb"^\S*python[\d.]* .*(pytest|syntax_errors)", re.DOTALL)
TEST_COMMAND = f"{sys.executable} -m pytest -q"
NEW_TEST = case("odd", "half(3) == 1.5")["new"]
AIDER_REPLY = "".join(
    f"{path}\n```\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n```\n"
    for path, old, new in (
        ("maths.py", "    return number // 2\n", "    return number / 2\n"),
        (TESTS, "", NEW_TEST),
    )
)


@dataclass(frozen=True)
class Tool:
    name: str
    argv: list[str]
    script: list[object]


def installed(name: str) -> Path:
    if not ((folder := KEPT / "peers" / name) / "installed").exists():
        uv = find_uv_bin()
        subprocess.run([uv, "venv", "-q", "--clear", "-p", ">=3.11,<3.13", folder], check=True)
        install = uv, "pip", "install", "-q", "--compile-bytecode", "-p", folder
        subprocess.run([*install, *PEERS[name]], check=True)
        (folder / "installed").touch()
    return folder


def tools(mini: Path, aider: Path, home: Path) -> Iterator[Tool]:
    approval = review(case("negative", "half(-3) == -1.5"))
    yield Tool("seatrial", [SEATRIAL, "fix", REPORT, "--apply"], [SOLVE, approval])

    work = f"sed -i 's|// 2|/ 2|' maths.py; echo '{NEW_TEST}' >> {TESTS}; {TEST_COMMAND}"
    commands = work, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
    argv = [str(mini / "bin/mini"), "-m", "openai/gpt-4o", "-y", "--exit-immediately"]
    yield Tool("mini", [*argv, "-t", REPORT], [[tool("bash", command=c)] for c in commands])

    # Without a price list in its cache, aider fetches one.
    prices = next(aider.rglob("model_prices_and_context_window_backup.json"))
    (caches := home / ".aider/caches").mkdir(parents=True)
    shutil.copy(prices, caches / "model_prices_and_context_window.json")
    flags = "--edit-format diff --no-analytics --no-check-update --no-stream --yes-always"
    argv = [str(aider / "bin/aider"), "--model", "openai/gpt-4o", *flags.split()]
    argv += ["--no-show-release-notes", "--auto-test", "--test-cmd", TEST_COMMAND]
    yield Tool("aider", [*argv, "-m", REPORT, "maths.py", TESTS], [AIDER_REPLY, "Fix half"])


def family(pid: int, parent: bytes = b"") -> Iterator[tuple[bool, float]]:
    """For a process and those below it: whether it is a check, and its megabytes."""
    with suppress(OSError):
        folder = Path("/proc", str(pid))
        command = (folder / "cmdline").read_bytes().replace(b"\0", b" ")
        if command != parent:  # until it starts its program, a child shares its parent's memory
            if parent and CHECK.match(command):
                yield True, 0
                return
            pages = int((folder / "statm").read_text().split()[1])
            yield False, pages * os.sysconf("SC_PAGESIZE") / 1e6
        for children in folder.glob("task/*/children"):
            for child in children.read_text().split():
                yield from family(int(child), command)


def measure(argv: list[str], root: Path, env: dict[str, str]) -> dict[str, float]:
    with tempfile.TemporaryFile() as log:
        start = last = time.monotonic()
        child = subprocess.Popen(
            argv, cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        own = memory = 0.0
        while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            members = list(family(child.pid))
            time.sleep(SAMPLE_SECONDS)
            now = time.monotonic()
            own += 0 if any(check for check, _ in members) else now - last
            memory, last = max(memory, sum(size for _, size in members)), now
        ticks = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        if child.wait():
            log.seek(0)
            sys.exit(f"{argv[0]} failed:\n{log.read().decode()}")
    cpu = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return {"total s": last - start, "own s": own, "CPU s": cpu, "peak MB": memory}


def fix_once(each: Tool, root: Path, env: dict[str, str]) -> dict[str, float]:
    git(root, "reset", "-q", "--hard", "start")
    with FakeModel(*each.script, forever=True) as fake:
        env = env | fake.env | {"OPENAI_API_BASE": fake.env["OPENAI_BASE_URL"]}
        figures = measure(each.argv, root, env)
    if "number / 2" not in (root / "maths.py").read_text():
        sys.exit(f"{each.name} did not make the fix.")
    return figures | {"--help s": measure([each.argv[0], "--help"], root, env)["total s"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mini", type=Path, help="a virtual environment with mini-swe-agent")
    parser.add_argument("--aider", type=Path, help="a virtual environment with aider")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    mini, aider = options.mini or installed("mini"), options.aider or installed("aider")
    samples: dict[str, list[dict[str, float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        isolate(home)
        env = dict(os.environ)
        peers = {
            "HOME": scratch,
            "MSWEA_CONFIGURED": "true",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        entrants = list(tools(mini.resolve(), aider.resolve(), home))
        for each in entrants:
            git(commit(write(home / each.name, FILES)), "tag", "start")
        for _ in range(options.rounds + 1):
            for each in entrants:
                own_env = env if each.name == "seatrial" else env | peers
                samples[each.name].append(fix_once(each, home / each.name, own_env))
    report({name: rounds[1:] for name, rounds in samples.items()})


def report(samples: dict[str, list[dict[str, float]]]) -> None:
    ours = samples["seatrial"]
    heading((f"Medians of {len(ours)} rounds", *ours[0]))
    rows = dict(samples)
    for name, rounds in list(samples.items())[1:]:
        pairs = zip(ours, rounds, strict=True)
        rows[f"seatrial / {name}"] = [{key: a[key] / b[key] for key in a} for a, b in pairs]
    for name, rounds in rows.items():
        medians = (statistics.median(each[column] for each in rounds) for column in ours[0])
        row(name, *(f"{value:.2f}" for value in medians))


if __name__ == "__main__":
    main()
