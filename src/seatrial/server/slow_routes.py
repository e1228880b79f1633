"""Handlers share 40 threads, so those that wait for another server may take only a few each."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator

from fastapi import Depends, Request

AT_ONCE = 5


def new_turns() -> defaultdict[str, asyncio.Semaphore]:
    return defaultdict(lambda: asyncio.Semaphore(AT_ONCE))


async def _take_turn(request: Request) -> AsyncIterator[None]:
    await request.form()  # first, or a slow sender would keep a turn
    async with request.app.state.turns[request.scope["route"].path]:
        yield


CALLS_OUT = [Depends(_take_turn, scope="function")]
"""A route's `dependencies`. Further requests wait, and hold no thread meanwhile."""
