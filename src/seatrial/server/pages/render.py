"""Every page of the service: one layout, one escaping, one way to answer a form."""

from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote, unquote
from uuid import uuid4

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, PrefixLoader, StrictUndefined
from starlette.datastructures import FormData, UploadFile

from seatrial.core.cache import digest
from seatrial.server.accounts.sessions import clear_cookie, cookie, set_cookie
from seatrial.server.errors import Refusal
from seatrial.server.pages import assets, standing, wording

if TYPE_CHECKING:
    from seatrial.server.accounts.caller import Identity

NOTICE = "seatrial_notice"


@cache
def templates() -> Environment:
    """`accounts/tokens.html` is server/accounts/templates/tokens.html."""
    folders = Path(__file__).parents[1].glob("*/templates")
    environment = Environment(
        loader=PrefixLoader({each.parent.name: FileSystemLoader(each) for each in folders}),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=wording.in_order,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= wording.FILTERS
    environment.filters |= {"standing": standing.standing, "site_standing": standing.of_site}
    environment.globals |= {"asset": assets.address, "uuid": uuid4}
    return environment


def render(
    request: Request,
    caller: "Identity | None",
    template: str,
    *,
    refusal: Refusal | None = None,
    form: Mapping[str, Any] | None = None,
    **context: Any,
) -> HTMLResponse:
    """A page. With a `refusal` it says why, under that status, and its fields show `form`."""
    notice = unquote(request.cookies.get(NOTICE, ""))
    service, handed = request.app.state.service, _handed(request, caller)
    secret = cookie(request, service, handed) if caller else ""
    # Jinja keeps the name `caller` for the body of a call block.
    shared = {"request": request, "me": caller, "refusal": refusal, "form": form, "notice": notice}
    html = templates().get_template(template).render(shared | {"secret": secret} | context)
    response = HTMLResponse(
        html.encode(errors="replace"),
        refusal.status if refusal else 200,
        {"Cache-Control": "no-store", **(refusal.headers if refusal else {})},
    )
    if notice:
        response.delete_cookie(NOTICE)
    if secret:
        clear_cookie(response, service, handed)
    return response


def redirect(path: str, notice: str = "") -> RedirectResponse:
    """The answer to a form that worked. The next page shows `notice`, once."""
    response = RedirectResponse(path, 303)
    if notice:
        response.set_cookie(NOTICE, quote(notice[:300]), max_age=60, httponly=True)
    return response


def hand_over(request: Request, caller: "Identity", secret: str) -> RedirectResponse:
    """The answer to a form that made a secret. Its page gets `secret` once, and can be reloaded."""
    response, service = redirect(request.url.path), request.app.state.service
    set_cookie(response, service, _handed(request, caller), secret, timedelta(minutes=1))
    return response


def _handed(request: Request, caller: "Identity | None") -> str:
    """A name that only this session can know, for this account and this page."""
    return digest(request.url.path, caller and caller.csrf)


def once(form: FormData) -> str:
    """An idempotency key for a form that holds `ui.once()`. A form that was edited gets another."""
    return digest(form.multi_items())


def error_page(request: Request, refusal: Refusal) -> HTMLResponse:
    return render(request, None, "pages/error.html", refusal=refusal)


async def _posted(request: Request) -> FormData:
    fields = (await request.form()).multi_items()
    return FormData([(name, await _text(value)) for name, value in fields])


async def _text(value: str | UploadFile) -> str:
    """Browsers send each typed line break as CRLF. A file keeps its every byte."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    return (await value.read()).decode(errors="surrogateescape")


Posted = Annotated[FormData, Depends(_posted)]
