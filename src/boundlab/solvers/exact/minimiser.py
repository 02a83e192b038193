"""Minimise F_S(W) = mean loss + r(W), and certify how close the result is."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boundlab.data.dataset import Matrix, label_sets, row_norms
from boundlab.errors import InputError
from boundlab.losses.definition import Loss
from boundlab.losses.squared import mean_target
from boundlab.penalties.base import Penalty
from boundlab.solvers.exact import effort
from boundlab.solvers.exact.attempts import Attempt, attempts
from boundlab.solvers.exact.axes import mean_row
from boundlab.solvers.exact.examples import Examples
from boundlab.solvers.exact.surrogates import Surrogate
from boundlab.solvers.kernels.problem import Problem

_SMOOTH_TOLERANCE, _KINKED_TOLERANCE = 1e-12, 1e-6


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
    given, removed = _centred(X[:, :-1], y, c) if free_intercept else (Examples(X, label_sets(y), c), None)
    found: list[Solution] = []
    with np.errstate(all="ignore"):
        kappa = float(row_norms(given.X).max())
        effort.check_condition(kappa, penalty)
        for attempt in attempts(given, y, loss, penalty, kappa, tolerance, most_passes):
            found.append(_certified(given, attempt, penalty, tolerance))
            if found[-1].converged:
                break
    best = replace(min(found, key=lambda each: (not each.converged, each.gap)), passes=found[-1].passes)
    if not best.converged:
        message = f"the exact solver stopped after {best.passes:,} passes with a gap of {best.gap:.1e}"
        warnings.warn(f"{message}, above its tolerance", RuntimeWarning, stacklevel=2)
    if removed is None:
        return best
    return replace(
        best, weights=np.vstack([best.weights, given.intercept(best.weights) - removed @ best.weights])
    )


def _certified(given: Examples, attempt: Attempt, penalty: Penalty, tolerance: float) -> Solution:
    """The certificate is taken in float64, on the caller's own inputs and with the loss's own values."""
    W, surrogate = attempt.weights, attempt.surrogate
    means = attempt.means or given.means(W, surrogate, with_loss=True)
    objective, gap = means.loss + penalty.value(W), means.slack + penalty.fenchel_gap(W, means.gradient)
    if not np.isfinite(objective + gap):
        raise InputError(f"loss: {surrogate.loss.name} gives a value or gradient that is not finite")
    converged = bool(gap <= tolerance * max(attempt.unit, objective))
    return Solution(
        W, float(objective), float(gap), converged, attempt.passes, DualPoint(given, W, surrogate)
    )


def _centred(X: Matrix, y: Any, c: int) -> tuple[Examples, np.ndarray]:
    """Examples whose scores include the best intercept, and the mean that was taken off their inputs if dense."""
    removed = np.zeros(X.shape[1])
    if isinstance(X, np.ndarray):
        removed = mean_row(X)
        X = X - removed
    return Examples(X, label_sets(y), c, (mean_row(X), mean_target(y, c))), removed
