"""Seatrial's own time in making a site, and the weight of its pages.

    python -m bench.site

The three sample brands are made from a scripted model that answers at once. "own" runs from the
model's first request to the end of the command, so it leaves out only start-up. A page's weight
counts its styles and icon, as on a first visit, with no compression.
"""

import statistics
import tempfile
import time
from pathlib import Path

from bench.measure import heading, isolate, measure, row
from seatrial.site.receipt import weights
from seatrial.site.validity import Page
from tests.fake_model import FakeModel
from tests.helpers import SEATRIAL
from tests.site.samples import BRANDS, made, order, reply

ROUNDS = 5


def timed(name: str, scratch: Path) -> tuple[float, float, int]:
    asked = []

    def answer(_: object) -> object:
        asked.append(time.perf_counter())
        return reply(name)

    with FakeModel(answer, forever=True) as fake:
        argv = [SEATRIAL, "site", BRANDS[name], order(name).brief, "--overwrite"]
        whole = measure(argv, scratch, env=fake.env).seconds
        return whole, time.perf_counter() - asked[0], len(asked)


def main() -> None:
    heading(["Brand", "Model calls", "Start-up", "Own time", "Lightest page", "Heaviest page"])
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch))
        for name, brand in BRANDS.items():
            rounds = [timed(name, Path(scratch)) for _ in range(ROUNDS)]
            whole, own, calls = map(statistics.median, zip(*rounds, strict=True))
            files = made(name).files
            pages = {path: Page.parse(files[path]) for path in files if path.endswith(".html")}
            sizes = [size / 1000 for size in weights(files, pages).values()]
            times = f"{whole - own:.2f} s", f"{own:.2f} s"
            row(brand, calls, *times, f"{min(sizes):.0f} kB", f"{max(sizes):.0f} kB")


if __name__ == "__main__":
    main()
