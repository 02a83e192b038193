"""Which assumptions are said to fail, and which bounds then give no number."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris

import boundlab
from boundlab.analysis.caveats import DataChecks
from boundlab.analysis.tabulate import CellResults, tabulate
from boundlab.bounds.evaluate import evaluate
from boundlab.bounds.outcomes import gathered
from boundlab.bounds.targets import Trial
from boundlab.data.dataset import Dataset
from boundlab.data.summary import summarise
from boundlab.tables.identity import CellId
from tests.analysis.tables import provenance
from tests.bounds.records import facts, observed

RNG = np.random.default_rng(0)
NORMAL, BITS = RNG.normal(size=(1000, 5)), RNG.integers(2, size=(1000, 8))


def cell(sampling="split", n=100):
    return CellId(experiment="e", dataset="d", model="m", sampling=sampling, n=n, c=2)


def caveats(X=NORMAL, sampling="split", n=100, **summary):
    X = X if sparse.issparse(X) else np.asarray(X, float)
    labels = np.arange(X.shape[0], dtype=np.int32) % 2
    data = Dataset(X, labels, "multiclass", ("a", "b"), n_train=500 if sampling == "given" else None)
    return DataChecks(summarise(data) | summary, lambda: data).caveats(cell(sampling, n))


COPIED = NORMAL[np.r_[:1000, 0]]
SHIFTED = NORMAL + (np.arange(1000) >= 500)[:, None]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, {}),
        ({"sampling": "given"}, {}),
        ({"X": COPIED}, {"copies": True}),
        ({"X": COPIED, "sampling": "given"}, {"copies": True}),
        ({"X": COPIED, "duplicates": "chance"}, {}),
        ({"X": COPIED, "duplicates": "drop"}, {}),
        ({"X": SHIFTED, "sampling": "given"}, {"shifted_test": True}),
        ({"fitted": ["scale: max_abs"]}, {"fitted_features": True}),
        ({"fitted_columns": ["categories"]}, {"fitted_columns": True}),
        ({"X": COPIED, "sampling": "population", "fitted": ["scale: max_abs"]}, {}),
        ({"X": COPIED, "sampling": "supersample"}, {}),
        ({"sampling": "population", "n": 900}, {"small_pool": False}),
    ],
)
def test_each_caveat_is_given_where_it_applies(keys, expected):
    assert {each.name: each.row["breaks"] for each in caveats(**keys)} == expected


@pytest.mark.parametrize(
    "X",
    [BITS, BITS[:, :3], sparse.csr_array(1.0 * BITS), RNG.poisson(2, (3000, 6)), load_iris().data],
    ids=["bits", "three bits", "sparse", "counts", "iris"],
)
def test_repeats_that_chance_explains_are_no_copies(X):
    assert caveats(X) == []


@pytest.mark.parametrize(
    "X",
    [
        np.repeat(BITS[:100], RNG.integers(1, 9, 100), axis=0),
        np.repeat(BITS[:400, :3], 2, axis=0),
        NORMAL[np.r_[:1000, :50], :1],
        np.c_[NORMAL[:, 0], np.arange(1000) == 500][np.r_[:1000, :50]],
        RNG.integers(2, size=(1000, 40))[np.r_[:1000, 0]],
    ],
    ids=["bits", "twice", "one column", "a nearly constant column", "one of many bits"],
)
def test_copies_are_found_in_discrete_data_too(X):
    assert [each.name for each in caveats(X)] == ["copies"]


@pytest.mark.usefixtures("own_definitions")
@pytest.mark.parametrize(
    ("keys", "speaking"),
    [
        ({}, {"plain", "counting", "adapting", "guess"}),
        ({"X": COPIED}, {"guess"}),
        ({"X": SHIFTED, "sampling": "given"}, {"adapting", "guess"}),
        ({"fitted": ["scale: max_abs"]}, {"guess"}),
        ({"fitted_columns": ["categories"]}, {"plain", "adapting", "guess"}),
    ],
)
def test_a_claim_gives_no_number_and_no_verdict_where_its_assumption_fails(keys, speaking):
    claim = {"target": "error", "status": "proved", "holds": "probability", "assumptions": "none"}
    bounds = [
        boundlab.bound(**claim, name="plain")(lambda run: 0.0),
        boundlab.bound(**claim, name="counting")(lambda run: 0.0 * run.d),
        boundlab.bound(**claim, name="adapting", allows="shifted_test")(lambda run: 0.0),
        boundlab.bound(target="error", status="estimate", name="guess")(lambda run: 0.0),
    ]
    outcomes = evaluate([Trial(facts(), observed())] * 3, bounds)
    tables = tabulate(
        [CellResults(cell(), outcomes=gathered(outcomes), caveats=caveats(**keys))], provenance()
    )
    silent = tables["bounds"][tables["bounds"]["value"].isna()]
    assert set(tables["values"]["bound"]) == set(tables["ranking"]["bound"]) == speaking
    assert set(tables["audit"]["bound"]) == speaking - {"guess"}
    assert len(silent) == 4 - len(speaking) and all(text.startswith("needs") for text in silent["skipped"])
