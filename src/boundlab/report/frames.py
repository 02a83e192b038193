"""A study's tables as the report reads them: by experiment, and cut into the views that share one axis."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from boundlab.analysis.audit import ELSEWHERE
from boundlab.analysis.means import cell_means, unit_means
from boundlab.analysis.verdicts import verdicts
from boundlab.bounds.declaration import CLAIMS, TARGETS
from boundlab.report import formatting as fmt
from boundlab.report.figures.spec import current_names, is_listed
from boundlab.tables import schema
from boundlab.tables.files import read_provenance, read_table
from boundlab.tables.frames import Tables, swept_columns, typed
from boundlab.tables.identity import tabled

#: The columns that tell one function class from another.
CLASS = tuple(schema.CLASS)
#: The column that holds a row's place on the horizontal axis. No swept key can have this name.
X = "place on the axis"

_MOST_CATEGORIES = 4
#: Flags in which a blank means no.
_FLAGS = {"runs": ["diverged"], "bounds": ["vacuous", "grid_edge"]}

_Item = TypeVar("_Item")


class _OnDemand(dict[str, pd.DataFrame]):
    """Tables that are made when first asked for, since a figure needs few of them."""

    def __init__(self, make: Callable[[str], pd.DataFrame]) -> None:
        self._make = make

    def __missing__(self, name: str) -> pd.DataFrame:
        return self.setdefault(name, self._make(name))


@dataclass(frozen=True, eq=False)
class ResultsView:
    """`given` holds the tables by name. One that is missing counts as empty.

    Besides those, `tables` has `units` and `means`, which follow from the runs. If the means are `stored`, only a
    figure with a point for each run reads a row for each.
    """

    provenance: dict[str, Any]
    given: Mapping[str, pd.DataFrame]
    stored: pd.DataFrame | None = None

    @classmethod
    def read(cls, folder: Path, means: pd.DataFrame | None = None) -> "ResultsView":
        provenance = read_provenance(folder)
        return cls(provenance, _OnDemand(lambda name: read_table(folder, name, provenance)), means)

    @property
    def config(self) -> dict[str, Any]:
        return self.provenance["config"]

    @property
    def datasets(self) -> dict[str, Any]:
        """None are described if the runs were trained elsewhere."""
        return self.provenance.get("datasets") or {}

    @cached_property
    def experiments(self) -> list["Experiment"]:
        return [Experiment(self, name) for name in self.config["experiments"]]

    def experiment(self, name: str) -> "Experiment":
        return next(each for each in self.experiments if each.name == name)

    @cached_property
    def stems(self) -> dict[str, str]:
        """What the names of each experiment's files start with."""
        names = list(self.config["experiments"])
        return dict(zip(names, fmt.distinct(map(fmt.file_name, names)), strict=True))

    @cached_property
    def tables(self) -> Tables:
        return _OnDemand(self._table)

    def _table(self, name: str) -> pd.DataFrame:
        """With a column for every swept key of the study, whether or not it has rows."""
        table = self._source(name)
        swept = swept_columns(self.provenance)
        occasional = ["delta", "fixed_point", "worst_upper", "attained"] if name == "complexity" else []
        table = table.reindex(columns=list(dict.fromkeys([*table, *swept, "checkpoint", *occasional])))
        flags = {flag: table[flag].isin([True]) for flag in _FLAGS.get(name, ())}
        # The report takes many small slices, which is quicker with all text in one block.
        texts = [column for column, kind in table.dtypes.items() if isinstance(kind, pd.StringDtype)]
        return table.assign(**flags).astype(dict.fromkeys(texts, object)).copy()

    def _source(self, name: str) -> pd.DataFrame:
        if name == "units":
            return unit_means(self._source("runs"), self.provenance)
        if name == "means":
            return cell_means(self._source("runs"), self.provenance) if self.stored is None else self.stored
        try:
            return self.given[name]
        except KeyError:
            return typed(name, pd.DataFrame())

    @cached_property
    def numbers(self) -> pd.DataFrame:
        """The rows of bounds.csv in which a bound gave a number."""
        return self.tables["bounds"].dropna(subset="value")

    @cached_property
    def declared(self) -> dict[str, dict[str, Any]]:
        """Each bound's declaration by name, with a label that no other bound has."""
        bounds = {bound["name"]: dict(bound) for bound in self.provenance["bounds"]}
        labels, tried = {name: x["label"] for name, x in bounds.items()}, set(self.tables["bounds"]["bound"])
        for detail in ("target", "name"):
            sharing = defaultdict(set)
            for name, bound in bounds.items():
                sharing[bound["label"]].add(name)
            for names in (names for names in sharing.values() if len(names) > 1):
                # The only one of them that the study tried may keep the short label.
                for name in names - tried if len(names & tried) == 1 else names:
                    bounds[name]["label"] = f"{labels[name]} ({bounds[name][detail]})"
        return bounds

    @cached_property
    def order(self) -> list[str]:
        """Every bound, the likeliest to be drawn first. Its place here fixes its colour throughout the study."""
        rows, present = self.numbers, set(self.numbers["bound"])
        useful = rows[rows["status"].isin(CLAIMS) & ~rows["vacuous"]].groupby("bound")["value"].min()
        listed = {name for each in self.experiments for name in each.listed}

        def priority(name: str) -> tuple[Any, ...]:
            bound = self.declared[name]
            merits = (
                name in present,
                not bound["built_in"],
                name in listed,
                name in useful,
                bound["featured"],
            )
            return [not x for x in merits], TARGETS.index(bound["target"]), useful.get(name, math.inf), name

        return sorted(self.declared, key=priority)

    @cached_property
    def audited(self) -> pd.DataFrame:
        """The audit's summary of each bound that claims an inequality and gives a number."""
        return verdicts(self.tables)

    @cached_property
    def whole_data(self) -> dict[str, list[str]]:
        """For each bound that gave a number, the facts that it read which are taken over a whole data set."""
        found = {}
        for name, read in self.numbers.groupby("bound", sort=False)["whole_data"]:
            facts = sorted({fact for text in read.dropna().unique() for fact in text.split()})
            # Earlier formats do not record what was read, but a formula shows whether κ was.
            is_early = self.provenance.get("format", schema.FORMAT) < 3
            found[name] = ["kappa"] if is_early and "κ" in self.declared[name]["formula"] else facts
        return found

    @property
    def uses_kappa(self) -> bool:
        return any("kappa" in facts for facts in self.whole_data.values())

    def notes(self, dataset: str) -> list[str]:
        """What was noticed in reading a data set. The size of κ matters only if a bound used it."""
        notes = self.datasets[dataset]["summary"].get("notes", [])
        return [note for note in notes if self.uses_kappa or "κ" not in note]

    def label(self, bound: str) -> str:
        return self.declared[bound]["label"]


