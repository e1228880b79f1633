"""How fast `drift scan` is, and how often `drift fix` is right.

    python -m bench.drift speed [--files N] [--rounds N]
    python -m bench.drift corpus

"speed" builds a repository of N modules from this Python's own library, with every project of
the corpus inside, and times `drift scan` and one `git grep` for the advisories' hosts in turns.
"corpus" runs `drift fix --apply` on each project of tests/drift/corpus.
"""

import argparse
import json
import shutil
import statistics
import sysconfig
import tempfile
from itertools import cycle
from pathlib import Path

from bench.measure import isolate, measure
from seatrial.drift.advisory import load_advisories
from tests.helpers import SEATRIAL, commit, seatrial_json, write

CASES = sorted(x.parent for x in Path(__file__).parents[1].glob("tests/drift/corpus/*/expect.json"))


def speed(root: Path, files: int, rounds: int) -> None:
    library = Path(sysconfig.get_path("stdlib"))
    modules = sorted(
        x for x in library.rglob("*.py") if {"site-packages", "test"}.isdisjoint(x.parts)
    )
    pairs = zip(range(files), cycle(modules))
    write(root, {f"lib/p{n // 50}/m{n}.py": b"# %d\n" % n + x.read_bytes() for n, x in pairs})
    for case in CASES:
        shutil.copytree(case / "project", root / "apps" / case.name)
    commit(root)
    hosts = sorted({route.domain for each in load_advisories() for route in each.routes})
    grep = ["git", "grep", "-lF", *(word for host in hosts for word in ("-e", host))]
    scan = [SEATRIAL, "drift", "scan", "--json"]
    print(f"{len(seatrial_json(root, 'drift', 'scan')[1]['sites'])} sites among {files:,} files")
    runs = [
        (measure(grep, root).seconds, measure(scan, root, expect=1).seconds) for _ in range(rounds)
    ]
    grep_seconds, seconds = map(statistics.median, zip(*runs, strict=True))
    print(f"scan {seconds:.2f} s, grep {grep_seconds:.2f} s, target {3 * grep_seconds + 0.5:.2f} s")


def is_right(case: Path, root: Path) -> bool:
    expect = json.loads((case / "expect.json").read_bytes())
    _, answer = seatrial_json(
        commit(shutil.copytree(case / "project", root)), "drift", "fix", "--apply"
    )
    got, wanted = (
        sorted((site["advisory"], site["file"], site["outcome"]) for site in side.get("sites", ()))
        for side in (answer, expect)
    )
    texts = [(rule, (root / rule["file"]).read_bytes().decode()) for rule in expect["after"]]
    return (
        "sites" in answer
        and got == wanted
        and all(each in text for rule, text in texts for each in rule["contains"])
        and not any(each in text for rule, text in texts for each in rule["lacks"])
        and all(
            (root / x).read_bytes() == (case / "project" / x).read_bytes()
            for x in expect["untouched"]
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=("speed", "corpus"))
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch))
        if args.job == "speed":
            speed(Path(scratch, "repo"), args.files, args.rounds)
            return
        wrong = [case.name for case in CASES if not is_right(case, Path(scratch, case.name))]
        print(*wrong, f"right={len(CASES) - len(wrong)}/{len(CASES)}", sep="\n")


if __name__ == "__main__":
    main()
