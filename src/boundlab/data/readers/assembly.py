"""A table's features as one matrix, built without holding them twice."""

from collections import deque
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from boundlab.data.dataset import Matrix
from boundlab.data.limits import MAX_ENTRIES, check_count
from boundlab.data.matrices import BLOCK, DENSE_FROM, canonical

_FEWEST_ROWS = 500
#: Arrow keeps freed memory for itself, so it is asked to hand that back after so many bytes.
_RELEASED_BYTES = 2**25


def side_by_side(blocks: list[Any], where: object) -> Matrix:
    """Sparse matrices and Arrow tables of numbers, stored as `compact` would. The list is emptied."""
    blocks[:] = [block.tocsr() if sparse.issparse(block) else block for block in blocks]
    n, d = blocks[0].shape[0], sum(block.shape[1] for block in blocks)
    if any(total >= DENSE_FROM * n * d for total in accumulate(_nonzeros(blocks))):
        return _dense(blocks, n, d)
    blocks[:] = [block if sparse.issparse(block) else _thinned(block) for block in blocks]
    X = sparse.hstack(blocks, "csr", np.float64)
    blocks.clear()
    check_count(where, X.nnz, MAX_ENTRIES, "non-zeros")
    X.eliminate_zeros()
    return canonical(X)


def _nonzeros(blocks: list[Any]) -> Iterator[int]:
    """A count at a time, since the first few often settle that a matrix is dense."""
    for block in blocks:
        columns = [block.data] if sparse.issparse(block) else (column.to_numpy() for column in block.columns)
        yield from (int(np.count_nonzero(column != 0)) for column in columns)


def _thinned(numbers: pa.Table) -> sparse.csr_array:
    batches = _batches(numbers, _rows_per_step(numbers.num_columns))
    return sparse.vstack([sparse.csr_array(_as_array(batch)) for batch in batches], "csr")


def _dense(blocks: list[Any], n: int, d: int) -> np.ndarray:
    """All blocks write a run of rows while that is in the cache, and Arrow's memory for it is then freed."""
    X, step = np.zeros((n, d)), _rows_per_step(d)
    lefts = accumulate((block.shape[1] for block in blocks[:-1]), initial=0)
    writers = [
        _scattering(X, left, block, step)
        if sparse.issparse(block)
        else _copying(X, left, _batches(block, step))
        for left, block in zip(lefts, blocks, strict=True)
    ]
    blocks.clear()
    written, released = [0] * len(writers), 0
    for bottom in range(step, n + step, step):
        for place, writer in enumerate(writers):
            while written[place] < min(bottom, n):
                written[place] = next(writer)
        if X[released:bottom].nbytes >= _RELEASED_BYTES:
            pa.default_memory_pool().release_unused()
            released = bottom
    return X


def _copying(X: np.ndarray, left: int, batches: "deque[pa.RecordBatch]") -> Iterator[int]:
    """Write some more rows in each step, and give the number written so far."""
    top = 0
    while batches:
        rows = _as_array(batches.popleft())
        X[top : top + len(rows), left : left + rows.shape[1]] = rows
        yield (top := top + len(rows))


def _scattering(X: np.ndarray, left: int, block: sparse.csr_array, step: int) -> Iterator[int]:
    """The same for a sparse block."""
    n, d = X.shape
    for top in range(0, n, step):
        ends = block.indptr[top : top + step + 1]
        bottom, entries = top + len(ends) - 1, slice(ends[0], ends[-1])
        firsts = np.arange(top * d + left, bottom * d, d).repeat(ends[1:] - ends[:-1])
        X.ravel()[firsts + block.indices[entries]] = block.data[entries].astype(np.float64, copy=False)
        yield bottom


def _rows_per_step(width: int) -> int:
    """So many rows of a matrix of this width stay in the cache."""
    return max(BLOCK // width, _FEWEST_ROWS)


def _batches(numbers: pa.Table, step: int) -> "deque[pa.RecordBatch]":
    return deque(filter(len, numbers.to_batches(step)))


def _as_array(batch: pa.RecordBatch) -> np.ndarray:
    return batch.to_tensor(row_major=False).to_numpy()
