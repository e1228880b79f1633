"""The summaries of a repository's files, cached by blob.

They are spread over shards by blob id. A new commit rewrites only the shards of its new blobs,
a killed run keeps the shards that it finished, and a damaged shard alone is made again.
"""

import asyncio
import inspect
import posixpath
import zlib
from collections import defaultdict
from pathlib import Path

import msgspec

from seatrial.core import cache
from seatrial.locate.sources import LARGEST_FILE, is_handwritten, source_files
from seatrial.locate.summary import Summary, summarise
from seatrial.locate.words import terms
from seatrial.repo.repository import Repository
from seatrial.repo.syntax import definitions
from seatrial.repo.tree import Tree


async def summaries(repo: Repository, tree: Tree) -> dict[str, Summary]:
    """Those of the source files of `tree`, by path."""
    found: dict[str, Summary] = {}
    async with (
        cache.entry("indexes", cache.digest(repo.origin, _format())) as folder,
        cache.lock(folder.with_suffix(".update")),
    ):
        for name, keys in (await asyncio.to_thread(_shards, tree)).items():
            found |= await asyncio.to_thread(_refresh, folder / name, tree, keys)
        cache.measure(folder)
    return found


def _format() -> list[bytes]:
    """The code that makes a summary, so that no other version's summaries are ever read."""
    makers = summaries, summarise, terms, is_handwritten, inspect.unwrap(definitions)
    return [Path(inspect.getfile(each)).read_bytes() for each in makers]


def _shards(tree: Tree) -> dict[str, dict[str, str]]:
    shards: dict[str, dict[str, str]] = defaultdict(dict)
    for path in source_files(tree):
        blob = tree.entries[path].blob
        shards[blob[:2]][path] = blob + posixpath.splitext(path)[1]  # which decides the language
    return shards


def _refresh(shard: Path, tree: Tree, keys: dict[str, str]) -> dict[str, Summary]:
    known = _load(shard)
    if missing := {key: path for path, key in keys.items() if key not in known}:
        known |= {key: _summary(tree, path) for key, path in missing.items()}
        current = msgspec.msgpack.encode({key: known[key] for key in keys.values()})
        cache.write_atomically(shard, zlib.compress(current, 1))
    return {path: known[key] for path, key in keys.items() if known[key].chunks}


def _summary(tree: Tree, path: str) -> Summary:
    return summarise(path, tree.read(path)) if tree.size(path) <= LARGEST_FILE else Summary()


def _load(shard: Path) -> dict[str, Summary]:
    try:
        data = zlib.decompress(shard.read_bytes())  # whose checksum shows any damage
    except (OSError, zlib.error):
        return {}
    return msgspec.msgpack.decode(data, type=dict[str, Summary])
