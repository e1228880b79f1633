"""Whether a page is valid HTML: the standard's parse errors, and its rules on what goes where."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import html5lib
from html5lib.constants import E

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = _HEADINGS | {
    *("article", "aside", "blockquote", "details", "div", "dl", "figure", "footer", "header"),
    *("main", "nav", "ol", "p", "pre", "section", "ul"),
}
_PHRASING = _HEADINGS | {"b", "code", "em", "mark", "p", "pre", "span", "strong"}
_PARENTS = {
    "li": {"ol", "ul"},
    "dt": {"dl", "div"},
    "dd": {"dl", "div"},
    "summary": {"details"},
    "figcaption": {"figure"},
}
_KNOWN = {*_BLOCKS, *_PHRASING, *_PARENTS, "a", "body", "head", "html", "link", "meta", "title"}


@dataclass(frozen=True)
class Page:
    root: Element
    parse_errors: tuple[str, ...]

    @classmethod
    def parse(cls, data: bytes) -> "Page":
        parser = html5lib.HTMLParser(namespaceHTMLElements=False)
        root = parser.parse(data.decode())
        errors = (f"line {at[0]}: {E.get(code, code) % facts}" for at, code, facts in parser.errors)
        return cls(root, tuple(errors))

    def values(self, attribute: str) -> list[str]:
        return [each.attrib[attribute] for each in self.root.iter() if attribute in each.attrib]

    def faults(self) -> Iterator[str]:
        yield from self.parse_errors
        if not self.root.get("lang"):
            yield "<html> has no language"
        if not self.root.findtext("head/title", "").strip():
            yield "it has no title"
        for name, times in Counter(self.values("id")).items():
            if times > 1:
                yield f"the id {name} is used {times} times"
        yield from _misplaced(self.root)


def _misplaced(parent: Element) -> Iterator[str]:
    # Comments have no name, and the names within an SVG have its namespace.
    for child in (each for each in parent if isinstance(each.tag, str) and "{" not in each.tag):
        if child.tag not in _KNOWN:
            yield f"<{child.tag}> is not an element that these pages use"
        elif (
            (child.tag in _BLOCKS and parent.tag in _PHRASING)
            or parent.tag not in _PARENTS.get(child.tag, {parent.tag})
            or (parent.tag in _PARENTS["li"] and child.tag != "li")
        ):
            yield f"<{child.tag}> is not allowed in <{parent.tag}>"
        if child.tag in _HEADINGS and not "".join(child.itertext()).strip():
            yield f"<{child.tag}> is empty"
        yield from _misplaced(child)
