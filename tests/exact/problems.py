"""Small problems, and their minima by cvxpy."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from boundlab.penalties.registry import make_penalty
from tests.losses.plain import LOSSES, label

PENALTIES = [
    make_penalty(*options)
    for options in [("frobenius", 0.02), ("l2p", 0.02, 1.25), ("schatten", 0.02, 1.5), ("entropy", 0.05)]
]
every_loss = pytest.mark.parametrize("loss", LOSSES, ids=label)
every_penalty = pytest.mark.parametrize("penalty", PENALTIES, ids=lambda penalty: penalty.name)


def small_problem(task, n=14, d=4, c=5, seed=0):
    """Noisy linear labels. Among the rows are an empty one, one with no label and one with all."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d)) * (rng.random((n, d)) < 0.7)
    X[0] = 0
    scores = X @ rng.standard_normal((d, c)) + 0.05 * rng.standard_normal((n, c))
    if task == "multiclass":
        return X, scores.argmax(axis=1), c
    if task == "regression":
        return X, scores, c
    relevant = scores > 0
    relevant[1], relevant[2], X[1:3] = False, True, X[1:3] / 10
    return X, sparse.csr_array(relevant, dtype=np.int32), c


def reference_minimum(X, y, c, loss, penalty, intercept=False):
    """cvxpy's minimum, good to about 1e-7."""
    W = cp.Variable((X.shape[1], c))
    if loss.task == "regression":
        total = cp.sum_squares(X @ W + np.full((len(X), 1), float(intercept)) @ cp.Variable((1, c)) - y) / 2
    else:
        total = _total_loss(X @ W, y.toarray() > 0 if sparse.issparse(y) else np.eye(c, dtype=bool)[y], loss)
    regulariser, constraints = _penalty(W, penalty)
    objective = total / len(X) + regulariser
    return cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL)


def _total_loss(H, relevant, loss):
    base = cp.logistic if loss.base == "logistic" else lambda violation: cp.pos(1 + violation)
    n, c = relevant.shape
    if loss.name in ("subset", "summed"):
        violations = cp.multiply(1 - 2 * relevant, H)
        return cp.sum(base(cp.max(violations, axis=1) if loss.name == "subset" else violations))
    if loss.name == "ranking":
        i, high, low = np.nonzero(relevant[:, :, None] & ~relevant[:, None, :])
        return base(H[i, low] - H[i, high]) @ (1 / np.bincount(i)[i])
    leads = H - cp.multiply(relevant, H) @ np.ones((c, c))
    if loss.name == "softmax":
        return cp.sum(cp.log_sum_exp(leads, axis=1))
    if loss.name == "top_k":
        return sum(cp.pos(cp.sum_largest((leads + ~relevant)[i], loss.k)) for i in range(n)) / loss.k
    return cp.sum(base(cp.max(cp.reshape(leads[~relevant], (n, c - 1), order="C"), axis=1)))


def _penalty(W, penalty):
    d, c = W.shape
    if penalty.name == "entropy":
        return penalty.lam * (np.log(d * c) - cp.sum(cp.entr(W))), [cp.sum(W) == 1]
    if penalty.name == "frobenius":
        return penalty.lam / 2 * cp.sum_squares(W), []
    if penalty.name == "l2p":
        sizes = cp.Variable(c)
        constraints = [cp.norm(W, axis=0) <= sizes]
    else:
        # The singular values are the largest eigenvalues of the dilation; `sizes` weakly majorises them.
        sizes, dilation = cp.Variable(min(d, c)), cp.bmat([[np.zeros((d, d)), W], [W.T, np.zeros((c, c))]])
        constraints = [cp.diff(sizes) <= 0]
        constraints += [
            cp.lambda_sum_largest(dilation, k) <= cp.sum(sizes[:k]) for k in range(1, sizes.size + 1)
        ]
    return penalty.lam / 2 * cp.square(cp.pnorm(sizes, penalty.p)), constraints
