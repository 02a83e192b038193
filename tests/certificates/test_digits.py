"""The figures that the docs give for digits, on a few samples."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

from boundlab.bounds.evaluate import run_rows
from boundlab.data.dataset import Dataset
from boundlab.learners.registry import learner_from
from boundlab.models.observe import Sample


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return Dataset(normalize(X), y.astype(np.int32), "multiclass", tuple("0123456789"))


def values(data, entry, samples, names):
    model = learner_from(entry | {"solver": "exact"}, data.task)
    runs = [
        (outcome.run, outcome.observed) for sample in samples for outcome in model.runs(data, sample, (), 0)
    ]
    return [row["value"] for row in run_rows(runs, names)]


@pytest.mark.slow
def test_pac_bayes_certifies_nearly_as_little_as_holdout(digits):
    samples = [
        Sample(*np.split(np.random.default_rng(seed).permutation(digits.n), [1200])) for seed in range(2)
    ]
    (pac_bayes,) = values(digits, {"certificate": "data_prior", "lambda": 1e-5}, samples, ["pac_bayes"])
    (holdout,) = values(digits, {"certificate": "holdout", "lambda": 1e-5}, samples, ["holdout"])
    assert 0.04 < holdout < pac_bayes <= 1.1 * holdout


def test_curvature_brings_the_bound_within_half_again_of_the_gap(digits):
    """The mean gap at n = 1,000 is 0.019; one sample's is too noisy to compare with, but its bound is not."""
    samples = [Sample(np.random.default_rng(0).choice(digits.n, 1000), None)]
    plain, curved = values(digits, {"curvature": True}, samples, ["leave_one_out", "leave_one_out_curved"])
    assert 0.019 < curved < 1.5 * 0.019 < plain / 2
