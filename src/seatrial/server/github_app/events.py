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

    async def pull(self, github: GitHub, number: int) -> Pull:
        return Pull.of(await github.get(f"/repos/{self.repo.name}/pulls/{number}"))

    def allow_for_lag(self) -> None:
        """The API disagrees with the payload: either of them may be the older."""
        if now() < self.received_at + LAG:
            raise Later("Waiting for GitHub's API to show it.")

    async def writer(self, github: GitHub, user: User | None) -> str:
        login = user.login if user else "ghost"
        if not await may_write(github, self.repo.address, login):
            raise Ignored(f"{login} cannot write to the repository.")
        return login
