"""What the model writes. It reads these docstrings and descriptions, and it writes no markup."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from seatrial.site.icons import ICONS

# An unknown icon gets a plain one, as it is not worth one of the two calls.
Icon = Annotated[str, Meta(extra_json_schema={"enum": list(ICONS)})]
Colour = Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}$", max_length=7, description="As #rrggbb.")]
Label = Annotated[str, Meta(pattern=r"\S", max_length=80, description="One to four words.")]
Line = Annotated[str, Meta(pattern=r"\S", max_length=200, description="At most ten words.")]
Text = Annotated[str, Meta(pattern=r"\S", max_length=700, description="One to three sentences.")]
Copied = Annotated[str, Meta(max_length=700, description="Copied from the brief, or empty.")]
Typeface = Literal["modern", "technical", "editorial", "elegant", "friendly", "playful", "poster"]
Motif = Literal["tiles", "hills", "orbits", "ribbons", "garden"]


@dataclass(frozen=True)
class Look:
    brand_colour: Colour
    accent_colour: Colour
    paper: Literal["white", "tinted", "cream", "dark"]
    typeface: Typeface
    finish: Literal["crisp", "soft", "round", "bold"]
    motif: Motif
    mark: Icon
    hero: Literal["split", "centred", "poster"]
    features: Literal["bento", "columns", "ledger"]
    steps: Literal["cards", "timeline"]
    plans: Literal["cards", "rows"]


@dataclass(frozen=True)
class Row:
    icon: Icon
    text: Line
    tag: Annotated[str, Meta(max_length=40, description="A word or two, such as a status.")] = ""


@dataclass(frozen=True)
class Glimpse:
    """A small drawing of the product in use. In a chat, the customer and the product take turns."""

    kind: Literal["list", "flow", "chat"]
    title: Label
    rows: Annotated[tuple[Row, ...], Meta(min_length=2, max_length=4)]


@dataclass(frozen=True)
class Point:
    icon: Icon
    title: Line
    text: Text


@dataclass(frozen=True)
class Question:
    question: Line
    answer: Text


@dataclass(frozen=True)
class Quote:
    words: Copied
    author: Copied


@dataclass(frozen=True)
class Figure:
    value: Annotated[str, Meta(max_length=30, description="A number from the brief.")]
    label: Line


@dataclass(frozen=True)
class Landing:
    eyebrow: Line
    headline: Line
    emphasis: Annotated[str, Meta(description="The words of the headline to set in colour.")]
    lead: Text
    glimpse: Glimpse
    statement: Annotated[Text, Meta(description="Why the product exists, in about 30 words.")]
    steps_heading: Line
    steps: Annotated[tuple[Point, ...], Meta(min_length=2, max_length=4)]
    questions: Annotated[tuple[Question, ...], Meta(min_length=1, max_length=6)]
    closing: Annotated[Line, Meta(description="The invitation at the foot of each page.")]
    customers: Annotated[tuple[Copied, ...], Meta(max_length=8)] = ()
    figures: Annotated[tuple[Figure, ...], Meta(max_length=4)] = ()
    quotes: Annotated[tuple[Quote, ...], Meta(max_length=2)] = ()


@dataclass(frozen=True)
class Highlight(Point):
    details: Annotated[tuple[Line, ...], Meta(min_length=1, max_length=4)]
    glimpse: Glimpse


@dataclass(frozen=True)
class Features:
    heading: Line
    lead: Text
    highlights: Annotated[tuple[Highlight, ...], Meta(min_length=2, max_length=3)]
    more_heading: Line
    more: Annotated[tuple[Point, ...], Meta(min_length=2, max_length=6)]


@dataclass(frozen=True)
class Plan:
    name: Label
    price: Annotated[str, Meta(max_length=40, description="From the brief, or `[price]`.")]
    period: Annotated[str, Meta(max_length=60, description="Such as `a month`, or empty.")]
    text: Text
    includes: Annotated[tuple[Line, ...], Meta(min_length=1, max_length=7)]
    featured: bool = False


@dataclass(frozen=True)
class Pricing:
    heading: Line
    lead: Text
    plans: Annotated[tuple[Plan, ...], Meta(min_length=1, max_length=4)]
    questions: Annotated[tuple[Question, ...], Meta(min_length=1, max_length=6)]


@dataclass(frozen=True)
class About:
    heading: Line
    lead: Text
    story: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=5)]
    values: Annotated[tuple[Point, ...], Meta(min_length=2, max_length=4)]


@dataclass(frozen=True)
class Section:
    heading: Line
    paragraphs: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=3)]
    steps: Annotated[tuple[Text, ...], Meta(max_length=6)] = ()
    code: Copied = ""


@dataclass(frozen=True)
class Document:
    lead: Text
    sections: Annotated[tuple[Section, ...], Meta(min_length=2, max_length=8)]


@dataclass(frozen=True)
class Site:
    """The look and all the text of the site."""

    look: Look
    tagline: Line
    action: Annotated[Label, Meta(description="The words on the main button.")]
    action_link: Annotated[Copied, Meta(description="A URL or email from the brief, or empty.")]
    contact: Annotated[Copied, Meta(description="An email address from the brief, or empty.")]
    landing: Landing
    features: Features
    pricing: Pricing
    about: About
    docs: Document
    terms: Document
    privacy: Document
    brand: Annotated[Copied, Meta(description="Only if no brand is given: its name.")] = ""


@dataclass(frozen=True)
class Rewrite:
    number: int
    text: Text


@dataclass(frozen=True)
class Rewrites:
    """New wording for the numbered texts."""

    texts: tuple[Rewrite, ...]
