"""What a figure shows: tidy frames of points, with their labels. Nothing here knows of matplotlib."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from boundlab.analysis.slopes import CONFIDENCE, fit_slope
from boundlab.report import formatting as fmt
from boundlab.report.frames import Experiment, View, batches

SLOPES = f"Slopes are fitted to logarithms, and their intervals have the level {CONFIDENCE:.0%}."

#: Of a curve that has a marker for each run.
MOST_POINTS = 500

_MOST_PANELS = 6
_MOST_PAGES = 4
#: Axes that follow one run through its training, whose points are not independent.
_STAGES = ("passes", "checkpoint")


@dataclass(frozen=True)
class Look:
    """How a curve is told from the others. `colour` and `marker` are positions in the theme; None is plain ink.

    A colour that the user chose is text, such as #0072b2.
    """

    colour: int | str | None = None
    marker: int | None = None
    dash: str = "solid"
    hollow: bool = False
    bold: bool = False
    marked: bool = True


def points(
    x: ArrayLike,
    y: ArrayLike,
    lower: ArrayLike = math.nan,
    upper: ArrayLike = math.nan,
    diverged: ArrayLike = 0,
) -> pd.DataFrame:
    """A row for each place: a value or NaN, the ends of its band, and how many runs diverged there."""
    columns = np.broadcast_arrays(*(np.asarray(each, float) for each in (x, y, lower, upper, diverged)))
    return pd.DataFrame(np.column_stack(columns), columns=["x", "y", "lower", "upper", "diverged"])


def slope(view: View, x: ArrayLike, y: ArrayLike, errors: ArrayLike | None = None) -> str:
    """The slope on logarithmic scales, if there is one; given standard `errors`, with its interval."""
    if not view.is_logarithmic or view.axis in _STAGES or (fit := fit_slope(x, y, errors)) is None:
        return ""
    return fmt.slope(fit.slope) if errors is None else fmt.slope(fit.slope, fit.low, fit.high)


@dataclass(frozen=True, eq=False)
class Curve:
    label: str
    points: pd.DataFrame
    look: Look = Look()
    band: str = ""
    """What `lower` and `upper` are, such as "99% interval"."""
    slope: str = ""
    bound: str | None = None
    """The name of the bound that is drawn."""

    def with_slope(self, view: View, errors: ArrayLike | None = None) -> "Curve":
        return replace(self, slope=slope(view, self.points["x"], self.points["y"], errors))

    @property
    def legend(self) -> str:
        return fmt.joined([self.label, self.slope and f"slope {self.slope}"])


@dataclass(frozen=True, kw_only=True, eq=False)
class Panel:
    """One pair of axes. With `categories`, a curve's x are positions in that list and no lines join them."""

    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    log_x: bool = False
    log_y: bool = False
    categories: list[str] = field(default_factory=list)
    trivial: pd.DataFrame | None = None
    """Points above which a bound is vacuous."""
    marks: dict[str, float] = field(default_factory=dict)
    """Named places on the horizontal axis, such as where two bounds cross."""
    x_limits: tuple[float, float] | None = None
    y_limits: tuple[float, float] | None = None
    scattered: bool = False
    """Whether each marker is a separate run."""

    @classmethod
    def on(cls, view: View, y_label: str, curves: list[Curve], **options: Any) -> "Panel":
        """A panel on the view's axis, by default with logarithmic scales."""
        options = {"title": view.title, "log_x": view.is_logarithmic, "log_y": True, **options}
        return cls(
            x_label=fmt.axis(view.axis or ""),
            y_label=y_label,
            curves=curves,
            categories=view.categories,
            **options,
        )

    @property
    def is_joined(self) -> bool:
        return not (self.categories or self.scattered)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Every point, with the name of its curve."""
        named = [curve.points.assign(band=curve.band, curve=curve.label) for curve in self.curves]
        frame = pd.concat(named or [points([], []).assign(band="", curve="")], ignore_index=True)
        if self.categories:
            frame["x"] = [self.categories[int(x)] for x in frame["x"]]
        frame = frame.assign(panel=self.title, x_axis=self.x_label, y_axis=self.y_label)
        return frame[["panel", "curve", "x_axis", "x", "y_axis", "y", "lower", "upper", "band", "diverged"]]


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """A figure's size in inches and its type. What is None follows from the panels."""

    width: float | None = None
    height: float | None = None
    columns: int | None = None
    font: str = "serif"
    font_size: float = 9
    legend: str | bool = "below"
    note: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Chart:
    """One figure. `name` holds the words of its file name."""

    name: tuple[str, ...]
    title: str
    caption: str
    panels: list[Panel]
    sheet: Sheet = Sheet()

    @property
    def bounds(self) -> list[str]:
        """The names of the bounds that are drawn."""
        drawn = (curve.bound for panel in self.panels for curve in panel.curves if curve.bound)
        return list(dict.fromkeys(drawn))

    def pages(self) -> list["Chart"]:
        """This chart without its empty panels, split evenly into a few figures that each fit a page."""
        panels = [panel for panel in self.panels if panel.curves]
        caption, most = self.caption, _MOST_PANELS * _MOST_PAGES
        if len(panels) > most:
            caption += f" Only the first {most} of {len(panels)} panels are drawn; the tables have the rest."
        parts = batches(panels[:most], _MOST_PANELS)
        if len(parts) <= 1:
            return [replace(self, panels=part) for part in parts]
        return [
            Chart(
                name=(*self.name, f"part-{number}"),
                title=f"{self.title} ({number} of {len(parts)})",
                caption=caption,
                panels=part,
            )
            for number, part in enumerate(parts, start=1)
        ]


def spans(curves: Iterable[Curve], factor: float, column: str = "y") -> bool:
    """Whether the curves' positive values reach over more than this factor."""
    values = np.concatenate([[], *(curve.points[column] for curve in curves)])
    values = values[values > 0]
    return bool(len(values) and values.min() < values.max() / factor)


def are_positive(curves: Iterable[Curve], column: str = "y") -> bool:
    return not any((curve.points[column] <= 0).any() for curve in curves)


def thinning_note(panels: Iterable[Panel]) -> str:
    if all(len(curve.points) <= MOST_POINTS for panel in panels for curve in panel.curves):
        return ""
    return f"Of more than {MOST_POINTS} points, only that many are drawn, evenly spread."


def credit(experiment: Experiment, datasets: Iterable[str]) -> str:
    """A caption's sentence on where the data came from, and which copy of it was read."""
    said = []
    for name in dict.fromkeys(datasets):
        if about := experiment.results.datasets.get(name):
            parts = [about["credit"].rstrip(".")] if about["credit"] else []
            for path, digest in list(about["files"].items())[:3]:
                file = path.rpartition("/")[2]
                naming = parts.pop() if parts and parts[-1].endswith((f" {file}", f"/{file}")) else file
                parts.append(f"{naming}, SHA-256 {digest[:8]}")
            said.append(f"{name} ({'; '.join(parts)})" if parts else name)
    return f"Data: {fmt.listed(said)}." if said else ""
