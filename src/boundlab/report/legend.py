"""Legends under the axes: a sample of each curve, its label, and its slope set flush right."""

from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from boundlab.report.chart import Maths
from boundlab.report.lettering import Lettering

_HANDLE = 0.34
_GUTTER = 0.12


@dataclass(frozen=True)
class Entry:
    """What a legend says of one curve or symbol."""

    label: str
    style: dict[str, Any]
    slope: str = ""


@dataclass(frozen=True)
class Line:
    """An entry in its place, in inches from the figure's top left."""

    entry: Entry
    rows: list[str]
    left: float
    right: float
    top: float
    bottom: float


def merged(legends: list[list[Entry]]) -> list[Entry] | None:
    """One legend for all panels, or None if a look or a label means different things in two of them."""
    entries: list[Entry] = []
    for entry in (entry for legend in legends for entry in legend):
        if entry not in entries:
            if entry.slope or any(entry.label == e.label or entry.style == e.style for e in entries):
                return None
            entries.append(entry)
    return entries


def column(letters: Lettering, entries: list[Entry], left: float, top: float, room: float) -> list[Line]:
    """The entries one under another, in `room` inches."""
    lines = []
    for entry in entries:
        taken = _HANDLE + (letters.width(entry.slope, letters.small) + 0.08 if entry.slope else 0)
        text = letters.fitted(entry.label, room - taken, letters.small, 3)
        rows: list[str] = [text] if isinstance(text, Maths) else text.split("\n")
        lines.append(Line(entry, rows, left, left + room, top, top + letters.line * len(rows)))
        top = lines[-1].bottom
    return lines


def columns(letters: Lettering, entries: list[Entry], left: float, top: float, room: float) -> list[Line]:
    """The entries in as few rows as fit, centred."""
    needs = [_HANDLE + _GUTTER + letters.width(entry.label, letters.small) for entry in entries]
    for rows in range(1, len(entries) + 1):
        widths = [min(room, max(needs[first : first + rows])) for first in range(0, len(entries), rows)]
        if sum(widths) <= room + _GUTTER:
            left += max(0, room + _GUTTER - sum(widths)) / 2
            return [
                line
                for i, width in enumerate(widths)
                for line in column(
                    letters, entries[i * rows : (i + 1) * rows], left + sum(widths[:i]), top, width
                )
            ]
    return []


def draw(letters: Lettering, figure: Figure, lines: list[Line]) -> None:
    inches = figure.dpi_scale_trans
    for line in lines:
        middle = figure.get_figheight() - line.top - letters.line / 2
        x = [line.left, line.left + 0.135, line.left + 0.27]
        figure.add_artist(Line2D(x, [middle] * 3, transform=inches, markevery=[1], **line.entry.style))
        texts = [(line.left + _HANDLE, i, text, "left") for i, text in enumerate(line.rows)]
        for place, row, text, side in [*texts, (line.right, 0, line.entry.slope, "right")]:
            if text:
                baseline = middle - (0.2 + row) * letters.line
                figure.text(
                    place,
                    baseline,
                    text,
                    transform=inches,
                    ha=side,
                    size=letters.small,
                    **letters.keywords(text),
                )


def inside(letters: Lettering, axes: Axes, entries: list[Entry], **options: Any) -> None:
    """Matplotlib's own legend, in the emptiest corner."""
    labels = [f"{entry.label}, {entry.slope}" if entry.slope else entry.label for entry in entries]
    legend = axes.legend([Line2D([], [], **entry.style) for entry in entries], labels, **options)
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set(**letters.keywords(entry.label))
