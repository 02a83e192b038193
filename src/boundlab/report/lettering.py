"""A figure's type: its font and sizes, and text that is measured from the font and broken into lines that fit."""

import textwrap
from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font, LoadFlags
from matplotlib.mathtext import MathTextParser

from boundlab.report import theme
from boundlab.report.chart import Maths
from boundlab.report.words import code_point

LEADING = 1.15

#: Fonts that come with matplotlib, so that every machine draws the same figure, and the maths that goes with each.
_FONTS = {
    "serif": (("STIXGeneral", "DejaVu Sans"), "stix"),
    "cm": (("cmr10", "STIXGeneral", "DejaVu Sans"), "cm"),
    "sans": (("DejaVu Sans", "STIXGeneral"), "dejavusans"),
}


@dataclass(frozen=True)
class Lettering:
    """`size` is that of axis labels, in points."""

    font: str = "serif"
    size: float = 9

    @property
    def small(self) -> float:
        return self.size * 8 / 9

    @property
    def title(self) -> float:
        return self.size * 9.5 / 9

    @property
    def scale(self) -> float:
        """By how much margins grow with the letters."""
        return self.size / 9 * (1.08 if self.font == "sans" else 1)

    @property
    def line(self) -> float:
        """The height of a line of small text in inches, with room for a √."""
        return 1.38 * self.small / 72

    @property
    def rc(self) -> dict[Any, Any]:
        ticks = {"labelsize": self.small, "major.size": 2.5, "major.width": 0.6, "major.pad": 2}
        return {
            "font.family": list(_FONTS[self.font][0]),
            "font.size": self.size,
            "mathtext.fontset": _FONTS[self.font][1],
            "text.parse_math": False,
            "text.hinting": "none",
            "text.color": theme.INK,
            "axes.formatter.use_mathtext": True,
            "axes.titlesize": self.title,
            "axes.titley": 1.0,
            "axes.titlepad": 5,
            "axes.linewidth": 0.6,
            "axes.spines.top": False,
            "axes.spines.right": False,
            **{f"{axis}tick.{key}": value for axis in "xy" for key, value in ticks.items()},
            "pdf.fonttype": 42,
        }

    def width(self, text: str, size: float) -> float:
        """The width in inches of the longest line, at `size` points."""
        if isinstance(text, Maths):
            families, maths = _FONTS[self.font]
            properties = font_manager.FontProperties(family=list(families), size=size, math_fontfamily=maths)
            return MathTextParser("path").parse(text, 72, properties).width / 72
        ems = max(sum(_advance(self.font, letter) or 0 for letter in line) for line in text.split("\n"))
        return ems * size / 72

    def fitted(self, text: str, room: float, size: float, most: int) -> str:
        """`text` in at most `most` lines of `room` inches. A letter that the fonts lack shows its code point."""
        if isinstance(text, Maths):
            return text
        text = "".join(code_point(s) if _advance(self.font, s) is None else s for s in " ".join(text.split()))
        wrapped, letters = text, min(len(text), 200)
        while self.width(wrapped, size) > room and letters > 3:
            letters -= 1
            # No line breaks around an equals sign.
            lines = textwrap.wrap(text.replace(" = ", "\xa0=\xa0"), letters, break_on_hyphens=False)
            if len(lines) > most:
                # The end stays, since names that are alike tend to differ there.
                rest, half = " ".join(lines[most - 1 :]), (letters - 1) // 2
                lines[most - 1 :] = [f"{rest[:half]}…{rest[-half:]}"]
            wrapped = "\n".join(lines).replace("\xa0", " ")
        return wrapped

    def keywords(self, text: str) -> dict[str, Any]:
        """What matplotlib needs to print `text` as it is meant."""
        if isinstance(text, Maths):
            return {"parse_math": True}
        # Computer Modern has other signs in these letters' places.
        misprinted = self.font == "cm" and not set(text).isdisjoint('_<>|{}\\"^~')
        return {"parse_math": False} | ({"family": list(_FONTS["serif"][0])} if misprinted else {})


@cache
def _advance(font: str, letter: str) -> float | None:
    """A letter's width in ems, or None if no font has it."""
    for face in _faces(font):
        if letter.isprintable() and face.get_char_index(ord(letter)):
            return face.load_char(ord(letter), LoadFlags.NO_SCALE).horiAdvance / face.units_per_EM
    return None


@cache
def _faces(font: str) -> list[FT2Font]:
    return [
        FT2Font(font_manager.findfont(font_manager.FontProperties(family=[name]))) for name in _FONTS[font][0]
    ]
