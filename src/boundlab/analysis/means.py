"""Means of what was observed in each cell. The report reads these, so its cost does not grow with the repeats."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from boundlab.tables.frames import swept_columns
from boundlab.tables.schema import CELL

#: The columns of runs.csv that every model has.
OBSERVED = ("train_objective", "test_objective", "gap", "excess", "train_error", "test_error")


def unit_means(runs: pd.DataFrame, provenance: Mapping[str, Any]) -> pd.DataFrame:
    """One row for each independent unit, with means over those of its `runs` that did not diverge."""
    cell, columns = _cell_columns(runs, provenance), _observed_columns(runs)
    diverged = runs["diverged"].isin([True])
    values = runs[columns].astype(float).mask(diverged, axis=0)
    unit = runs["unit"].where(runs["sampling"] == "supersample", np.arange(len(runs)))
    rows = pd.concat([runs[cell], values], axis=1).assign(diverged=diverged, runs=1, unit=unit)
    units = rows.groupby([*cell, "unit"], dropna=False, sort=False)
    return pd.concat([units[columns].mean(), units[["diverged", "runs"]].sum()], axis=1).reset_index()


def cell_means(runs: pd.DataFrame, provenance: Mapping[str, Any]) -> pd.DataFrame:
    """One row for each cell, with its `repeats`, `runs` and `diverged`, and the mean of each observed column.

    Beside a mean, `_std` is the deviation over the units and `_count` their number. `observed` lists the columns in
    which some run, diverged or not, has a value.
    """
    cell, columns = _cell_columns(runs, provenance), _observed_columns(runs)
    cells = unit_means(runs, provenance).groupby(cell, dropna=False, sort=False)
    values = cells[columns]
    spreads = [values.std().add_suffix("_std"), values.count().add_suffix("_count")]
    counts = [cells.size().rename("repeats"), cells[["runs", "diverged"]].sum()]
    means = pd.concat([values.mean(), *spreads, *counts], axis=1).reset_index()
    filled = runs.groupby(cell, dropna=False, sort=False)[columns].count()
    return means.assign(observed=[tuple(filled.columns[row > 0]) for row in filled.to_numpy()])


def pooled(means: pd.DataFrame, column: str, by: str) -> pd.DataFrame:
    """For each value of `by`, in order, the `mean`, `std` and `count` of a column over the units of all its cells."""
    keys, count = means[by].astype(float), means[f"{column}_count"]
    total = count.groupby(keys).sum()
    mean = (means[column] * (count / keys.map(total))).groupby(keys).sum(min_count=1)
    within = ((count - 1) * means[f"{column}_std"] ** 2).where(count > 1, 0)
    squares = (within + count * (means[column] - keys.map(mean)) ** 2).groupby(keys).sum(min_count=1)
    return pd.DataFrame(
        {"mean": mean, "std": np.sqrt(squares / (total - 1).where(total > 1)), "count": total}
    )


def _cell_columns(runs: pd.DataFrame, provenance: Mapping[str, Any]) -> list[str]:
    swept = swept_columns(provenance)
    return [column for column in dict.fromkeys([*CELL, *swept, "checkpoint"]) if column in runs]


def _observed_columns(table: pd.DataFrame) -> list[str]:
    """The columns of runs.csv that hold observations."""
    further = [key for key in table if key.startswith(("train_", "test_"))]
    parts = [key for key in ("optimisation", "estimation", "weight_norm") if key in table]
    return list(dict.fromkeys([*OBSERVED, *further, *parts]))
