"""How quickly the command line stops at each limit that the docs state. Linux only.

    python -m bench.limits [WORD ...]     only the rows that hold one of these words

Each input is well past its limit. Each command has 1 GB of memory and a minute of CPU, and has to
end with the right exit code and name the limit. The last column is the ratio to `seatrial --help`.
"""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bench.measure import KEPT, Cost, heading, isolate, measure, row
from bench.samples import REPORT, SAMPLES
from seatrial.core.paths import config_file
from tests.fake_model import MODEL, FakeModel, tool
from tests.helpers import SEATRIAL, commit, write

CAPPED = "prlimit", f"--data={10**9}", "--cpu=60"
SMALL = SAMPLES["small"]


@dataclass(frozen=True)
class Limit:
    name: str
    line: str
    """The arguments, for a shell in which $HUGE is a file of 4 GB."""
    code: int
    says: str
    files: Mapping[str, str] = field(default_factory=dict)
    committed: bool = False
    settings: str = ""


def _test(*lines: str) -> dict[str, str]:
    body = "".join(f"    {line}\n" for line in lines)
    return {"tests/test_new.py": f"import os, threading, time\ndef test_it():\n{body}"}


def limits() -> Iterator[Limit]:
    yield Limit("A report of 4 GB, to locate", "locate - <$HUGE", 2, "200,000")
    yield Limit("A report of 4 GB, to fix", "fix - <$HUGE", 2, "200,000")
    yield Limit("A patch of 4 GB", "prove --patch $HUGE", 2, "50 MB")
    yield Limit("A patch of 4 GB, piped", "prove --patch - <$HUGE", 2, "50 MB")
    many = {f"shop/p{n // 100}/m{n}.py": f"N = {n}" for n in range(10_000)}
    yield Limit("A change to 10,000 files", "prove", 2, "5,000 files", many)
    big = {"shop/big.py": 'URL = "https://api.github.com/repos"\n' * 3_000_000}
    yield Limit("A source file of 100 MB, to locate", "locate half", 0, "maths.py", big, True)
    yield Limit("A source file of 100 MB, to scan", "drift scan", 1, "big.py", big, True)
    long = {"README.md": "A line of documentation.\n" * 100_000}
    yield Limit(
        "A diff of 2.5 MB, to review", f"check --local --reviewer {MODEL}", 1, "300,000", long
    )
    yield Limit("A model that never finishes", f"fix '{REPORT}'", 1, "calls")
    junit = 'test = "truncate -s 1G out.xml"\njunit = "out.xml"\n'
    yield Limit("A JUnit report of 1 GB", "init", 3, "256 MB", {"seatrial.toml": junit}, True)
    yield from _in_the_sandbox()


def _in_the_sandbox() -> Iterator[Limit]:
    def case(name: str, says: str, setting: str, *lines: str) -> Limit:
        return Limit(name, "prove", 1, says, _test(*lines), settings=f"[limits]\n{setting}")

    wait = "time.sleep(30)"
    yield case(
        "600 MB of memory, with 300 allowed",
        "memory",
        "memory_mb = 300",
        "x = b'x' * 6 * 10**8",
        wait,
    )
    thread = "threading.Thread(target=time.sleep, args=(30,)).start()"
    yield case(
        "150 threads, with 100 allowed",
        "processes",
        "processes = 100",
        f"for _ in range(150): {thread}",
        wait,
    )
    fill = "for _ in range(400): file.write(bytes(10**6))"
    yield case("400 MB in /tmp", "tmp", "", "file = open('/tmp/x', 'wb')", fill)


def run(limit: Limit, huge: Path) -> Cost:
    SMALL.reset()
    write(config_file().parent, {"config.toml": limit.settings})
    write(SMALL.root, limit.files)
    if limit.committed:
        commit(SMALL.root)
    argv = [*CAPPED, "sh", "-c", f'exec "$0" {limit.line}', SEATRIAL]
    with FakeModel([tool("read", path=SMALL.source)], forever=True) as fake:
        cost = measure(argv, SMALL.root, expect=limit.code, env=fake.env | {"HUGE": str(huge)})
    if limit.says not in cost.output:
        sys.exit(f"{limit.name}: the answer lacks `{limit.says}`:\n{cost.output[-2000:]}")
    return cost


def main(words: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch), KEPT / "cache")
        with (huge := Path(scratch, "huge")).open("wb") as file:
            file.truncate(4 * 10**9)
        SMALL.reset()
        SMALL.fix()
        measure([SEATRIAL, "prove"], SMALL.root)  # installs the environment
        start_up = measure([SEATRIAL, "--help"], SMALL.root).seconds
        heading(("Input", "Exit", "Seconds", "Peak MB", "Start-ups"))
        for limit in limits():
            if not words or any(word in limit.name for word in words):
                cost = run(limit, huge)
                figures = f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}"
                row(limit.name, limit.code, *figures, f"{cost.seconds / start_up:.1f}")
        SMALL.reset()


if __name__ == "__main__":
    main(sys.argv[1:])
