"""The one renderer: it draws a panel on matplotlib's axes, for a paper, for the page, or for the caller."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from boundlab.report import formatting as fmt
from boundlab.report.figures import style
from boundlab.report.figures.chart import MOST_POINTS, Curve, Panel
from boundlab.report.figures.style import Theme

#: What a legend says of a curve or a symbol, and the keywords of its line.
Entry = tuple[str, dict[str, Any]]

#: Values beyond this are drawn as off the scale.
_LARGEST = 1e100
_BELOW, _ABOVE, _DIVERGED = (
    "zero or negative: below a log axis",
    "infinite or off the scale",
    "runs diverged here",
)
_FLAG = {"linestyle": "none", "markersize": 5.0, "markeredgewidth": 0.8, "markerfacecolor": style.PAPER}
_FLAGS: dict[str, dict[str, Any]] = {
    _BELOW: _FLAG | {"marker": "v", "color": style.INK},
    _ABOVE: _FLAG | {"marker": "2", "markersize": 8.0, "color": style.INK},
    _DIVERGED: _FLAG | {"marker": "x", "markeredgewidth": 1.3, "color": style.ALARM},
}
_MARK: dict[str, Any] = {"color": style.GREY, "linewidth": 0.7, "linestyle": (0, (1, 2)), "marker": "none"}


def draw(ax: Axes, panel: Panel, theme: Theme, width: float) -> None:
    """Draw all but the title, the axis labels and the legend, on axes that are about `width` inches wide.

    Every artist of a bound has that bound's name as its `gid`.
    """
    ax.set(xscale="linear", yscale="linear")  # a band that reaches below zero is kept whole
    curves = _side_by_side(panel)
    for curve in curves:
        earlier = {*ax.lines, *ax.collections}
        _draw_curve(ax, panel, curve)
        for artist in {*ax.lines, *ax.collections} - earlier:
            artist.set_gid(curve.bound)
    _set_scales(ax, panel, curves)
    for place in panel.marks.values():
        ax.axvline(place, **_MARK)
    _shade(ax, panel, theme)
    _set_ticks(ax.yaxis)
    _set_ticks(ax.xaxis)
    if panel.categories:
        names = categories(panel, theme, width)
        ax.set_xticks(range(len(names)), names)
        for artist, name in zip(ax.get_xticklabels(), names, strict=True):
            theme.write(artist, name)
    elif not panel.scattered:
        _tick_the_places(ax, np.unique(np.concatenate([[], *(x.points["x"] for x in curves)])), theme, width)


def categories(panel: Panel, theme: Theme, width: float) -> list[str]:
    return [
        theme.fitted(name, 0.9 * width / len(panel.categories), theme.small, 4) for name in panel.categories
    ]


def entries(panel: Panel) -> list[Entry]:
    return [(curve.legend, style.line(curve.look, panel.is_joined)) for curve in panel.curves] + symbols(
        panel
    )


def symbols(panel: Panel) -> list[Entry]:
    """The entries of whatever the panel draws besides its curves."""
    return [(label, _MARK) for label in panel.marks] + [(flag, _FLAGS[flag]) for flag in _flags(panel)]


def legend(parent: Any, listed: Sequence[Entry], theme: Theme, **options: Any) -> Legend:
    """Matplotlib's legend, on a figure or on axes."""
    made = parent.legend([Line2D([], [], **line) for _, line in listed], ["" for _ in listed], **options)
    for artist, (label, _) in zip(made.get_texts(), listed, strict=True):
        theme.write(artist, label)
    return made


def _side_by_side(panel: Panel) -> list[Curve]:
    """The curves, each moved aside so that the points of one category do not cover each other."""
    if not panel.categories:
        return panel.curves
    moved, step = [], min(0.12, 0.7 / max(1, len(panel.curves)))
    for rank, curve in enumerate(panel.curves):
        shift = step * (rank - (len(panel.curves) - 1) / 2)
        moved.append(replace(curve, points=curve.points.assign(x=curve.points["x"] + shift)))
    return moved


def _is_drawable(values: Any, log: bool) -> Any:
    return (values < _LARGEST) & (values > (1 / _LARGEST if log else -_LARGEST))


