"""A cheap likeness of the inputs' second moment XᵀX/n, which shapes the curvature of every loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from boundlab.data.dataset import Matrix

_RANK, _SAMPLE = 32, 1024


@dataclass(frozen=True, eq=False)
class Moments:
    """M = diag(`diagonal`) + FFᵀ, for the (d, r) `factor` F. r may be 0."""

    diagonal: np.ndarray
    factor: np.ndarray

    def size(self, W: np.ndarray) -> float:
        """⟨W, MW⟩ for (d, c) weights."""
        along = self.factor.astype(W.dtype).T @ W
        return float(self.diagonal @ np.vecdot(W, W) + np.vdot(along, along))

    def inverse(self, lam: float, weight: float, dtype: np.dtype) -> Callable[[np.ndarray], np.ndarray]:
        """The product of (λI + weight·M)⁻¹ with a (d, c) array, by Woodbury's identity."""
        scale = 1 / (lam + weight * self.diagonal[:, None])
        if not self.factor.size:
            return scale.astype(dtype).__mul__
        left = scale * self.factor
        right = weight * np.linalg.inv(np.eye(left.shape[1]) + weight * (self.factor.T @ left)) @ left.T
        scale, left, right = (array.astype(dtype) for array in (scale, left, right))
        return lambda G: scale * G - left @ (right @ G)


def diagonal_moments(mean_squares: np.ndarray) -> Moments:
    return Moments(mean_squares, np.empty((len(mean_squares), 0)))


def leading_moments(X: Matrix, mean_squares: np.ndarray) -> Moments:
    """The leading principal axes of some of the dense rows, and the mean squares of what those leave."""
    rows = X[:: max(X.shape[0] // _SAMPLE, 1)].astype(np.float64)
    rank = min(_RANK, min(rows.shape) // 4)
    basis = np.linalg.qr(rows @ (rows.T @ np.random.default_rng(0).standard_normal((len(rows), rank))))[0]
    factor = rows.T @ basis / np.sqrt(len(rows))
    sampled = np.einsum("ij,ij->j", rows, rows) / len(rows)
    left = 1 - np.vecdot(factor, factor) / np.where(sampled > 0, sampled, 1)
    return Moments(mean_squares * left.clip(1e-6), factor)
