"""What holds for every request: a limit on its body, and headers that confine its answer."""

from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seatrial.server.settings import ServerSettings

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}
"""A route that sets one of these keeps its own."""
LARGER_BODIES_MB = {"/github/webhook": 25}


@dataclass(frozen=True)
class Guards:
    app: ASGIApp
    server: ServerSettings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                if self.server.public_url.startswith("https:"):
                    headers["Strict-Transport-Security"] = "max-age=31536000"
            await send(message)

        megabytes = LARGER_BODIES_MB.get(scope["path"], self.server.body_mb)
        return await self.app(scope, _limited(scope, receive, megabytes), confined)


def _limited(scope: Scope, receive: Receive, megabytes: float) -> Receive:
    """Starlette's own limit answers in plain text, where ours must be an error like any other."""
    declared, read = int(Headers(scope=scope).get("content-length", 0)), 0

    def check(size: int) -> None:
        if size > megabytes * 2**20:
            raise HTTPException(413, f"A request's body may have {megabytes:g} MB.")

    async def limited() -> Message:
        nonlocal read
        check(declared)
        message = await receive()
        check(read := read + len(message.get("body", b"")))
        return message

    return limited
