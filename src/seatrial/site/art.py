"""Abstract pictures as inline SVG. Nothing that a model wrote goes into their markup."""

import math
from collections.abc import Callable, Iterator
from random import Random

from markupsafe import Markup

from seatrial.site.content import Motif

BACKDROP, PALE, MIDDLE, BRAND, DEEP, ACCENT, LIGHT = range(7)
"""Each is the class `fN` as a fill and `sN` as a stroke, in the theme's `--art-N`."""
Shapes = Iterator[str]

_TILES = (
    "M0 0a100 100 0 0 1 100 100H0z",
    "M0 50a50 50 0 0 0 100 0a50 50 0 0 0-100 0",
    "M0 50a50 50 0 0 1 100 0zm0 50a50 50 0 0 1 100 0z",
    "M0 0q100 0 100 100Q0 100 0 0",
    "M0 0a100 100 0 0 1 100 100H55A55 55 0 0 0 0 45z",
    "M50 0q0 50 50 50q-50 0-50 50q0-50-50-50q50 0 50-50",
    "M0 0l50 50L0 100zm50 0l50 50l-50 50z",
)
_TILE_PAINTS = (
    *((BRAND, LIGHT), (ACCENT, DEEP), (DEEP, PALE), (BACKDROP, BRAND)),
    *((PALE, DEEP), (LIGHT, ACCENT), (BRAND, ACCENT)),
)


def _disc(paint: int, x: float, y: float, radius: float, more: str = "") -> str:
    return f'<circle class="f{paint}" cx="{x:.0f}" cy="{y:.0f}" r="{radius:.0f}"{more}/>'


