"""Time the set-up of a Python project against venv plus pip, and a run against the user's own.

    python -m bench.setup [CHECKOUT REQUIREMENT...] [--rounds N]

pip installs the checkout and the requirements, which should name what Seatrial installs: the test
runner and the configured checkers. Both sides start with no cache, and they take turns.
With no checkout, a small package is made, with 200 tests, pytest, ruff and mypy.
"""

import argparse
import asyncio
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from seatrial.core.config import Project, load_settings
from seatrial.repo.repository import open_repository
from seatrial.stacks.environment import open_environments
from seatrial.stacks.results import Request
from tests.helpers import commit, write

RUNS = 3
SAMPLE = {
    "pyproject.toml": """
        [project]
        name = "sample"
        version = "1"
        [dependency-groups]
        dev = ["pytest", "ruff", "mypy"]
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [tool.ruff]
        [tool.mypy]
    """,
    "src/sample/__init__.py": "def double(n: int) -> int:\n    return 2 * n\n",
    "tests/test_sample.py": "from sample import double\n"
    + "".join(f"def test_{n}():\n    assert double({n}) == {2 * n}\n" for n in range(200)),
}
seconds: dict[str, list[float]] = defaultdict(list)


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name].append(time.perf_counter() - start)


def with_pip(checkout: Path, requirements: list[str], copy: Path) -> Path:
    subprocess.run(["git", "clone", "-q", checkout, copy], check=True)
    python = copy / ".venv/bin/python"
    with timed("pip"):
        subprocess.run([sys.executable, "-m", "venv", copy / ".venv"], check=True)
        install = [python, "-m", "pip", "install", "-qq", "--no-cache-dir", "-e", copy]
        subprocess.run([*install, *requirements], check=True)
    return python


async def one_round(checkout: Path, requirements: list[str], scratch: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
    python = with_pip(checkout, requirements, scratch / "copy")
    for state in ("cold", "warm"):
        async with open_repository(checkout) as repo:
            base = await repo.at()
            async with open_environments(repo, base, load_settings(), Project()) as (environment,):
                with timed(state):
                    await environment.built(base.tree)
                own = [python, *shlex.split(environment.stack.describe(base.tree).test or "")[1:]]
                for _ in range(RUNS):
                    with timed("own" if state == "warm" else "warming up"):
                        subprocess.run(own, cwd=scratch / "copy", capture_output=True, check=False)
                    with timed("sandboxed" if state == "warm" else "warming up"):
                        assert (await environment.test(base.tree, Request())).results


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("checkout", type=Path, nargs="?")
    parser.add_argument("requirements", nargs="*")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as scratch:
            checkout = args.checkout or commit(write(Path(scratch, "sample"), SAMPLE))
            requirements = args.requirements if args.checkout else ["pytest", "ruff", "mypy"]
            asyncio.run(one_round(checkout.resolve(), requirements, Path(scratch)))
    for ours, theirs, label in (("cold", "pip", "cold set-up"), ("sandboxed", "own", "one run")):
        ratio = median(a / b for a, b in zip(seconds[ours], seconds[theirs], strict=True))
        times = f"{median(seconds[ours]):.2f} s against {median(seconds[theirs]):.2f} s"
        print(f"{label}: {ratio:.2f} ({times})")
    print(f"warm set-up: {median(seconds['warm']):.3f} s")


if __name__ == "__main__":
    main()
