"""Content and templates to a site's files."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context, select_autoescape
from jinja2.runtime import Context
from markupsafe import Markup, escape

from seatrial.site import theme
from seatrial.site.art import emblem, picture
from seatrial.site.content import Site
from seatrial.site.facts import ADDRESS, PLACEHOLDER
from seatrial.site.icons import ICONS
from seatrial.site.order import UNNAMED, Order
from seatrial.site.typefaces import PAIRINGS

Files = Mapping[str, bytes]
"""By their paths within the site, with forward slashes."""

TEMPLATES = Path(__file__).with_name("templates")
PAGES = {
    "index": "Home",
    "features": "Features",
    "pricing": "Pricing",
    "about": "About",
    "docs": "Docs",
    "terms": "Terms",
    "privacy": "Privacy",
}
_AS_THEY_ARE = ("assets/site.css", "tailwind.css", "package.json", "README.md")
_FILLED = (*(f"{name}.html" for name in PAGES), "assets/theme.css", "assets/icon.svg")
PATHS = (*_FILLED, *_AS_THEY_ARE)
_SHORT = re.compile(r"(?:^|(?<=[.!?] ))[^.!?]{1,10}[.!?]")


@pass_context
def _marked(context: Context, text: str) -> Markup:
    """Brackets in the brand's own name are no placeholder."""
    own = "" if context["brand"] == UNNAMED else context["brand"]

    def mark(match: re.Match[str]) -> str:
        return match[0] if match[0] in str(escape(own)) else f"<mark>{match[0]}</mark>"

    return Markup(PLACEHOLDER.sub(mark, str(escape(text))))


@pass_context
def _linked(context: Context, text: str) -> Markup:
    """Prose in which the brief's addresses, the only ones left by now, are links."""
    return Markup().join(
        Markup('<a class="link" href="{}">{}</a>').format(_link(part), part)
        if index % 2
        else _marked(context, part)
        for index, part in enumerate(re.split(f"({ADDRESS.pattern})", text))
    )


def _fit(text: str, room: int) -> str:
    """A class for a title that is longer than `room`, or has a word that would be split."""
    length = max(len(text) / room, max(map(len, re.split(r"[\s-]", text))) / 14)
    return "" if length <= 1 else " long" if length <= 1.5 else " very-long"


@pass_context
def _stressed(context: Context, headline: str, emphasis: str) -> Markup:
    start = headline.find(emphasis) if emphasis else -1
    if start < 0 or PLACEHOLDER.search(headline):
        return _marked(context, headline)
    # A line never breaks within a very short sentence.
    text, end = _SHORT.sub(lambda m: m[0].replace(" ", "\xa0"), headline), start + len(emphasis)
    return Markup("{}<em>{}</em>{}").format(text[:start], text[start:end], text[end:])


def _outline(name: str) -> str:
    return ICONS.get(name, ICONS["spark"])


def _icon(name: str) -> Markup:
    svg = Markup('<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="{}"/></svg>')
    return svg.format(_outline(name))


def _link(address: str) -> str:
    """Only the web and email, whatever the brief holds."""
    if address.lower().startswith(("https://", "http://")):
        return address
    return f"mailto:{address}" if "@" in address else f"https://{address}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=select_autoescape(("html", "svg")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"marked": _marked, "stressed": _stressed, "link": _link}
    environment.filters |= {"linked": _linked, "fit": _fit}
    environment.globals |= {"icon": _icon, "outline": _outline, "emblem": emblem, "pages": PAGES}
    return environment


def render(order: Order, site: Site) -> Files:
    look, address = site.look, site.action_link or site.contact
    values = {
        "brand": order.brand,
        "site": site,
        "look": look,
        "start": _link(address) if address else "docs.html",
        "art": lambda name, *size: picture(look.motif, order.brand + name, *size),
        "pairing": PAIRINGS[look.typeface],
        "finish": theme.FINISHES[look.finish],
        "tones": theme.tones(look),
        "paints": theme.paints(look),
    }

    def filled(path: str) -> bytes:
        return _environment().get_template(path).render(values, page=Path(path).stem).encode()

    copied = {path: (TEMPLATES / path).read_bytes() for path in _AS_THEY_ARE}
    return {path: filled(path) for path in _FILLED} | copied
