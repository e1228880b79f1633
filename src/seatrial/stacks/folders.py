"""Folders of a tree, whose root is ""."""

import posixpath
from collections.abc import Iterator


def join(folder: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder:
        yield (folder := posixpath.dirname(folder))


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")
