"""The methods that apply to a problem, from the quickest to the most general."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from boundlab.losses.definition import Loss
from boundlab.penalties.base import Penalty
from boundlab.solvers.exact import effort, mixed_precision
from boundlab.solvers.exact.axes import Axes, mean_row, natural_axes
from boundlab.solvers.exact.examples import Examples, Means
from boundlab.solvers.exact.general import General
from boundlab.solvers.exact.surrogates import Surrogate

#: Coordinate steps crawl when a few directions hold nearly all of the inputs' size. After this many, L-BFGS tries.
DUAL_PASSES = 1500


@dataclass(frozen=True, eq=False)
class Attempt:
    """(d, c) weights, the minorants for their certificate, and the passes of all attempts so far."""

    weights: np.ndarray
    surrogate: Surrogate
    passes: int
    unit: float = 1.0
    """The least objective that the tolerance is relative to."""
    means: Means | None = None
    """The certificate's pass over the given examples at these weights, if the method has made it."""


def attempts(
    given: Examples,
    y: Any,
    loss: Loss,
    penalty: Penalty,
    kappa: float,
    tolerance: float,
    most_passes: int | None,
) -> Iterator[Attempt]:
    """The caller certifies each, and asks for the next only if it falls short."""
    spent = 0
    if effort.has_pieces(loss, penalty):
        from boundlab.solvers.exact.dual.ascent import Ascent

        axes, examples, most = _prepared(given, penalty, 0, most_passes)
        ascent = Ascent(examples, loss, penalty.lam, tolerance)
        ascent.run(min(most, DUAL_PASSES))
        spent = math.ceil(ascent.passes)
        yield Attempt(axes.restore(ascent.weights), ascent.surrogate, spent)
        if spent >= most:
            return
        del ascent

    # On principal axes the squared loss takes a few passes, however the features are scaled.
    expected = math.inf if loss.is_squared else effort.usual_passes(loss, penalty) + spent
    axes, examples, most = _prepared(given, penalty, expected, most_passes)
    if penalty.is_frobenius and mixed_precision.suits(examples, loss, penalty.lam, kappa):
        mixed = mixed_precision.MixedPrecision(given, axes, y, loss, penalty.lam, kappa)
        mixed.run(tolerance, most)
        spent = mixed.descent.passes
        yield Attempt(mixed.weights, mixed.surrogate, spent, means=mixed.means)
        if spent >= most:
            return
        del mixed

    general = General(examples, loss, penalty, axes, tolerance)
    general.run(most - spent)
    descent = general.descent
    yield Attempt(axes.restore(descent.weights), general.surrogate, spent + descent.passes, general.unit)


def _prepared(
    given: Examples, penalty: Penalty, passes: float, most_passes: int | None
) -> tuple[Axes, Examples, int]:
    """The axes that so many passes would repay, the examples on them, and the limit on passes."""
    axes = natural_axes(given.X, penalty, passes, given.c)
    examples = replace(given, X=axes.X, centre=given.centre and (mean_row(axes.X), given.centre[1]))
    seconds = effort.pass_seconds(
        axes.X.shape[0], axes.X.shape[1], given.c, axes.X.size, sparse.issparse(axes.X)
    )
    return axes, examples, most_passes or effort.most_passes(seconds)
