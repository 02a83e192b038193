"""A sample's feature rows, read a few at a time, and what limits need to know of their spectrum."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from boundlab.data.dataset import Matrix, row_norms

_CHUNK_ENTRIES = 2**21
#: Dense rows that are passed over several times are taken in chunks that stay in the cache.
_CACHED_ENTRIES = 2**16
_LARGEST_GRAM = 1024
_POWER_STEPS = 3


@dataclass(frozen=True, eq=False)
class Inputs:
    """The matrix X[rows], which is never formed. K is its Gram matrix."""

    X: Matrix
    rows: np.ndarray

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def d(self) -> int:
        return self.X.shape[1]

    @property
    def chunk_rows(self) -> int:
        """How many rows make a chunk of modest size."""
        return max(1, _CHUNK_ENTRIES * self.X.shape[0] // max(1, self.X.size))

    def chunks(self, size: int | None = None) -> Iterator[Matrix]:
        """Consecutive groups of rows. Neighbouring rows of a dense X are not copied."""
        size = size or self.chunk_rows
        for start in range(0, self.n, size):
            rows = self.rows[start : start + size]
            yield self.X[rows[0] : rows[-1] + 1] if self._in_one_run else self.X[rows]

    def _cached_chunks(self) -> Iterator[Matrix]:
        return self.chunks(None if sparse.issparse(self.X) else max(1, _CACHED_ENTRIES // self.d))

    @cached_property
    def _in_one_run(self) -> bool:
        return bool((np.diff(self.rows) == 1).all())

    @cached_property
    def square_norms(self) -> np.ndarray:
        """(n,): the diagonal of K."""
        wide = (chunk.astype(np.float64, copy=False) for chunk in self._cached_chunks())
        return np.concatenate(list(map(row_norms, wide))) ** 2

    @property
    def trace(self) -> float:
        return float(self.square_norms.sum())

    @property
    def kappa(self) -> float:
        """The largest norm of these rows."""
        return float(np.sqrt(self.square_norms.max()))

    @cached_property
    def gram(self) -> np.ndarray | None:
        """XᵀX (d, d) in float64, or None if d is too large for that to be cheap."""
        if self.d > _LARGEST_GRAM:
            return None
        total = np.zeros((self.d, self.d))
        for chunk in self.chunks():
            wide = chunk.astype(np.float64, copy=False)
            total += dense(wide.T @ wide)
        return total

    @cached_property
    def top_eigenvalue(self) -> float:
        """λ_max(K): exact if n or d is small, and otherwise an upper limit."""
        if self.gram is not None:
            return float(np.linalg.eigvalsh(self.gram)[-1])
        if self.n <= _LARGEST_GRAM:
            wide = self.X[self.rows].astype(np.float64, copy=False)
            return float(np.linalg.eigvalsh(dense(wide @ wide.T))[-1])
        return min(self.trace, self._collatz_limit())

    @property
    def square_sum(self) -> float:
        """‖K‖²_F, or an upper limit on it."""
        return self.top_eigenvalue * self.trace if self.gram is None else float(np.sum(self.gram**2))

    def _collatz_limit(self) -> float:
        """max_k (Mv)_k/v_k ≥ λ_max(M) ≥ λ_max(K) for M = |X|ᵀ|X| and any v > 0, here from power iteration."""
        dtype = np.float64 if sparse.issparse(self.X) else self.X.dtype  # widening dense rows is slow
        rounding, v = (self.d + self.chunk_rows) * float(np.finfo(dtype).eps), np.ones(self.d, dtype)
        unit = self.kappa or 1.0  # keeps the products within float32's range
        for _ in range(_POWER_STEPS):
            image = np.zeros(self.d)
            for chunk in map(abs, self._cached_chunks()):
                image += chunk.T @ (chunk @ v / unit)
            limit = float(np.max(image / v))
            v = (image / (image.max() or 1.0) + 1e-12).astype(dtype)
        return limit * unit * (1 + rounding)


def square_root(gram: np.ndarray) -> np.ndarray:
    """A matrix A with AᵀA = `gram`, which is positive semi-definite up to rounding."""
    values, vectors = np.linalg.eigh(gram)
    return np.sqrt(np.maximum(values, 0))[:, None] * vectors.T


def dense(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix  # type: ignore[union-attr]
