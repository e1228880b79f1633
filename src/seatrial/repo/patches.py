"""Unified diffs, as people make and save them."""

import codecs
import re
from collections.abc import Iterator

_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_UNPREFIXED = re.compile(rb"^diff --git (.+) \1\r?$", re.MULTILINE)


def readings(patch: bytes) -> Iterator[bytes]:
    """A patch without what its first line shows was added: colours, and then CRLF."""
    patch = patch.removeprefix(codecs.BOM_UTF8)
    patch = _COLOUR.sub(b"", patch) if _COLOUR.match(patch) else patch
    patch += b"" if patch.endswith(b"\n") else b"\n"
    if patch.split(b"\n", 1)[0].endswith(b"\r"):
        yield patch.replace(b"\r\n", b"\n")
    yield patch


def depth(patch: bytes) -> int:
    """How many folders its paths have in front: a/ and b/, or none under `diff.noprefix`."""
    return 0 if _UNPREFIXED.search(patch) else 1
