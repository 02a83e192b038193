"""Lays a chart out on a page and saves it. Sizes are in inches, and are computed rather than measured.

A panel is as wide as a paper's column. Legends stand under the axes, so they never cover data.
"""

import logging
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from boundlab.report import drawing, geometry, legend
from boundlab.report.chart import Chart, Panel
from boundlab.report.lettering import LEADING, Lettering

COLUMN = 3.25
_RIGHT = 0.12
_INDENT = 0.1
_NARROWEST, _LOWEST = 1.45, 0.6
_DPI = 200

# Computer Modern's files carry no date, of which embedding them would warn.
logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)


@dataclass(frozen=True)
class _Box:
    """A panel's axes, from the figure's top left. `margin` and `under` are the room for its labels."""

    panel: Panel
    title: str
    left: float
    bottom: float
    wide: float
    high: float
    margin: float
    under: float


def save(chart: Chart, folder: Path, stem: str) -> float:
    """Write `stem`.pdf and `stem`.png, the same bytes on every call, and return the width in inches."""
    with mpl.style.context(["default", lettering_of(chart).rc]):
        figure = layout(chart)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        picture.save(folder / f"{stem}.png", dpi=(_DPI, _DPI), compress_level=3)
        figure.savefig(folder / f"{stem}.pdf", metadata={"CreationDate": None, "Title": chart.title})
    return figure.get_figwidth()


def lettering_of(chart: Chart) -> Lettering:
    return Lettering(chart.sheet.font, chart.sheet.font_size)


def layout(chart: Chart) -> Figure:
    """The chart as a figure, with one legend if that serves every panel."""
    sheet, letters, count = chart.sheet, lettering_of(chart), len(chart.panels)
    legends = [drawing.entries(panel) if sheet.legend == "below" else [] for panel in chart.panels]
    shared = legend.merged(legends)
    across = 3 if shared is not None and count in (3, 5, 6) else min(2, count)
    width = sheet.width or COLUMN * min(2, across)
    if sheet.width:
        across = sheet.columns or int(width / (2 * letters.scale))
        across = max(1, min(across, count, int(width / _NARROWEST)))
        across = across if sheet.columns else -(-count // -(-count // across))
    high = min(0.54 * width / across + 0.25 * (across > 2), 2.6)
    places, lines, depth = _arranged(chart, legends, shared, width, across, high)
    if sheet.height:
        high = max(_LOWEST, high + (sheet.height - depth) / -(-count // across))
        places, lines, depth = _arranged(chart, legends, shared, width, across, high)

    figure = Figure((width, round(depth, 6)), dpi=_DPI)
    legend.draw(letters, figure, lines)
    for at in places:
        axes = figure.add_axes((at.left / width, 1 - at.bottom / depth, at.wide / width, at.high / depth))
        drawing.draw(letters, axes, at.panel, at.wide)
        x_label = letters.fitted(at.panel.x_label, at.wide + 2 * _RIGHT, letters.size, 1)
        y_label = _y_label(letters, at.panel, at.high)
        axes.set_title(at.title, linespacing=LEADING, **letters.keywords(at.title))
        axes.set_xlabel(x_label, **letters.keywords(x_label))
        axes.set_ylabel(y_label, linespacing=LEADING, va="top", **letters.keywords(y_label))
        axes.xaxis.set_label_coords(0.5, -(at.under - 0.21 * letters.scale) / at.high)
        axes.yaxis.set_label_coords(-(at.margin - 0.03) / at.wide, 0.5)
        if sheet.legend == "inside":
            options = {"fontsize": letters.small, "framealpha": 0.9, "edgecolor": "none", "labelspacing": 0.3}
            legend.inside(letters, axes, drawing.entries(at.panel), **options)
    return figure


def _arranged(
    chart: Chart,
    legends: list[list[legend.Entry]],
    shared: list[legend.Entry] | None,
    width: float,
    across: int,
    high: float,
) -> tuple[list[_Box], list[legend.Line], float]:
    """The places of the axes and of the legends' entries, and the figure's height."""
    letters, cell = lettering_of(chart), width / across
    margin = max(_room_left(letters, panel, high) for panel in chart.panels)
    wide = max(0.3, cell - margin - _RIGHT)
    places: list[_Box] = []
    lines: list[legend.Line] = []
    depth = 0.0
    for first in range(0, len(legends), across):
        row = chart.panels[first : first + across]
        titles = [letters.fitted(panel.title, wide + _RIGHT, letters.title, 3) for panel in row]
        rows = max(title.count("\n") + 1 if title else 0 for title in titles)
        depth += 0.08 + 0.165 * letters.scale * rows + high
        under = max(_room_under(letters, panel, wide) for panel in row)
        for column, (panel, title) in enumerate(zip(row, titles, strict=True)):
            places.append(_Box(panel, title, column * cell + margin, depth, wide, high, margin, under))
            if shared is None:
                left, room = column * cell + _INDENT, cell - _INDENT - _RIGHT
                lines += legend.column(letters, legends[first + column], left, depth + under, room)
        depth = max([depth + under, *(line.bottom + 0.04 for line in lines)])
    if shared:
        lines += legend.columns(letters, shared, 0.04, depth, width - 0.08)
        depth = max(line.bottom for line in lines) + 0.03
    return places, lines, depth


def _y_label(letters: Lettering, panel: Panel, high: float) -> str:
    return letters.fitted(panel.y_label, high + 0.12, letters.size, 2)


def _room_left(letters: Lettering, panel: Panel, high: float) -> float:
    """The width of the axis label and the tick labels."""
    numbers = max(
        (letters.width(label, letters.small) for label in geometry.vertical(panel).labels), default=0
    )
    rows = _y_label(letters, panel, high).count("\n") + bool(panel.y_label)
    return 0.17 + 1.1 * numbers + 0.145 * letters.scale * rows


def _room_under(letters: Lettering, panel: Panel, width: float) -> float:
    """The height of the tick labels and the axis label."""
    extra = max((label.count("\n") for label in drawing.category_labels(letters, panel, width)), default=0)
    return 0.42 * letters.scale + letters.line * (extra - (not panel.x_label))
