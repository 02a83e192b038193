"""The entropic penalty, for weights that form one probability distribution."""

import math

import numpy as np

from boundlab.data.dataset import Matrix
from boundlab.penalties.base import Penalty


class Entropy(Penalty):
    """r(W) = λ Σ W_ij ln(dc·W_ij): λ times the divergence from uniform, on the simplex of all dc entries.

    By Pinsker's inequality σ = λ in the ℓ₁ norm of the entries. Its dual is the largest entry.
    """

    @property
    def sigma(self) -> float:
        return self.lam

    def value(self, W: np.ndarray) -> float:
        """r(W), for W on the simplex."""
        return float(np.vdot(W, self.gradient(W)))

    def gradient(self, W: np.ndarray) -> np.ndarray:
        """∇r(W) up to a constant, which is normal to the simplex. Entries that underflowed stay finite."""
        return self.lam * np.log(W.size * np.maximum(W, np.finfo(float).tiny, dtype=np.float64))

    def conjugate(self, T: np.ndarray) -> float:
        largest = float(T.max())
        return largest + self.lam * math.log(np.exp((T - largest) / self.lam, dtype=np.float64).mean())

    def mirror(self, T: np.ndarray) -> np.ndarray:
        W = np.exp((T - T.max()) / self.lam)
        return W / W.sum()

    def dual_kappa(self, X: Matrix) -> float:
        return float(max(X.max(), -X.min()))

    def radius(self, G: float, loss_at_zero: float, d: int, c: int) -> float:
        return 1.0
