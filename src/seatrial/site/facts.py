"""Holding a text against the brief: the figures, names, quotes and claims that it does not back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

PLACEHOLDER = re.compile(r"\[([^\[\]]{1,80})\]")
_UNITS = "two three four five six seven eight nine ten eleven twelve"
_SPELLED = {word: str(number) for number, word in enumerate(_UNITS.split(), 2)}
_LARGE = r"dozen|hundred|thousand|million|billion"
_CODES = r"usd|eur|gbp|chf|cad|aud|jpy|inr|sek|nok|dkk|kr"
_MONEY = re.compile(rf"[$€£¥₹₩]|(?<![a-z])(?:{_CODES}|dollars?|euros?|pounds?|cents?)\b")
_FIGURE = re.compile(
    rf"""(?:[$€£¥₹₩\#]\s?|\b(?:{_CODES})\s?|(?<!\w))
    (?:\d+(?:[.,:/]\d+)*
      |(?:{"|".join(_SPELLED)}|(?:thir|four|fif|six|seven|eigh|nine)teen|twice|tenfold
         |(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:{_LARGE})s?)\b
       (?![ ](?:\w+[ ])?(?:steps|ways|plans|things|reasons|parts)\b))
    (?:\s?(?:[%€£×★]|(?:percent|{_LARGE}|{_CODES}|dollars?|euros?|pounds?|cents?)\b)|[a-z]+\b)*\+?
    """,  # noqa: RUF001
    re.IGNORECASE | re.VERBOSE,
)
_FREE = re.compile(r"(?<![\w-])(?<!feel )free(?![\w-]| (?:from|up)\b)", re.IGNORECASE)
_ADDRESS = re.compile(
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


def _amount(figure: str) -> str:
    """The same for `$1,200.00` and `$ 1200`, or for `twelve` and `12`."""
    text = "".join(figure.casefold().replace("percent", "%").split())
    text = re.sub(r",(?=\d{3}\b)|\.00\b", "", text)
    return _SPELLED.get(text, text)


def _prices(text: str) -> set[str]:
    amounts = {_amount(each) for each in _FIGURE.findall(text) if _MONEY.search(each.casefold())}
    return amounts | ({"free"} if _FREE.search(text) else set())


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
        for figure in _FIGURE.finditer(self.brief):
            topics.setdefault(_amount(figure[0]), set()).update(_topic(self.brief, figure, 3))
        return topics

    def says(self, phrase: str) -> bool:
        """Whether the brief has these words in this order, whatever their case and punctuation."""
        return bool(words := _words(phrase)) and f" {' '.join(words)} " in self._flat

    def has_address(self, address: str) -> bool:
        return any(
            address.casefold().rstrip("/") in (whole, re.sub(r"^https?://(www\.)?", "", whole))
            for whole in (each.casefold().rstrip("/") for each in _ADDRESS.findall(self.brief))
        )

    def has_price(self, plan: str, shown: Mapping[str, str]) -> bool:
        """`Free` is a price too, and a bare number is none. One plan cannot take another's."""
        if not (asked := _prices(price := shown[plan])):
            return not _FIGURE.search(price) and self.says(price)
        beside = {name: self._prices_beside(name, shown) for name in shown}
        taken = {each for name in shown for each in beside[name] & _prices(shown[name])}
        return asked <= (beside[plan] or _prices(self.brief) - taken) and not self.inventions(price)

    def _prices_beside(self, plan: str, plans: Iterable[str]) -> set[str]:
        """From the start of each clause that names a plan, to the next mention of any plan."""
        names = "|".join(map(re.escape, sorted(plans, key=len, reverse=True)))
        parts = re.split(rf"(?<!\w)({names})(?!\w)", self.brief, flags=re.IGNORECASE)
        return {
            price
            for before, name, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False)
            if name.casefold() == plan.casefold()
            for price in _prices(re.split(r"[,.;]\s|\n", before)[-1] + name + after)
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
        for match in _ADDRESS.finditer(text):
            if not self.has_address(match[0]):
                yield Invention(*match.span(), "email address" if "@" in match[0] else "link")

    def _phrases(self, text: str) -> Iterator[Invention]:
        for kind, pattern in (("quote", _QUOTED), ("claim", _CLAIM)):
            for match in pattern.finditer(text):
                if not self.says(match[0]):
                    yield Invention(*match.span(), kind)

    def _figures(self, text: str) -> Iterator[Invention]:
        """A number must count what it counts in the brief: 5 seats are not 5 awards."""
        for match in _FIGURE.finditer(text):
            known, topic = self._topics.get(_amount(match[0])), _topic(text, match, 2)
            money = _MONEY.search(match[0].casefold())
            if known is None or not (money or not topic or topic & known):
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
