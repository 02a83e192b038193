"""Minimise F_S(W) = mean loss + r(W), and certify how close the result is."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from boundlab.data.dataset import Matrix, label_sets, row_norms
from boundlab.errors import InputError
from boundlab.losses.definition import Loss
from boundlab.losses.squared import mean_target
from boundlab.penalties.base import Penalty
from boundlab.solvers.exact import effort
from boundlab.solvers.exact.axes import natural_axes
from boundlab.solvers.exact.passes import Examples
from boundlab.solvers.exact.search import Search
from boundlab.solvers.exact.surrogates import Surrogate
from boundlab.solvers.kernels.problem import Problem

_SMOOTH_TOLERANCE, _KINKED_TOLERANCE = 1e-12, 1e-6
_LARGEST_CONDITION = 1e30


@dataclass(frozen=True, eq=False)
class DualPoint:
    """The (n, c) slopes of the minorants behind a certificate. Indexing by a slice computes those rows."""

    examples: Examples
    weights: np.ndarray
    surrogate: Surrogate

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.examples.slopes(self.weights, self.surrogate, rows)


@dataclass(frozen=True, eq=False)
class Solution:
    """(d, c) weights with `objective` = F_S(weights), and min F_S in [objective − gap, objective].

    That holds even if the solver stopped short of its tolerance, which `converged` tells.
    """

    weights: np.ndarray
    objective: float
    gap: float
    converged: bool
    passes: int
    score_gradients: DualPoint


def minimise(
    X: Matrix,
    y: Any,
    c: int,
    loss: Loss,
    penalty: Penalty,
    tolerance: float | None = None,
    most_passes: int | None = None,
    free_intercept: bool = False,
) -> Solution:
    """Minimise over the rows of X until the gap is at most `tolerance`·max(1, F_S), and warn if it stays above.

    `y` is as in a `Dataset`. The default tolerance is 1e-12 for a smooth loss and 1e-6 for one with kinks. With
    `free_intercept` the loss is the squared loss, and X's last column is all ones, with weights that are not penalised.
    """
    effort.check(Problem(X, y, c, loss).n, c, loss)
    tolerance = tolerance or (_KINKED_TOLERANCE if loss.smoothness(c) is None else _SMOOTH_TOLERANCE)
    given, removed = Examples(X, label_sets(y), c), np.zeros(X.shape[1] - 1)
    if free_intercept:
        given, removed = _centred(X[:, :-1], y, c)
        X = given.X
    with np.errstate(all="ignore"):
        if not (condition := row_norms(X).max() ** 2 / penalty.sigma) <= _LARGEST_CONDITION:
            raise InputError(
                f"lambda: κ²/σ is {condition:.1e}, past the exact solver's limit of {_LARGEST_CONDITION:.0e}; "
                "scale the features, or choose a larger λ"
            )
        # On principal axes the squared loss takes a few passes, however the features are scaled.
        passes = np.inf if loss.is_squared else effort.usual_passes(loss, penalty)
        axes = natural_axes(X, penalty, passes, c)
        centre = given.centre and (_mean_row(axes.X), given.centre[1])
        seconds = effort.pass_seconds(X.shape[0], axes.X.shape[1], c, axes.X.size, sparse.issparse(axes.X))
        search = Search(
            Examples(axes.X, given.labels, c, centre), loss, penalty, axes.mean_squares, tolerance
        )
        search.run(most_passes or effort.most_passes(seconds))

        # The certificate is taken afresh, on the caller's own inputs and with the loss's own values.
        W, passes = axes.restore(search.descent.point.W), search.descent.passes
        means = given.means(W, search.surrogate, with_loss=True)
        objective, gap = means.loss + penalty.value(W), means.slack + penalty.fenchel_gap(W, means.gradient)
    if not np.isfinite(objective + gap):
        raise InputError(f"loss: {loss.name} gives a value or gradient that is not finite")
    converged = bool(gap <= tolerance * max(search.unit, objective))
    if not converged:
        message = (
            f"the exact solver stopped after {passes:,} passes with a gap of {gap:.1e}, above its tolerance"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    dual = DualPoint(given, W, search.surrogate)
    if free_intercept:
        W = np.vstack([W, given.intercept(W) - removed @ W])
    return Solution(W, float(objective), float(gap), converged, passes, dual)


def _centred(X: Matrix, y: Any, c: int) -> tuple[Examples, np.ndarray]:
    """Examples whose scores include the best intercept, and the mean that was taken off their inputs if dense."""
    removed = np.zeros(X.shape[1])
    if isinstance(X, np.ndarray):
        removed = _mean_row(X)
        X = X - removed
    return Examples(X, label_sets(y), c, (_mean_row(X), mean_target(y, c))), removed


def _mean_row(X: Matrix) -> np.ndarray:
    return X.T @ np.full(X.shape[0], 1 / X.shape[0])
