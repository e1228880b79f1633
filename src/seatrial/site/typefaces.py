"""Type from the reader's own fonts. Each stack names Apple's, Windows's, Android's and Linux's."""

from dataclasses import dataclass

from seatrial.site.content import Typeface

# `system-ui` is left out: on Linux it is often DejaVu Sans, which is far wider than the rest.
_SANS = (
    '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Noto Sans", "Liberation Sans", '
    "sans-serif"
)
_GROTESQUE = '"Helvetica Neue", Inter, "Nimbus Sans", Arial, "Liberation Sans", sans-serif'
_MONO = (
    'ui-monospace, Menlo, "Cascadia Mono", Consolas, "JetBrains Mono", "Noto Sans Mono", '
    '"Liberation Mono", monospace'
)
_OLD_STYLE = '"Iowan Old Style", "Palatino Linotype", P052, "Noto Serif", "Liberation Serif", serif'
_BOOK = 'Charter, "Sitka Text", Cambria, "Noto Serif", P052, "Liberation Serif", serif'
_DIDONE = (
    'Didot, "Bodoni MT", "Sitka Banner", "Noto Serif Display", C059, "Liberation Serif", serif'
)
_GEOMETRIC = f'"Avenir Next", "Century Gothic", "Trebuchet MS", "URW Gothic", {_SANS}'
_PLUMP = f'ui-rounded, "Arial Rounded MT Bold", "Cooper Black", "URW Bookman", {_SANS}'
_CONDENSED = (
    '"Avenir Next Condensed", Impact, sans-serif-condensed, "Roboto Condensed", '
    '"Nimbus Sans Narrow", "Liberation Sans Narrow", sans-serif'
)


@dataclass(frozen=True)
class Pairing:
    display: str
    weight: int
    tracking: str
    scale: float = 1
    leading: float = 1.06
    spacing: str = "normal"
    """Between words."""
    case: str = "none"
    emphasis: str = "normal"
    body: str = _SANS
    label: str = _SANS


PAIRINGS: dict[Typeface, Pairing] = {
    "modern": Pairing(_GROTESQUE, 700, "-.04em", leading=1.02, body=_GROTESQUE, label=_GROTESQUE),
    "technical": Pairing(_MONO, 600, "-.055em", 0.86, 1.12, spacing="-.2em", label=_MONO),
    "editorial": Pairing(_OLD_STYLE, 400, "-.025em", 1.04, emphasis="italic", body=_BOOK),
    "elegant": Pairing(_DIDONE, 400, "-.03em", 1.04, emphasis="italic", body=f"Optima, {_SANS}"),
    "friendly": Pairing(_GEOMETRIC, 700, "-.03em", 0.96, body=f'"Avenir Next", {_SANS}'),
    "playful": Pairing(_PLUMP, 900, "-.03em", 0.92, 1.1, body=f"ui-rounded, {_SANS}"),
    "poster": Pairing(_CONDENSED, 700, "-.015em", 1.12, 0.98, case="uppercase"),
}
