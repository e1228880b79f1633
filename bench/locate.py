"""Fit the locator's weights, and cross-validate them by package.

    python -m bench.locate CASES CHECKOUTS [--vary]

CASES has a JSON object on each line, with `package`, `version`, `report` and `files` (those that
the fix changed). CHECKOUTS holds a git repository named PACKAGE-VERSION for each release.
With --vary, each constant of the text match is also tried lower and higher.
"""

import argparse
import asyncio
import json
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

import numpy as np

from seatrial.locate import match, query, signals
from seatrial.locate.index import summaries
from seatrial.locate.rank import WEIGHTS
from seatrial.repo.repository import open_repository

RIDGE = 0.1
CONSTANTS = {
    query: ("TITLE", "PROSE", "QUOTED", "STOCK", "FADING"),
    match: ("RARITY", "SATURATION", "LENGTH", "IN_NAME", "IN_PATH", "IN_ASIDES"),
    signals: ("NEXT_CHUNK",),
}


@dataclass(frozen=True)
class Example:
    package: str
    signals: np.ndarray
    """A row for each candidate."""
    right: list[int]
    """The rows of the files that the fix changed; empty unless all of them are candidates."""


async def load(cases_file, checkouts):
    """Each case, with the summaries of its release."""
    cases = [json.loads(line) for line in cases_file.read_bytes().splitlines()]
    loaded = []
    for name, group in groupby(sorted(cases, key=release), release):
        async with open_repository(checkouts / name) as repo:
            files = await summaries(repo, (await repo.at()).tree)
        loaded += [(case, files) for case in group]
    return loaded


def release(case):
    return f"{case['package']}-{case['version']}"


def example(case, files):
    found = signals.candidates(query.read_query(case["report"]), files)
    rows = np.array([[each.signals[name] for name in WEIGHTS] for each in found])
    right = [row for row, each in enumerate(found) if each.path in case["files"]]
    return Example(case["package"], rows, right if len(right) == len(case["files"]) else [])


def chances(example, weights):
    scores = example.signals @ weights
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def fit(examples):
    """The weights under which a softmax over candidates best picks the right files (Newton)."""
    weights = np.zeros(len(WEIGHTS))
    for _ in range(20):
        slope, curve = -RIDGE * weights, RIDGE * np.eye(len(weights))
        for each in (each for each in examples if each.right):
            chance = chances(each, weights)
            centred = each.signals - chance @ each.signals
            slope += centred[each.right].mean(axis=0)
            curve += centred.T @ (centred * chance[:, None])
        step = np.linalg.solve(curve, slope)
        weights += step / max(1, np.abs(step).max())  # a long step can overshoot
    return weights


def figures(examples, weights_by_package):
    places, losses = [], []
    for each in (each for each in examples if each.right):
        chance = chances(each, weights_by_package[each.package])
        places.append((chance >= chance[each.right].min()).sum())
        losses.append(-np.log(chance[each.right].mean()))
    shares = (f"acc@{k}={sum(p <= k for p in places) / len(examples):.1%}" for k in (1, 3, 5, 10))
    return f"{' '.join(shares)} loss={np.mean(losses):.3f}"


def held_out(examples):
    """For each package, the weights fitted on all the others."""
    packages = {each.package for each in examples}
    return {name: fit([each for each in examples if each.package != name]) for name in packages}


def show(loaded):
    examples = [example(*each) for each in loaded]
    folds, shipped = held_out(examples), np.array(list(WEIGHTS.values()))
    print("fitted weights  ", dict(zip(WEIGHTS, fit(examples).round(1).tolist(), strict=True)))
    print("shipped weights ", figures(examples, dict.fromkeys(folds, shipped)))
    print("cross-validated ", figures(examples, folds))
    for package in sorted(folds):
        own = [each for each in examples if each.package == package]
        print(f"  {package:<14} n={len(own):<4}", figures(own, folds))
    for column, name in enumerate(WEIGHTS):
        mask = np.arange(len(WEIGHTS)) != column
        fewer = [Example(each.package, each.signals * mask, each.right) for each in examples]
        print(f"without {name:<9}", figures(fewer, held_out(fewer)))


def vary(loaded):
    for module, names in CONSTANTS.items():
        for name in names:
            for value in (getattr(module, name) * factor for factor in (0.7, 1.4)):
                with patch.object(module, name, value):
                    examples = [example(*each) for each in loaded]
                print(f"{name}={value:.2f}", figures(examples, held_out(examples)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--vary", action="store_true")
    args = parser.parse_args()
    loaded = asyncio.run(load(args.cases, args.checkouts))
    show(loaded)
    if args.vary:
        vary(loaded)