@dataclass(frozen=True)
class View:
    """Rows that belong on one horizontal axis, with their places in the column `X`."""

    title: str
    rows: pd.DataFrame
    axis: str | None
    """The swept key. With None, the places count `categories`."""
    categories: list[str] = field(default_factory=list)
    name: tuple[str, ...] = ()
    """The words that tell this view from the others of its kind, for a file's name."""

    def place(self, x: float) -> str:
        """A position on the axis, in words."""
        return fmt.settings([(self.axis, x)]) if self.axis else self.categories[int(x)]

    @cached_property
    def is_logarithmic(self) -> bool:
        return self.axis is not None and bool((self.rows[X] > 0).all())


@dataclass(frozen=True, eq=False)
class Experiment:
    """All of an experiment, or the rows in which each column of `where` has one of the values written there."""

    results: ResultsView
    name: str
    where: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    _rows: dict[str, pd.DataFrame] = field(default_factory=dict, init=False, repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        return self.results.config["experiments"][self.name]

    @property
    def stem(self) -> str:
        return self.results.stems[self.name]

    @cached_property
    def samplings(self) -> list[str]:
        """Unless the study names one, each data set has its own."""
        if named := self.settings["sampling"]:
            return [named]
        return list(self.means["sampling"].unique())

    @cached_property
    def listed(self) -> list[str]:
        """The names under its `bounds`."""
        return current_names(self.settings.get("bounds") or ())

    @property
    def is_from_elsewhere(self) -> bool:
        """Whether its runs were trained outside a study, and brought to `compare`."""
        return self.settings["sampling"] == ELSEWHERE

    @property
    def unit(self) -> str:
        """What is drawn independently, and so what means and deviations are taken over."""
        if self.settings["sampling"] == "supersample":
            return "supersample"
        return "run" if self.is_from_elsewhere else "repeat"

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

    @cached_property
    def axes(self) -> list[str]:
        """The swept keys whose values are numbers."""
        return [key for key, values in self.sweep.items() if not any(isinstance(x, str) for x in values)]

    @property
    def main_axis(self) -> str | None:
        return "n" if "n" in self.axes else next(iter(self.axes), None)

    @property
    def variants(self) -> list[str]:
        """The columns that tell models apart: the model's name, and swept keys whose values are words."""
        return ["model", *(key for key in self.sweep if key not in self.axes)]

    @property
    def cell_keys(self) -> list[str]:
        return list(dict.fromkeys(["dataset", "model", *self.sweep, "n", "c"]))

    def lists(self, bound: Mapping[str, Any]) -> bool:
        """Whether the experiment's `bounds`, if it has such a list, asks for this one."""
        return self.settings.get("bounds") is None or is_listed(bound["name"], self.listed)

    def rows(self, table: str) -> pd.DataFrame:
        if table not in self._rows:
            rows = self.results.tables[table]
            rows = rows[rows["experiment"] == self.name]
            for key, values in self.where.items():
                rows = rows[rows[key].isna() | rows[key].map(fmt.written, na_action="ignore").isin(values)]
            worded = [key for key in self.axes if rows[key].dtype == object]
            self._rows[table] = rows.assign(**{key: pd.to_numeric(rows[key]) for key in worded})
        return self._rows[table]

    @property
    def means(self) -> pd.DataFrame:
        """One row for each cell: means and standard deviations over its units, and counts."""
        return self.rows("means")

    @cached_property
    def observed(self) -> list[str]:
        """The columns of runs.csv in which some run has a value."""
        found = set().union(*self.means["observed"])
        return [key for key in self.means if key in found and key not in self.sweep]

    def held(self, rows: pd.DataFrame, keys: Sequence[str]) -> tuple[pd.DataFrame, str]:
        """The rows with each of `keys` at its last listed value, and a sentence that says so."""
        said = []
        for key in sorted(keys, key=lambda key: not self.sweep[key]):
            if rows[key].nunique() < 2:
                continue
            if self.sweep[key]:
                present = set(rows[key].dropna())
                value = next((value for value in self.sweep[key][::-1] if value in present), max(present))
                said.append(fmt.settings([(key, value)]))
            else:
                others = ["dataset", "model", *(other for other in self.sweep if other != key)]
                value = rows.groupby(others, dropna=False)[key].transform("max")
                said.append("the largest n" if key == "n" else f"the last {key}")
            rows = rows[rows[key].isna() | (rows[key] == value)]
        return rows, f"Held at {fmt.listed(said)}." if said else ""

    def views(self, rows: pd.DataFrame, axis: str | None, by: Sequence[str]) -> Iterator[View]:
        """One view for each value of the columns `by`. With no axis, or one of words, its values stand side by side."""
        if axis is None or axis in ("dataset", *self.variants):
            across = [axis] if axis else self.variants
            yield from side_by_side(rows, [key for key in by if key not in across], across)
            return
        placed = rows.assign(**{X: rows[axis]})
        if (lacking := rows[axis].isna()).any():
            # A model without this key, such as the exact solver among passes, is the same at every place.
            places = pd.DataFrame({X: rows[axis].dropna().unique()})
            placed = pd.concat([placed[~lacking], rows[lacking].merge(places, how="cross")])
        for title, group in groups(placed, by):
            yield View(title, group, axis, name=_values(group, by))


def side_by_side(rows: pd.DataFrame, by: Sequence[str], across: Sequence[str]) -> Iterator[View]:
    """For each value of the columns `by`, views with the values of `across` as categories."""
    for title, group in groups(rows, by):
        for part in batches(list(groups(group, across)), _MOST_CATEGORIES):
            placed = pd.concat([each.assign(**{X: place}) for place, (_, each) in enumerate(part)])
            yield View(title, placed, None, [category for category, _ in part], _values(group, by))


def groups(rows: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each value of the columns `by`, with that value in words, in order of first appearance."""
    by = list(dict.fromkeys(by))
    codes = [pd.factorize(rows[key])[0].tolist() for key in by]
    positions = defaultdict(list)
    for position, *key in zip(range(len(rows)), *codes, strict=True):
        positions[tuple(key)].append(position)
    for members in positions.values():
        group = rows.take(members)
        yield fmt.settings((key, group[key].iloc[0]) for key in by), group


def records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """Like `to_dict("records")`, which takes several times as long on the report's short and wide frames."""
    columns = list(rows)
    return [dict(zip(columns, row, strict=True)) for row in rows.to_numpy(object).tolist()]


def batches(items: list[_Item], most: int) -> list[list[_Item]]:
    """The items in order, in as few lists of at most `most` as can be, of nearly equal lengths."""
    count = math.ceil(len(items) / most)
    starts = [math.ceil(i * len(items) / count) for i in range(count)]
    return [items[start:end] for start, end in zip(starts, [*starts[1:], len(items)], strict=False)]


def drift_note(rows: pd.DataFrame, axis: str | None) -> str:
    """A warning where n changes along an axis that is not n, as when a split of a subset of classes is used."""
    if axis in (None, "n", "dataset") or rows["n"].nunique() < 2:
        return ""
    if rows.groupby(["dataset", axis])["n"].max().groupby("dataset").nunique().max() < 2:
        return ""
    return f"The sample size n changes with {fmt.symbol(axis or '')} too."


def divergence_note(diverged: int) -> str:
    if not diverged:
        return ""
    return (
        f"Crosses mark where runs diverged ({int(diverged):,} in all); means there are over the other runs."
    )


def _values(rows: pd.DataFrame, keys: Sequence[str]) -> tuple[str, ...]:
    pairs = [(key, rows[key].iloc[0]) for key in keys if not fmt.is_blank(rows[key].iloc[0])]
    return tuple(x if isinstance(x, str) else f"{key}-{fmt.written(x)}".replace(".", "_") for key, x in pairs)
