"""Draws one panel on matplotlib's axes, and says what its legend must list."""

import re
import unicodedata
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from boundlab.report import geometry, theme, ticks
from boundlab.report.chart import Curve, Panel
from boundlab.report.geometry import Axis
from boundlab.report.legend import Entry
from boundlab.report.lettering import LEADING, Lettering
from boundlab.report.words import number

_FLAG: dict[str, Any] = {
    "linestyle": "none",
    "markersize": 5.0,
    "markeredgewidth": 0.8,
    "markerfacecolor": "white",
    "color": theme.INK,
}
_FLAGS: dict[str, dict[str, Any]] = {
    "below": _FLAG | {"marker": "v"},
    "above": _FLAG | {"marker": "$\\uparrow$", "markersize": 6.0, "markeredgewidth": 0.5},
    "diverged": _FLAG | {"marker": "x", "markeredgewidth": 1.3, "color": theme.ALARM},
}
_MARK: dict[str, Any] = {"color": theme.GREY, "linewidth": 0.7, "linestyle": (0, (1, 2))}


def entries(panel: Panel) -> list[Entry]:
    """The panel's curves, then whichever special symbols it uses."""
    return [
        *(Entry(curve.label, _style(panel, curve), curve.slope) for curve in panel.curves),
        *(Entry(mark.label, {**_MARK, "marker": "none"}) for mark in panel.marks),
        *(Entry(geometry.FLAGS[flag], _FLAGS[flag]) for flag in geometry.flags(panel)),
    ]


def category_labels(letters: Lettering, panel: Panel, width: float) -> list[str]:
    """The categories, wrapped to share an axis of `width` inches."""
    return [
        letters.fitted(name, width / len(panel.categories), letters.small, 4) for name in panel.categories
    ]


def draw(letters: Lettering, axes: Axes, panel: Panel, width: float) -> None:
    """Draw all but the titles and the legend, on axes that are `width` inches wide."""
    across, up = geometry.horizontal(panel), geometry.vertical(panel)
    axes.set(xscale="log" if across.log else "linear", yscale="log" if up.log else "linear")
    for drawn, axis in ((axes.xaxis, across), (axes.yaxis, up)):
        drawn.set_minor_locator(NullLocator())
        drawn.set_ticks(axis.places, list(map(_raised, axis.labels)), parse_math=True)
    if panel.categories:
        names = category_labels(letters, panel, width)
        for text, name in zip(axes.set_xticklabels(names, linespacing=LEADING), names, strict=True):
            text.set(**letters.keywords(name))
    axes.set(xlim=(across.low, across.high), ylim=(up.low, up.high))
    if (edge := geometry.shade(panel, across, up)) is not None:
        axes.fill_between(*edge, up.high, color=theme.VACUOUS, linewidth=0, zorder=0)
        x, side = (0.015, "left") if edge[1][0] < edge[1][-1] else (0.985, "right")
        axes.text(
            x, 0.985, "vacuous", transform=axes.transAxes, ha=side, va="top", size=letters.small, c=theme.GREY
        )
    for mark in panel.marks:
        axes.axvline(mark.x, **_MARK)
    for curve in geometry.placed(panel):
        _draw_curve(letters, axes, panel, curve, up)
        for flag, places in geometry.flagged(panel, curve).items():
            style: dict[str, Any] = _FLAGS[flag] | (
                {} if flag == "diverged" else {"color": theme.colour(curve.look)}
            )
            heights = np.full(len(places), geometry.flag_height(panel, flag))
            axes.plot(places, heights, transform=axes.get_xaxis_transform(), zorder=4, **style)


def _raised(label: str) -> str:
    """A power of ten in mathtext, whose exponents are larger than Unicode's."""
    found = re.fullmatch("(.*10)([⁻⁰¹²³⁴-⁹]+)", label)
    if found is None:
        return label
    base, exponent = found[1].replace("×", r"{\times}"), unicodedata.normalize("NFKC", found[2])
    return f"${base}^{{{exponent}}}$".replace("−", "-")


def _style(panel: Panel, curve: Curve) -> dict[str, Any]:
    return theme.style(curve.look) | (
        {} if panel.is_joined or not curve.look.marked else {"linestyle": "none"}
    )


def _draw_curve(letters: Lettering, axes: Axes, panel: Panel, curve: Curve, up: Axis) -> None:
    style = _style(panel, curve)
    shown = ticks.drawable(curve.y, panel.log_y)
    y = np.where(shown, curve.y, np.nan)
    if len(y) > 12 and panel.is_joined and shown.all():
        style["markevery"] = len(y) // 8
    axes.plot(curve.x, y, label=curve.label, zorder=2 if curve.band is None else 3, **style)
    if curve.band is not None and shown.any():
        lower, upper = (np.where(shown, np.clip(end, up.low, up.high), np.nan) for end in curve.band)
        alone = geometry.unjoined(panel, shown)
        if alone.any():
            axes.vlines(curve.x[alone], lower[alone], upper[alone], color=style["color"], linewidth=0.8)
        if (shown & ~alone).any():
            axes.fill_between(curve.x, lower, upper, color=style["color"], alpha=0.13, linewidth=0, zorder=1)
    if panel.print_values:
        for place, top, value in zip(curve.x, y if curve.band is None else curve.band[1], y, strict=True):
            if np.isfinite(value):
                height = np.fmax(top, value) + 0.03 * (up.high - up.low)
                axes.text(place, height, number(value, 2), ha="center", size=letters.small - 0.5)
