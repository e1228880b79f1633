"""What a proof costs, as a ratio to one plain run of the same suite.

    python -m bench.proof [SECONDS ...]     suites of about these lengths; 1, 15 and 120 by default

The suites burn CPU, so that two runs at once gain only from a free core. The targets are 1.5x
plus 5 s for the first proof, 1.2x plus 5 s for the next, and 3 s to refuse a new test that fails.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench.measure import heading, isolate, measure, row
from bench.samples import PYPROJECT
from tests.helpers import SEATRIAL, commit, git, write

TESTS_IN_A_FILE, TEST_SECONDS = 20, 0.02
SOURCE = """\
def half(n):
    return n {operator} 2


def work(rounds):
    return sum(n % 7 for n in range(rounds))
"""
NEW_TEST = "\n\ndef test_odd():\n    assert sample.half({n}) == {n} / 2\n"


def make(root: Path, seconds: float) -> None:
    start = time.perf_counter()
    sum(n % 7 for n in range(1_000_000))
    rounds = int(1_000_000 * TEST_SECONDS / (time.perf_counter() - start))
    test = f"\n\ndef test_{{}}():\n    assert sample.work({rounds})\n"
    tests = "import sample\n" + "".join(map(test.format, range(TESTS_IN_A_FILE)))
    numbers = range(max(1, round(seconds / TEST_SECONDS / TESTS_IN_A_FILE)))
    write(root, {f"tests/test_{number}.py": tests for number in numbers})
    commit(write(root, {"pyproject.toml": PYPROJECT, "sample.py": SOURCE.format(operator="//")}))


def prove(root: Path, operator: str, n: int, expect: int = 0) -> float:
    write(root, {"sample.py": SOURCE.format(operator=operator)})
    with (root / "tests/test_0.py").open("a") as file:
        file.write(NEW_TEST.format(n=n))
    seconds = measure([SEATRIAL, "prove"], root, expect=expect).seconds
    git(root, "checkout", "-q", ".")
    return seconds


def show(root: Path, seconds: float) -> None:
    make(root, seconds)
    prove(root, "//", 3, expect=1)  # installs the environment
    commit(write(root, {"README.md": "A commit that no proof has seen.\n"}))
    pytest = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"
    measure([*pytest, "--collect-only"], root)
    plain = statistics.median(
        measure(pytest, root).seconds for _ in range(3 if seconds < 10 else 1)
    )
    refusal = prove(root, "//", 5, expect=1)
    commit(write(root, {"README.md": "Another.\n"}))
    first, later = prove(root, "/", 7), prove(root, "/", 9)
    is_met = first <= 1.5 * plain + 5 and later <= 1.2 * plain + 5 and refusal <= 3
    ratios = (f"{each / plain:.2f}x" for each in (first, later))
    row(f"{plain:.1f} s", *ratios, f"{refusal:.1f} s", "met" if is_met else "missed")


if __name__ == "__main__":
    heading(("One plain run", "First proof on a commit", "The next", "Refusal", "Targets"))
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch))
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # the sample has no plugins
        for length in map(float, sys.argv[1:] or (1, 15, 120)):
            show(Path(scratch, f"suite-{length:g}"), length)
