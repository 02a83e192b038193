"""The audit's level and power on real training runs, with bounds at exactly the truth."""

import pytest

from benchmarks.audit import POPULATIONS, simulate


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a rare row", "heavy tails", "a loose solver"])
def test_true_bounds_that_fool_a_t_test_are_not_refuted(name):
    shares = simulate(POPULATIONS[name], 25)
    true = shares[~shares.index.str.startswith("false")]
    assert true["t-test"].max() > 0.15
    assert true["refuted"].mean() <= 0.01
    assert shares.loc[shares.index.str.startswith("false"), "refuted"].max() > 0.7
