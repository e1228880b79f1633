"""Holding a text against the brief: the figures, names, quotes and claims that it does not back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from seatrial.site import voices
from seatrial.site.amounts import FIGURE, amount, is_money, periods, periods_of, prices

PLACEHOLDER = re.compile(r"\[([^\[\]]{1,80})\]")
ADDRESS = re.compile(
    r"(?:https?://|www\.)\w[^\s<>\"\[\]()|]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w.-])[\w.-]+\.(?:com|org|net|io|dev|app|ai|co)\b"
)
_QUOTED = re.compile(r"""(?<!\w)["“«‘']((?:[^\s"“”«»]+ ){2,}?[^\s"“”«»]+?)["”»’'](?!\w)""")  # noqa: RUF001
_WORD = re.compile(r"[^\W_]+")
_STARTS = re.compile(r"""(?:^|[.!?:]["”]?\s+|["“(])$""")
_ENDORSES = re.compile(
    r" (?:uses|trusts|relies|chose|loves|switched|says|said)\b"
    r"|(?:,| and) [A-Z]\w+ (?:use|trust|rely)"
)
_CLAIM = re.compile(
    r"\b(?:(?:trusted|loved|recommended|endorsed) by|award[- ]winning|certified|accredited|patented"
    r"|(?:industry|market|world)[- ]leading|best[- ]selling|(?:top|highest)[- ]rated|most popular"
    r"|number one|money[- ]back|free (?:trial|plan|tier|shipping|delivery|forever)|for free)\b",
    re.IGNORECASE,
)
_COSTS_NOTHING = re.compile(
    r"(?:\b(?:is|are|start|stays)|\w['’]s) ((?:\w+ly |always )?free)\b(?!-| (?:from|of [^c]))",  # noqa: RUF001
    re.IGNORECASE,
)
_FREE_PLAN = re.compile(r"\bfree (?:plan|tier|version|for|up to)\b", re.IGNORECASE)
_EVERYDAY = (
    "i api apis cli faq url urls pdf id ip ok ai monday tuesday wednesday thursday friday saturday "
    "sunday we you they it he she who this that everyone nobody"
)
_PAGES = "features pricing about docs terms privacy"
_FILLER = (
    "a an and are as at by for from in is it of on or our than that the to up we with you your"
)


@dataclass(frozen=True, order=True)
class Invention:
    start: int
    end: int
    kind: str
    """What the placeholder that takes its place asks for."""


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _topic(text: str, figure: re.Match[str], reach: int) -> set[str]:
    """The stems of the nearest words in a figure's sentence."""
    before = re.split(r"[.!?;]\s|\n", text[max(0, figure.start() - 200) : figure.start()])[-1]
    after = re.split(r"[.!?;]\s|\n", text[figure.end() : figure.end() + 200])[0]
    left, right = ([w for w in _words(s) if w not in _FILLER.split()] for s in (before, after))
    return {word.removesuffix("s")[:4] for word in left[-reach:] + right[:reach]}


@dataclass(frozen=True)
class Facts:
    brief: str
    """With the brand."""
    ordinary: frozenset[str] = frozenset()
    """Words that the site also has in lower case, and so are no names."""

    @cached_property
    def _flat(self) -> str:
        return f" {' '.join(_words(self.brief))} "

    @cached_property
    def _known(self) -> set[str]:
        return {*_words(self.brief), *_EVERYDAY.split(), *_PAGES.split(), *self.ordinary}

    @cached_property
    def _topics(self) -> dict[str, set[str]]:
        topics: dict[str, set[str]] = {}
        for figure in FIGURE.finditer(self.brief):
            topics.setdefault(amount(figure[0]), set()).update(_topic(self.brief, figure, 3))
        return topics

    @cached_property
    def _periods(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for figure in FIGURE.finditer(self.brief):
            found.setdefault(amount(figure[0]), set()).update(periods_of(figure))
        return found

    def says(self, phrase: str) -> bool:
        """Whether the brief has these words in this order, whatever their case and punctuation."""
        return bool(words := _words(phrase)) and f" {' '.join(words)} " in self._flat

    def has_address(self, address: str) -> bool:
        return any(
            address.casefold().rstrip("/") in (whole, re.sub(r"^https?://(www\.)?", "", whole))
            for whole in (each.casefold().rstrip("/") for each in ADDRESS.findall(self.brief))
        )

    def has_price(self, plan: str, shown: Mapping[str, str]) -> bool:
        """`Free` is a price too, and a bare number is none. One plan cannot take another's."""
        if not (asked := prices(price := shown[plan])):
            return not FIGURE.search(price) and self.says(price)
        beside = {name: self._prices_beside(name, shown) for name in shown}
        taken = {each for name in shown for each in beside[name] & prices(shown[name])}
        spare = prices(self.brief) - taken
        if prices(self.brief) != {"free"} and not _FREE_PLAN.search(self.brief):
            spare.discard("free")  # what is free beside paid plans is seldom a plan
        return asked <= (beside[plan] or spare) and not self.inventions(price)

    def has_period(self, text: str) -> bool:
        """Whether each price in it is for the length of time that the brief gives."""
        return all(self._is_timely(each) for each in FIGURE.finditer(text) if is_money(each[0]))

    def _is_timely(self, price: re.Match[str]) -> bool:
        return periods_of(price) <= (self._periods.get(amount(price[0])) or periods(self.brief))

    def has_customer(self, name: str) -> bool:
        return any(Facts(passage).says(name) for passage in voices.about_customers(self.brief))

    def around_quote(self, words: str) -> "Facts | None":
        """None unless the brief gives these words as someone's."""
        quotations = voices.quotations(self.brief)
        return next((Facts(near) for said, near in quotations if Facts(said).says(words)), None)

    def _prices_beside(self, plan: str, plans: Iterable[str]) -> set[str]:
        """From the start of each clause that names a plan, to the next mention of any plan."""
        names = "|".join(map(re.escape, sorted(plans, key=len, reverse=True)))
        parts = re.split(rf"(?<!\w)({names})(?!\w)", self.brief, flags=re.IGNORECASE)
        return {
            price
            for before, name, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False)
            if name.casefold() == plan.casefold()
            for price in prices(re.split(r"[,.;]\s|\n", before)[-1] + name + after)
        }

    def inventions(self, text: str) -> list[Invention]:
        """In order, and none within another."""
        found: list[Invention] = []
        every = *self._addresses(text), *self._phrases(text), *self._figures(text)
        for each in sorted((*every, *self._names(text)), key=lambda i: (i.start, -i.end)):
            last = found[-1] if found else None
            if last and last.kind == each.kind and not text[last.end : each.start].strip():
                found[-1] = Invention(last.start, max(last.end, each.end), each.kind)
            elif not last or each.start >= last.end:
                found.append(each)
        return found

    def _addresses(self, text: str) -> Iterator[Invention]:
        for match in ADDRESS.finditer(text):
            if not self.has_address(match[0]):
                yield Invention(*match.span(), "email address" if "@" in match[0] else "link")

    def _phrases(self, text: str) -> Iterator[Invention]:
        for kind, pattern in (("quote", _QUOTED), ("claim", _CLAIM)):
            for match in pattern.finditer(text):
                if not self.says(match[0]):
                    yield Invention(*match.span(), kind)
        for match in _COSTS_NOTHING.finditer(text):
            if not self.says("free"):
                yield Invention(*match.span(1), "price")

    def _figures(self, text: str) -> Iterator[Invention]:
        """A number must count what it counts in the brief: 5 seats are not 5 awards."""
        for match in FIGURE.finditer(text):
            known, topic = self._topics.get(amount(match[0])), _topic(text, match, 2)
            money = is_money(match[0])
            fits = self._is_timely(match) if money else not topic or topic & (known or set())
            if known is None or not fits:
                yield Invention(*match.span(), "price" if money else "figure")

    def _names(self, text: str) -> Iterator[Invention]:
        for match in _WORD.finditer(text):
            word = match[0]
            if word == word.lower() or word[0].isdigit() or self._is_known(word):
                continue
            opens = word.istitle() and _STARTS.search(text[: match.start()])
            if not opens or _ENDORSES.match(text, match.end()):
                yield Invention(*match.span(), "name")

    def _is_known(self, word: str) -> bool:
        word = word.casefold()
        return not self._known.isdisjoint((word, word.removesuffix("s"), f"{word}s"))
