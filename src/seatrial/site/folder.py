"""A site as a folder on this machine."""

import os
from pathlib import Path

from seatrial.core.cache import write_atomically
from seatrial.core.errors import UsageError
from seatrial.core.text import some
from seatrial.site.render import PATHS, Files


def ensure_room(folder: Path, *, overwrite: bool) -> None:
    """Refuses before the model is paid. Files of other names never stand in the way."""
    places = [folder / path for path in PATHS]
    parents = {parent for place in places for parent in place.parents if os.path.lexists(parent)}
    blocked = [p for p in parents if not p.is_dir()] + [p for p in places if p.is_dir()]
    if blocked:
        message = (
            f"{blocked[0]} is in the way: it is {'' if blocked[0].is_dir() else 'not '}a folder."
        )
        raise UsageError(message, "Choose another folder with --out.")
    if not os.access(nearest := next(p for p in (folder, *folder.parents) if p.exists()), os.W_OK):
        raise UsageError(f"You may not write to {nearest}.", "Choose another folder with --out.")
    if not overwrite and (taken := [path for path in PATHS if os.path.lexists(folder / path)]):
        hint = "Choose another folder with --out, or add --overwrite."
        raise UsageError(f"{folder} already has {some(taken)}.", hint)


def save(files: Files, folder: Path, *, overwrite: bool) -> None:
    ensure_room(folder, overwrite=overwrite)
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / path, data)
