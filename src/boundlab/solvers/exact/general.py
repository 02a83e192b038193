"""The general method: rounds of L-BFGS on a surrogate of the loss, which is moved and sharpened between them.

The gap is the surrogate problem's own gap plus the slack of its minorants below the loss. A round shrinks the first,
and the change after it shrinks the second.
"""

import numpy as np

from boundlab.losses.definition import Loss
from boundlab.penalties.base import Penalty
from boundlab.solvers.exact.axes import Axes
from boundlab.solvers.exact.examples import Examples
from boundlab.solvers.exact.lbfgs.descent import Descent, history_shape
from boundlab.solvers.exact.lbfgs.frobenius import Frobenius
from boundlab.solvers.exact.lbfgs.mirrored import Mirrored
from boundlab.solvers.exact.lbfgs.preconditioners import Preconditioner
from boundlab.solvers.exact.surrogates import Cuts, Smoothed, Surrogate, needs_cuts

# A sharper surrogate needs fewer rounds, and more passes in each. These numbers of passes steer between the two.
_EASY_ROUND, _HARD_ROUND, _LONGEST_ROUND = 12, 100, 200
_SHARPEST = 1e7


class General:
    """After `run`, `descent.weights` and `surrogate` hold the answer and its certificate's minorants."""

    def __init__(
        self, examples: Examples, loss: Loss, penalty: Penalty, axes: Axes, tolerance: float
    ) -> None:
        self.examples, self.tolerance = examples, tolerance
        self.smooth = loss.smoothness(examples.c) is not None
        # Up to this sharpness, the surrogate's curvature is at most 10n times the penalty's.
        self.first_sharpness = min(10 * penalty.sigma * len(examples.labels) / axes.mean_squares.sum(), 1.0)
        self.surrogate = Surrogate(loss)
        if not self.smooth and not needs_cuts(loss):
            self.surrogate = Smoothed(loss, examples.labels, examples.c, self.first_sharpness)
        function = examples.function(self.surrogate)
        self.descent: Descent
        if penalty.is_frobenius:
            history = np.empty(history_shape(2, examples.X.shape[1] * examples.c))
            guess = Preconditioner(axes.moments, penalty.lam, history.dtype, float(loss.is_squared))
            self.descent = Frobenius(function, guess, history)
        else:
            self.descent = Mirrored(function, penalty, axes.mean_squares, examples.c)
        self.unit = min(self.descent.value, 1.0) if loss.task == "regression" else 1.0
        """The least objective that the tolerance is relative to. Targets may be in any units."""

    def run(self, most_passes: int) -> None:
        descent, loss = self.descent, self.surrogate.loss
        if self.smooth:
            descent.descend(self._allowed, most_passes, 0.9 * self.tolerance)
        elif not needs_cuts(loss):
            self._rounds(most_passes)
        elif not descent.descend(self._allowed, min(_HARD_ROUND, most_passes)):
            self.surrogate = Cuts(loss, len(self.examples.labels), self.examples.c, self.first_sharpness)
            self.examples.move(descent.weights, self.surrogate)
            descent.function = self.examples.function(self.surrogate)
            descent.forget()
            descent.refresh()
            self._rounds(most_passes)

    @property
    def _allowed(self) -> float:
        """The gap to reach, with room for the rounding of the final certificate."""
        return 0.9 * self.tolerance * max(self.unit, self.descent.value - self.descent.gap)

    def _rounds(self, most_passes: int) -> None:
        descent, surrogate, slack = self.descent, self.surrogate, np.inf
        while True:
            before, gap = descent.passes, descent.gap
            target = max(0.3 * min(slack, gap), gap / 100, self._allowed / 3)
            descent.descend(target, min(before + _LONGEST_ROUND, most_passes))
            slack = self.examples.means(descent.weights, surrogate, with_loss=True).slack
            passes, gap = descent.passes - before, descent.gap
            if not slack + gap > self._allowed or descent.passes >= most_passes:
                return
            if surrogate.moves:
                self.examples.move(descent.weights, surrogate)
            if slack > gap and (passes <= _EASY_ROUND or not surrogate.moves):
                surrogate.sharpness = min(3 * surrogate.sharpness, _SHARPEST)
            elif surrogate.moves and passes >= _HARD_ROUND:
                surrogate.sharpness /= 3
            descent.refresh()
