"""A panel as the page draws it: positions in per cent, so that it stretches to any screen and its text does not."""

from dataclasses import dataclass

import numpy as np

from boundlab.report import geometry, theme, ticks
from boundlab.report.chart import Curve, Look, Panel
from boundlab.report.geometry import Axis
from boundlab.report.words import number

_MOST_MARKERS = 24


@dataclass(frozen=True)
class Pen:
    """A look in CSS's terms. A colour of None is the text's own."""

    colour: str | None
    marker: int | None
    """Which of the page's marker shapes; 0 is a circle."""
    dashes: str
    hollow: bool
    bold: bool


@dataclass(frozen=True)
class Stroke:
    curve: Curve
    pen: Pen
    line: str
    band: str
    bars: str
    points: list[tuple[float, float, str]]
    flags: list[tuple[float, float, str]]


@dataclass(frozen=True)
class Sketch:
    panel: Panel
    across: Axis
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    shade: str
    marks: list[tuple[float, str]]
    strokes: list[Stroke]
    flags: dict[str, str]


def pen(look: Look) -> Pen:
    shape = 0 if look.marker is None else 1 + look.marker % len(theme.MARKERS)
    return Pen(
        colour=None if look.colour is None else theme.colour(look),
        marker=shape if look.marked else None,
        dashes=" ".join(f"{2 * length:g}" for length in theme.DASHES[look.dash]) or "none",
        hollow=look.hollow,
        bold=look.bold,
    )


def sketch(panel: Panel) -> Sketch:
    across, up = geometry.horizontal(panel), geometry.vertical(panel)
    shade = ""
    if (edge := geometry.shade(panel, across, up)) is not None:
        shade = _path([*rightward(across, edge[0]), 100, 0], [*_downward(up, edge[1]), 0, 0]) + "Z"
    return Sketch(
        panel=panel,
        across=across,
        x_ticks=list(zip(rightward(across, np.array(across.places)), across.labels, strict=True)),
        y_ticks=list(zip(_downward(up, np.array(up.places)), up.labels, strict=True)),
        shade=shade,
        marks=[(rightward(across, np.array([mark.x]))[0], mark.label) for mark in panel.marks],
        strokes=[_stroke(panel, curve, across, up) for curve in geometry.placed(panel)],
        flags={flag: geometry.FLAGS[flag] for flag in geometry.flags(panel)},
    )


def rightward(axis: Axis, values: np.ndarray) -> list[float]:
    return np.round(100 * axis.share(values), 2).tolist()


def _downward(axis: Axis, values: np.ndarray) -> list[float]:
    return np.round(100 * (1 - axis.share(np.clip(values, axis.low, axis.high))), 2).tolist()


def _path(x: list[float], y: list[float]) -> str:
    return "M" + "L".join(f"{a:g} {b:g}" for a, b in zip(x, y, strict=True))


def _stroke(panel: Panel, curve: Curve, across: Axis, up: Axis) -> Stroke:
    shown = ticks.drawable(curve.y, panel.log_y) & ticks.drawable(curve.x, panel.log_x)
    places = np.flatnonzero(shown)
    stretches = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
    line = band = bars = ""
    for part in stretches if panel.is_joined or not curve.look.marked else ():
        if len(part) > 1:
            x = rightward(across, curve.x[part])
            line += _path(x, _downward(up, curve.y[part]))
            if curve.band is not None:
                lower, upper = (_end(curve, end, part, up) for end in curve.band)
                band += _path(x + x[::-1], lower + upper[::-1]) + "Z"
    if curve.band is not None:
        alone = np.flatnonzero(geometry.unjoined(panel, shown))
        ends = zip(
            rightward(across, curve.x[alone]), *(_end(curve, x, alone, up) for x in curve.band), strict=True
        )
        bars = "".join(f"M{x:g} {lower:g}V{upper:g}" for x, lower, upper in ends)
    if panel.is_joined and len(places) > _MOST_MARKERS:
        places = places[:: len(places) // 8]
    y = curve.y[places]
    flags = [
        (place, 100 * (1 - geometry.flag_height(panel, flag)), flag)
        for flag, where in geometry.flagged(panel, curve).items()
        for place in rightward(across, where)
    ]
    points = list(zip(rightward(across, curve.x[places]), _downward(up, y), map(number, y), strict=True))
    return Stroke(curve, pen(curve.look), line, band, bars, points, flags)


def _end(curve: Curve, end: np.ndarray, places: np.ndarray, up: Axis) -> list[float]:
    return _downward(up, np.where(np.isnan(end), curve.y, end)[places])
