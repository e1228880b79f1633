"""A service's task API: submitting, reading, approving, and following a task to its end."""

import asyncio
import os
import re
import time
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from seatrial.core import events
from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.secrets import protect
from seatrial.remote.task import Task

TRIES = 4
PAUSE = 0.5
LONGEST_PAUSE = 60
LONGEST_PAGE = 100
PATIENCE = 120
"""For how many seconds a stream is asked for again, which is time enough for a restart."""
_ADDRESS = re.compile(
    r"(https://([\w.-]+|\[[\da-f:]+\])|http://(localhost|127(\.\d+){3}|\[::1\]))"
    r"(:(?P<port>\d{1,5}))?(/[\w./-]*)?",
    re.IGNORECASE,
)


class Unavailable(CannotRun):
    """There was no answer, or it was to come back later."""

    wait: float = 0
    """The seconds that the service asked for."""


@dataclass(frozen=True)
class Remote:
    http: httpx2.AsyncClient

    async def submit(self, submission: Mapping[str, object]) -> Any:
        """With a key, it is safe to send again when the answer is lost."""
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        return _json(await self._repeat("POST", "/v1/tasks", json=submission, headers=headers))

    async def read(self, id: str) -> Any:
        """The task and its logs."""
        return _json(await self._repeat("GET", f"/v1/tasks/{id}"))

    async def task(self, id: str) -> Task:
        return Task.of((await self.read(id))["task"])

    async def newest(self, most: int, **filters: str | None) -> list[Any]:
        query, tasks = {name: value for name, value in filters.items() if value}, list[Any]()
        while len(tasks) < most:
            params = query | {"limit": str(min(most - len(tasks), LONGEST_PAGE))}
            page = _json(await self._repeat("GET", "/v1/tasks", params=params))
            tasks += page["tasks"]
            if not page["next_cursor"]:
                break
            query["cursor"] = page["next_cursor"]
        return tasks

    async def diff(self, id: str) -> bytes:
        return (await self._repeat("GET", f"/v1/tasks/{id}/diff")).content

    async def act(self, id: str, action: str, **body: object) -> Any:
        return _json(await self._send("POST", f"/v1/tasks/{id}/{action}", json=body))

    async def follow(self, id: str) -> AsyncIterator[str]:
        """Emits the task's log as this process's events, and yields each status until it ends."""
        last, status, heard = 0, "", time.monotonic()
        while time.monotonic() - heard < PATIENCE:
            with suppress(httpx2.RequestError, Unavailable):
                path, headers = f"/v1/tasks/{id}/logs/stream", {"Last-Event-ID": str(last)}
                async with self.http.sse(path, headers=headers) as stream:
                    await _check(stream.response)
                    async for event in stream:
                        heard, data = time.monotonic(), _data(event)
                        if event.event == "end":
                            return
                        if event.event == "log":
                            last = data["id"]
                            _emit(data)
                        elif event.event == "state" and data["status"] != status:
                            yield (status := data["status"])
                            heard = time.monotonic()
            await asyncio.sleep(PAUSE)
        hint = f"The task may still be running: seatrial task watch {id}"
        raise CannotRun(f"{self.http.base_url} has not answered for {PATIENCE} s.", hint)

    async def _repeat(self, method: str, path: str, **options: Any) -> httpx2.Response:
        for _ in range(TRIES - 1):
            try:
                return await self._send(method, path, **options)
            except Unavailable as error:
                if error.wait:
                    events.emit("service", "note", f"{error.message} Waiting {error.wait:.0f} s.")
                await asyncio.sleep(error.wait or PAUSE)
        return await self._send(method, path, **options)

    async def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        try:
            response = await self.http.request(method, path, **options)
        except httpx2.RequestError as error:
            hint = "Check SEATRIAL_URL, and that the service is running."
            raise Unavailable(f"Cannot reach {self.http.base_url}: {error!r}", hint) from error
        await _check(response)
        return response


def _data(event: httpx2.ServerSentEvent) -> Any:
    return event.json() if event.data else None


def _emit(row: Any) -> None:
    if row["step"] != "task":  # how it ended is the answer, not progress
        events.emit(row["step"], row["status"], row["output"], row["seconds"])


def _json(response: httpx2.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise CannotRun(*_stranger(response)) from None


def _stranger(response: httpx2.Response) -> tuple[str, str]:
    message = f"{response.url} answered {response.status_code}, and not as Seatrial does."
    return message, "Check SEATRIAL_URL, and any proxy before the service."


async def _check(response: httpx2.Response) -> None:
    if response.is_success:
        return
    await response.aread()
    try:
        problem = response.json()
        words = f"{problem['error']} ({problem['code']})", problem["hint"]
    except (ValueError, KeyError, TypeError):
        words = _stranger(response)
    if response.status_code != 429 and not response.is_server_error:
        raise UsageError(*words)
    error = Unavailable(*words)
    if (seconds := response.headers.get("Retry-After", "")).isdecimal():
        error.wait = min(int(seconds), LONGEST_PAUSE)
    raise error


@asynccontextmanager
async def open_service() -> AsyncIterator[Remote]:
    """The service at SEATRIAL_URL, as the holder of SEATRIAL_TOKEN."""
    url, token = (os.environ.get(f"SEATRIAL_{name}", "").strip() for name in ("URL", "TOKEN"))
    if not (address := _ADDRESS.fullmatch(url)) or int(address["port"] or 0) >= 2**16:
        hint = "Set it as in https://seatrial.example.com. Plain http:// is for this machine only."
        raise UsageError("SEATRIAL_URL is not the address of a service.", hint)
    if not re.fullmatch(r"sr_[!-~]+", token):
        hint = "Make one on the service's Tokens page, or there with `seatrial token create`."
        raise UsageError("SEATRIAL_TOKEN is not a token, which begins with sr_.", hint)
    protect(token)
    headers = {"Authorization": f"Bearer {token}", "User-Agent": "seatrial"}
    # A stream speaks every 1.5 s, so the time limit also finds one that died in silence.
    async with httpx2.AsyncClient(base_url=url, headers=headers, timeout=30) as http:
        yield Remote(http)
