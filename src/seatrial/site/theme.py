"""A look as CSS variables. Any two colours give a readable theme: lightness is ours to set."""

from seatrial.site.colour import Colour, contrast
from seatrial.site.content import Look

READABLE = 4.5
"""WCAG's level AA for text of any size."""
Tone = dict[str, str]
_AIM = READABLE + 0.2
_CREAM, _BLACK, _WHITE = Colour.of("#f3e6cf"), Colour(0.2, 0, 0), Colour(1, 0, 0)
FINISHES = {
    "crisp": ("4px", "3px", "1px solid var(--line)", "none"),
    "soft": ("18px", "10px", "1px solid var(--line)", "0 14px 34px -22px #0005"),
    "round": ("32px", "28px", "1px solid transparent", "0 20px 44px -28px #0005"),
    "bold": ("14px", "10px", "2px solid var(--ink)", "4px 4px 0 var(--ink)"),
}
"""The corners of cards and of buttons, the edge and the shadow."""


def _inks(look: Look) -> tuple[Colour, Colour, Colour]:
    """The brand's colour, its accent, and the one of them to make dark colours from.

    A darkened yellow or lime is mud, so such a brand is darkened through its accent.
    """
    brand, accent = Colour.of(look.brand_colour), Colour.of(look.accent_colour)
    muddy = brand.lightness > 0.75 and 1.2 < brand.hue < 2.4 and accent.lightness < brand.lightness
    return brand, accent, accent.at(accent.lightness, 0.2) if muddy else brand


def tones(look: Look) -> dict[str, Tone]:
    """The colours of each kind of section. Templates know no other colour for text."""
    brand, accent, shade = _inks(look)
    if look.paper == "dark":
        levels = {"page": (0.17, 0.22), "soft": (0.205, 0.25), "deep": (0.135, 0.21)}
        made = {
            name: _tone(shade.at(ground, 0.014), shade.at(card, 0.017), shade, brand, brand)
            for name, (ground, card) in levels.items()
        }
    else:
        paper, soft = {
            "white": (_WHITE, brand.at(0.972, 0.014 if shade is brand else 0.04)),
            "tinted": (brand.at(0.975, 0.014), brand.at(0.94, 0.034)),
            "cream": (_CREAM.at(0.975, 0.016), _CREAM.at(0.94, 0.028)),
        }[look.paper]
        card, depth = paper.at(0.997, 0.004), 0.05 if shade is brand else 0.015
        made = {
            "page": _tone(paper, card, shade, shade, brand),
            "soft": _tone(soft, card, shade, shade, brand),
            "deep": _tone(shade.at(0.23, depth), shade.at(0.28, depth), shade, accent, accent),
        }
    return made | {"brand": _brand_tone(brand, accent, shade)}


def _tone(ground: Colour, card: Colour, tint: Colour, accent: Colour, fill: Colour) -> Tone:
    dark = ground.is_dark
    ink, muted = (tint.at(0.97, 0.008), 0.77) if dark else (tint.at(0.21, 0.025), 0.46)
    button = _fill(fill.standing_out(3 if dark else 1.25, ground))
    colours = {
        "ground": ground,
        "card": card,
        "line": ground.at(ground.lightness + (0.115 if dark else -0.095)),
        "ink": ink.standing_out(_AIM, ground, card),
        "muted": tint.at(muted, 0.02).standing_out(_AIM, ground, card),
        "accent": accent.standing_out(_AIM, ground, card),
        "button": button,
        "on-button": (_WHITE if button.is_dark else ink.at(0.19)).standing_out(_AIM, button),
    }
    return {name: colour.code for name, colour in colours.items()}


def _brand_tone(brand: Colour, accent: Colour, shade: Colour) -> Tone:
    ground = _fill(brand, 6)
    ink, step = (_WHITE, -0.05) if ground.is_dark else (shade.at(0.21, 0.025), 0.05)
    ratio, card = contrast(accent.code, ground.code), ground.at(ground.lightness + step)
    text, fill = accent if ratio > 3.5 else ink, accent if ratio > 2 else ink
    muted = brand.at(0.93 if ground.is_dark else 0.3, 0.04).standing_out(_AIM, ground, card)
    return _tone(ground, card, shade, text, fill) | {"muted": muted.code}


def _fill(colour: Colour, ratio: float = _AIM) -> Colour:
    """A mid-tone carries no text well, so it moves to the nearer side."""
    return colour.standing_out(ratio + 0.3, _WHITE if colour.lightness < 0.66 else _BLACK)


def paints(look: Look) -> list[str]:
    """The art's colours, in the order that art.py names them."""
    brand, accent, shade = _inks(look)
    if look.paper == "dark":
        steps = (0.24, 0.03), (0.36, 0.07), (0.52, 0.11)
        backdrop, pale, middle = (shade.at(*step) for step in steps)
    else:
        backdrop, pale = accent.at(0.92, 0.055), brand.at(max(0.8, brand.lightness + 0.07), 0.09)
        middle = brand.at((pale.lightness + brand.lightness) / 2, 0.13)
    deep = (
        shade.at(0.2, 0.02) if look.paper == "dark" or shade is not brand else shade.at(0.27, 0.07)
    )
    colours = backdrop, pale, middle, brand, deep, accent, accent.at(0.975, 0.016)
    return [colour.code for colour in colours]
