"""A table's columns as a matrix of features."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import TypeAlias

import numpy as np
from scipy import sparse

from boundlab.data.dataset import Matrix
from boundlab.data.limits import MAX_ENTRIES, MAX_FEATURES, check_count
from boundlab.data.matrices import DENSE_FROM, canonical
from boundlab.data.readers.columns import listed
from boundlab.data.readers.labels import lookalikes
from boundlab.data.readers.tables.cells import booleans, first_row
from boundlab.data.readers.tables.table import Column, Table
from boundlab.data.readers.text import NUMBER, shown

#: A column of numbers, or the (n, k) features that a column of words gives.
Part: TypeAlias = Column | sparse.csr_array
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
#: A run of letters, digits and their marks; or one character, in a script that leaves no space between words.
_WORD = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]+|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0dff])+"
_TILE, _TILE_COLUMNS = 100_000, 128


def single_if_possible(column: Column, n: int) -> Column:
    """Two declared values are one feature: their own numbers, their truth, or else 0 and 1."""
    if column.kind != "declared" or len(column.words) != 2:
        return column
    if all(map(NUMBER.fullmatch, column.words)) and float(column.words[0]) != float(column.words[1]):
        return column.recoded(list(map(float, column.words)), n)
    return column.recoded(booleans(column.words) or [0, 1], n, "booleans")


def refuse_unless_categories(table: Table, column: Column) -> None:
    """Refuse words that are too various to be categories, and two spellings of one category."""
    count = len(column.words)
    spaces = np.mean([word.count(" ") for word in column.words[:1000]] or [0])
    various = 2 * count > table.n
    if spaces >= 5 or (various and (spaces >= 2 or count >= 20)):
        raise table.refusal(
            column.name,
            first_row(column, 0),
            f"it holds {count:,} different texts in {table.n:,} rows, such as {shown(column.words[0])}; name it "
            "under `text` to count its words, under `categories` for an indicator of each, or under `ignore`",
        )
    if pair := lookalikes(column.words):
        raise table.refusal(
            column.name,
            first_row(column, column.words.index(pair[1])),
            f"{shown(pair[1])} looks like {shown(pair[0])}; spell them alike, or list the column under "
            "`categories` to keep them apart",
        )


def encoded(column: Column, n: int, buckets: int) -> tuple[Part, str]:
    """A column's features, and a phrase that says what they are. A missing word has no feature."""
    if column.kind in ("numbers", "booleans"):
        return column, "a number" if column.kind == "numbers" else "0 or 1"
    codes, ends, words = column.filled(n), np.arange(n + 1, dtype=np.int32), list(column.words)
    if len(column.gaps):
        codes, ends[1:] = codes[~np.isnan(codes)], np.cumsum(~np.isnan(codes))
    codes = codes.astype(np.int32, copy=False)
    if column.kind == "words":
        order = sorted(np.flatnonzero(np.bincount(codes)), key=words.__getitem__)
        places = np.zeros(len(words), np.int32)
        places[order] = range(len(order))
        codes, words = places.take(codes), [words[j] for j in order]
    chosen = sparse.csr_array((np.ones(len(codes)), codes, ends), (n, len(words)))
    if column.kind == "text":
        return chosen @ _word_counts(words, buckets), f"word counts, hashed into {buckets:,} features"
    return chosen, f"{len(words):,} indicator{'s' * (len(words) != 1)}, for {listed(words)}"


def _word_counts(texts: Sequence[str], buckets: int) -> sparse.csr_array:
    from sklearn.feature_extraction.text import HashingVectorizer

    words = re.compile(_WORD).findall
    hashing = HashingVectorizer(
        analyzer=lambda text: words(text.casefold()), n_features=buckets, alternate_sign=False, norm=None
    )
    return sparse.csr_array(hashing.transform(texts))


def assembled(parts: Sequence[Part], n: int, where: str) -> Matrix:
    """The parts side by side, stored as `compact` would."""
    starts = np.cumsum([0, *(1 if isinstance(part, Column) else part.shape[1] for part in parts)]).tolist()
    nnz = sum(part.nonzeros if isinstance(part, Column) else part.nnz for part in parts)
    check_count(where, starts[-1], MAX_FEATURES, "features")
    check_count(where, nnz, MAX_ENTRIES, "non-zeros")
    runs = [
        (plain, list(run))
        for plain, run in groupby(range(len(parts)), lambda i: isinstance(parts[i], Column))
    ]
    if nnz < DENSE_FROM * n * starts[-1]:
        blocks = [
            side_by_side([parts[i] for i in run], n)
            if plain
            else sparse.hstack([parts[i] for i in run], "csr")
            for plain, run in runs
        ]
        return canonical(sparse.hstack(blocks, "csr") if len(blocks) > 1 else blocks[0])
    X = np.zeros((n, starts[-1]))
    tiles = [
        run[i : i + _TILE_COLUMNS] for plain, run in runs if plain for i in range(0, len(run), _TILE_COLUMNS)
    ]
    for tile in tiles:
        _write(X[:, starts[tile[0]] : starts[tile[-1] + 1]], [parts[i].filled(n) for i in tile])
    for part, start in zip(parts, starts, strict=False):
        if not isinstance(part, Column):
            firsts, counts = np.arange(start, X.size, X.shape[1]), np.diff(part.indptr)
            X.ravel()[(firsts if (counts == 1).all() else firsts.repeat(counts)) + part.indices] = part.data
    return X


def _write(out: np.ndarray, columns: list[np.ndarray]) -> None:
    """Columns become rows in tiles that stay in the cache. That is bound by memory, where a second thread helps."""
    height = _TILE // len(columns) | 1

    def write(starts: np.ndarray) -> None:
        tile = np.empty(height * len(columns))
        for rows in (slice(start, start + height) for start in starts):
            part = tile[: out[rows].size]
            out[rows] = (
                np.concatenate([column[rows] for column in columns], out=part).reshape(len(columns), -1).T
            )

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(write, np.array_split(np.arange(0, len(out), height), 2)))


def side_by_side(columns: Sequence[Column], n: int) -> sparse.csr_array:
    """Columns of numbers as a sparse matrix."""
    ends = np.cumsum([0, *(column.nonzeros for column in columns)], dtype=np.int32)
    values, rows = np.empty(ends[-1]), np.empty(ends[-1], np.int32)
    for column, start, stop in zip(columns, ends, ends[1:], strict=False):
        chosen = column.values != 0
        values[start:stop], rows[start:stop] = column.values[chosen], column.rows_where(chosen)
    return sparse.csc_array((values, rows, ends), (n, len(columns))).tocsr()
