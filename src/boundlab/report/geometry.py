"""Where things stand in a panel, the same in a PDF and on the page: limits, ticks, and points off the scale."""

from dataclasses import dataclass, replace

import numpy as np

from boundlab.report import ticks
from boundlab.report.chart import Curve, Panel

#: What a legend says of each kind of point that has no place on the vertical axis.
FLAGS = {
    "below": "zero or negative: below a log axis",
    "above": "infinite or off the scale",
    "diverged": "runs diverged here",
}


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool
    places: list[float]
    labels: list[str]

    def share(self, values: np.ndarray | float) -> np.ndarray:
        """How far along the axis each value lies, from 0 to 1."""
        scale = np.log if self.log else np.asarray
        return (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low))


def flagged(panel: Panel, curve: Curve) -> dict[str, np.ndarray]:
    """For each of the flags that the curve needs, the positions that get it."""
    where = {
        "below": (curve.y <= 1 / ticks.LARGEST) & panel.log_y,
        "above": curve.y >= ticks.LARGEST,
        "diverged": np.zeros(len(curve.x), bool) if curve.diverged is None else curve.diverged > 0,
    }
    return {flag: curve.x[chosen] for flag, chosen in where.items() if chosen.any()}


def flags(panel: Panel) -> list[str]:
    used = {flag for curve in panel.curves for flag in flagged(panel, curve)}
    return [flag for flag in FLAGS if flag in used]


def flag_height(panel: Panel, flag: str) -> float:
    """As a share of the vertical axis."""
    return 0.035 if flag == "below" else 0.96 if panel.trivial is None else 0.87


def placed(panel: Panel) -> list[Curve]:
    """The curves, with the points that share a category set side by side."""
    moved = [replace(curve, x=curve.x.astype(float)) for curve in panel.curves]
    for place in range(len(panel.categories)):
        here = [curve for curve in moved if (curve.x == place).any()]
        step = min(0.3 if panel.print_values else 0.12, 0.7 / max(1, len(here)))
        for rank, curve in enumerate(here):
            curve.x[curve.x == place] += step * (rank - (len(here) - 1) / 2)
    return moved


def unjoined(panel: Panel, shown: np.ndarray) -> np.ndarray:
    """Which of the points that are shown have no line to a neighbour, and so get a bar in place of a band."""
    joined = np.r_[False, shown[:-1]] | np.r_[shown[1:], False]
    return shown & (~joined | (not panel.is_joined))


def horizontal(panel: Panel) -> Axis:
    if count := len(panel.categories):
        return Axis(-0.5, count - 0.5, False, list(range(count)), panel.categories)
    x = np.concatenate([[], *(curve.x for curve in panel.curves)]).astype(float)
    left, right = panel.x_limits or ticks.limits(x, panel.log_x, 0.05, 0.05)
    if panel.scattered:
        x = x[:0]
    return Axis(
        left, right, panel.log_x, *ticks.at_points(x[(left <= x) & (x <= right)], left, right, panel.log_x)
    )


def vertical(panel: Panel) -> Axis:
    heights = [curve.y for curve in panel.curves]
    for curve in panel.curves:
        if curve.band is not None:
            # On a log axis a deviation can reach almost to zero, which must not squash the curves.
            lower, upper = curve.band
            heights += [np.maximum(lower, curve.y / 5) if panel.log_y else lower, upper]
    if panel.trivial is not None:
        heights.append(panel.trivial[1])
    if panel.print_values:
        heights.append(np.zeros(1))
    used = flags(panel)
    above = 0.05 + 0.1 * (panel.trivial is not None or panel.print_values) + 0.11 * bool({*used} - {"below"})
    below = 0 if panel.print_values else 0.14 if "below" in used else 0.05
    floor, ceiling = panel.y_limits or ticks.limits(np.concatenate([[], *heights]), panel.log_y, below, above)
    return Axis(floor, ceiling, panel.log_y, *ticks.ticks(floor, ceiling, panel.log_y))


def shade(panel: Panel, across: Axis, up: Axis) -> tuple[np.ndarray, np.ndarray] | None:
    """The lower edge of the vacuous region from side to side, if the panel shows any of it."""
    if panel.trivial is None or panel.trivial[1].min() >= up.high:
        return None
    x, level = panel.trivial
    if panel.categories:
        x, level = np.ravel([x - 0.5, x + 0.5], "F"), np.repeat(level, 2)
    x = np.r_[min(across.low, x[0]), x, max(across.high, x[-1])]
    return x, np.clip(np.r_[level[0], level, level[-1]], up.low, up.high)
