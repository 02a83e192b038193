import numpy as np
import pytest
from scipy import sparse

from boundlab.analysis.shift import is_shifted
from boundlab.data.dataset import Dataset

TRAIN, TEST = 600, 300
CHANGES = {
    "none": lambda X, y: (X, y),
    "inputs": lambda X, y: (X + np.eye(8)[7], y),
    "scale": lambda X, y: (1.5 * X, y),
    "frequencies": lambda X, y: (
        X[np.sort(y.argsort()[:150]).repeat(2)],
        y[np.sort(y.argsort()[:150]).repeat(2)],
    ),
    "labels": lambda X, y: (X, (y + 1) % 3),
}


def files(change, task, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=TRAIN + TEST, dtype=np.int32)
    X = rng.normal(size=(len(y), 8)) + 2 * np.eye(8)[y]
    X[TRAIN:], y[TRAIN:] = CHANGES[change](X[TRAIN:], y[TRAIN:])
    if task == "multilabel":
        X, y = sparse.csr_array(X), sparse.csr_array(np.eye(3, dtype=bool)[y])
    return Dataset(X, 100.0 * np.eye(3)[y] if task == "regression" else y, task, ("a", "b", "c"), TRAIN)


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "regression"])
@pytest.mark.parametrize("change", CHANGES)
def test_each_kind_of_shift_shows_and_one_distribution_does_not(change, task):
    assert [is_shifted(files(change, task, seed)) for seed in range(5)] == [change != "none"] * 5
