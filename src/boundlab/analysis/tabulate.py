"""From what was evaluated in each cell to the tables of a results folder."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from boundlab.analysis.audit import ELSEWHERE, audit
from boundlab.analysis.caveats import Caveat, relevant, withheld
from boundlab.analysis.ranking import ranked, ranking, series_numbers
from boundlab.bounds.evaluate import MeasuredClass
from boundlab.bounds.outcomes import Outcomes, bound_rows
from boundlab.errors import InputError
from boundlab.tables.frames import Tables, cell_columns, sweeps, typed
from boundlab.tables.identity import CellId, Row, Rows
from boundlab.tables.schema import CELL, CLASS, TABLES

#: The tables that evaluating a cell gives rows for. The others follow from `bounds`.
_EVALUATED = ("runs", "bounds", "complexity", "convergence", "caveats")
_OF_BOUNDS = ("bounds", "values", "audit", "ranking", "prediction")
_PER_RUN = ("repeat", "value", "observed", "scored")


@dataclass(frozen=True)
class CellResults:
    """What was evaluated in one cell, or a part of that. A class that belongs to no model has an `id` without one."""

    id: CellId
    runs: Sequence[Row] = ()
    """From `run_row`, with any further columns."""
    outcomes: Sequence[Outcomes] = ()
    caveats: Sequence[Caveat] = ()
    classes: Sequence[MeasuredClass] = ()
    convergence: Sequence[Row] = ()


def tabulate(cells: Iterable[CellResults], provenance: Mapping[str, Any]) -> Tables:
    """Every table by name. Of the provenance it reads `swept`, the study's δ and the order of the bounds.

    The parts of a cell are merged, and what several of them give counts once. Cells keep their order.
    """
    parts = defaultdict(list)
    for cell in cells:
        parts[repr(cell.id)].append(cell)
    order = {declared["name"]: place for place, declared in enumerate(provenance.get("bounds", ()))}
    rows: Rows = defaultdict(list)
    for same in parts.values():
        for name, found in _cell_rows(same, order).items():
            rows[name] += found
    return finish(rows | {"caveats": _distinct(rows["caveats"])}, provenance)


def with_bounds(tables: Tables, cells: Iterable[CellResults], provenance: Mapping[str, Any]) -> Tables:
    """`tables` with the bounds that were evaluated on the same `cells`, in place of any of the same names."""
    fresh, both = tabulate(cells, provenance), dict(tables)
    for name in _OF_BOUNDS:
        kept = tables[name][~tables[name]["bound"].isin(fresh["bounds"]["bound"])]
        both[name] = typed(name, pd.concat([kept, fresh[name]]) if len(kept) else fresh[name])
    return both | {"ranking": typed("ranking", ranked(both["ranking"], both["bounds"], both["audit"]))}


def finish(rows: Mapping[str, Sequence[Row]], provenance: Mapping[str, Any]) -> Tables:
    """Every table, from the rows of those that evaluating a cell gives."""
    swept = sweeps(provenance)
    columns = [column for keys in swept.values() for column in keys]
    tables = {name: typed(name, pd.DataFrame(rows.get(name, [])), columns) for name in _EVALUATED}
    bounds = tables["bounds"].drop(columns="per_run", errors="ignore")
    per_run = pd.Series([row.get("per_run") for row in rows.get("bounds", [])], dtype=object)
    bounds, per_run = _anchored(bounds, per_run)
    tables["audit"], untested = audit(bounds, per_run, provenance["config"]["delta"])
    tables["bounds"], tables["values"] = bounds.assign(untested=untested), _values(bounds, per_run)
    tables["ranking"], tables["prediction"] = ranking(bounds, per_run, tables["audit"], swept)
    return {
        name: typed(name, tables[name], columns) if name in _OF_BOUNDS else tables[name] for name in TABLES
    }


def concluded(tables: Tables, provenance: Mapping[str, Any]) -> Tables:
    """`audit`, `ranking` and `prediction` as they follow from the tables `runs`, `bounds` and `values`."""
    swept = sweeps(provenance)
    cell = list(dict.fromkeys([*CELL, *(column for keys in swept.values() for column in keys)]))
    bounds, values = tables["bounds"][[*dict.fromkeys([*cell, *TABLES["bounds"]])]], tables["values"]
    counts = bounds["runs"].where(bounds["value"].notna(), 0).to_numpy(int)
    if bounds["bound"].repeat(counts).tolist() != values["bound"].tolist():
        raise InputError("values.csv.gz does not have the runs that bounds.csv counts")
    columns = {key: np.split(values[key].to_numpy(), counts.cumsum()[:-1]) for key in _PER_RUN}
    per_run = [{key: parts[place] for key, parts in columns.items()} for place in range(len(bounds))]

    units: defaultdict[str, dict[int, int]] = defaultdict(dict)
    runs = tables["runs"]
    for name, repeat, unit in zip(_names(runs[cell]), runs["repeat"], runs["unit"], strict=True):
        units[name][repeat] = unit
    of_groups = [declared["name"] for declared in provenance["bounds"] if declared["over"] != "run"]
    shared = bounds["sampling"].isin(["supersample", ELSEWHERE]) & (bounds["target"] != "complexity")
    for place, name in _names(bounds.loc[shared & ~bounds["bound"].isin(of_groups), cell]).items():
        per_run[place]["units"] = units[name]

    listed = pd.Series(per_run, dtype=object)
    found = {"audit": audit(bounds.assign(untested=None), listed, provenance["config"]["delta"])[0]}
    found["ranking"], found["prediction"] = ranking(bounds, listed, found["audit"], swept)
    return {name: typed(name, table, cell) for name, table in found.items()}


def _names(cells: pd.DataFrame) -> pd.Series:
    """A text for each row, which is the same for a count whether or not its column has gaps."""
    plain = cells.astype(dict.fromkeys(cells.select_dtypes("number"), float))
    return pd.Series(map(repr, plain.itertuples(index=False, name=None)), cells.index, object)


def _cell_rows(parts: Sequence[CellResults], order: Mapping[str, int]) -> Rows:
    def in_order(outcomes: Iterable[Outcomes]) -> list[Row]:
        return sorted(
            bound_rows(outcomes), key=lambda row: (order.get(row["bound"], len(order)), row["bound"])
        )

    cell = parts[0].id
    runs = {row["repeat"]: row for part in parts for row in part.runs}
    caveats = list(dict.fromkeys(caveat for part in parts for caveat in part.caveats))
    classes: dict[str, MeasuredClass] = {}
    for each in (each for part in parts for each in part.classes):
        classes.setdefault(repr(each[:2]), each._replace(outcomes=[])).outcomes.extend(each.outcomes)

    bounds = [each.kind | row for each in classes.values() for row in in_order(each.outcomes)]
    evaluated = [outcome for part in parts for outcome in part.outcomes]
    caveats = relevant(caveats, evaluated)
    outcomes = [withheld(each, caveats) for each in evaluated]
    marks = {"caveats": " ".join(caveat.name for caveat in caveats) or None}
    bounds += [row | marks for row in in_order(outcomes)]
    return {
        "runs": [cell.row(runs[repeat]) for repeat in sorted(runs)],
        "bounds": [cell.row(row) for row in bounds],
        "complexity": [cell.row(each.kind | each.summary) for each in classes.values()],
        "convergence": _distinct(cell.row(row) for part in parts for row in part.convergence),
        "caveats": [cell.without_model().row(caveat.row) for caveat in caveats],
    }


def _distinct(rows: Iterable[Row]) -> list[Row]:
    return list({repr(row): row for row in rows}.values())


def _values(bounds: pd.DataFrame, per_run: pd.Series) -> pd.DataFrame:
    given = per_run[per_run.notna() & bounds["value"].notna()]
    names = bounds.loc[given.index, [*cell_columns("bounds", bounds), *CLASS, "bound"]]
    table = names.loc[names.index.repeat([len(each["value"]) for each in given])]
    return table.assign(
        **{key: np.concatenate([[], *(each[key] for each in given)]) for key in _PER_RUN},
        unit=np.concatenate([[], *map(_units, given)]),
    )


def _units(per_run: Row) -> Sequence[int]:
    repeats = per_run["repeat"]
    return [per_run["units"][repeat] for repeat in repeats] if "units" in per_run else repeats


def _anchored(bounds: pd.DataFrame, per_run: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Scale each `rate` so that it passes through one observed point of its series, marked in `anchor`.

    That point has the smallest n, then the smallest c, among those where both numbers are positive.
    """
    bounds = bounds.assign(anchor=False)
    rates = bounds[(bounds["status"] == "rate") & bounds["value"].notna()]
    if rates.empty:
        return bounds, per_run
    series = series_numbers(rates, "bound")
    usable = rates[(rates["observed"] > 0) & (rates["value"] > 0) & np.isfinite(rates["value"])]
    points = usable.sort_values(["n", "c"], kind="stable").groupby(series).head(1)
    scale = series.map((points["observed"] / points["value"]).set_axis(series[points.index]))
    bounds.loc[rates.index, ["value", "value_std"]] = rates[["value", "value_std"]].mul(scale, axis=0)
    bounds.loc[rates.index, "slack_std"] = np.nan
    bounds.loc[points.index, "anchor"] = True
    bounds.loc[scale.index[scale.isna()], "skipped"] = "no positive observation to draw the rate through"
    scaled = [
        each | {"value": np.multiply(each["value"], scale[place])} if place in scale.index else each
        for place, each in per_run.items()
    ]
    return bounds, pd.Series(scaled, dtype=object)
