"""From the evaluated rows of all cells to the tables of a results folder."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from boundlab.analysis.audit import audit
from boundlab.analysis.places import ranked
from boundlab.analysis.ranking import ranking
from boundlab.analysis.series import series_numbers
from boundlab.tables.frames import Tables, cell_columns, sweeps, typed
from boundlab.tables.identity import Row
from boundlab.tables.schema import CLASS, TABLES

#: The tables that evaluating a cell gives rows for. The others follow from `bounds`.
EVALUATED = ("runs", "bounds", "complexity", "convergence", "caveats")
_OF_BOUNDS = ("bounds", "values", "audit", "ranking", "prediction")


def finish(rows: Mapping[str, Sequence[Row]], provenance: Mapping[str, Any]) -> Tables:
    """Every table by name. Of the provenance it reads `swept` and the study's δ."""
    swept = sweeps(provenance)
    columns = [column for keys in swept.values() for column in keys]
    tables = {name: typed(name, pd.DataFrame(rows.get(name, [])), columns) for name in EVALUATED}
    bounds = tables["bounds"].drop(columns="per_run", errors="ignore")
    per_run = pd.Series([row.get("per_run") for row in rows.get("bounds", [])], dtype=object)
    bounds, per_run = _anchored(bounds, per_run)
    tables["audit"], untested = audit(bounds, per_run, provenance["config"]["delta"])
    tables["bounds"], tables["values"] = bounds.assign(untested=untested), _values(bounds, per_run)
    tables["ranking"], tables["prediction"] = ranking(bounds, per_run, tables["audit"], swept)
    return {
        name: typed(name, tables[name], columns) if name in _OF_BOUNDS else tables[name] for name in TABLES
    }


def with_bounds(tables: Tables, rows: Mapping[str, Sequence[Row]], provenance: Mapping[str, Any]) -> Tables:
    """`tables` with the bounds that `rows` evaluate on the same cells, in place of any of the same names."""
    fresh, merged = finish({"bounds": rows["bounds"]}, provenance), dict(tables)
    for name in _OF_BOUNDS:
        kept = tables[name][~tables[name]["bound"].isin(fresh["bounds"]["bound"])]
        merged[name] = typed(name, pd.concat([kept, fresh[name]]) if len(kept) else fresh[name])
    return merged | {
        "ranking": typed("ranking", ranked(merged["ranking"], merged["bounds"], merged["audit"]))
    }


def _values(bounds: pd.DataFrame, per_run: pd.Series) -> pd.DataFrame:
    given = per_run[per_run.notna() & bounds["value"].notna()]
    names = bounds.loc[given.index, [*cell_columns("bounds", bounds), *CLASS, "bound"]]
    table = names.loc[names.index.repeat([len(each["value"]) for each in given])]
    columns = ("repeat", "value", "observed", "scored")
    return table.assign(**{key: np.concatenate([[], *(each[key] for each in given)]) for key in columns})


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
