"""The evidence for each candidate file, as numbers that one set of weights suits anywhere."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise

from seatrial.locate.match import CANDIDATES, Match, matches
from seatrial.locate.query import Mention, Query, mentions
from seatrial.locate.summary import Summary

NEXT_CHUNK = 0.33
CALLERS = 20


@dataclass(frozen=True)
class Candidate:
    path: str
    matches: list[Match]
    mention: Mention
    signals: Mapping[str, float]


def candidates(query: Query, files: Mapping[str, Summary]) -> list[Candidate]:
    if not files:
        return []
    named = mentions(query, files)
    surest = heapq.nlargest(CANDIDATES, named, key=lambda path: (named[path].certainty, path))
    found = matches(query, files, surest)
    # A long stack trace says less of each of its files than a short one does.
    dilution = math.sqrt(max(1, sum(each.certainty for each in named.values())))
    signals = {
        "code": _relative({path: _best_chunks(each) for path, each in found.items()}),
        "named": {path: each.certainty / dilution for path, each in named.items()},
        "title": _relative({path: _title(query, each) for path, each in found.items()}),
        "phrases": _phrases(query, found),
        "called": _relative(_called(files, found)),
        "imported": _imported(files, found),
        "documented": {path: _documented(files[path]) for path in found},
    }
    return [
        Candidate(
            path,
            found[path],
            named.get(path, Mention()),
            {name: values.get(path, 0) for name, values in signals.items()},
        )
        for path in found
    ]


def _relative(values: Mapping[str, float]) -> dict[str, float]:
    highest = max(values.values(), default=0) or 1
    return {path: value / highest for path, value in values.items()}


def _best_chunks(found: list[Match]) -> float:
    return sum(each.score * NEXT_CHUNK**place for place, each in enumerate(found[:5]))


def _title(query: Query, found: list[Match]) -> float:
    """How much of the title a file covers, in whichever of its chunks."""
    best: dict[str, float] = {}
    for match in found:
        for term in query.title.intersection(match.terms):
            best[term] = max(best.get(term, 0), match.terms[term])
    return math.fsum(best.values())


def _phrases(query: Query, found: Mapping[str, list[Match]]) -> dict[str, float]:
    """Pairs of the report's terms that few other candidates have, as an error message gives."""
    anywhere = {path: [each.chunk.code for each in matched] for path, matched in found.items()}
    at_best = {
        path: [f"{each.chunk.code} {each.chunk.asides}" for each in matched[:3]]
        for path, matched in found.items()
    }
    wide, near = _rare_pairs(query, anywhere), _rare_pairs(query, at_best)
    return {path: (wide[path] + near[path]) / 2 for path in found}


def _rare_pairs(query: Query, texts: Mapping[str, list[str]]) -> dict[str, float]:
    shared = {
        path: query.pairs.intersection(pairwise(" ".join(each).split()))
        for path, each in texts.items()
    }
    worth = {
        (one, two): math.sqrt(query.importance[one] * query.importance[two]) / holders
        for (one, two), holders in Counter(chain.from_iterable(shared.values())).items()
    }
    return _relative({path: math.fsum(map(worth.__getitem__, shared[path])) for path in shared})


def _called(files: Mapping[str, Summary], found: Mapping[str, list[Match]]) -> dict[str, float]:
    """Reports name the function that was called, and the fault is often one call further."""
    defined = {path: _defined(files[path]) for path in found}
    definers = Counter(chain.from_iterable(map(_defined, files.values())))
    everything = ((path, match) for path, each in found.items() for match in each)
    called = dict.fromkeys(found, 0.0)
    best = heapq.nlargest(CALLERS, everything, key=lambda pair: pair[1].score)
    for place, (caller, match) in enumerate(best):
        calls = set(match.chunk.calls.split())
        for path in found.keys() - {caller}:
            share = math.fsum(1 / definers[name] for name in calls & defined[path])
            called[path] += math.sqrt(share) / (place + 3)
    return called


def _defined(file: Summary) -> set[str]:
    return set(".".join([each.name for each in file.chunks]).split("."))


def _imported(files: Mapping[str, Summary], paths: Iterable[str]) -> dict[str, float]:
    """How much of the project relies on each file, judged by its module's name alone."""
    importers = Counter(chain.from_iterable(file.imports.split() for file in files.values()))
    namesakes = Counter(map(_module, files))
    return {p: math.log1p(importers[_module(p)] / namesakes[_module(p)]) / 5 for p in paths}


def _documented(file: Summary) -> float:
    """A file that is mostly documentation and imports is a front for the work of others."""
    asides = sum(len(each.asides) for each in file.chunks)
    return asides / (asides + sum(len(each.code) for each in file.chunks))


def _module(path: str) -> str:
    *_, folder, name = f"/{path}".split("/")
    stem = name.partition(".")[0]
    return folder if stem in ("__init__", "index", "mod") or name.endswith(".go") else stem
