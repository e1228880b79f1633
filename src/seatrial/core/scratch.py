"""Temporary folders that do not pile up: the next run deletes what a killed one left."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from seatrial.core.cache import remove

_PREFIX, _OWNED = "seatrial-scratch-", "owned"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _sweep()
    place = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        with _locked(place):
            # Only once it is locked, so that no sweep takes it for an abandoned one.
            (place / _OWNED).mkdir()
            yield place / _OWNED
    finally:
        remove(place)


def is_scratch(folder: Path) -> bool:
    return folder.name == _OWNED and folder.parent.name.startswith(_PREFIX)


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)


def _sweep() -> None:
    for place in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if (place / _OWNED).exists():
                with _locked(place) as descriptor:
                    if os.fstat(descriptor).st_uid == os.geteuid():
                        remove(place)
