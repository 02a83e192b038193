"""A table's columns as a matrix of features."""

import re
from collections.abc import Sequence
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
#: Columns are written into a dense matrix this many at a time, so that each write fills whole cache lines.
_TOGETHER = 16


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
    values = column.filled(n)
    known = ~np.isnan(values)
    ends = np.concatenate([[0], np.cumsum(known)])
    chosen = sparse.csr_array(
        (np.ones(ends[-1]), values[known].astype(np.int32), ends), (n, len(column.words))
    )
    if column.kind == "text":
        return chosen @ _word_counts(column.words, buckets), f"word counts, hashed into {buckets:,} features"
    words = list(column.words)
    if column.kind == "words":
        order = sorted(np.unique(chosen.indices), key=words.__getitem__)
        chosen, words = chosen[:, order], [words[j] for j in order]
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
    d = sum(1 if isinstance(part, Column) else part.shape[1] for part in parts)
    nnz = sum(np.count_nonzero(part.values != 0) if isinstance(part, Column) else part.nnz for part in parts)
    check_count(where, d, MAX_FEATURES, "features")
    check_count(where, int(nnz), MAX_ENTRIES, "non-zeros")
    runs = [(plain, list(run)) for plain, run in groupby(parts, lambda part: isinstance(part, Column))]
    if nnz < DENSE_FROM * n * d:
        blocks = [block for plain, run in runs for block in ([side_by_side(run, n)] if plain else run)]
        return canonical(sparse.hstack(blocks, "csr") if len(blocks) > 1 else blocks[0])
    X, start = np.empty((n, d)), 0
    for plain, run in runs:
        step = _TOGETHER if plain else 1
        for group in (run[i : i + step] for i in range(0, len(run), step)):
            block = np.stack([column.filled(n) for column in group]).T if plain else group[0].toarray()
            X[:, start : start + block.shape[1]] = block
            start += block.shape[1]
    return X


def side_by_side(columns: Sequence[Column], n: int) -> sparse.csr_array:
    """Columns of numbers as a sparse matrix."""
    marks = [column.values != 0 for column in columns]
    rows = [column.rows_where(chosen) for column, chosen in zip(columns, marks, strict=True)]
    values = np.concatenate([column.values[chosen] for column, chosen in zip(columns, marks, strict=True)])
    ends = np.cumsum([0, *map(len, rows)])
    parts = values, np.concatenate(rows, dtype=np.int32), ends.astype(np.int32)
    return sparse.csc_array(parts, (n, len(columns))).tocsr()
