"""Passes over the training sample, a block of rows at a time, in float64."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boundlab.data.dataset import Ragged
from boundlab.losses.definition import read_only
from boundlab.numerics import simd
from boundlab.numerics.jit import kernel
from boundlab.solvers.exact.lbfgs.descent import Function
from boundlab.solvers.exact.surrogates import Surrogate

_BLOCK_SCORES, _CACHED_ENTRIES, _MOST_ENTRIES = 2**18, 2**16, 2**21


@dataclass(frozen=True)
class Means:
    """Means over the sample: the surrogate, its (d, c) gradient, and the loss's height above its minorants."""

    value: float
    gradient: np.ndarray
    loss: float
    slack: float


@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs of shape (n, d), dense or CSR, and their label sets.

    With `centre`, the means of the inputs and of the squared loss's targets, the scores include the best intercept.
    """

    X: Any
    labels: Ragged
    c: int
    centre: tuple[np.ndarray, np.ndarray] | None = None

    def means(self, W: np.ndarray, surrogate: Surrogate, with_loss: bool = False) -> Means:
        """One pass at (d, c) weights. `loss` and `slack` mean something only `with_loss`."""
        n, gradient = len(self.labels), np.zeros(W.shape)
        value = loss = floor = 0.0
        pull = np.zeros(self.c)
        for rows, scores, labels in self.scored(W):
            apart = with_loss and type(surrogate) is not Surrogate
            own = surrogate.loss.evaluate(scores, labels)[0].sum() if apart else None
            tangents = surrogate.at(rows, scores, labels)
            loss += tangents.value if own is None else own
            value, floor = value + tangents.value, floor + tangents.floor
            if self.centre:
                pull += tangents.slopes.sum(axis=0)
            if isinstance(self.X, np.ndarray):
                gradient += self.X[rows].T @ tangents.slopes
            else:
                _scatter(*self._sparse_rows(rows), tangents.slopes, gradient)
        if self.centre:
            gradient -= np.outer(self.centre[0], pull)
        gradient /= n
        return Means(value / n, gradient, loss / n, max((loss - floor) / n, 0.0))

    def function(self, surrogate: Surrogate) -> Function:
        """The surrogate's mean as a function of the weights."""

        def value_and_gradient(W: np.ndarray) -> tuple[float, np.ndarray]:
            means = self.means(W, surrogate)
            return means.value, means.gradient

        return value_and_gradient

    def gradient(self, slopes: Any) -> np.ndarray:
        """The (d, c) mean of x·αᵀ, for (n, c) sparse slopes α."""
        if not isinstance(self.X, np.ndarray):
            scaled = slopes / len(self.labels)
            gradient = np.zeros((self.X.shape[1], self.c), np.result_type(self.X.dtype, scaled.dtype))
            _scatter_sparse(_arrays(self.X, gradient.dtype), _arrays(scaled, gradient.dtype), gradient)
            return gradient
        # Inputs that are less precise than the slopes are converted a block at a time.
        n, d = self.X.shape
        size = n if self.X.dtype == slopes.dtype else max(_MOST_ENTRIES // max(d, 1), 16)
        total: Any = sum(slopes[i : i + size].T @ self.X[i : i + size] for i in range(0, n, size))
        return total.T / len(self.labels)

    def intercept(self, W: np.ndarray) -> Any:
        """The (c,) scores of an input of zeros."""
        return self.centre[1] - self.centre[0] @ W if self.centre else 0.0

    def move(self, W: np.ndarray, surrogate: Surrogate) -> None:
        """Move every example's surrogate to its scores under W."""
        for block in self.scored(W):
            surrogate.move(*block)

    def slopes(self, W: np.ndarray, surrogate: Surrogate, rows: slice) -> np.ndarray:
        """The surrogate's (m, c) gradients in the scores of consecutive rows."""
        rows = slice(*rows.indices(len(self.labels))[:2])
        return surrogate.at(rows, self._scores(W, rows), self.labels[rows]).slopes

    @cached_property
    def _blocks(self) -> list[tuple[slice, Ragged]]:
        n, size = len(self.labels), max(_BLOCK_SCORES // self.c, 16)
        if isinstance(self.X, np.ndarray):
            # Both products read the block. It stays in the cache between them, unless that would starve them of rows.
            entries = min(max(_CACHED_ENTRIES, 8 * self.c * self.X.shape[1]), _MOST_ENTRIES)
            size = max(min(size, entries // max(self.X.shape[1], 1)), 16)
        blocks = (slice(start, min(start + size, n)) for start in range(0, n, size))
        return [(rows, self.labels[rows]) for rows in blocks]

    def scored(self, W: np.ndarray) -> Iterator[tuple[slice, np.ndarray, Ragged]]:
        return ((rows, self._scores(W, rows), labels) for rows, labels in self._blocks)

    def _scores(self, W: np.ndarray, rows: slice) -> np.ndarray:
        if isinstance(self.X, np.ndarray):
            scores = self.X[rows] @ W
        else:
            scores = np.empty((rows.stop - rows.start, self.c))
            _gather(
                *self._sparse_rows(rows), read_only(W, np.float64).reshape(-1), scores.reshape(-1), self.c
            )
        if self.centre:
            scores += self.intercept(W)
        return scores

    def _sparse_rows(self, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        starts = self.X.indptr[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        return (
            read_only(self.X.data[entries], np.float64),
            read_only(self.X.indices[entries], np.int32),
            read_only(starts - starts[0], np.int64),
        )


def _arrays(matrix: Any, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those of a CSR matrix, in the types that the kernels are compiled for."""
    return (
        read_only(matrix.data, dtype),
        read_only(matrix.indices, np.int32),
        read_only(matrix.indptr, np.int64),
    )


@kernel()
def _gather(
    data: np.ndarray, columns: np.ndarray, starts: np.ndarray, W: np.ndarray, scores: np.ndarray, c: int
) -> None:
    """scores = XW, both flat. Sums stay in registers. Lanes past a row's end spill into rows that are written later."""
    lanes = simd.lanes(W)
    for i in range(len(starts) - 1):
        for j in range(0, c, 2 * lanes):
            left = right = simd.full(W, 0)
            for entry in range(starts[i], starts[i + 1]):
                x, position = simd.at(data, entry), simd.at(columns, entry) * c + j
                left = left + x * simd.load(W, position, 0)
                right = right + x * simd.load(W, position + lanes, 0)
            simd.store(scores, i * c + j, left)
            simd.store(scores, i * c + j + lanes, right)


@kernel()
def _scatter_sparse(X: Any, slopes: Any, G: np.ndarray) -> None:
    """G += Xᵀ·slopes, for the arrays of two CSR matrices."""
    (data, columns, starts), (values, outputs, offsets) = X, slopes
    for i in range(len(starts) - 1):
        for entry in range(starts[i], starts[i + 1]):
            x, column = data[entry], np.uint32(columns[entry])
            for p in range(offsets[i], offsets[i + 1]):
                G[column, np.uint32(simd.at(outputs, p))] += x * simd.at(values, p)


@kernel(fastmath={"contract"})
def _scatter(
    data: np.ndarray, columns: np.ndarray, starts: np.ndarray, slopes: np.ndarray, G: np.ndarray
) -> None:
    """G += Xᵀ·slopes."""
    for i in range(len(slopes)):
        for entry in range(starts[i], starts[i + 1]):
            x, column = data[entry], columns[entry]
            for j in range(G.shape[1]):
                G[column, j] += x * slopes[i, j]
