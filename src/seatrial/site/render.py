"""Content and templates to a site's files."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from seatrial.site import theme
from seatrial.site.art import emblem, picture
from seatrial.site.content import Site
from seatrial.site.facts import PLACEHOLDER
from seatrial.site.icons import ICONS
from seatrial.site.order import Order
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


def _marked(text: str) -> Markup:
    return Markup(PLACEHOLDER.sub(r"<mark>[\1]</mark>", str(escape(text))))


def _stressed(headline: str, emphasis: str) -> Markup:
    start = headline.find(emphasis) if emphasis else -1
    if start < 0 or PLACEHOLDER.search(headline):
        return _marked(headline)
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
    environment.globals |= {"icon": _icon, "outline": _outline, "emblem": emblem, "pages": PAGES}
    return environment


def render(order: Order, site: Site) -> Files:
    look = site.look
    values = {
        "brand": order.brand,
        "site": site,
        "look": look,
        "start": _link(site.action_link) if site.action_link else "docs.html",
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