def _tiles(dice: Random, width: int, height: int) -> Shapes:
    columns, side = width // 200, 200
    shapes, paints = dice.sample(_TILES, len(_TILES)), dice.sample(_TILE_PAINTS, len(_TILE_PAINTS))
    for row in range(height // side):
        for column in range(columns):
            ground, figure = paints[(column + 3 * row) % len(paints)]
            place = f"translate({column * side} {row * side}) scale(2)"
            yield f'<g transform="{place} rotate({dice.randrange(4) * 90} 50 50)">'
            yield f'<path class="f{ground}" d="M0 0h100v100H0z"/>'
            yield f'<path class="f{figure}" d="{shapes[(2 * column + row) % len(shapes)]}"/></g>'


def _hills(dice: Random, width: int, height: int) -> Shapes:
    # In a wide picture, cards stand in the middle or on the right.
    x, y = width * (dice.uniform(0.66, 0.74) if width < 2 * height else 0.2), height * 0.3
    for radius, opacity in ((0.36, 0.14), (0.26, 0.24), (0.17, 1)):
        yield _disc(ACCENT, x, y, height * radius, f' opacity="{opacity}"')
    for layer, paint in enumerate((PALE, MIDDLE, BRAND, DEEP)):
        level, step = height * (0.42 + 0.15 * layer), width // (width // 420 + 1 + layer % 2) + 1
        rises = [(-1) ** (n + layer) * dice.uniform(0.03, 0.09) * height for n in range(9)]
        ridge = [(n * step, level + rises[n]) for n in range(width // step + 2)]
        curves = "".join(f"S{x - step // 2} {y:.0f} {x} {y:.0f}" for x, y in ridge[1:])
        yield f'<path class="f{paint}" d="M0 {ridge[0][1]:.0f}{curves}V{height}H0z"/>'


def _orbits(dice: Random, width: int, height: int) -> Shapes:
    x, y = width // 2, height // 2
    yield f'<path class="f{DEEP}" d="M0 0h{width}v{height}H0z"/>'
    for radius in (380, 290, 200, 110):
        yield _disc(BRAND, x, y, radius, ' opacity=".13"')
    for ring, radius in enumerate(range(110, width * 6 // 10, 90)):
        circle, paint = f'cx="{x}" cy="{y}" r="{radius}"', (BRAND, ACCENT, MIDDLE)[ring % 3]
        turn = dice.randrange(360)
        yield f'<circle class="s{MIDDLE}" {circle} opacity=".5"/>'
        yield f'<g transform="rotate({turn} {x} {y})"><circle class="s{paint}" {circle} '
        yield f'stroke-width="7" stroke-dasharray="{dice.randrange(140, 320)} {radius * 2}"/>'
        yield _disc(LIGHT, x + radius, y, 9) + "</g>"
    yield _disc(ACCENT, x, y, 36)


def _ribbons(dice: Random, width: int, height: int) -> Shapes:
    yield f'<path class="f{DEEP}" d="M0 0h{width}v{height}H0z"/>'
    for paint, way in ((ACCENT, -1), (BRAND, 1)):
        start, end, swing = dice.uniform(0.2, 0.4), dice.uniform(0.2, 0.4), dice.uniform(0.7, 1)
        lines = ""
        for line in range(-9, 10):
            levels = start + line * 0.03, -swing + line * 0.012, swing - line * 0.05, -end
            a, b, c, d = (round(height * (0.5 + way * level)) for level in levels)
            lines += f"M0 {a}C{width * 2 // 5} {b} {width * 3 // 5} {c} {width} {d + line * 16}"
        yield f'<path class="s{paint}" stroke-width="1.6" d="{lines}"/>'
        yield f'<path class="s{paint}" stroke-width="46" opacity=".14" d="{lines}"/>'


def _garden(dice: Random, width: int, height: int) -> Shapes:
    yield _disc(LIGHT, width * dice.uniform(0.3, 0.7), height * 0.45, height * 0.36)
    for number, x in enumerate(range(80, width, 160)):
        top = height * (dice.uniform(0.17, 0.3) if number % 2 else dice.uniform(0.4, 0.55))
        green, tall = (BRAND, DEEP, MIDDLE)[number % 3], round(height - top)
        yield f'<g transform="translate({x} {top:.0f}) rotate({dice.randint(-5, 5)})">'
        yield f'<path class="s{green}" stroke-width="6" d="M0 0v{tall + 20}"/>'
        pair = "q0-74 74-74q0 74-74 74q0-74-74-74q0 74 74 74"
        leaves = "".join(f"M0 {y}{pair}" for y in range(150, tall + 70, 92))
        yield f'<path class="f{green}" d="{leaves}"/>{_bloom(number)}</g>'


def _bloom(number: int) -> str:
    if number % 2 == 0:
        paint = (ACCENT, PALE)[number // 2 % 2]
        return f'<path class="f{paint}" d="M-46-60l26 20L0-68l20 28l26-20v36a46 46 0 0 1-92 0z"/>'
    angles = (n * math.tau / 7 for n in range(8))
    first, *rest = (f"{44 * math.sin(angle):.0f} {-44 * math.cos(angle):.0f}" for angle in angles)
    petals = "".join(f"A21 21 0 1 1 {point}" for point in rest)
    return f'<path class="f{ACCENT}" d="M{first}{petals}"/>{_disc(DEEP, 0, 0, 20)}'


_MOTIFS: dict[Motif, Callable[[Random, int, int], Shapes]] = {
    "tiles": _tiles,
    "hills": _hills,
    "orbits": _orbits,
    "ribbons": _ribbons,
    "garden": _garden,
}


def _svg(shapes: str, width: int, height: int) -> Markup:
    """It fills the element around it, and is cropped to fit."""
    frame = f'viewBox="0 0 {width} {height}" preserveAspectRatio="xMidYMid slice"'
    return Markup(f'<svg class="art" {frame} aria-hidden="true">{shapes}</svg>')


def picture(motif: Motif, seed: str, width: int, height: int) -> Markup:
    return _svg("".join(_MOTIFS[motif](Random(seed), width, height)), width, height)


def emblem(outline: str, *, warm: bool) -> Markup:
    """A quiet ground for a card: an icon, very large, in two corners."""
    ground, figure = (BACKDROP, ACCENT) if warm else (PALE, BRAND)
    shapes = f'<path class="f{ground}" d="M0 0h800v600H0z"/>'
    shapes += _disc(figure, 130 if warm else 670, 520, 250)
    place = f"translate({470 if warm else 40} -20) scale(12) rotate({12 if warm else -12} 12 12)"
    return _svg(f'{shapes}<path class="s{figure}" transform="{place}" d="{outline}"/>', 800, 600)
