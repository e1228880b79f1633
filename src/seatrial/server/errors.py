"""The service's refusals. Each has a code, which docs/errors.md explains."""

from collections.abc import Mapping

from pydantic import BaseModel

from seatrial.core.errors import SeatrialError

STATUS = {
    "BAD_REQUEST": 400,
    "UNAUTHENTICATED": 401,
    "FREE_LIMIT_REACHED": 402,
    "NO_CREDITS": 402,
    "SPEND_CAP_REACHED": 402,
    "OWN_KEY_REQUIRED": 402,
    "NOT_IN_PLAN": 402,
    "FORBIDDEN": 403,
    "NOT_FOUND": 404,
    "METHOD_NOT_ALLOWED": 405,
    "CONFLICT": 409,
    "NOT_CONNECTED": 409,
    "TOO_LARGE": 413,
    "INVALID": 422,
    "ADDRESS_REFUSED": 422,
    "KEY_REUSED": 422,
    "RATE_LIMITED": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
}


class Problem(BaseModel):
    """The body of every error."""

    code: str
    error: str
    hint: str


class Refusal(SeatrialError):
    def __init__(
        self, code: str, message: str, hint: str = "", headers: Mapping[str, str] = {}
    ) -> None:
        super().__init__(message, hint)
        self.code, self.status, self.headers = code, STATUS[code], headers

    @property
    def problem(self) -> Problem:
        return Problem(code=self.code, error=self.message, hint=self.hint)
