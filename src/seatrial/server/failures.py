"""The one place where a failure becomes an answer: JSON for programs, and a page for people."""

import logging
from dataclasses import dataclass

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seatrial.core.errors import SeatrialError, UsageError
from seatrial.core.text import clip
from seatrial.server.errors import STATUS, Refusal
from seatrial.server.jobs.fence import is_outage
from seatrial.server.pages.render import error_page

DOCS = "See /docs for what the API takes."
logger = logging.getLogger(__name__)


def answer(request: Request, error: Exception) -> Response:
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1/"):
        return error_page(request, _explain(error, "Check the address, or go back and try again."))
    refusal = _explain(error, DOCS)
    return JSONResponse(refusal.problem.model_dump(), refusal.status, refusal.headers)


def _explain(error: Exception, advice: str) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError() if unread := _unread(error):
            hint = "Send JSON in UTF-8, with `Content-Type: application/json`."
            return Refusal("INVALID", unread, hint)
        case RequestValidationError():
            faults = (
                f"`{'.'.join(map(str, each['loc'][1:] or each['loc']))}`: {each['msg']}."
                for each in error.errors()
            )
            return Refusal("INVALID", clip(" ".join(faults), 600), advice)
        case HTTPException(status_code=status):
            code = next((code for code in STATUS if STATUS[code] == status), "BAD_REQUEST")
            return Refusal(code, f"{error.detail.rstrip('.')}.", advice, error.headers or {})
        case ClientDisconnect():
            return Refusal("BAD_REQUEST", "The request was cut short.", "Send it again.")
        case UsageError():
            return Refusal("INVALID", error.message, error.hint)
        case SeatrialError():
            return Refusal("UNAVAILABLE", error.message, error.hint)
        case _ if is_outage(error):
            logger.error("The database failed: %s", error)
            hint = "Try again shortly. The operator's log has the cause."
            return Refusal("UNAVAILABLE", "The database failed.", hint, {"Retry-After": "5"})
    logger.error("A request failed.", exc_info=error)
    return Refusal("INTERNAL", "Seatrial has a bug.", "Please report it, with the server's log.")


def _unread(error: RequestValidationError) -> str | None:
    match error.errors():
        case [{"type": "json_invalid", "loc": (_, place), "ctx": {"error": fault}}]:
            return f"The body is not JSON, at character {place}: {fault}."
        case [{"loc": ("body",), "input": bytes()}]:
            return "The body is not marked as JSON."
    return None


@dataclass(frozen=True)
class Failures:
    """Answers what no handler caught, from inside the guards, which Starlette's own is not."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = scope["type"] != "http"

        async def noted(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self.app(scope, receive, noted)
        except Exception as error:
            if started:
                raise
            response = await run_in_threadpool(answer, Request(scope), error)
            await response(scope, receive, send)
