"""A change of feature coordinates that leaves the minimum as it is and makes it quicker to find."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from boundlab.data.dataset import Matrix
from boundlab.penalties.base import Penalty
from boundlab.solvers.exact.lbfgs.preconditioners import Moments

#: Up to this many, all the axes cost no more than the leading ones that `Moments` would find.
_FEW_AXES = 128
MOST_AXES = 1024
MOST_ROTATED = 2**25


@dataclass(frozen=True, eq=False)
class Axes:
    """The inputs in the new coordinates, the map that takes weights back to the old, and its transpose."""

    X: Matrix
    restore: Callable[[np.ndarray], np.ndarray] = np.asarray
    project: Callable[[np.ndarray], np.ndarray] = np.asarray
    diagonal: bool = False
    """Whether they are principal axes."""

    @cached_property
    def mean_squares(self) -> np.ndarray:
        """Each feature's mean square."""
        n, d = self.X.shape
        if isinstance(self.X, np.ndarray):
            return np.einsum("ij,ij->j", self.X, self.X, dtype=np.float64) / n
        return np.bincount(self.X.indices, np.square(self.X.data, dtype=np.float64), d) / n

    @property
    def moments(self) -> Moments:
        if self.diagonal or not isinstance(self.X, np.ndarray):
            return Moments.diagonal(self.mean_squares)
        return Moments.leading(self.X, self.mean_squares)


def natural_axes(X: Matrix, penalty: Penalty, passes: float, c: int) -> Axes:
    """Drop the directions that no row uses, and turn to principal axes if `passes` passes would repay that.

    The norm penalties allow both, since their minimiser lies in the rows' span and they ignore rotations.
    """
    if penalty.name == "entropy":
        return Axes(X)
    axes = Axes(X) if isinstance(X, np.ndarray) else _used_columns(X)
    n, d = axes.X.shape
    if (
        not passes
        or min(n, d) > np.clip(passes * c / 4, _FEW_AXES, MOST_AXES)
        or n * d > min(MOST_ROTATED, 4 * X.size)
    ):
        return axes
    rows = axes.X.astype(np.float64, copy=False)
    rows = rows if isinstance(rows, np.ndarray) else rows.toarray()
    if n >= d:
        basis = np.linalg.eigh(rows.T @ rows)[1]
    else:
        span, triangle = np.linalg.qr(rows.T)
        basis = span @ np.linalg.eigh(triangle @ triangle.T)[1]
    return Axes(
        rows @ basis, lambda W: axes.restore(basis @ W), lambda G: basis.T @ axes.project(G), diagonal=True
    )


def mean_row(X: Matrix) -> np.ndarray:
    """The (d,) mean of the rows, in float64."""
    return X.T @ np.full(X.shape[0], 1 / X.shape[0])


def _used_columns(X: sparse.csr_array) -> Axes:
    used = np.flatnonzero(np.bincount(X.indices, minlength=X.shape[1]))
    if len(used) in (0, X.shape[1]):
        return Axes(X)

    def restore(W: np.ndarray) -> np.ndarray:
        whole = np.zeros((X.shape[1], W.shape[1]))
        whole[used] = W
        return whole

    return Axes(X[:, used], restore, lambda G: G[used])
