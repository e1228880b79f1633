"""Who has streams open: each account only so many, and only while it may."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import UUID

from seatrial.server.accounts.caller import Identity, still_acting
from seatrial.server.database import Database
from seatrial.server.errors import Refusal

MOST_STREAMS = 1_000


@dataclass(eq=False)
class Viewer:
    credential: str
    account_id: UUID
    revoked: bool = False


class Viewers:
    def __init__(self) -> None:
        self._of_account: dict[UUID, set[Viewer]] = {}

    def __iter__(self) -> Iterator[Viewer]:
        return (viewer for theirs in self._of_account.values() for viewer in theirs)

    @contextmanager
    def admit(self, caller: Identity) -> Iterator[Viewer]:
        viewer = Viewer(caller.credential, caller.account.id)
        theirs = self._of_account.setdefault(viewer.account_id, set())
        if len(theirs) >= MOST_STREAMS:
            message = f"An account can have {MOST_STREAMS:,} streams open."
            raise Refusal("RATE_LIMITED", message, "Close some.", {"Retry-After": "5"})
        theirs.add(viewer)
        try:
            yield viewer
        finally:
            theirs.discard(viewer)


def review(database: Database, viewers: Collection[Viewer]) -> None:
    """Mark those whose token, session or membership has ended."""
    with database.read() as db:
        valid = still_acting(db, {viewer.credential for viewer in viewers})
    for viewer in viewers:
        viewer.revoked |= (viewer.credential, viewer.account_id) not in valid
