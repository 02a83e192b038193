"""A table as text, and the kinds of column that make one from a data frame."""

import csv
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from boundlab.report import words
from boundlab.report.results_view import ResultsView

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Field:
    text: str
    order: float | None = None
    """The number by which the page sorts it."""
    bound: str | None = None
    """The bound whose entry it links to."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    headings: list[str]
    rows: list[list[Field]]
    groups: dict[int, str] = field(default_factory=dict)
    """Headings that stand before the rows at these positions."""
    fits_column: bool = False
    """Whether LaTeX wraps the first column, so that the table fits one of a paper's two columns."""

    @property
    def numeric(self) -> list[bool]:
        return [any(each.order is not None for each in column) for column in zip(*self.rows, strict=True)]

    def csv(self) -> str:
        """Numbers in full, and text that a spreadsheet will not take for a formula."""
        text = io.StringIO()
        rows = [list(map(Field, self.headings)), *self.rows]
        csv.writer(text, lineterminator="\n").writerows([map(_in_csv, row) for row in rows])
        return text.getvalue()


def _in_csv(each: Field) -> str:
    if each.order is not None:
        return repr(each.order).removesuffix(".0")
    if each.text == words.MISSING:
        return ""
    return "'" * each.text.startswith(("=", "+", "-", "@", "\t", "\r")) + each.text


Columns = dict[str, Callable[[Row], Field]]


def tabulated(
    name: tuple[str, ...], title: str, caption: str, rows: pd.DataFrame, columns: Columns, most: int
) -> Table | None:
    """None if there are no rows. Columns with nothing in them are left out."""
    if rows.empty:
        return None
    if len(rows) > most:
        caption += f" Only the first {most:,} of {len(rows):,} rows are shown; the CSV files have them all."
    records = rows.head(most).to_dict("records")
    fields = {heading: [make(row) for row in records] for heading, make in columns.items()}
    fields = {
        key: column for key, column in fields.items() if any(each.text != words.MISSING for each in column)
    }
    lines = [list(line) for line in zip(*fields.values(), strict=True)]
    return Table(words.slug(*name), title, caption.strip(), list(fields), lines)


def sortable(text: str, value: Any) -> Field:
    return Field(text, None if isinstance(value, str | bool) or pd.isna(value) else float(value))


def exact(key: str) -> Callable[[Row], Field]:
    return lambda row: sortable(words.exact(row.get(key)), row.get(key))


def number(key: str, digits: int = 3) -> Callable[[Row], Field]:
    return lambda row: sortable(words.number(row.get(key), digits), row.get(key))


def share(key: str) -> Callable[[Row], Field]:
    return lambda row: sortable(words.share(row[key]), row[key])


def mean(key: str) -> Callable[[Row], Field]:
    return lambda row: sortable(words.mean(row[key], row[f"{key}_std"]), row[key])


def slope(key: str, interval: bool) -> Callable[[Row], Field]:
    ends = [f"{key}_low", f"{key}_high"] * interval
    return lambda row: sortable(words.slope(row[key], *(row[end] for end in ends)), row[key])


def bound(results: ResultsView) -> Callable[[Row], Field]:
    return lambda row: Field(results.label(row["bound"]), bound=row["bound"])