def _draw_curve(ax: Axes, panel: Panel, curve: Curve) -> None:
    line, points = style.line(curve.look, panel.is_joined), curve.points
    shown = _is_drawable(points["y"].to_numpy(), panel.log_y) & _is_drawable(
        points["x"].to_numpy(), panel.log_x
    )
    if panel.scattered and curve.look.marked:
        import seaborn as sns  # it takes longer to import than most figures take to draw

        faces = {
            "facecolor": line["markerfacecolor"],
            "edgecolor": line["color"],
            "linewidth": 0.6,
            "alpha": 0.8,
        }
        dots = {"marker": line["marker"], "s": line["markersize"] ** 2, "label": curve.label}
        drawn = points.iloc[fmt.spread_out(list(np.flatnonzero(shown)), MOST_POINTS)]
        sns.scatterplot(drawn, x="x", y="y", ax=ax, legend=False, **dots, **faces)
    else:
        line |= {"label": curve.label, "zorder": 2 if curve.bound else 3}
        line["markevery"] = len(points) // 8 if len(points) > 12 and panel.is_joined else None
        places = np.flatnonzero(shown)
        for stretch in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
            if len(stretch):
                _draw_stretch(ax, curve, points.iloc[stretch], line, panel.is_joined and len(stretch) > 1)
    for flag, places in _flagged(panel, curve).items():
        height = 0.035 if flag == _BELOW else 0.96 if panel.trivial is None else 0.87
        look = _FLAGS[flag] | ({} if flag == _DIVERGED else {"color": line["color"]})
        ax.plot(places, np.full(len(places), height), transform=ax.get_xaxis_transform(), zorder=4, **look)


def _draw_stretch(
    ax: Axes, curve: Curve, points: pd.DataFrame, line: dict[str, Any], is_joined: bool
) -> None:
    """Points with no hole between them. Those that a line joins get a band, and others a bar."""
    spread: dict[str, Any] = {"alpha": 0.15, "linewidth": 0} if is_joined else {"linewidth": 0.8}
    x, y, lower, upper = points.to_numpy().T[:4]
    ax.plot(x, y, **line)
    if curve.band:
        ends = (np.clip(np.where(np.isnan(end), y, end), -_LARGEST, _LARGEST) for end in (lower, upper))
        fill = ax.fill_between if is_joined else ax.vlines
        fill(x, *ends, color=line["color"], **spread)


def _flagged(panel: Panel, curve: Curve) -> dict[str, np.ndarray]:
    """For each kind of point that has no place on the vertical axis, where the curve has such points."""
    x, y, _, _, diverged = curve.points.to_numpy().T
    where = {_BELOW: (y <= 1 / _LARGEST) & panel.log_y, _ABOVE: y >= _LARGEST, _DIVERGED: diverged > 0}
    return {flag: x[chosen] for flag, chosen in where.items() if chosen.any()}


def _flags(panel: Panel) -> list[str]:
    used = {flag for curve in panel.curves for flag in _flagged(panel, curve)}
    return [flag for flag in _FLAGS if flag in used]


def _set_scales(ax: Axes, panel: Panel, curves: list[Curve]) -> None:
    """The limits leave room for the flags and for the word "vacuous"."""
    x, y, lower, upper, _ = np.vstack([np.empty((0, 5)), *(curve.points.to_numpy() for curve in curves)]).T
    # On a log axis a deviation can reach almost to zero, which must not squash the curves.
    heights = [y, np.maximum(lower, y / 5) if panel.log_y else lower, upper]
    heights += [] if panel.trivial is None else [panel.trivial["y"].to_numpy()]
    flags = _flags(panel)
    above = 0.05 + (0 if panel.trivial is None else 0.1) + (0.11 if {*flags} - {_BELOW} else 0)
    across = (-0.5, len(panel.categories) - 0.5) if panel.categories else _limits(x, panel.log_x, 0.05, 0.05)
    up = _limits(np.concatenate(heights), panel.log_y, 0.14 if _BELOW in flags else 0.05, above)
    ax.set(xlim=panel.x_limits or across, ylim=panel.y_limits or up)
    ax.set(xscale=_scale(panel.log_x), yscale=_scale(panel.log_y))


