"""A model's address and key, where they are someone else's and not the environment's."""

from contextvars import ContextVar
from dataclasses import dataclass, field

import httpx2


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key: str = field(repr=False)
    transport: httpx2.AsyncBaseTransport


endpoint: ContextVar[Endpoint | None] = ContextVar("endpoint", default=None)
"""Every model that connects in this context uses it."""
