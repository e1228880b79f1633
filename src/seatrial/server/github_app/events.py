"""What a webhook's handler is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy.orm import Session

from seatrial.core.errors import SeatrialError
from seatrial.github.address import Item
from seatrial.github.client import GitHub
from seatrial.github.items import Pull
from seatrial.publish.acceptance import may_write
from seatrial.server.database import now
from seatrial.server.github_app.payloads import Payload, User
from seatrial.server.github_app.tables import Repo
from seatrial.server.service import Service

LAG = timedelta(seconds=30)
"""How far GitHub's API may be behind its webhooks."""

Effect = Callable[[Session], str]
"""Runs in the transaction that marks the delivery as done, and says what it did."""


class Ignored(SeatrialError):
    """The event calls for nothing."""


class Later(SeatrialError):
    """The event has to wait. That is no failure."""


@dataclass(frozen=True)
class Event:
    service: Service
    repo: Repo
    payload: Payload
    received_at: datetime

    def url(self, kind: str, number: int) -> str:
        return Item(self.repo.address, kind, number).url

    async def pull(self, github: GitHub, number: int) -> tuple[Pull, str]:
        """With its author, if it comes from a fork. A fork that was deleted is null."""
        facts = await github.get(f"/repos/{self.repo.name}/pulls/{number}")
        own = (facts["head"]["repo"] or {}).get("full_name") == facts["base"]["repo"]["full_name"]
        return Pull.of(facts), "" if own else (facts["user"] or {}).get("login", "ghost")

    def allow_for_lag(self) -> None:
        """The API disagrees with the payload: either of them may be the older."""
        if now() < self.received_at + LAG:
            raise Later("Waiting for GitHub's API to show it.")

    async def writer(self, github: GitHub, *users: User | None) -> str:
        """The first of them who can write to the repository."""
        logins = list(dict.fromkeys(user.login if user else "ghost" for user in users))
        for login in logins:
            if await may_write(github, self.repo.address, login):
                return login
        raise Ignored(f"{logins[0]} cannot write to the repository.")
