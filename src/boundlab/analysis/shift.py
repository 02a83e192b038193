"""Whether a data set's test file visibly comes from another distribution than its training file."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from boundlab.data.dataset import Dataset, Graphs

_MOST_ROWS = 2_000
_MOST_OUTPUTS = 64
#: Two files from one distribution are called shifted at most about this often.
_LEVEL = 1e-3
#: A shift matters once a training row outscores a test row this often.
_VISIBLE = 0.55


def is_shifted(data: Dataset) -> bool:
    """Find on half of each file how their means differ, and test that direction on the other halves by ranks.

    The means are those of the inputs, their norms and the outputs, and of each input times each output. So a change
    of the inputs, of the labels' frequencies, or of which input has which label can all show.
    """
    rng, pool = np.random.default_rng(0), data.n_train or 0
    files = [rng.permutation(rows)[:_MOST_ROWS] for rows in (np.arange(pool), np.arange(pool, data.n))]
    if min(map(len, files)) < 10:
        return False
    rows = np.concatenate(files)
    inputs, outputs, example = _parts(data.take(rows), rng)
    trained = np.arange(len(rows)) < len(files[0])
    learning = np.arange(len(rows)) % 2 == 0
    weights = learning * np.where(trained, 1 / (learning & trained).sum(), -1 / (learning & ~trained).sum())
    share = 1 / np.bincount(example)[example]
    direction = inputs.T @ (outputs * (weights[example] * share)[:, None])
    scores = np.bincount(example, share * (inputs @ direction * outputs).sum(axis=1))
    ranks, trained = pd.Series(scores[~learning]).rank().to_numpy(), trained[~learning]
    first, second = trained.sum(), (~trained).sum()
    lead = ranks[trained].sum() - first * ranks.mean()
    spread = math.sqrt(first * second * ranks.var() / (len(ranks) - 1))
    return bool(lead > -special.ndtri(_LEVEL) * spread and 0.5 + lead / (first * second) >= _VISIBLE)


def _parts(data: Dataset, rng: np.random.Generator) -> tuple[Any, np.ndarray, np.ndarray]:
    """The inputs and outputs of each row or token, each with a constant and in like units, and its example."""
    X, y, example = sparse.csr_array(data.features, dtype=np.float64), data.y, np.arange(data.n)
    if isinstance(data.X, Graphs):
        y, example = y.values, np.repeat(example, np.diff(y.offsets))
    if np.ndim(y) == 1:
        y = sparse.csr_array((np.ones(len(y)), y, np.arange(len(y) + 1)), (len(y), data.c))
    if data.c > _MOST_OUTPUTS:
        y = y @ rng.standard_normal((data.c, _MOST_OUTPUTS))
    y = y.toarray() if sparse.issparse(y) else y
    if not sparse.issparse(data.features):
        X = sparse.csr_array(_standardised(X.toarray()))
    X = X / (math.sqrt(X.power(2).sum() / X.shape[0]) or 1.0)
    ones = np.ones((X.shape[0], 1))
    norms = _standardised(np.sqrt(X.power(2).sum(axis=1)).round(4)[:, None])
    inputs = sparse.hstack([X, sparse.csr_array(np.hstack([ones, norms]) / 2)], format="csr")
    return inputs, np.hstack([_standardised(y) / math.sqrt(y.shape[1]), ones]), example


def _standardised(columns: np.ndarray) -> np.ndarray:
    spread = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(spread > 1e-12, spread, 1.0)
