"""Styles, the script and the icon. An address names its content, so browsers keep it for good."""

import hashlib
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Response

from seatrial.server.errors import Refusal

TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
router = APIRouter(include_in_schema=False)


@cache
def _files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in Path(__file__).with_name("static").iterdir()}


@cache
def _version(name: str) -> str:
    return hashlib.sha256(_files()[name]).hexdigest()[:12]


def address(name: str) -> str:
    return f"/static/{name}?v={_version(name)}"


@router.get("/static/{name}")
async def asset(name: str, v: str = "") -> Response:
    if name not in _files():
        raise Refusal("NOT_FOUND", "There is no such file.", "Load the page again.")
    # During an upgrade, an old process may be asked for the new release's file.
    keep = "max-age=31536000, immutable" if v == _version(name) else "no-store"
    return Response(_files()[name], 200, {"Cache-Control": keep}, TYPES[Path(name).suffix])
