"""Building feature and label matrices in the form that `Dataset` promises."""

from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from boundlab.data.dataset import Matrix
from boundlab.data.limits import MAX_ENTRIES, MAX_ROWS, MAX_VALUE, check_count

#: With at least this share of non-zeros, features are stored dense: a matrix product then beats a sparse loop.
DENSE_FROM = 0.15
#: About how many values are worked on at once, so that temporary arrays stay small.
BLOCK = 2**16


class Rows:
    """A CSR matrix that grows by blocks of rows without ever being held twice."""

    def __init__(self, where: object) -> None:
        self._where = where
        self._values, self._columns, self._ends = array("d"), array("i"), array("i", [0])
        self.width = 0

    def __len__(self) -> int:
        return len(self._ends) - 1

    def append(self, block: Matrix) -> None:
        rows = sparse.csr_array(block)
        rows.eliminate_zeros()
        rows.sort_indices()
        check_count(self._where, len(self) + rows.shape[0], MAX_ROWS, "rows")
        check_count(self._where, len(self._values) + rows.nnz, MAX_ENTRIES, "non-zeros")
        self._ends.frombytes((rows.indptr[1:] + len(self._values)).astype(np.int32).tobytes())
        self._values.frombytes(rows.data.astype(np.float64).tobytes())
        self._columns.frombytes(rows.indices.astype(np.int32).tobytes())
        self.width = max(self.width, rows.shape[1])

    def finish(self, width: int | None = None, first_column: int = 0) -> sparse.csr_array:
        """The matrix, on the same memory. Column `first_column` becomes column 0."""
        columns = np.frombuffer(self._columns, np.int32)
        columns -= first_column
        parts = np.frombuffer(self._values), columns, np.frombuffer(self._ends, np.int32)
        return sparse.csr_array(parts, (len(self), self.width if width is None else width))


def compact(X: Matrix) -> Matrix:
    """X as a dense array if enough of it is non-zero, and otherwise as CSR."""
    if count_nonzero(X) >= DENSE_FROM * X.shape[0] * X.shape[1]:
        return X if isinstance(X, np.ndarray) else X.toarray()
    return canonical(X)


def canonical(X: Any) -> sparse.csr_array:
    """X as CSR with sorted, distinct int32 indices."""
    X = sparse.csr_array(X)
    X.sum_duplicates()
    parts = X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int32, copy=False)
    return sparse.csr_array(parts, X.shape)


def count_nonzero(X: Matrix) -> int:
    return int(np.count_nonzero(X if isinstance(X, np.ndarray) else X.data))


def label_matrix(labels: Any, offsets: Any, c: int) -> sparse.csr_array:
    """The (n, c) matrix with ones at `labels[offsets[i]:offsets[i + 1]]` in row i. A repeat counts once."""
    y = canonical(sparse.csr_array((np.ones(len(labels), np.int32), labels, offsets), (len(offsets) - 1, c)))
    y.data[:] = 1
    return y


def row_blocks(X: Matrix) -> Iterator[slice]:
    step = max(1, BLOCK * X.shape[0] // max(X.size, 1))
    return (slice(start, start + step) for start in range(0, X.shape[0], step))


def first_unusable(X: Matrix) -> tuple[int, int, str] | None:
    """The row and column of the first value that is not finite or is past the limit, and what is wrong with it."""
    values = X if isinstance(X, np.ndarray) else X.data
    if values.size == 0 or -MAX_VALUE <= float(values.min()) <= float(values.max()) <= MAX_VALUE:
        return None
    at = int(np.argmin(np.abs(values) <= MAX_VALUE))
    value = values.flat[at]
    cause = f"{value:g} is " + (
        f"past the limit of ±{MAX_VALUE:g}" if np.isfinite(value) else "not a finite number"
    )
    if isinstance(X, np.ndarray):
        return at // X.shape[1], at % X.shape[1], cause
    return int(np.searchsorted(X.indptr, at, side="right")) - 1, int(X.indices[at]), cause


def numbered(c: int) -> tuple[str, ...]:
    """Names for classes that have none."""
    return tuple(map(str, range(c)))
