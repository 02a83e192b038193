"""Which assumptions are said to fail."""

import pytest

from boundlab.analysis.caveats import data_caveats
from boundlab.tables.identity import CellId

CLEAN = {"n": 1000, "duplicate_rows": 0, "fitted": [], "fitted_columns": []}


def found(sampling="split", n=100, shifted=False, **summary):
    cell = CellId(experiment="e", dataset="d", model="m", sampling=sampling, n=n, c=2)
    return {each["caveat"]: each["breaks"] for each in data_caveats(cell, CLEAN | summary, shifted)}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"duplicate_rows": 99}, {}),
        ({"duplicate_rows": 900}, {"copies": True}),
        ({"sampling": "given", "shifted": True}, {"shifted_test": True}),
        ({"fitted": ["scale: max_abs"]}, {"fitted_features": True}),
        ({"fitted_columns": ["categories"]}, {"fitted_columns": False}),
        ({"sampling": "population", "duplicate_rows": 900, "fitted": ["scale: max_abs"]}, {}),
        ({"sampling": "population", "n": 900}, {"small_pool": False}),
    ],
)
def test_each_caveat_is_given_where_it_applies(keys, expected):
    assert found(**keys) == expected
