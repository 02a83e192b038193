"""A chart as a figure for a paper, or one of its panels on the caller's axes. Sizes are in inches.

Matplotlib's constrained layout places the axes. Legends stand under them, so that they never cover data.
"""

import logging
import math
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import rcParams, transforms
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from PIL import Image
from pydantic import ValidationError

from boundlab.errors import InputError, first_problem
from boundlab.report.figures import draw, style
from boundlab.report.figures.chart import Chart, Panel
from boundlab.report.figures.custom import shape
from boundlab.report.figures.spec import FigureSpec
from boundlab.report.figures.style import Theme
from boundlab.report.frames import ResultsView

COLUMN = 3.25
#: A figure so tall leaves room for its caption in a text height of nine inches.
_TALLEST = 7.5
_NARROWEST, _LOWEST = 1.45, 0.6
_DPI = 200

# Computer Modern's files carry no date, of which embedding them would warn.
logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)


def save(chart: Chart, folder: Path, stem: str) -> float:
    """Write `stem`.pdf and `stem`.png, the same bytes on every call, and return the width."""
    with matplotlib.style.context(["default", theme_of(chart).rc]):
        canvas = FigureCanvasAgg(figure := laid_out(chart))
        canvas.draw()
        picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        picture.save(folder / f"{stem}.png", dpi=(_DPI, _DPI), compress_level=3)
        figure.savefig(folder / f"{stem}.pdf", metadata={"CreationDate": None, "Title": chart.title})
    return figure.get_figwidth()


def theme_of(chart: Chart) -> Theme:
    return Theme(chart.sheet.font, chart.sheet.font_size)


