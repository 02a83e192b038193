import statistics

import numpy as np
import pandas as pd
import pytest

from boundlab.analysis.means import cell_means, pooled
from boundlab.tables.frames import typed

PROVENANCE = {"swept": {"e": {"n": "n"}}}


def runs_of(sampling, counts, seed=0):
    """Cells of n = 10, 20, … with so many runs, in units of three."""
    rng, cell = np.random.default_rng(seed), {"experiment": "e", "dataset": "d", "model": "m", "c": 2}
    rows = [
        cell | {"sampling": sampling, "n": 10 * place, "repeat": repeat, "unit": repeat // 3}
        for place, count in enumerate(counts, 1)
        for repeat in range(count)
    ]
    return typed("runs", pd.DataFrame(rows).assign(gap=rng.normal(size=len(rows)), diverged=False))


def test_a_supersample_counts_once_and_a_diverged_run_not_at_all():
    runs = runs_of("supersample", [9])
    runs.loc[4, ["gap", "test_error", "diverged"]] = np.inf, 1.0, True
    (row,) = cell_means(runs, PROVENANCE).to_dict("records")
    units = [statistics.fmean(runs["gap"][rows]) for rows in ([0, 1, 2], [3, 5], [6, 7, 8])]
    assert (row["gap"], row["gap_std"]) == pytest.approx((statistics.fmean(units), statistics.stdev(units)))
    assert (row["repeats"], row["runs"], row["diverged"], row["gap_count"]) == (3, 9, 1, 3)
    assert row["observed"] == ("gap", "test_error") and np.isnan(row["test_error"])


@pytest.mark.parametrize("seed", range(5))
def test_pooled_cells_have_the_mean_and_deviation_of_all_their_runs(seed):
    runs = runs_of("split", [1, 4, 2, 7, 1, 1], seed)
    runs["diverged"] = runs["n"].isin([30, 60])
    places = {10: 1.0, 20: 1.0, 30: 1.0, 40: 2.0, 50: 3.0, 60: 4.0}
    means = cell_means(runs, PROVENANCE)
    found = pooled(means.assign(x=means["n"].map(places)), "gap", "x")
    wanted = runs["gap"].mask(runs["diverged"]).groupby(runs["n"].map(places)).agg(["mean", "std", "count"])
    np.testing.assert_allclose(found, wanted)
