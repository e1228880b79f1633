"""Users name repositories, webhooks and models. None may be the server's own files or network."""

import asyncio
import ipaddress
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import httpx2

from seatrial.server.errors import Refusal

Ip = ipaddress.IPv4Address | ipaddress.IPv6Address
HINT = "Use a public https:// address, or have the operator add it to `allow_private`."
# These carry an IPv4 address in their last 32 bits, or are private but missed by `is_global`.
_CARRIERS = ("::ffff:0:0/96", "64:ff9b::/96", "::/96")
_PRIVATE = ("64:ff9b:1::/48", "2002::/16", "fec0::/10", "192.0.0.0/24")


@dataclass(frozen=True)
class Destination:
    url: httpx2.URL
    ips: tuple[str, ...]
    """Connect to these, for the name may lead elsewhere when it is looked up again."""


def screen(address: str, allowed: Sequence[str]) -> httpx2.URL:
    """Refuse what can be refused with no lookup. Whoever connects also calls `resolve`."""
    try:
        url = httpx2.URL(address)
        named = bool(url.host) and (url.port or 0) < 2**16
    except (httpx2.InvalidURL, ValueError):
        named = False
    if not named or url.scheme not in ("http", "https"):
        raise Refusal("ADDRESS_REFUSED", "That is not a web address.", HINT)
    if url.userinfo:
        hint = "Leave them out, for addresses are stored and shown as they are."
        raise Refusal("ADDRESS_REFUSED", "The address holds credentials.", hint)
    ip = _ip(url.host)
    if not _listed(url, ip, allowed):
        if url.host.rstrip(".").rpartition(".")[2] == "localhost" or (ip and not _public(ip)):
            raise _private(url)
        if url.scheme != "https":
            raise Refusal("ADDRESS_REFUSED", f"{url.host} needs https://.", HINT)
    return url


def resolve(address: str, allowed: Sequence[str]) -> Destination:
    url = screen(address, allowed)
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        message = f"{url.host} cannot be looked up: {error.strerror}."
        raise Refusal("ADDRESS_REFUSED", message, "Check its spelling.") from error
    ips = dict.fromkeys(ipaddress.ip_address(each[4][0]) for each in found)
    if not all(_public(ip) or _listed(url, ip, allowed) for ip in ips):
        raise _private(url)
    return Destination(url, tuple(map(str, ips)))


def screen_repository(address: str, allowed: Sequence[str]) -> str:
    """A web address, or a `file://` one inside a folder that the operator allows."""
    if not address.startswith(("/", "file://")):
        return str(screen(address, allowed)).rstrip("/")
    folders = [Path(each).resolve() for each in allowed if each.startswith("/")]
    name = unquote(address.removeprefix("file://"))
    if name.startswith("/") and name.isprintable():
        path = Path(name).resolve()
        if any(map(path.is_relative_to, folders)):
            return path.as_uri()
    raise Refusal("ADDRESS_REFUSED", "The server's own files are not open to tasks.", HINT)


class Guarded(httpx2.AsyncHTTPTransport):
    """Sends each request to the very address that was checked."""

    def __init__(self, allowed: Sequence[str]) -> None:
        super().__init__()
        self.allowed = allowed

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        *others, last = (await asyncio.to_thread(resolve, str(url), self.allowed)).ips
        request.extensions["sni_hostname"] = url.raw_host.decode()
        try:
            for ip in others:
                request.url = url.copy_with(host=ip)
                try:
                    return await super().handle_async_request(request)
                except (httpx2.ConnectError, httpx2.ConnectTimeout):
                    continue
            request.url = url.copy_with(host=last)
            return await super().handle_async_request(request)
        finally:
            request.url = url


def _private(url: httpx2.URL) -> Refusal:
    return Refusal("ADDRESS_REFUSED", f"{url.host} is on the server's own network.", HINT)


def _ip(host: str) -> Ip | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _within(ip: Ip, networks: Sequence[str]) -> bool:
    return any(ip in ipaddress.ip_network(each, strict=False) for each in networks)


def _public(ip: Ip) -> bool:
    if _within(ip, _CARRIERS):
        ip = ipaddress.IPv4Address(ip.packed[-4:])
    return ip.is_global and not ip.is_multicast and not _within(ip, _PRIVATE)


def _listed(url: httpx2.URL, ip: Ip | None, allowed: Sequence[str]) -> bool:
    names = {each.lower() for each in allowed}
    networks = [each for each in allowed if _ip(each.partition("/")[0])]
    return bool({url.host, url.netloc.decode()} & names) or bool(ip and _within(ip, networks))