def laid_out(chart: Chart) -> Figure:
    """The chart as a figure, with one legend if that serves every panel. Call it under the chart's theme."""
    sheet, theme = chart.sheet, theme_of(chart)
    shared = _shared_entries(chart.panels) if sheet.legend == "below" else []
    width, columns = _width_and_columns(chart, shared is not None)
    rows, cell = math.ceil(len(chart.panels) / columns), width / columns
    wide, high = max(0.5, cell - 4 * theme.leading), min(0.54 * cell + (0.25 if columns > 2 else 0), 2.6)
    figure = Figure((width, rows * high), dpi=_DPI)
    FigureCanvasAgg(figure)
    grid, around = figure.add_gridspec(rows, columns), [0.0] * rows
    for i, panel in enumerate(chart.panels):
        ax = figure.add_subplot(grid[i])
        draw.draw(ax, panel, theme, wide)
        theme.write(ax.title, theme.fitted(panel.title, wide, theme.size, 3))
        theme.write(ax.xaxis.label, theme.fitted(panel.x_label, wide + 0.1, theme.size, 2))
        ticks = max(map(_lines, draw.categories(panel, theme, wide)), default=1)
        under = 0.08 + theme.leading * (ticks + _lines(ax.get_xlabel()))
        if sheet.legend == "inside":
            draw.legend(ax, draw.entries(panel), theme, frameon=True, framealpha=0.9, edgecolor="none")
        elif shared is None:
            under = _legend_under(ax, panel, theme, (i % columns) / columns, cell, under)
        around[i // columns] = max(
            around[i // columns], 0.16 + under + theme.leading * _lines(ax.get_title())
        )
    foot = _foot(figure, shared or [], sheet.note, theme)
    wanted = sheet.height or min(foot + sum(around) + rows * high, _TALLEST)
    high = max(_LOWEST, (wanted - foot - sum(around)) / rows)
    figure.set_figheight(height := round(foot + sum(around) + rows * high, 3))
    for ax, panel in zip(figure.axes, chart.panels, strict=True):
        theme.write(ax.yaxis.label, theme.fitted(panel.y_label, high + 0.1, theme.size, 3))
    ConstrainedLayoutEngine(rect=(0, foot / height, 1, 1 - foot / height), hspace=0, wspace=0).execute(figure)
    for ax in figure.axes:
        # The last bits of the solver's answer change from one process to the next.
        ax.set_position(tuple(np.round(ax.get_position().bounds, 4)))
    return figure


def _width_and_columns(chart: Chart, shares_legend: bool) -> tuple[float, int]:
    sheet, count = chart.sheet, len(chart.panels)
    if sheet.width is None:
        return COLUMN * min(2, count), 3 if shares_legend and count in (3, 5, 6) else min(2, count)
    fit = sheet.columns or int(sheet.width / (sheet.font_size / 4.5))
    columns = max(1, min(fit, count, int(sheet.width / _NARROWEST)))
    return sheet.width, columns if sheet.columns else math.ceil(count / math.ceil(count / columns))


def _lines(text: str) -> int:
    return len(text.splitlines())


def _shared_entries(panels: list[Panel]) -> list[draw.Entry] | None:
    """One legend for all panels, or None if a look or a label means different things in two of them."""
    shared: list[draw.Entry] = []
    for panel in panels:
        earlier = list(shared)
        for label, line in (entry for entry in draw.entries(panel) if entry not in earlier):
            if any(label == other or line == its_line for other, its_line in earlier):
                return None
            shared.append((label, line))
    return shared


def _fitted(listed: list[draw.Entry], room: float, theme: Theme) -> list[draw.Entry]:
    return [
        (theme.fitted(label, room - 4 * theme.small / 72, theme.small, 4), line) for label, line in listed
    ]


def _legend_under(ax: Axes, panel: Panel, theme: Theme, left: float, room: float, under: float) -> float:
    """Hang the panel's own legend `under` inches below its axes, and return how far below them it ends."""
    figure: Any = ax.figure
    below = transforms.offset_copy(ax.transAxes, figure, y=-under)
    anchor = transforms.blended_transform_factory(figure.transFigure, below)
    listed = _fitted(draw.entries(panel), room - 0.05, theme)
    legend = draw.legend(ax, listed, theme, loc="upper left", bbox_to_anchor=(left, 0), bbox_transform=anchor)
    # The layout would narrow the axes to the legend's width, so it is shown an invisible point in its place.
    legend.set_in_layout(False)
    depth = under + 0.05 + legend.get_window_extent().height / _DPI
    end = transforms.offset_copy(ax.transAxes, figure, y=-depth)
    ax.add_artist(Line2D([0.5, 0.51], [0, 0.01], transform=end, clip_on=False, linestyle="none"))
    return depth


def _foot(figure: Figure, listed: list[draw.Entry], note: str, theme: Theme) -> float:
    """Put the note and the shared legend at the figure's foot, and return the height that they take."""
    width, inches, height = figure.get_figwidth(), figure.dpi_scale_trans, 0.0
    if note:
        text = figure.text(width / 2, 0.03, "", transform=inches, ha="center", va="bottom", color=style.GREY)
        text.set_fontsize(theme.small)
        theme.write(text, theme.fitted(note, width - 0.1, theme.small, 8))
        height = 0.05 + text.get_window_extent().height / _DPI
    if listed := _fitted(listed, width - 0.05, theme):
        needs = [theme.width(label, theme.small) + 3.9 * theme.small / 72 for label, _ in listed]
        fitting = (k for k in range(len(listed), 1, -1) if sum(map(max, np.array_split(needs, k))) < width)
        anchor = {"bbox_to_anchor": (width / 2, height), "bbox_transform": inches}
        legend = draw.legend(figure, listed, theme, loc="lower center", ncols=next(fitting, 1), **anchor)
        height += 0.03 + legend.get_window_extent().height / _DPI
    return height


def plot(
    results: ResultsView, target: str | None = None, x: str | None = None, ax: Axes | None = None, **keys: Any
) -> Axes:
    """Draw bounds against what they bound, and return the axes.

    `keys` are those of an entry of `figures:`. If they leave several data sets or models, the first that has one of
    the user's bounds is drawn, and the title names it. `dataset=` and `model=` are short for `where`.
    """
    where = {key: keys.pop(key) for key in ("dataset", "model") if key in keys} | keys.pop("where", {})
    try:
        spec = FigureSpec.model_validate(keys | {"target": target, "x": x, "where": where})
    except ValidationError as error:
        raise InputError(first_problem(error, lambda _: FigureSpec.model_fields)) from None
    if spec.experiment is None:
        sweeping = (name for name, each in results.config["experiments"].items() if x in each["sweep"])
        spec = spec.model_copy(update={"experiment": next(sweeping, None)})
    metrics = [
        column.removeprefix("test_") for column in results.tables["runs"] if column.startswith("test_")
    ]
    shaped = shape(results, spec, metrics)
    panel = shaped.chart.panels[next((i for i, each in enumerate(shaped.comparisons) if each.has_own), 0)]
    if not panel.curves:
        wanted = shaped.spec.y or shaped.spec.target
        raise InputError(f"{shaped.spec.experiment} has no bound or observation for {wanted}")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    theme = Theme("sans", rcParams["font.size"])
    draw.draw(ax, panel, theme, ax.bbox.width / ax.figure.dpi)
    for artist, text in (
        (ax.title, panel.title),
        (ax.xaxis.label, panel.x_label),
        (ax.yaxis.label, panel.y_label),
    ):
        theme.write(artist, text)
    if spec.legend:
        draw.legend(ax, draw.entries(panel), theme, fontsize="small")
    return ax
