"""The colours, markers and dashes of curves, for figures and the page alike."""

import colorsys
from typing import Any

from boundlab.report.chart import Look

INK = "#1a1a1a"
GREY = "#666666"
VACUOUS = "#f8efe4"
ALARM = "#b00020"

# The first are Okabe and Ito's, which colour-blind readers tell apart. Neighbours in the list differ most.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#b8479b", "#b58900", "#6a51c7", "#1aa3c4", "#8c564b"),
    *("#e8608a", "#6b8e23", "#24408e", "#e08a1e", "#1f6b5c", "#a583db", "#a3262a", "#607d8b"),
)
MARKERS = ("s", "^", "D", "P", "<", "p", ">", "*", "h")
_MARKER_SIZES = {"s": 4.0, "D": 3.6, "*": 6.5, "o": 3.4}
#: Lengths of strokes and gaps, in line widths.
DASHES = {"solid": (), "long": (7, 1.5), "dashed": (4, 2), "dashdot": (5, 1.3, 1, 1.3), "dotted": (1, 1.4)}


def colour(look: Look) -> str:
    """No two positions share a colour: past the list, hues advance by the golden angle."""
    if not isinstance(look.colour, int):
        return look.colour or INK
    if look.colour < len(_COLOURS):
        return _COLOURS[look.colour]
    levels = colorsys.hls_to_rgb(look.colour * 0.381966 % 1, (0.32, 0.42, 0.37)[look.colour % 3], 0.65)
    return "#" + "".join(f"{round(255 * level):02x}" for level in levels)


def marker(look: Look) -> str:
    """Matplotlib's name for the look's marker."""
    return "o" if look.marker is None else MARKERS[look.marker % len(MARKERS)]


def style(look: Look) -> dict[str, Any]:
    """A look as the keywords of a matplotlib line."""
    return {
        "color": colour(look),
        "linestyle": (0, DASHES[look.dash]) if DASHES[look.dash] else "-",
        "linewidth": 1.7 if look.bold else 1.1,
        "marker": marker(look) if look.marked else "none",
        "markersize": _MARKER_SIZES.get(marker(look), 4.8),
        "markerfacecolor": "white" if look.hollow else colour(look),
        "markeredgecolor": colour(look),
        "markeredgewidth": 0.8,
    }
