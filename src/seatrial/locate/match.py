"""How well each chunk matches a report: BM25 over its code, name, path and documentation."""

import heapq
import math
import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from seatrial.locate.query import Query
from seatrial.locate.summary import Chunk, Summary
from seatrial.locate.words import terms

CANDIDATES = 60
RARITY = 1.2
SATURATION = 1.2
LENGTH = 0.7
# What a term counts for in each place, where one in the code counts for 1.
IN_NAME = 5.0
IN_PATH = 5.0
IN_ASIDES = 0.17


@dataclass(frozen=True)
class Match:
    chunk: Chunk
    score: float
    terms: Mapping[str, float]
    """Each term's part of the score."""


def matches(
    query: Query, files: Mapping[str, Summary], named: Collection[str]
) -> dict[str, list[Match]]:
    """The chunks of the likeliest files and of the `named` ones, best first."""
    wanted = set(query.importance)
    in_path = {path: wanted.intersection(_path_terms(path)) for path in files}
    held = {path: _chunks_holding(wanted, in_path[path], file) for path, file in files.items()}
    sizes = {path: sum(map(_size, file.chunks)) for path, file in files.items()}
    chunks, size = sum(len(file.chunks) for file in files.values()), sum(sizes.values())
    weights = _weights(query, held.values(), chunks)

    def promise(path: str) -> tuple[float, str]:
        counts = {**held[path], **dict.fromkeys(in_path[path], IN_PATH)}
        parts = _bm25(weights, counts, math.sqrt(sizes[path] * len(files) / size))
        return math.fsum(parts.values()), path

    def best_first(path: str) -> list[Match]:
        found = (_match(weights, each, in_path[path], size / chunks) for each in files[path].chunks)
        return sorted((each for each in found if each.score), key=lambda each: -each.score)

    candidates = sorted({*heapq.nlargest(CANDIDATES, files, key=promise), *named})
    return {path: found for path in candidates if (found := best_first(path))}


def _path_terms(path: str) -> Iterator[str]:
    return terms(posixpath.splitext(path)[0].removesuffix("/__init__"))


def _chunks_holding(wanted: set[str], in_path: set[str], file: Summary) -> dict[str, int]:
    """Each chunk has the terms of its path, so that the project's own name is no rarity."""
    counts: dict[str, int] = {}  # a Counter for each file would double the time
    for chunk in file.chunks:
        for term in wanted.intersection(f"{chunk.code} {chunk.asides}".split()):
            counts[term] = counts.get(term, 0) + 1
    return counts | dict.fromkeys(in_path, len(file.chunks))


def _weights(query: Query, held: Collection[dict[str, int]], chunks: int) -> dict[str, float]:
    spread = dict.fromkeys(query.importance, 1)
    for counts in held:
        for term, number in counts.items():
            spread[term] += number
    return {t: query.importance[t] * math.log(1 + chunks / n) ** RARITY for t, n in spread.items()}


def _size(chunk: Chunk) -> float:
    return len(chunk.code) + IN_ASIDES * len(chunk.asides)


def _match(weights: Mapping[str, float], chunk: Chunk, around: set[str], usual: float) -> Match:
    owner, _, name = chunk.name.rpartition(".")
    counts: dict[str, float] = {}
    for worth, found in (
        (1, chunk.code.split()),
        (1, terms(owner)),
        (IN_ASIDES, chunk.asides.split()),
        (IN_NAME, terms(name)),
        (IN_PATH, around),
    ):
        for term in filter(weights.__contains__, found):
            counts[term] = counts.get(term, 0) + worth
    parts = _bm25(weights, counts, _size(chunk) / usual)
    return Match(chunk, math.fsum(parts.values()), parts)


def _bm25(
    weights: Mapping[str, float], counts: Mapping[str, float], size: float
) -> dict[str, float]:
    damping = SATURATION * (1 - LENGTH + LENGTH * size)
    return {term: weights[term] * count / (count + damping) for term, count in counts.items()}
