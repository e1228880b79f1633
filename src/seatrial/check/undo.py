"""Writing a check's repairs into the checkout, with a way back."""

from dataclasses import dataclass
from pathlib import Path

from seatrial.core import cache
from seatrial.core.errors import UsageError
from seatrial.core.paths import data_dir
from seatrial.repo.change import Change
from seatrial.repo.repository import Repository
from seatrial.repo.tree import Tree


def _saved(repo: Repository) -> tuple[Path, list[Path]]:
    folder = data_dir() / "undo" / cache.digest(repo.origin)
    return folder, sorted(folder.glob("*.patch"))


@dataclass
class Writer:
    """Everything that one run writes is one step to undo."""

    repo: Repository
    start: Tree
    record: Path | None = None

    async def write(self, change: Change) -> None:
        folder, earlier = _saved(self.repo)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        number = int(earlier[-1].stem) + 1 if earlier else 0
        record = self.record or folder / f"{number:06}.patch"
        # Written first, so that a full disk cannot leave a repair with no way back.
        cache.write_atomically(draft := folder / "draft", Change(change.head, self.start).patch)
        await self.repo.apply(change)
        self.record = draft.replace(record)


async def undo(repo: Repository) -> tuple[str, ...]:
    """Take back the last run's repairs, and nothing that was written since. Returns the files."""
    _, earlier = _saved(repo)
    if not earlier:
        raise UsageError("No check has edited this checkout, so there is nothing to undo.")
    now = (await repo.working_tree()).tree
    try:
        change = Change(now, await now.apply(earlier[-1].read_bytes()))
    except UsageError as error:
        message = "Nothing was undone, as the repaired lines have changed since."
        raise UsageError(message, f"Apply {earlier[-1]} by hand, and delete it.") from error
    await repo.apply(change)
    earlier[-1].unlink()
    return change.paths
