"""What a figure shows, as plain records that know nothing of matplotlib."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

_MOST_PANELS = 6
_MOST_PAGES = 4


Item = TypeVar("Item")


def batches(items: list[Item], most: int) -> list[list[Item]]:
    """The items in order, in as few lists of at most `most` as can be, of nearly equal lengths."""
    count = -(-len(items) // most)
    return [items[-(-i * len(items) // count) : -(-(i + 1) * len(items) // count)] for i in range(count)]


@dataclass(frozen=True)
class Look:
    """How a curve is told from the others. `colour` and `marker` are positions in the theme; None is black.

    A colour that the user chose is text, such as #0072b2.
    """

    colour: int | str | None = None
    marker: int | None = None
    dash: str = "solid"
    hollow: bool = False
    bold: bool = False
    marked: bool = True


class Maths(str):
    """Text in which the user asked for maths between dollar signs. Any other text is printed as it is."""


@dataclass(frozen=True, kw_only=True)
class Curve:
    """Values `y` at positions `x`, all arrays of shape (points,). NaN in `y` leaves a hole."""

    label: str
    x: np.ndarray
    y: np.ndarray
    look: Look = Look()
    band: tuple[np.ndarray, np.ndarray] | None = None
    """The lower and upper ends of a deviation, interval or bracket, if the curve was measured."""
    diverged: np.ndarray | None = None
    """How many runs diverged at each position."""
    slope: str = ""
    """The fitted slope, as the legend prints it."""
    bound: str | None = None
    """The name of the bound that is drawn."""


@dataclass(frozen=True)
class Mark:
    """A place on the horizontal axis, such as where two bounds cross."""

    label: str
    x: float


@dataclass(frozen=True, kw_only=True)
class Panel:
    """One pair of axes. With `categories`, a curve's x are positions in that list and no lines join them."""

    title: str
    x_label: str
    y_label: str
    curves: list[Curve]
    log_x: bool = False
    log_y: bool = False
    categories: list[str] = field(default_factory=list)
    trivial: tuple[np.ndarray, np.ndarray] | None = None
    """Positions, and the level at each above which a bound is vacuous."""
    marks: list[Mark] = field(default_factory=list)
    print_values: bool = False
    """Whether each point has its value written beside it, on an axis that starts at zero."""
    x_limits: tuple[float, float] | None = None
    y_limits: tuple[float, float] | None = None
    scattered: bool = False
    """Whether the points are separate runs, which no line joins."""

    @property
    def is_joined(self) -> bool:
        return not (self.categories or self.scattered)


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """A figure's size in inches and its type. What is None follows from the panels."""

    width: float | None = None
    height: float | None = None
    columns: int | None = None
    font: str = "serif"
    font_size: float = 9
    legend: str | bool = "below"


@dataclass(frozen=True, kw_only=True)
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
        return list(
            dict.fromkeys(curve.bound for panel in self.panels for curve in panel.curves if curve.bound)
        )

    def pages(self) -> list["Chart"]:
        """This chart without its empty panels, split evenly into a few figures that each fit a page."""
        panels = [panel for panel in self.panels if panel.curves]
        caption, most = self.caption, _MOST_PANELS * _MOST_PAGES
        if len(panels) > most:
            caption += f" Only the first {most} of {len(panels)} panels are drawn; the tables have the rest."
            panels = panels[:most]
        count = -(-len(panels) // _MOST_PANELS)
        if count <= 1:
            return [replace(self, panels=panels)] * count
        size = 2 * -(-len(panels) // (2 * count))
        return [
            Chart(
                name=(*self.name, f"part-{part + 1}"),
                title=f"{self.title} ({part + 1} of {count})",
                caption=caption,
                panels=panels[part * size : (part + 1) * size],
            )
            for part in range(count)
        ]
