"""What solvers and bounds ask of a penalty."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from boundlab.data.dataset import Matrix
from boundlab.penalties.norms import Norm


@dataclass(frozen=True)
class Penalty(ABC):
    """A penalty r ≥ 0 of (d, c) weights, σ-strongly convex in `geometry`, which dominates ‖·‖_{2,∞}.

    `lam` is part of r. The minimum of r is zero, and lies at `mirror(0)`.
    """

    name: str
    lam: float
    geometry: Norm

    @property
    def p(self) -> float:
        """The index of the norm."""
        return self.geometry.p

    @property
    def is_frobenius(self) -> bool:
        """Whether r = (λ/2)‖W‖² in the Frobenius norm, as l2p and schatten are too at p = 2."""
        return self.p == 2

    def norm(self, W: np.ndarray) -> float:
        """‖W‖ in the norm that σ refers to."""
        return float(self.geometry.value(W))

    def dual_norm(self, G: np.ndarray) -> float:
        """The dual of `norm`."""
        return float(self.geometry.dual(G))

    def fenchel_gap(self, W: np.ndarray, G: np.ndarray) -> float:
        """r(W) + r*(−G) + ⟨W, G⟩: how far W is from minimising r + ⟨·, G⟩.

        If G is a subgradient of the mean loss at W, this is an upper limit on F_S(W) − min F_S. It is never
        above ‖G + ∇r(W)‖²_*/(2σ), and equals it for the Frobenius penalty.
        """
        inner = float(np.einsum("ij,ij->", W, G, dtype=np.float64))
        return max(self.value(W) + self.conjugate(-G) + inner, 0.0)

    @property
    @abstractmethod
    def sigma(self) -> float:
        """σ: the modulus of strong convexity."""

    @abstractmethod
    def value(self, W: np.ndarray) -> float:
        """r(W)."""

    @abstractmethod
    def gradient(self, W: np.ndarray) -> np.ndarray:
        """∇r(W), which `mirror` takes back to W."""

    @abstractmethod
    def conjugate(self, T: np.ndarray) -> float:
        """r*(T) = max ⟨W, T⟩ − r(W)."""

    @abstractmethod
    def mirror(self, T: np.ndarray) -> np.ndarray:
        """∇r*(T): the W that attains r*(T)."""

    @abstractmethod
    def dual_kappa(self, X: Matrix) -> float:
        """B̃: the largest dual norm of a row of X placed in one column of a (d, c) matrix of zeros."""

    @abstractmethod
    def radius(self, G: float, loss_at_zero: float, d: int, c: int) -> float:
        """A limit on the Frobenius norm of the minimiser, for any distribution of the examples.

        The loss is non-negative, G-Lipschitz in the weights under the Frobenius norm, and at most
        `loss_at_zero` at zero. With `loss_at_zero=math.inf` the limit covers every SGD iterate too.
        """
