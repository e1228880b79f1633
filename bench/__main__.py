"""Every figure that the docs quote.

    make bench [ONLY="PART ..."] [MINI=VENV] [AIDER=VENV] [IMAGE=NAME] [CASES=FILE CHECKOUTS=DIR]

docs/speed.md lists the parts. Each is a module with options of its own, such as
`python -m bench.commands --help`.
"""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Part:
    module: str
    """With its arguments."""
    options: tuple[str, ...] = ()
    """Variables that are passed on as options, where they are set."""
    needs: tuple[str, ...] = ()
    """Variables that name outside data, passed on as arguments."""


PARTS = {
    "overhead": Part("bench.overhead", options=("MINI", "AIDER")),
    "small": Part("bench.commands small vitest"),
    "django": Part("bench.commands django --no-suite"),
    "large": Part("bench.commands large"),
    "limits": Part("bench.limits"),
    "proof": Part("bench.proof"),
    "setup": Part("bench.setup"),
    "sandbox": Part("bench.sandbox", options=("IMAGE",)),
    "scan": Part("bench.drift speed"),
    "agents": Part("bench.agents"),
    "gate": Part("pytest -q -n auto tests/proof/test_corpus.py tests/proof/test_verdicts.py"),
    "drift": Part("bench.drift corpus"),
    "drift-shapes": Part("pytest -q -n auto -m slow tests/drift/test_fix.py"),
    "locate": Part("bench.locate", needs=("CASES", "CHECKOUTS")),
    **{
        path.stem: Part(f"bench.{path.stem}")
        for path in (FOLDER / "site.py", *sorted(FOLDER.glob("service*.py")))
    },
}
NOT_REPEATED = """\
Not measured here:
- the real bugs of docs/fix.md and docs/proof.md, which need a model or someone to answer for one;
- trials on published projects, in docs/drift.md, docs/locate.md and docs/stacks/.\
"""


def run(name: str) -> bool:
    part, start = PARTS[name], time.monotonic()
    print(f"\n## {name} (load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores)", flush=True)
    if not all(map(os.environ.get, part.needs)):
        print(f"Needs data that is no part of this project: set {' and '.join(part.needs)}.")
        return True
    given = (f"--{each.lower()}={os.environ[each]}" for each in part.options if os.getenv(each))
    argv = [*part.module.split(), *given, *(os.environ[each] for each in part.needs)]
    done = subprocess.run([sys.executable, "-m", *argv], cwd=FOLDER.parent, check=False)
    print(f"\n{name} took {time.monotonic() - start:.0f} s")
    return done.returncode == 0


def main(names: list[str]) -> str | None:
    if unknown := [name for name in names if name not in PARTS]:
        return f"There is no part {', '.join(unknown)}. The parts are: {' '.join(PARTS)}."
    failed = [name for name in names or PARTS if not run(name)]
    if not names:
        print(f"\n{NOT_REPEATED}")
    return f"Failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
