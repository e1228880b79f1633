"""Every page of the service: one layout, one escaping, one way to answer a form."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote, unquote
from uuid import uuid4

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, PrefixLoader, StrictUndefined
from starlette.datastructures import FormData

from seatrial.core.cache import digest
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
    # Jinja keeps the name `caller` for the body of a call block.
    shared = {"request": request, "me": caller, "refusal": refusal, "form": form, "notice": notice}
    html = templates().get_template(template).render(shared | context)
    response = HTMLResponse(
        html.encode(errors="replace"),
        refusal.status if refusal else 200,
        {"Cache-Control": "no-store", **(refusal.headers if refusal else {})},
    )
    if notice:
        response.delete_cookie(NOTICE)
    return response


def redirect(path: str, notice: str = "") -> RedirectResponse:
    """The answer to a form that worked. The next page shows `notice`, once."""
    response = RedirectResponse(path, 303)
    if notice:
        response.set_cookie(NOTICE, quote(notice[:300]), max_age=60, httponly=True)
    return response


def once(form: FormData) -> str:
    """An idempotency key for a form that holds `ui.once()`. A form that was edited gets another."""
    return digest(form.multi_items())


def error_page(request: Request, refusal: Refusal) -> HTMLResponse:
    return render(request, None, "pages/error.html", refusal=refusal)


async def _posted(request: Request) -> FormData:
    """Browsers send each line break as CRLF, whatever was typed."""
    fields = (await request.form()).multi_items()
    return FormData([(k, v.replace("\r\n", "\n") if isinstance(v, str) else v) for k, v in fields])


Posted = Annotated[FormData, Depends(_posted)]
