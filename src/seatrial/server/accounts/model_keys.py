"""An account's own model key, which is tried before it is kept."""

import asyncio
import json
import re
from dataclasses import dataclass, field

import httpx2

from seatrial.server.addresses import Guarded, screen
from seatrial.server.errors import Refusal
from seatrial.server.service import Service

WAIT_SECONDS = 10
LONGEST_LIST_MB = 8


@dataclass(frozen=True)
class Provider:
    title: str
    base_url: str = ""


PROVIDERS = {
    "anthropic": Provider("Anthropic", "https://api.anthropic.com"),
    "openai": Provider("OpenAI", "https://api.openai.com/v1"),
    "openai-chat": Provider("OpenAI-compatible server"),
}


@dataclass(frozen=True)
class OwnModel:
    model: str
    """pydantic-ai's name, such as `anthropic:NAME`."""
    base_url: str
    """Never empty, so that the server's own variables cannot send the key elsewhere."""
    key: str = field(repr=False)

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]


def parse(service: Service, provider: str, name: str, base_url: str, key: str) -> OwnModel:
    if provider not in PROVIDERS:
        raise Refusal("INVALID", "That provider is unknown.", f"Use: {', '.join(PROVIDERS)}.")
    name, key = name.strip().removeprefix(f"{provider}:"), key.strip()
    for what, word in (("model's name", name), ("key", key)):
        if not re.fullmatch("[!-~]{1,4000}", word):
            message = f"The {what} is empty, too long, or holds a space or an accent."
            raise Refusal("INVALID", message, "Copy it again from the provider.")
    if not (base_url := base_url.strip() or PROVIDERS[provider].base_url):
        raise Refusal("INVALID", "That server needs a base URL.", "It usually ends in /v1.")
    url = screen(base_url, service.server.allow_private)
    if "?" in base_url or "#" in base_url:
        raise Refusal("INVALID", "The base URL holds a `?` or a `#`.", "End it before that.")
    base_url = str(url).rstrip("/")
    if provider == "anthropic":  # its SDK adds the version
        base_url = base_url.removesuffix("/v1")
    return OwnModel(f"{provider}:{name}", base_url, key)


async def try_key(service: Service, own: OwnModel) -> str:
    """What the provider's list of models shows. Nothing that it sends is passed on."""
    status, names = await _listing(service, own, own.key)
    host = httpx2.URL(own.base_url).host
    if status in (401, 403):
        message = f"{host} refused the key, with HTTP {status}."
        raise Refusal("INVALID", message, "Check that it is whole, and may list models.")
    if names is None:
        message = f"{host} answered with HTTP {status}, and no list of models."
        raise Refusal("INVALID", message, "Check the key and the base URL, or try again later.")
    said = f"{host} accepted the key."
    if own.provider == "openai-chat" and (await _listing(service, own, "wrong"))[1] is not None:
        said = f"{host} lists its models for any key, so only a task will show if yours works."
    if (name := own.model.partition(":")[2]) not in names:
        said += f" It does not list {name}: unless that is an alias, check its spelling."
    return said


async def _listing(service: Service, own: OwnModel, key: str) -> tuple[int, list[str] | None]:
    url, headers = f"{own.base_url}/models", {"Authorization": f"Bearer {key}"}
    if own.provider == "anthropic":
        url = f"{own.base_url}/v1/models?limit=1000"
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    headers["Accept-Encoding"] = "identity"
    transport = Guarded(service.server.allow_private)
    try:
        async with (
            asyncio.timeout(WAIT_SECONDS),
            httpx2.AsyncClient(transport=transport, timeout=None) as client,
            client.stream("GET", url, headers=headers) as response,
        ):
            return response.status_code, await _names(response) if response.is_success else None
    except (httpx2.HTTPError, TimeoutError) as error:
        message = f"{httpx2.URL(url).host} did not answer ({type(error).__name__})."
        raise Refusal("INVALID", message, "Check the base URL, or try again later.") from None


async def _names(response: httpx2.Response) -> list[str] | None:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > LONGEST_LIST_MB * 1e6:
            return None
    try:
        listed = json.loads(body)
        return [each["id"] for each in (listed if isinstance(listed, list) else listed["data"])]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
