"""The theme, the looks of curves, and text that fits its room."""

import colorsys
import re
import textwrap
from dataclasses import dataclass
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from boundlab.report import formatting as fmt
from boundlab.report.figures.chart import Look

INK = "#1a1a1a"
GREY = "#666666"
RULE = "#e6e6e6"
PAPER = "#ffffff"
VACUOUS = "#f8efe4"
ALARM = "#b00020"

# The first are Okabe and Ito's, which colour-blind readers tell apart. Neighbours in the list differ most.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#b8479b", "#b58900", "#6a51c7", "#1aa3c4", "#8c564b"),
    *("#e8608a", "#6b8e23", "#24408e", "#e08a1e", "#1f6b5c", "#a583db", "#a3262a", "#607d8b"),
)
_MARKERS = ("s", "^", "D", "P", "<", "p", ">", "*", "h")
_MARKER_SIZES = {"s": 4.0, "D": 3.6, "*": 6.5, "o": 3.4}
#: Lengths of strokes and gaps, in line widths.
_DASHES = {"long": (7, 1.5), "dashed": (4, 2), "dashdot": (5, 1.3, 1, 1.3), "dotted": (1, 1.4)}
#: Fonts that come with matplotlib, so that every machine draws the same figure, and the maths that goes with each.
_FONTS = {
    "serif": (("STIXGeneral", "DejaVu Sans"), "stix"),
    "cm": (("cmr10", "STIXGeneral", "DejaVu Sans"), "cm"),
    "sans": (("DejaVu Sans", "STIXGeneral"), "dejavusans"),
}


def colour(look: Look) -> str:
    """No two positions share a colour: past the list, hues advance by the golden angle."""
    if not isinstance(look.colour, int):
        return look.colour or INK
    if look.colour < len(_COLOURS):
        return _COLOURS[look.colour]
    levels = colorsys.hls_to_rgb(look.colour * 0.381966 % 1, (0.32, 0.42, 0.37)[look.colour % 3], 0.65)
    return "#" + "".join(f"{round(255 * level):02x}" for level in levels)


def line(look: Look, is_joined: bool = True) -> dict[str, Any]:
    """A look as the keywords of a matplotlib line."""
    marker = "o" if look.marker is None else _MARKERS[look.marker % len(_MARKERS)]
    dashes = (0, _DASHES[look.dash]) if look.dash in _DASHES else "-"
    return {
        "color": colour(look),
        "linestyle": dashes if is_joined or not look.marked else "none",
        "linewidth": 1.7 if look.bold else 1.1,
        "marker": marker if look.marked else "none",
        "markersize": _MARKER_SIZES.get(marker, 4.8),
        "markerfacecolor": PAPER if look.hollow else colour(look),
        "markeredgecolor": colour(look),
        "markeredgewidth": 0.8,
    }


@dataclass(frozen=True)
class Theme:
    """`size` is that of axis labels, in points, and with `grid` horizontal lines stand for the ticks."""

    font: str = "serif"
    size: float = 9
    grid: bool = False

    @property
    def small(self) -> float:
        return self.size * 8 / 9

    @property
    def leading(self) -> float:
        """The height of a line, in inches."""
        return 1.2 * self.size / 72

    @property
    def rc(self) -> dict[Any, Any]:
        ticks = {"labelsize": self.small, "major.size": 2.5, "major.width": 0.6, "major.pad": 2, "color": INK}
        return {
            **{"axes.grid": self.grid, "xtick.bottom": not self.grid, "ytick.left": not self.grid},
            **{"axes.axisbelow": True, "lines.markersize": 4.8},
            **{f"{axis}tick.{key}": value for axis in "xy" for key, value in ticks.items()},
            **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], self.size),
            **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], INK),
            **{"axes.linewidth": 0.6, "axes.spines.top": False, "axes.spines.right": False},
            **{
                "axes.titley": 1.0,
                "axes.titlepad": 5,
                "axes.labelpad": 3,
                "axes.formatter.use_mathtext": True,
            },
            **{
                "axes.grid.axis": "y",
                "grid.color": RULE,
                "grid.linewidth": 0.6,
                "lines.solid_capstyle": "butt",
            },
            **{"legend.fontsize": self.small, "legend.frameon": False, "legend.labelspacing": 0.3},
            **{"legend.handlelength": 2.4, "legend.handletextpad": 0.5, "legend.columnspacing": 1.0},
            **{"legend.borderpad": 0.2, "legend.borderaxespad": 0.2},
            **{"font.family": list(_FONTS[self.font][0]), "mathtext.fontset": _FONTS[self.font][1]},
            **{"text.parse_math": False, "text.hinting": "none", "pdf.fonttype": 42, "svg.fonttype": "none"},
        }

    def width(self, text: str, size: float) -> float:
        """The width in inches of the longest line, at `size` points."""
        return (
            max(_ems(self.font, line, isinstance(text, fmt.Maths)) for line in text.split("\n")) * size / 72
        )

    def fitted(self, text: str, room: float, size: float, most: int) -> str:
        """`text` in at most `most` lines of `room` inches. A letter that the fonts lack shows its code point."""
        if isinstance(text, fmt.Maths):
            return text
        text = "".join(x if _has_glyph(self.font, x) else fmt.code_point(x) for x in " ".join(text.split()))
        wrapped, letters = text, len(text)
        while (width := self.width(wrapped, size)) > room and letters > 4:
            letters = max(4, min(letters - 1, int(letters * room / width) + 1))
            # No line breaks around an equals sign, or inside an interval.
            glued = text.replace(" = ", "\xa0=\xa0").replace(" [", "\xa0[").replace("slope ", "slope\xa0")
            lines = _wrapped(glued.replace(", −", ",\xa0−"), letters)
            if len(lines) > most:
                # The end stays, since names that are alike tend to differ there.
                rest, half = " ".join(lines[most - 1 :]), (letters - 1) // 2
                lines[most - 1 :] = [f"{rest[:half]}…{rest[-half:]}"]
            wrapped = "\n".join(lines).replace("\xa0", " ")
        return wrapped

    def write(self, artist: Text, text: str) -> None:
        """Make `artist` print `text` as it is meant."""
        artist.set(text=text, parse_math=isinstance(text, fmt.Maths))
        # Computer Modern has other signs in these letters' places.
        if self.font == "cm" and not isinstance(text, fmt.Maths) and not set(text).isdisjoint('_<>|{}\\"^~'):
            artist.set_fontfamily(_FONTS["serif"][0])


def _wrapped(text: str, letters: int) -> list[str]:
    """A word that is longer than a line, such as a model's name, breaks after an underscore or a hyphen if it can."""
    words = (re.sub(r"(?<=\w[_-])", "\v", word) if len(word) > letters else word for word in text.split(" "))
    lines = textwrap.wrap(" ".join(words), letters, break_on_hyphens=False, replace_whitespace=False)
    return [line.replace("\v", "") for line in lines]


@cache
def _ems(font: str, text: str, is_maths: bool) -> float:
    families, maths = _FONTS[font]
    properties = font_manager.FontProperties(family=list(families), style="normal", weight="normal", size=1)
    properties.set_math_fontfamily(maths)
    return text_to_path.get_text_width_height_descent(text, properties, is_maths)[0] if text else 0.0


@cache
def _has_glyph(font: str, letter: str) -> bool:
    files = (font_manager.findfont(font_manager.FontProperties(family=[name])) for name in _FONTS[font][0])
    return letter.isprintable() and any(
        font_manager.get_font(file).get_char_index(ord(letter)) for file in files
    )
