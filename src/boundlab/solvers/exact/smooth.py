"""A smooth loss under the Frobenius penalty: L-BFGS, with most of its passes in float32 on the SGD kernels."""

from typing import Any

import numpy as np

from boundlab.losses.definition import Loss
from boundlab.solvers.exact.axes import Axes
from boundlab.solvers.exact.descent import MOST_STEPS, ROUNDING, Function, history_shape
from boundlab.solvers.exact.frobenius import Frobenius
from boundlab.solvers.exact.passes import Examples
from boundlab.solvers.exact.surrogates import Surrogate
from boundlab.solvers.kernels.problem import Problem

#: Multiplications in the scores of a pass, below which it is too quick for float32 to matter.
LEAST_PRODUCTS = 2**21
_LARGEST_CONDITION = 1e7
#: float32 passes are followed until the gradient's norm is this share of κ, about ten times its error.
_FINEST = 2e-7
#: At a small λ most directions of the weights move no score that is in doubt, and their curvature stays near λ. A
#: preconditioner that trusted its fit in full would pull them apart.
_LEAST_TRUST = 0.1


def suits(examples: Examples, loss: Loss, lam: float, kappa: float) -> bool:
    """Whether float32 is safe, and worth compiling."""
    known = loss.definition.origin is None and loss.definition.smoothness is not None and not loss.is_squared
    scaled = 1e-6 <= kappa <= 1e6 and lam <= kappa**2 <= _LARGEST_CONDITION * lam
    return known and scaled and examples.X.size * examples.c >= LEAST_PRODUCTS


def descend_smooth(
    axes: Axes,
    examples: Examples,
    y: Any,
    loss: Loss,
    lam: float,
    kappa: float,
    tolerance: float,
    most_passes: int,
) -> Frobenius:
    """The search after it has reached the tolerance, or has run out of passes or precision."""
    c, d = examples.c, examples.X.shape[1]
    # A long history costs more than it saves when the weights are large beside the data.
    steps = min(max(examples.X.size // (2 * d), 6), MOST_STEPS)
    history = np.empty(history_shape(2, d * c, steps), np.float32)
    curvature = 1 / c if loss.name == "softmax" else 0.0
    trust = min(max(100 * lam / kappa**2, _LEAST_TRUST), 1.0)
    descent = Frobenius(_single(examples.X, y, c, loss), lam, axes.moments, history, curvature, trust)
    descent.noise, finest = 1e-6, (_FINEST * kappa) ** 2 / (2 * lam)
    allowed = 0.8 * tolerance * max(1.0, descent.value - descent.gap)
    if descent.descend(max(allowed, finest), most_passes, patience=8) and allowed > 10 * finest:
        return descent
    descent.function, descent.noise = examples.function(Surrogate(loss)), ROUNDING
    descent.refresh()
    descent.descend(allowed, most_passes)
    return descent


def _single(X: Any, y: Any, c: int, loss: Loss) -> Function:
    """The mean loss and its gradient in float32. Each gradient overwrites the one before."""
    problem = Problem(X.astype(np.float32, copy=False), y, c, loss)
    layout, n = problem.layout, problem.n
    weights, gradient = layout.zeros(), layout.zeros()
    chunks = np.split(np.arange(n), range(problem.chunk, n, problem.chunk))

    def function(W: np.ndarray) -> tuple[float, np.ndarray]:
        layout.view(weights)[:], gradient[:] = W, 0
        values = (problem.evaluate(rows, weights, np.full(len(rows), 1 / n), gradient)[0] for rows in chunks)
        return float(sum(part.sum() for part in values)) / n, layout.view(gradient)

    return function
