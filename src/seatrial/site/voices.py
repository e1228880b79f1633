"""Where a brief speaks of its customers, and where it quotes someone."""

import re
from collections.abc import Iterator

_SPEAKS = r"said|says|wrote|writes|told|quotes?|testimonials?"
_QUOTATION = re.compile(
    rf"""(?<!\d)"[^"]{{1,900}}"|“[^”]{{1,900}}”|«[^»]{{1,900}}»|„[^“]{{1,900}}“
    |(?<!\w)[‘'].{{1,900}}?['’](?!\w)
    |^(?:>.*\n?)+
    |\b(?:{_SPEAKS})\b[^"“«„\n]{{9,900}}$""",  # noqa: RUF001
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_BUYS = re.compile(
    r"\b(?:customers?|clients?|users?|(?:used|trusted|chosen) by|uses? (?:it|us)|rel(?:y|ies) on"
    rf"|stockists?|we (?:serve|supply|sell to|work (?:with|for))|{_SPEAKS})\b",
    re.IGNORECASE,
)
# A list stays with its heading, and `St. Ives` is no end of a sentence.
_BREAK = re.compile(r"(?:(?<=[^A-Z]\w[.!?])\s+|(?<=[^:\s])\n\n+)(?=[A-Z#\"“])")
_REACH = 160


def about_customers(brief: str) -> list[str]:
    return [passage for passage in _BREAK.split(brief) if _BUYS.search(passage)]


def quotations(brief: str) -> Iterator[tuple[str, str]]:
    """Each, and the text around it that may name its author: not another quotation's line."""
    found = list(_QUOTATION.finditer(brief))
    for last, this, following in zip([None, *found], found, [*found[1:], None], strict=False):
        start, end = max(0, this.start() - _REACH), this.end() + _REACH
        if last:
            start = max(start, last.end(), brief.find("\n", last.end() - 1, this.start()))
        if following:
            line = brief.rfind("\n", this.end(), following.start())
            end = min(end, following.start() if line < 0 else line)
        yield this[0], brief[start:end]
