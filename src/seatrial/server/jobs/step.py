"""What a step works with. It has no credential until it asks its worker for one."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from seatrial.core.config import Settings
from seatrial.core.errors import UsageError
from seatrial.core.secrets import protect
from seatrial.github.address import Address, parse_remote
from seatrial.github.client import connect
from seatrial.repo.repository import Repository, open_repository
from seatrial.server.jobs import fetching
from seatrial.server.jobs.channel import Channel
from seatrial.server.jobs.messages import Assignment, ModelAccess

if TYPE_CHECKING:
    from seatrial.models.ledger import Ledger

TOKEN_SECONDS = 120
T = TypeVar("T")


def protect_named(variables: Mapping[str, str]) -> None:
    """Masking every value would hide words such as `production` from the model too."""
    secret = re.compile("KEY|TOKEN|SECRET|PASS", re.IGNORECASE)
    protect(*(value for name, value in variables.items() if secret.search(name)))


@dataclass(frozen=True)
class Run:
    task: Assignment
    channel: Channel

    def saved(self, name: str, shape: type[T]) -> T | None:
        """What this step, an earlier try of it or an earlier step has saved."""
        value = self.task.state.get(name)
        return None if value is None else msgspec.convert(value, shape)

    def save(self, **values: Any) -> None:
        """Store values in the task's state, for good. The account is charged for `spent`."""
        self.task.state.update(plain := msgspec.to_builtins(values))
        self.channel.ask("save", plain)

    def begin_writing(self) -> None:
        """Call it before writing to GitHub. A later cancel is refused: it would hide the write."""
        self.channel.ask("writing")

    def model(self) -> tuple[Settings, "Ledger"]:
        """Settings that name the account's model, and a ledger that saves each reply.

        Call it once, in the step's own task. Calls with a `key` are not paid for twice.
        """
        from seatrial.models.ledger import Ledger, Spent

        access = msgspec.convert(self.channel.ask("model"), ModelAccess)
        protect_named(access.variables)
        os.environ.update(access.variables)
        if access.own:
            self._use_own(*access.own)
        budget = replace(self.task.settings.budget, usd=access.usd)
        settings = replace(self.task.settings, model=access.name, strong_model=access.strong)
        spent = self.saved("spent", Spent) or Spent()
        ledger = Ledger(budget, spent, lambda spent: self.save(spent=spent))
        return replace(settings, budget=budget), ledger

    def _use_own(self, base_url: str, key: str) -> None:
        from seatrial.models.endpoint import Endpoint, endpoint
        from seatrial.server.addresses import Guarded

        protect(key)
        endpoint.set(Endpoint(base_url, key, Guarded(self.task.allowance.allow_private)))

    async def token(self, site: str) -> str | None:
        """The task's `TokenSource`. It has a token for the service's own GitHub site alone."""
        token: str | None = await asyncio.to_thread(
            self.channel.ask, "token", site, patience=TOKEN_SECONDS
        )
        return token

    @property
    def address(self) -> Address | None:
        """Where the repository is, if it is on that site."""
        address = parse_remote(self.task.repo_url or "")
        return address if address and address.site == self.task.site else None

    @asynccontextmanager
    async def repository(self) -> AsyncIterator[Repository]:
        """The account's own clone of the task's repository, within its plan and the size limit."""
        allowance = self.task.allowance
        if address := self.address:
            url, env = address.git_url, await self._signed_in(address)
        else:
            url, env = await fetching.pinned(self.task.repo_url or "", allowance.allow_private)
        env |= fetching.NO_NETRC
        async with fetching.within(allowance.repository_mb, url), open_repository(url, env) as repo:
            fetching.admit((await repo.at(self.task.base_branch or "HEAD")).tree, allowance)
            yield repo

    async def _signed_in(self, address: Address) -> dict[str, str]:
        async with connect(address.site, self.token) as github:
            barred = github.token and not self.task.allowance.private_repositories
            if barred and (await github.get(f"/repos/{address}"))["private"]:
                message = f"{address} is private, and your plan is for public repositories."
                raise UsageError(message, "Ask an admin for another plan.")
            return github.git_env
