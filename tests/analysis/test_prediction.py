import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from boundlab.analysis.prediction import Runs, overall
from tests.analysis.tables import finished, of_runs

WIDTHS, DEPTHS = (1, 2, 3), ("shallow", "deep")


@pytest.mark.filterwarnings("ignore")
@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 2, 5, math.inf]), st.integers(0, 20)), min_size=1, max_size=60)
)
def test_tau_b_matches_scipy(pairs):
    values, observed = np.array(pairs, float).T
    found = overall([Runs({}, np.arange(len(pairs)), values, observed, math.nan)])
    assert found == pytest.approx(stats.kendalltau(values, observed).statistic, nan_ok=True)


def grid(n_test=None):
    rng = np.random.default_rng(0)
    cells = {
        (width, depth): (rng.integers(0, 4, 6) + width, rng.normal(0.1 + 0.03 * width, 0.02, 6))
        for width, depth in itertools.product(WIDTHS, DEPTHS)
    }
    rows = [
        of_runs(*runs) | {"width": key[0], "depth": key[1], "n_test": n_test} for key, runs in cells.items()
    ]
    return cells, finished(rows, swept=("width", "depth"))


def test_tau_along_a_key_holds_the_other_keys_and_the_repeat_fixed():
    cells, tables = grid()
    signs = [
        np.sign(cells[a, depth][0][i] - cells[b, depth][0][i])
        * np.sign(cells[a, depth][1][i] - cells[b, depth][1][i])
        for depth, i, (a, b) in itertools.product(DEPTHS, range(6), itertools.permutations(WIDTHS, 2))
    ]
    along = tables["prediction"].set_index("key")["kendall"]
    assert along["width"] == pytest.approx(np.mean(signs))
    assert tables["ranking"]["granulated_kendall"][0] == pytest.approx(along.mean())


@pytest.mark.parametrize("n_test", [None, 2000])
def test_the_sign_error_is_that_of_the_worst_two_cells(n_test):
    cells, tables = grid(n_test)
    errors = []
    for depth, (a, b) in itertools.product(DEPTHS, itertools.combinations(WIDTHS, 2)):
        weights, wrong = [], []
        for (u, g), (v, h) in itertools.product(*(zip(*cells[each, depth], strict=True) for each in (a, b))):
            sure = max(0, 1 - 2 * math.exp(-2 * n_test * (abs(g - h) / 2) ** 2)) ** 2 if n_test else 1
            weights.append(max(0, sure - 0.5))
            wrong.append((1 - np.sign(u - v) * np.sign(g - h)) / 2)
        if sum(weights) and (not n_test or sum(weights) ** 2 / np.square(weights).sum() >= 12):
            errors.append(np.average(wrong, weights=weights))
    row = tables["prediction"].set_index("key").loc["width"]
    assert (len(errors) == 6) == (n_test is None) and errors
    assert row[["environments", "sign_error", "mean_sign_error"]].tolist() == pytest.approx(
        [len(errors), max(errors), np.mean(errors)]
    )
    assert tables["ranking"]["sign_error"][0] == tables["prediction"]["sign_error"].max()


def test_a_good_overall_order_can_hide_a_key_along_which_it_is_reversed():
    cells = itertools.product((10, 100, 1000, 10000), (1, 2))
    rows = [of_runs([(2 + width) / n], [(5 - width) / n]) | {"n": n, "width": width} for n, width in cells]
    tables = finished(rows, swept=("n", "width"))
    assert tables["ranking"]["kendall"][0] > 0.7
    assert tables["prediction"]["kendall"].tolist() == [1, -1]
    assert tables["ranking"]["sign_error"][0] == 1
