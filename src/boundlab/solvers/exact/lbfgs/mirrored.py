"""L-BFGS for a smooth convex function plus any penalty.

The variable is T, with weights W = ∇r*(T). So W never leaves the penalty's domain, and the penalty's own curvature,
unbounded near zero for p < 2 and for entropy, is known exactly rather than learnt. The gradient in W is G + T.
"""

from dataclasses import dataclass

import numpy as np

from boundlab.penalties.base import Penalty
from boundlab.solvers.exact.lbfgs.descent import (
    BACKTRACKS,
    ROUNDING,
    SUFFICIENT,
    Descent,
    Function,
    history_shape,
    peel,
    restore,
    shortened,
)


@dataclass(frozen=True)
class _Point:
    """(d, c) arrays: the variable, the weights, and the smooth function's gradient. `value` includes the penalty."""

    T: np.ndarray
    W: np.ndarray
    G: np.ndarray
    value: float


class Mirrored(Descent):
    """`mean_squares`, of shape (d,), is the shape of the curvature that it expects."""

    def __init__(self, function: Function, penalty: Penalty, mean_squares: np.ndarray, c: int) -> None:
        super().__init__(function, np.empty(history_shape(3, len(mean_squares) * c)))
        self.penalty, self.mean_squares = penalty, mean_squares[:, None]
        self.scale = np.ones_like(self.mean_squares)
        self._move(self._evaluate(np.zeros((len(mean_squares), c))))

    def refresh(self) -> None:
        self._move(self._evaluate(self.point.T))

    def forget(self) -> None:
        self.steps, self.scale = 0, np.ones_like(self.scale)

    def step(self) -> bool:
        start, length = self.point, 1.0
        gradient = start.G + start.T
        direction = self._direction(gradient)
        slope = float(np.vdot(gradient, self._response(direction)))
        if self.steps and not slope > 0:
            return False
        for _ in range(BACKTRACKS):
            point = self._evaluate(start.T - length * direction)
            fall = start.value - point.value
            if fall >= SUFFICIENT * length * slope - ROUNDING * abs(start.value):
                return self._accept(point)
            length = shortened(length, slope, fall)
        return False

    def _move(self, point: _Point) -> None:
        self.point, self.weights, self.value = point, point.W, point.value
        self.gap = self.penalty.fenchel_gap(point.W, point.G)

    def _evaluate(self, T: np.ndarray) -> _Point:
        self.passes += 1
        W = self.penalty.mirror(T)
        value, G = self.function(W)
        return _Point(T, W, G, value + self.penalty.value(W))

    def _response(self, change: np.ndarray) -> np.ndarray:
        """The derivative of W along a change of T."""
        T = self.point.T
        length = 1e-6 * (np.abs(T).max() or self.penalty.lam) / (np.abs(change).max() or 1.0)
        return (self.penalty.mirror(T + length * change) - self.point.W) / length

    def _direction(self, gradient: np.ndarray) -> np.ndarray:
        """The two-loop recursion, with each change of W mirrored by a change of T."""
        remainder = gradient.copy()
        weights = peel(self.history, self.curvatures, self.order, remainder.reshape(-1))
        in_T = self.scale * remainder
        in_W = self._response(in_T)
        restore(self.history, self.curvatures, self.order, weights, in_W.reshape(-1), in_T.reshape(-1))
        return in_T

    def _accept(self, point: _Point) -> bool:
        dT, dW, dG = point.T - self.point.T, point.W - self.point.W, point.G - self.point.G
        self._move(point)
        change, own, data = dG + dT, float(np.vdot(dW, dT)), max(float(np.vdot(dW, dG)), 0.0)
        if not own > 0:
            return False
        self.remember(own + data, dW, change, dT)

        # Guess the Hessian as the penalty's plus a multiple of the mean squares, and fit both to this step.
        stiffness = self.mean_squares * point.W if self.penalty.name == "entropy" else self.mean_squares
        expected = float(np.vdot(dW, stiffness * dT))
        shape = 1 / (1 + stiffness * (data / expected if expected > 0 else 0.0))
        reach = float(np.vdot(change, self._response(shape * change)))
        if reach > 0:
            self.scale = shape * ((own + data) / reach)
        return True
