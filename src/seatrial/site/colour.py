"""Colours in OKLCH, where a change of lightness keeps the hue, and WCAG's contrast ratio."""

import math
from dataclasses import dataclass, replace

Triple = tuple[float, ...]
# Björn Ottosson's Oklab: linear sRGB to cone responses, those to Lab, and both ways back.
_CONES = (0.412221, 0.536333, 0.051446), (0.211903, 0.6807, 0.107397), (0.088302, 0.281719, 0.62998)
_LAB = (0.210454, 0.793618, -0.004072), (1.978, -2.428592, 0.450594), (0.025904, 0.78277, -0.808676)
_FROM_LAB = (1, 0.396338, 0.215804), (1, -0.105561, -0.063854), (1, -0.089484, -1.291486)
_RGB = (4.076742, -3.307712, 0.23097), (-1.268438, 2.609757, -0.34132), (-0.0042, -0.70342, 1.70762)


def _times(matrix: tuple[Triple, ...], vector: Triple) -> Triple:
    return tuple(sum(a * b for a, b in zip(row, vector, strict=True)) for row in matrix)


def _linear(code: str) -> Triple:
    channels = (byte / 255 for byte in bytes.fromhex(code[1:]))
    return tuple(c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)


def contrast(one: str, other: str) -> float:
    dark, light = sorted(_times(((0.2126, 0.7152, 0.0722),), _linear(c))[0] for c in (one, other))
    return (light + 0.05) / (dark + 0.05)


@dataclass(frozen=True)
class Colour:
    lightness: float
    chroma: float
    hue: float
    """In radians."""

    @classmethod
    def of(cls, code: str) -> "Colour":
        lightness, a, b = _times(_LAB, tuple(map(math.cbrt, _times(_CONES, _linear(code)))))
        return cls(lightness, math.hypot(a, b), math.atan2(b, a))

    def at(self, lightness: float, most_chroma: float = 1) -> "Colour":
        return Colour(min(1, max(0, lightness)), min(self.chroma, most_chroma), self.hue)

    @property
    def code(self) -> str:
        """As #rrggbb, with as much of its chroma as a screen can show."""
        lab = self.lightness, self.chroma * math.cos(self.hue), self.chroma * math.sin(self.hue)
        rgb = _times(_RGB, tuple(cone**3 for cone in _times(_FROM_LAB, lab)))
        if self.chroma > 0.002 and not all(-0.002 <= c <= 1.002 for c in rgb):
            return replace(self, chroma=self.chroma * 0.9).code
        curved = (12.92 * c if c <= 0.0031308 else 1.055 * c ** (1 / 2.4) - 0.055 for c in rgb)
        return "#" + bytes(min(255, max(0, round(c * 255))) for c in curved).hex()

    @property
    def is_dark(self) -> bool:
        return contrast(self.code, "#ffffff") > contrast(self.code, "#000000")

    def standing_out(self, ratio: float, *grounds: "Colour") -> "Colour":
        """The nearest lightness that has this contrast with grounds, all dark or all light."""
        step, codes, colour = 0.01 if grounds[0].is_dark else -0.01, [g.code for g in grounds], self
        for _ in range(100):
            if min(contrast(colour.code, code) for code in codes) >= ratio:
                break
            colour = colour.at(colour.lightness + step)
        return colour
