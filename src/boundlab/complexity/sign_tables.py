"""XᵀE for a matrix E of random signs, by table look-up in place of multiplication (the method of four Russians).

For each 6 rows of X, a table holds all 64 signed sums of one vector of features. A column of E then costs one look-up
and one addition for those rows, where a matrix product takes six multiplications. Eight tables fill the first-level
cache. The signs are the very bits that `variables.random_matrix` would unpack, so the result is its product up to
rounding.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from boundlab.numerics import simd
from boundlab.numerics.jit import helper, kernel
from boundlab.numerics.simd import at, get, put

_ROWS, _TABLES = 6, 8
_ENTRIES, _BLOCK = 2**_ROWS, _ROWS * _TABLES
_WORD = 64
#: So many tiles of features are taken together, so that X is read in runs and their sums stay in the second cache.
_PANEL = 8
#: The most columns of E. As a constant stride of the indices, it saves the inner loop half of its instructions.
MOST_COLUMNS = 512
_LOW_BITS = np.uint64(0x0101010101010101)
#: Where each of a word's 64 columns stands among the bytes that `_indices` makes of it.
_PLACES = np.array([8 * (bit % 8) + bit // 8 for bit in reversed(range(_WORD))])


def signed_sums(
    chunks: Iterable[np.ndarray], like: np.ndarray, columns: int, rng: np.random.Generator
) -> np.ndarray:
    """Σ chunkᵀ·E as (d, columns), with fresh signs E for each chunk of the rows of a matrix `like` this one."""
    lanes, d = simd.VECTOR_BYTES // like.itemsize, like.shape[1]
    tiles, words = -(-d // lanes), -(-columns // _WORD)
    sums = _aligned(tiles * words * _WORD * lanes, like.dtype)
    tables = _aligned(_TABLES * _ENTRIES * lanes, like.dtype)
    for chunk in chunks:
        bits = rng.bit_generator.random_raw(-(-len(chunk) * columns // _WORD)).byteswap()
        rows = np.ascontiguousarray(chunk).reshape(-1).view()
        rows.flags.writeable = False  # so that mapped and copied rows share one compiled kernel
        _add_chunk(rows, d, _indices(bits, len(chunk), columns).view(np.uint8), words * _WORD, tables, sums)
    order = (_WORD * np.arange(words)[:, None] + _PLACES).ravel()[:columns]
    vectors = sums.view(f"V{simd.VECTOR_BYTES}").reshape(tiles, -1)
    return vectors.take(order, axis=1).T.copy().view(like.dtype)[:, :d].T


def _aligned(size: int, dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line, since a vector that straddles two takes twice as long to load."""
    spare = np.zeros(size + 64, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size]


@kernel()
def _indices(bits: Any, rows: int, columns: int) -> Any:
    """For each 6 rows and each column, a byte whose bit r is the sign of row r. `bits` holds E row after row."""
    words = -(-columns // _WORD)
    indices = np.zeros(-(-rows // _BLOCK) * _TABLES * MOST_COLUMNS // 8, np.uint64)
    for row in range(rows):
        first, shift = row * columns // _WORD, np.uint64(row * columns % _WORD)
        start, place = row // _ROWS * MOST_COLUMNS // 8, np.uint64(row % _ROWS)
        for word in range(words):
            following = at(bits, min(first + word + 1, len(bits) - 1))
            signs = at(bits, first + word) << shift | following >> np.uint64(1) >> (np.uint64(63) - shift)
            for bit in range(8):
                indices[np.uint64(start + 8 * word + bit)] |= (signs >> np.uint64(bit) & _LOW_BITS) << place
    return indices


@helper()
def _fill(X: Any, d: int, row: int, feature: int, tables: Any, start: int) -> None:
    """The table of the 6 rows from `row` on. Past the end of X they are zero, so their signs do not matter."""
    lanes, position = simd.lanes(X), row * d + feature
    a, b, c = simd.load(X, position, 0), simd.load(X, position + d, 0), simd.load(X, position + 2 * d, 0)
    e, f = simd.load(X, position + 3 * d, 0), simd.load(X, position + 4 * d, 0)
    g = simd.load(X, position + 5 * d, 0)
    low = (0 - a - b - c, a - b - c, b - a - c, a + b - c, c - a - b, a - b + c, b - a + c, a + b + c)
    high = (0 - e - f - g, e - f - g, f - e - g, e + f - g, g - e - f, e - f + g, f - e + g, e + f + g)
    for upper in range(8):
        for lower in range(8):
            put(tables, start + (8 * upper + lower) * lanes, high[upper] + low[lower])


@helper(inline="always")
def _look_up(tables: Any, indices: Any, first: int, sums: Any, position: int) -> None:
    """Add one column's entry of every table to its sum."""
    total = get(sums, position)
    for table in range(_TABLES):
        entry = table * _ENTRIES + np.intp(at(indices, first + table * MOST_COLUMNS))
        total += get(tables, entry * simd.lanes(sums))
    put(sums, position, total)


@kernel()
def _add_chunk(X: Any, d: int, indices: Any, width: int, tables: Any, sums: Any) -> None:
    """`sums` is (tiles of features, width, lanes). A last tile's spare lanes gather numbers that are never read."""
    lanes, rows = simd.lanes(X), len(X) // d
    for panel in range(0, d, _PANEL * lanes):
        for row in range(0, rows, _BLOCK):
            for feature in range(panel, min(panel + _PANEL * lanes, d), lanes):
                for table in range(_TABLES):
                    _fill(X, d, row + table * _ROWS, feature, tables, table * _ENTRIES * lanes)
                first = row // _ROWS * MOST_COLUMNS
                following = (row + _BLOCK) * d + feature if row + _BLOCK < rows else feature + _PANEL * lanes
                for octet in range(width // 8):
                    if octet < _BLOCK:  # one row at a time, since a burst of requests would stall
                        simd.prefetch(X, following + octet * d + lanes - 1)
                    for offset in range(8):
                        column = 8 * octet + offset
                        _look_up(tables, indices, first + column, sums, feature * width + column * lanes)
