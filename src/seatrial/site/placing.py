"""A site's place in a repository."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from seatrial.core.errors import UsageError
from seatrial.core.text import some

if TYPE_CHECKING:
    from seatrial.repo.tree import Tree

DEFAULT_FOLDER = "site"
_NAME = re.compile(r"(?!\.git$|git~)\.?[\w-]([\w .-]*[\w-])?", re.IGNORECASE)


def folder_of(text: str) -> str:
    """As a prefix of paths: `web/site/`, or nothing for the root."""
    names = [name for name in re.split(r"[/\\]", text.strip()) if name not in ("", ".")]
    if not all(map(_NAME.fullmatch, names)):
        hint = "Give one such as `site` or `web/public`, or `.` for the root."
        raise UsageError(f"`{text}` is not a folder within a repository.", hint)
    return "".join(f"{name}/" for name in names)


def ensure_free(tree: "Tree", paths: Sequence[str], *, overwrite: bool) -> None:
    """Only regular files are ever replaced, and only when asked."""
    hint = "Choose another folder."
    for path in paths:
        if tree.resolve(path) != path:
            raise UsageError(f"{path} is behind a symbolic link.", hint)
        if path not in tree and path in tree.raw:
            raise UsageError(f"{path} is a folder in the repository.", hint)
    if not overwrite and (taken := [path for path in paths if path in tree]):
        hint = "Choose another folder, or ask to overwrite them."
        raise UsageError(f"The repository already has {some(taken)}.", hint)
