"""Unified diffs, as people make and save them."""

import codecs
import os
import re
from collections.abc import Iterator

_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_UNPREFIXED = re.compile(rb"^diff --git (.+) \1\r?$", re.MULTILINE)
_HUNKS = re.compile(rb"^--- (.+)\n\+\+\+ (.+)\n((?:[-+ @\\].*\n)+)", re.MULTILINE)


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


def outcomes(patch: bytes) -> Iterator[tuple[str, bytes | None]]:
    """For a `Change.patch`, each hunk's file and the text that it leaves; None if it deletes it.

    libgit2 can parse a patch, but crashes on some names that have a space.
    """
    for old, new, hunks in _HUNKS.findall(patch):
        if new == b"/dev/null":
            yield _path(old), None
            continue
        for hunk in re.split(rb"(?m)^@@.*\n", hunks)[1:]:
            lines = re.findall(rb"(?m)^[ +](.*)(?:\n\\|(\n))", hunk)
            yield _path(new), b"".join(text + end for text, end in lines)


def _path(header: bytes) -> str:
    if (name := header.removesuffix(b"\t")).startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(name[2:])
