"""Every text of a site held against the brief, with a placeholder for what it does not back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar
from unicodedata import category, normalize

from seatrial.core.text import plain
from seatrial.site.content import Document, Figure, Plan, Pricing, Quote, Site
from seatrial.site.facts import PLACEHOLDER, Facts
from seatrial.site.order import LONGEST_BRAND, UNNAMED, Order

T = TypeVar("T")
_JOINER = "\N{ZERO WIDTH JOINER}"
_CHOICES = ("look", "icon", "kind", "emphasis")
_COPIED = ("customers", "quotes", "figures", "price", "code", "action_link", "contact", "brand")
"""Fields with rules of their own. Any other text is prose."""


@dataclass(frozen=True)
class Removed:
    """Something that the model wrote and the brief does not back."""

    kind: str
    text: str


def _map(value: T, change: Callable[[str], str], skip: tuple[str, ...]) -> T:
    changed: Any = value
    if isinstance(value, str):
        changed = change(value)
    elif isinstance(value, tuple):
        changed = tuple(_map(each, change, skip) for each in value)
    elif is_dataclass(value):
        names = (each.name for each in fields(value) if each.name not in skip)
        changed = replace(changed, **{n: _map(getattr(value, n), change, skip) for n in names})
    result: T = changed
    return result


def reworded(site: Site, change: Callable[[str], str]) -> Site:
    return _map(site, change, _CHOICES + _COPIED)


def _prose(site: Site) -> list[str]:
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    reworded(site, collect)
    return texts


def tidied(site: Site) -> Site:
    """Without what could hide a word from these rules, or make a page invalid."""

    def tidy(text: str) -> str:
        kept = (c for c in plain(text) if c == _JOINER or category(c) not in ("Cf", "Cn", "Co"))
        # A joiner belongs within an emoji. Models write Markdown's bold, whatever they are told.
        text = re.sub(rf"(?<=[\w!-~]){_JOINER}+|{_JOINER}+(?=\w)", "", "".join(kept))
        return normalize("NFC", re.sub(r"\B\*\*(\w[^*]*)\*\*\B", r"\1", text)).strip()

    return _map(site, tidy, ())


def _facts(site: Site, order: Order) -> Facts:
    words = re.findall(r"(?<![\w@./-])[^\W\d_]+\b(?![@.]\w)", " ".join(_prose(site)))
    # A plan's name is the site's to choose.
    plans = [word.casefold() for plan in site.pricing.plans for word in plan.name.split()[:2]]
    return Facts(f"{order.brand}\n{order.brief}", frozenset((*filter(str.islower, words), *plans)))


def doubts(site: Site, order: Order) -> Iterator[tuple[str, list[str]]]:
    """Each piece of prose that goes beyond the brief, with the words that do."""
    facts = _facts(site, order)
    for text in dict.fromkeys(_prose(site)):
        if found := facts.inventions(text):
            yield text, [text[each.start : each.end] for each in found]


def branded(order: Order, site: Site) -> Order:
    """With a brand: its own, or else the one that the model found in the brief."""
    found = len(site.brand) <= LONGEST_BRAND and Facts(order.brief).says(site.brand)
    return Order.of(order.brand or (site.brand if found else UNNAMED), order.brief)


def honest(site: Site, order: Order) -> tuple[Site, tuple[Removed, ...]]:
    editor = _Editor(_facts(site, order), [])
    return editor.site(site), tuple(dict.fromkeys(editor.removed))


@dataclass(frozen=True)
class _Editor:
    facts: Facts
    removed: list[Removed]

    def site(self, site: Site) -> Site:
        site = reworded(site, self.prose)
        landing = replace(
            site.landing,
            customers=tuple(map(self.customer, site.landing.customers)),
            figures=tuple(map(self.figure, site.landing.figures)),
            quotes=tuple(map(self.quote, site.landing.quotes)),
        )
        return replace(
            site,
            landing=landing,
            pricing=self.pricing(site.pricing),
            action_link=self.address(site.action_link.removeprefix("mailto:")),
            contact=self.address(site.contact) if "@" in site.contact else "",
            docs=self.document(site.docs),
            terms=self.document(site.terms),
            privacy=self.document(site.privacy),
        )

    def blank(self, kind: str, text: str) -> str:
        if text and not PLACEHOLDER.fullmatch(text):
            self.removed.append(Removed(kind, text))
        return f"[{kind}]"

    def prose(self, text: str) -> str:
        kept, at = "", 0
        for each in self.facts.inventions(text):
            kept += text[at : each.start] + self.blank(each.kind, text[each.start : each.end])
            at = each.end
        # An invention within one of the model's own placeholders leaves one placeholder.
        return re.sub(r"\[[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)+\]", _unnested, kept + text[at:])

    def customer(self, name: str) -> str:
        return name if self.facts.has_customer(name) else self.blank("customer name", name)

    def quote(self, quote: Quote) -> Quote:
        words = re.sub(r'^["“«]\s*(.*?)\s*["”»]$', r"\1", quote.words)
        near = self.facts.around_quote(words)
        named = near and all(map(near.says, re.split(r",| at | of ", quote.author)))
        return Quote(
            words if near else self.blank("a customer's own words", words),
            quote.author if named else self.blank("their name", quote.author),
        )

    def figure(self, figure: Figure) -> Figure:
        found = self.facts.inventions(f"{figure.value} {figure.label}")
        backed = self.facts.says(figure.value) and all(i.start > len(figure.value) for i in found)
        if backed:
            return Figure(figure.value, self.prose(figure.label))
        value = self.blank("figure", figure.value)
        return Figure(value, self.blank("what it counts", figure.label))

    def pricing(self, pricing: Pricing) -> Pricing:
        shown = {plan.name: plan.price for plan in pricing.plans}
        return replace(pricing, plans=tuple(self.plan(plan, shown) for plan in pricing.plans))

    def plan(self, plan: Plan, shown: dict[str, str]) -> Plan:
        if not self.facts.has_price(plan.name, shown | {plan.name: plan.price}):
            return replace(plan, price=self.blank("price", plan.price))
        if not self.facts.has_period(f"{plan.price} {plan.period}"):
            return replace(plan, period=self.blank("period", plan.period))
        return plan

    def document(self, page: Document) -> Document:
        sections = (replace(each, code=self.code(each.code)) for each in page.sections)
        return replace(page, sections=tuple(sections))

    def code(self, code: str) -> str:
        brief = " ".join(self.facts.brief.split())
        backed = all(" ".join(line.split()) in brief for line in code.splitlines())
        return code if backed else self.blank("example", code)

    def address(self, text: str) -> str:
        if self.facts.has_address(text):
            return text
        self.blank("link", text)
        return ""


def _unnested(match: re.Match[str]) -> str:
    return f"[{match[0].replace('[', '').replace(']', '')}]"