def _scale(log: bool) -> Literal["log", "linear"]:
    return "log" if log else "linear"


def _limits(values: np.ndarray, log: bool, below: float, above: float) -> tuple[float, float]:
    if not len(values := values[_is_drawable(values, log)]):
        return 0.1, 1.0
    low, high = np.log10([values.min(), values.max()]) if log else (values.min(), values.max())
    middle, length = (low + high) / 2, max(high - low, 0.2 if log else 1e-4 * abs(high)) or 1.0
    low, high = middle - (0.5 + below) * length, middle + (0.5 + above) * length
    return (10**low, 10**high) if log else (low, high)


def _shade(ax: Axes, panel: Panel, theme: Theme) -> None:
    (left, right), top = ax.get_xlim(), ax.get_ylim()[1]
    if panel.trivial is None or panel.trivial["y"].min() >= top:
        return
    x, level = panel.trivial.to_numpy().T[:2]
    if panel.categories:
        x, level = np.ravel([x - 0.5, x + 0.5], "F"), np.repeat(level, 2)
    x, level = (
        np.r_[min(left, x[0]), x, max(right, x[-1])],
        np.minimum(np.r_[level[0], level, level[-1]], top),
    )
    ax.fill_between(x, level, top, color=style.VACUOUS, linewidth=0, zorder=0)
    place, side = (0.015, "left") if level[0] < level[-1] else (0.985, "right")
    ax.text(
        place, 0.985, "vacuous", transform=ax.transAxes, ha=side, va="top", size=theme.small, color=style.GREY
    )


class _Labels(ticker.Formatter):
    """Decimals if all the labels of an axis are short, else powers of ten. Both are plain text in any font."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}"

    def format_ticks(self, values: Any) -> list[str]:
        low, high = sorted(self.axis.get_view_interval()) if self.axis else (-np.inf, np.inf)
        rounded = [0.0 if abs(x) < 1e-9 * (high - low) and low <= 0 else x for x in values]
        are_short = all(x == 0 or 0.999e-3 <= abs(x) < 1e5 for x in rounded if low <= x <= high)
        return [_decimal(x) if are_short or x == 0 else _power(x) for x in rounded]


def _decimal(value: float) -> str:
    return np.format_float_positional(value, 7, fractional=False, trim="-").replace("-", "−")


def _power(value: float) -> str:
    mantissa, exponent = f"{value:.5e}".split("e")
    return fmt.power("" if float(mantissa) == 1 else f"{float(mantissa):g}", int(exponent))


def _set_ticks(axis: Axis) -> None:
    """Matplotlib's locators, with more than the powers of ten on a short logarithmic axis."""
    low, high = axis.get_view_interval()
    locator: ticker.Locator = ticker.MaxNLocator("auto", steps=[1, 2, 5, 10])
    if axis.get_scale() == "log" and high > 8 * low:
        decades = np.log10(high / low)
        subs = (1, 2, 5) if decades < 1.5 else (1, 3) if decades < 3 else (1,)
        locator = ticker.LogLocator(subs=subs, numticks=None if decades > 6 else 9)
    axis.set(major_locator=locator, major_formatter=_Labels(), minor_locator=ticker.NullLocator())


def _tick_the_places(ax: Axes, places: np.ndarray, theme: Theme, width: float) -> None:
    """Label the swept values themselves, if they are few, short and far enough apart."""
    left, right = ax.get_xlim()
    places = places[(left <= places) & (places <= right)]
    if not 0 < len(places) <= 8 or max(map(len, labels := list(map(_decimal, places)))) > 7:
        return
    along = ax.xaxis.get_transform().transform(np.r_[left, places, right])
    gaps = width * np.diff(along[1:-1]) / (along[-1] - along[0])
    widths = np.array([theme.width(label, theme.small) for label in labels])
    if (gaps > (widths[1:] + widths[:-1]) / 2 + 0.06).all():
        ax.set_xticks(places, labels)
