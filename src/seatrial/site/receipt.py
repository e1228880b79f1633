"""What was checked in a site. It reads the finished files, and nothing that made them."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from urllib.parse import unquote, urlsplit

from seatrial.core.text import count
from seatrial.site.colour import contrast
from seatrial.site.honesty import Removed
from seatrial.site.render import Files
from seatrial.site.theme import READABLE
from seatrial.site.validity import Page

HEAVIEST_PAGE = 100_000
THEME = "assets/theme.css"
_PAIRS = (*product(("ink", "muted", "accent"), ("ground", "card")), ("on-button", "button"))
"""Each colour of text, with each colour that the templates put it on."""
Pages = Mapping[str, Page]


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    summary: str
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class Placeholder:
    page: str
    text: str


@dataclass(frozen=True)
class SiteReceipt:
    passed: bool
    checks: tuple[Check, ...]
    placeholders: tuple[Placeholder, ...]
    """What the founder has to fill in."""
    removed: tuple[Removed, ...]


def examine(files: Files, removed: tuple[Removed, ...] = ()) -> SiteReceipt:
    pages = {path: Page.parse(data) for path, data in files.items() if path.endswith(".html")}
    checks = _html(pages), _links(files, pages), _contrast(files), _weight(files, pages)
    marks = (
        Placeholder(path, mark.text or "")
        for path, page in pages.items()
        for mark in page.root.iter("mark")
    )
    return SiteReceipt(all(c.passed for c in checks), checks, tuple(dict.fromkeys(marks)), removed)


def _check(name: str, summary: str, problems: list[str]) -> Check:
    said = count(len(problems), "problem") if problems else summary
    return Check(name, not problems, said, tuple(problems))


def _html(pages: Pages) -> Check:
    problems = [f"{path}: {fault}" for path, page in pages.items() for fault in page.faults()]
    return _check("html", f"{count(len(pages), 'page')} of valid HTML", problems)


def _target(source: str, url: str) -> str:
    path = unquote(urlsplit(url).path)
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), path)) if path else source


def _links(files: Files, pages: Pages) -> Check:
    every = [(path, url) for path, page in pages.items() for url in page.values("href")]
    outside = {url for _, url in every if re.match(r"https?://\w|mailto:\S+@", url, re.IGNORECASE)}
    inside = [(source, url) for source, url in every if url not in outside]
    ids = {path: {"", *page.values("id")} for path, page in pages.items()}
    problems = [
        f"{source}: {url} leads nowhere"
        for source, url in inside
        if urlsplit(url).scheme
        or (target := _target(source, url)) not in files
        or urlsplit(url).fragment not in ids.get(target, {""})
    ]
    unvisited = f"; {len(outside)} to addresses in the brief, not visited" if outside else ""
    return _check("links", f"{count(len(inside), 'link')}, none broken{unvisited}", problems)


def _contrast(files: Files) -> Check:
    ratios, problems = [], []
    for tone, block in re.findall(r"\.tone-(\w+) \{(.*?)\}", files[THEME].decode(), re.DOTALL):
        colours = dict(re.findall(r"--([\w-]+): (#[0-9a-f]{6});", block))
        for text, ground in _PAIRS:
            ratios.append(ratio := contrast(colours[text], colours[ground]))
            if ratio < READABLE:
                problems.append(f"{THEME}: in tone-{tone}, {text} on {ground} is {ratio:.2f}:1")
    summary = f"{count(len(ratios), 'pair')} of colours, the lowest at {min(ratios):.1f}:1"
    return _check("contrast", summary, problems)


def weights(files: Files, pages: Pages) -> dict[str, int]:
    """The bytes of each page with its styles and icon, before any compression."""

    def weight(path: str) -> int:
        linked = {_target(path, each.get("href", "")) for each in pages[path].root.iter("link")}
        return sum(len(files.get(each, b"")) for each in {path, *linked})

    return {path: weight(path) for path in pages}


def _weight(files: Files, pages: Pages) -> Check:
    sizes = weights(files, pages)
    problems = [
        f"{path}: {size / 1000:.0f} kB" for path, size in sizes.items() if size >= HEAVIEST_PAGE
    ]
    summary = f"the heaviest page is {max(sizes.values()) / 1000:.0f} kB, with its styles"
    return _check("weight", summary, problems)
