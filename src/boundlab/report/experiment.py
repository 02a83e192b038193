"""One experiment's rows, cut into the views that panels show according to what it sweeps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from boundlab.analysis.audit import ELSEWHERE
from boundlab.report import words
from boundlab.report.chart import Curve, Panel, batches
from boundlab.report.figure_spec import written
from boundlab.report.results_view import ResultsView
from boundlab.tables.identity import tabled

_MOST_CATEGORIES = 4


@dataclass(frozen=True)
class View:
    """Rows that belong on one horizontal axis, with their places in the column `x`."""

    title: str
    rows: pd.DataFrame
    axis: str | None
    """The swept key. With None, `x` counts `categories`."""
    categories: list[str] = field(default_factory=list)
    name: tuple[str, ...] = ()
    """The words that tell this view from the others of its kind, for a file's name."""

    def place(self, x: float) -> str:
        """A position on the axis, in words."""
        return words.settings([(self.axis, x)]) if self.axis else self.categories[int(x)]

    @property
    def is_logarithmic(self) -> bool:
        return self.axis is not None and bool((self.rows["x"] > 0).all())

    def panel(self, y_label: str, curves: list[Curve], **options: Any) -> Panel:
        """A panel on this view's axis, by default with logarithmic scales."""
        defaults: dict[str, Any] = {"title": self.title, "log_x": self.is_logarithmic, "log_y": True}
        return Panel(
            x_label=words.axis(self.axis or ""),
            y_label=y_label,
            curves=curves,
            categories=self.categories,
            **defaults | options,
        )


@dataclass(frozen=True)
class Experiment:
    """All of an experiment, or the rows in which each column of `where` has one of the values written there."""

    results: ResultsView
    name: str
    where: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, Any]:
        return self.results.config["experiments"][self.name]

    @property
    def is_from_elsewhere(self) -> bool:
        """Whether its runs were trained outside a study, and brought to `compare`."""
        return self.settings["sampling"] == ELSEWHERE

    @cached_property
    def sweep(self) -> dict[str, list[Any]]:
        """The columns that vary, with their listed values. Checkpoints have none, nor n if `fraction` sets it."""
        sweep = {}
        for key, column in self.results.provenance["swept"][self.name].items():
            values = self.settings["sweep"].get(key)
            if values is None or len(values) > 1:
                sweep[column] = [] if values is None or key == "fraction" else list(map(tabled, values))
        return sweep

    def column(self, key: str) -> str:
        """The column that holds a key of the study."""
        return self.results.provenance["swept"][self.name].get(key, key)

    @property
    def axes(self) -> list[str]:
        """The swept keys whose values are numbers."""
        return [key for key, values in self.sweep.items() if not any(isinstance(x, str) for x in values)]

    @property
    def variants(self) -> list[str]:
        """The columns that tell models apart: the model's name, and swept keys whose values are words."""
        return ["model", *(key for key in self.sweep if key not in self.axes)]

    def rows(self, table: str) -> pd.DataFrame:
        rows = self.results.tables[table]
        rows = rows[rows["experiment"] == self.name]
        for key, values in self.where.items():
            rows = rows[rows[key].isna() | rows[key].map(written, na_action="ignore").isin(values)]
        return rows.assign(**{key: pd.to_numeric(rows[key]) for key in self.axes})

    def held(self, rows: pd.DataFrame, keys: Sequence[str]) -> tuple[pd.DataFrame, str]:
        """The rows with each of `keys` at its last listed value, and a sentence that says so."""
        said = []
        for key in sorted(keys, key=lambda key: not self.sweep[key]):
            if rows[key].nunique() < 2:
                continue
            if self.sweep[key]:
                present = set(rows[key].dropna())
                value = next((value for value in self.sweep[key][::-1] if value in present), max(present))
                said.append(words.settings([(key, value)]))
            else:
                others = ["dataset", "model", *(other for other in self.sweep if other != key)]
                value = rows.groupby(others, dropna=False)[key].transform("max")
                said.append("the largest n" if key == "n" else f"the last {key}")
            rows = rows[rows[key].isna() | (rows[key] == value)]
        return rows, f" Held at {words.listed(said)}." if said else ""

    def views(self, rows: pd.DataFrame, axis: str | None, by: Sequence[str]) -> Iterator[View]:
        """One view for each value of the columns `by`; with no axis, a few models side by side in each."""
        if axis is None:
            yield from side_by_side(rows, ["dataset"], self.variants)
            return
        # A model without this key, such as the exact solver among passes, is the same at every place.
        places = pd.DataFrame({"x": rows[axis].dropna().unique()})
        everywhere = rows[rows[axis].isna()].merge(places, how="cross")
        placed = rows.assign(x=rows[axis]).dropna(subset="x")
        for title, group in groups(pd.concat([placed, everywhere]) if len(everywhere) else placed, by):
            yield View(title, group, axis, name=_values(group, by))


def side_by_side(rows: pd.DataFrame, by: Sequence[str], across: Sequence[str]) -> Iterator[View]:
    """For each value of the columns `by`, views with the values of `across` as categories."""
    for title, group in groups(rows, by):
        found = list(groups(group, across))
        for number, part in enumerate(batches(found, _MOST_CATEGORIES)):
            placed = pd.concat([each.assign(x=place) for place, (_, each) in enumerate(part)])
            name = _values(group, by) + (str(number + 1),) * bool(number)
            yield View(title, placed, None, [category for category, _ in part], name)


def _values(rows: pd.DataFrame, keys: Sequence[str]) -> tuple[str, ...]:
    pairs = [(key, rows[key].iloc[0]) for key in keys if not words.is_blank(rows[key].iloc[0])]
    return tuple(x if isinstance(x, str) else f"{key}-{written(x)}".replace(".", "_") for key, x in pairs)


def groups(rows: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each value of the columns `by`, with that value in words, in order of first appearance."""
    by = list(dict.fromkeys(by))
    positions = defaultdict(list)
    for position, codes in enumerate(zip(*(pd.factorize(rows[key])[0].tolist() for key in by), strict=True)):
        positions[codes].append(position)
    for members in positions.values():
        group = rows.take(members)
        yield words.settings((key, group[key].iloc[0]) for key in by), group


def experiments_of(results: ResultsView) -> list[Experiment]:
    return [Experiment(results, name) for name in results.config["experiments"]]
