"""From tables to a data set: each column's role, the missing values, the features, and an account of it all."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from boundlab.data.dataset import Dataset, Matrix
from boundlab.data.limits import MAX_FEATURES, MAX_VALUE, check_count
from boundlab.data.matrices import canonical, numbered
from boundlab.data.readers import token_lists
from boundlab.data.readers.assembly import side_by_side
from boundlab.data.readers.cells import (
    Values,
    booleans,
    categorical,
    first_row,
    is_declared,
    recoded,
    spelled,
    typed,
)
from boundlab.data.readers.columns import is_identifier, listed, numbers_rows, select, usual_labels
from boundlab.data.readers.files import NUMBER, shown, split_off
from boundlab.data.readers.labels import lookalikes
from boundlab.data.readers.table import Table, joined
from boundlab.data.readers.targets import label_columns, targets, task_of
from boundlab.data.spec import ReadOptions
from boundlab.errors import InputError

#: The values of some of a table's columns, by position. A column of vectors has several; one left in `stored` none.
Columns: TypeAlias = dict[int, list[Any]]
#: One feature's values, its position in the table's `stored`, or the features that a column of words gives.
Part: TypeAlias = np.ndarray | pa.ChunkedArray | int | sparse.csr_array
_ROW_NUMBERS = "left out, since it only numbers the rows"
_NO_VALUE = (
    "the value is missing (empty, ?, NA or NaN); set `missing: drop` to leave out such rows or `missing: fill` "
    "to fill them in, or leave the column out with `ignore`"
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
#: A run of letters, digits and their marks; or one character, in a script that leaves no space between words.
_WORD = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]+|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0dff])+"


def as_dataset(tables: Sequence[Table], options: ReadOptions) -> Dataset:
    """The training table, and any others. Their cells are given up as they are read, to save memory."""
    roles = _roles(tables[0], options)
    labels, ignored = ([i for i, role in roles.items() if role == key] for key in ("labels", "ignore"))
    table = joined(tables, labels, ignored)
    if tokens := token_lists.token_columns(table, labels, ignored, options):
        return token_lists.as_dataset(table, tokens, labels[0], options)
    task = task_of(table, labels, options)
    done = dict.fromkeys(ignored, "left out by `ignore`")
    done |= dict.fromkeys(labels, "a target" if task == "regression" else "a label")
    outputs = label_columns(table, labels, task, options)
    inputs = _inputs(table, roles, options, done)
    table, outputs, inputs, missing = _complete_rows(table, outputs, inputs, options.missing)
    y, classes = targets(table, outputs, task, options)
    parts: list[Part] = []
    filled: dict[int, np.ndarray] = {}
    for i, columns in inputs.items():
        if columns and isinstance(columns[0], pd.Categorical):
            part, done[i] = _encoded(table, i, columns[0], roles.get(i), options.buckets)
            parts.append(part)
        elif columns:
            done[i] = f"{len(columns):,} numbers" if len(columns) > 1 else _described(columns[0])
            for values in columns:
                if i in missing and len(rows := _gaps(values)):
                    values, filled[len(parts)] = _filled(table, values, rows, options.missing), rows
                parts.append(values)
        else:
            done[i] = "0 or 1" if is_declared(table, i) else "a number"
            parts.append(i)
        if i in missing:
            done[i] += f"; {missing[i]:,} missing, filled in"
    starts = np.cumsum([0, *(part.shape[1] if isinstance(part, sparse.csr_array) else 1 for part in parts)])
    averaged = options.missing == "fill" and bool(filled)
    indicators = any(
        roles.get(i) != "text" and not is_declared(table, i) and isinstance(columns[0], pd.Categorical)
        for i, columns in inputs.items()
        if columns
    )
    inputs.clear()
    X, unlabelled = split_off(_assembled(table, parts, starts[-1]), table.n_labelled)
    return Dataset(
        X,
        y,
        task,
        classes,
        table.n_train,
        notes=tuple(dict.fromkeys(table.notes)),
        fitted=("missing: fill",) if averaged else (),
        fitted_columns=("categories",) if indicators else (),
        columns=tuple((name or f"column {i + 1}", done[i]) for i, name in enumerate(table.names)),
        unlabelled=unlabelled,
        gaps=_marked(filled, starts, table.n) if averaged else None,
    )


def _roles(table: Table, options: ReadOptions) -> dict[int, str]:
    """The key that names each column, if any does. `ignore` wins, so that it can trim a pattern."""
    names, where = table.names, table.where
    roles: dict[int, str] = {}
    for key in ("labels", "text", "categories", "keep"):
        for i in select(key, getattr(options, key), names, where):
            if roles.setdefault(i, key) == "labels" != key and names[i] in getattr(options, key):
                raise InputError(f"{key}: {shown(names[i])} is the label, so it cannot also be a feature")
    ignored = select("ignore", options.ignore, names, where)
    if not options.labels:
        usual = table.labels or [i for i in usual_labels(names) if i not in ignored and i not in roles]
        if not table.labels and len(usual) != 1:
            raise InputError(f"{where}: name the label column with `labels`; the columns are {listed(names)}")
        roles |= dict.fromkeys(usual, "labels")
    if table.labels:  # such a file fixes their order too
        roles = dict(sorted(roles.items()))
    roles |= dict.fromkeys(ignored, "ignore")
    if "labels" not in roles.values():
        raise InputError(
            f"{where}: a label and a feature column are needed, but `ignore` leaves out the label"
        )
    return roles


def _inputs(table: Table, roles: dict[int, str], options: ReadOptions, done: dict[int, str]) -> Columns:
    """The feature columns. Why another is left out goes into `done`."""
    inputs: Columns = {}
    numbering: Columns = {}
    ready, rows = _ready_in_store(table), table.n_train or table.n_labelled
    for i, name in enumerate(table.names):
        role = roles.get(i)
        if role is None and i in table.row_names:
            done[i] = "left out, since it has no name"
            if name or not i:
                numbering[i] = []
        elif role == "text":
            inputs[i] = [spelled(table, i)]
        elif role == "categories":
            inputs[i] = [_feature(table, i, categorical(table, i), role, alone=True)]
        elif role is None and i in ready:
            inputs[i] = []
        elif role in (None, "keep"):
            columns = typed(table, i, options.decimal)
            if role is None and len(columns) == 1 and numbers_rows(name, columns[0][:rows], leftmost=i == 0):
                numbering[i] = columns
            else:
                inputs[i] = [_feature(table, i, values, role, alone=len(columns) == 1) for values in columns]
            table.cells[i] = None
    if not inputs:  # a table's only feature is meant as one, unless its name says otherwise
        inputs = {i: each for i, each in numbering.items() if each and not is_identifier(table.names[i])}
        for i, (values,) in inputs.items():
            _check_feature(table, i, values)
    if not inputs:
        raise InputError(
            f"{table.where}: a label and a feature column are needed, besides any row numbers (`keep`)"
        )
    for i in numbering.keys() - inputs.keys():
        done[i], name = _ROW_NUMBERS, table.names[i]
        what, key = (
            (f"The {table.noun} {shown(name)}", shown(name)) if name else (f"Column {i + 1}", str(i + 1))
        )
        table.notes.append(f"{what} only numbers the rows, so it is left out. To use it, set `keep: {key}`.")
    return inputs


def _feature(table: Table, i: int, values: Values, role: str | None, alone: bool) -> Any:
    """Complete numbers stay in Arrow's array, since a copy of each would double the memory."""
    if alone and role is None:
        _check_feature(table, i, values)
    if is_declared(table, i):
        return _single_if_possible(values)
    cells = table.cells[i]
    as_read = (
        cells is not None and cells.type in (pa.float64(), pa.uint32()) and isinstance(values, np.ndarray)
    )
    return cells if as_read and not np.isnan(values).any() else values


def _ready_in_store(table: Table) -> set[int]:
    """The columns that are features as they are stored: usable numbers, with too many zeros to number the rows."""
    if table.stored is None:
        return set()
    stored = table.stored
    faults = np.flatnonzero(~((stored.data >= -MAX_VALUE) & (stored.data <= MAX_VALUE)))
    usable = np.diff(np.searchsorted(faults, stored.indptr)) == 0
    thin = np.diff(stored.indptr) < (table.n_train or table.n_labelled) - 1
    return {
        i
        for i in np.flatnonzero(usable & thin).tolist()
        if table.cells[i] is None and table.declared.get(table.names[i]) in (None, ["0", "1"])
    }


def _check_feature(table: Table, i: int, values: Values) -> None:
    """Refuse words that are too various to be categories, and two spellings of one category."""
    if is_identifier(table.names[i]) and len(pd.unique(values)) > 10:
        table.notes.append(
            f"The {table.noun} {shown(table.names[i])} is named like an identifier, but does not number the rows, "
            "so it is a feature. To leave it out, list it under `ignore`."
        )
    if not isinstance(values, pd.Categorical):
        return
    free = not is_declared(table, i)
    words = (values if free else values.remove_unused_categories()).categories.tolist()
    spaces = np.mean([word.count(" ") for word in words[:1000]]) if free and words else 0
    various = 2 * len(words) > table.n and (spaces >= 2 or len(words) >= 20)
    if spaces >= 5 or various or len(words) == table.n >= 10:
        raise table.refusal(
            i,
            first_row(values, 0),
            f"it holds {len(words):,} different texts in {table.n:,} rows, such as {shown(words[0])}; name it "
            "under `text` to count its words, under `categories` for an indicator of each, or under `ignore`",
        )
    if free and (pair := lookalikes(words)):
        raise table.refusal(
            i,
            first_row(values, words.index(pair[1])),
            f"{shown(pair[1])} looks like {shown(pair[0])}; spell them alike, or list the column under "
            "`categories` to keep them apart",
        )


def _single_if_possible(column: Any) -> Values:
    """Two declared values are one feature: their own numbers, their truth, or else 0 and 1."""
    words = column.categories.tolist()
    if len(words) != 2:
        return column
    if all(map(NUMBER.fullmatch, words)) and float(words[0]) != float(words[1]):
        return recoded(column, list(map(float, words)))
    return recoded(column, booleans(words) or [0, 1])


def _complete_rows(
    table: Table, outputs: Columns, inputs: Columns, policy: str | None
) -> tuple[Table, Columns, Columns, dict[int, int]]:
    """Leave out the rows that `missing` does, and count each input's remaining gaps. A label is never filled in."""
    found = {i: np.concatenate(list(map(_gaps, each))) for i, each in (outputs | inputs).items() if each}
    if not (found := {i: rows for i, rows in found.items() if len(rows)}):
        return table, outputs, inputs, {}
    if table.n_train and any(
        np.isin(np.arange(table.n_train, table.n_labelled), found.get(i, [])).all() for i in outputs
    ):
        raise InputError(
            f"{table.place(table.n_train)}: no row of this file has a label, so it cannot be the `test` file; "
            "leave it out, or give it as `unlabelled`"
        )
    if policy is None:
        i = min(found, key=lambda i: found[i].min())
        cause = (
            "the label is missing; set `missing: drop` to leave out such rows" if i in outputs else _NO_VALUE
        )
        if i in inputs and isinstance(inputs[i][0], pd.Categorical) and not is_declared(table, i):
            cause += "; if NA is a word there, list it under `categories`"
        raise table.refusal(i, found[i].min(), cause)
    if lost := {i: rows for i, rows in found.items() if policy == "drop" or i in outputs}:
        kept = np.delete(np.arange(table.n), np.concatenate(list(lost.values())))
        worst = max(lost, key=lambda i: len(lost[i]))
        table = _kept(table, kept, worst, worst in outputs)
        outputs = {i: [values[kept[: table.n_labelled]] for values in each] for i, each in outputs.items()}
        inputs = {i: [values.take(kept) for values in each] for i, each in inputs.items()}
    counts = {i: sum(len(_gaps(values)) for values in each) for i, each in inputs.items() if i in found}
    if counts := {i: count for i, count in counts.items() if count}:
        way = "0" if policy == "zero" else "its column's mean among the training rows"
        table.notes.append(
            f"Missing values: {sum(counts.values()):,}, in {listed([table.names[i] for i in counts])}. A missing "
            f"number becomes {way}, and a missing word sets no indicator."
        )
    return table, outputs, inputs, counts


def _gaps(values: Any) -> np.ndarray:
    """The rows whose value is missing."""
    return np.flatnonzero([] if isinstance(values, pa.ChunkedArray) else pd.isna(values))


def _kept(table: Table, kept: np.ndarray, worst: int, is_label: bool) -> Table:
    ends = [0, *([table.n_train] if table.n_train else []), table.n_labelled, table.n]
    left, name = np.searchsorted(kept, ends).tolist(), shown(table.names[worst])
    if len(set(left)) < len(set(ends)):
        advice = "" if is_label else "; leave that column out with `ignore`, or set `missing: fill`"
        raise InputError(
            f"{table.where}: every row of a file has a missing value, most often in {name}{advice}"
        )
    table.notes.append(
        f"Rows left out for a missing value, most often in {name}: {table.n - len(kept):,} of {table.n:,}."
    )
    return replace(
        table,
        stored=None if table.stored is None else table.stored[kept],
        n=len(kept),
        n_train=table.n_train and left[1],
        n_unlabelled=left[-1] - left[-2],
        place=lambda row: table.place(kept[row]),
    )


def _filled(table: Table, values: np.ndarray, rows: np.ndarray, policy: str | None) -> np.ndarray:
    values, trained = values.copy(), table.n_train or table.n_labelled
    values[rows] = 0
    if policy == "fill" and (known := trained - np.searchsorted(rows, trained)):
        values[rows] = values[:trained].sum() / known
    return values


def _marked(filled: dict[int, np.ndarray], starts: np.ndarray, n: int) -> sparse.csr_array:
    """The entries that were filled in, from the rows of each part."""
    rows = np.concatenate(list(filled.values()))
    columns = np.repeat(starts[list(filled)], list(map(len, filled.values())))
    return canonical(sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), (n, starts[-1])))


def _described(values: Any) -> str:
    parts = (np.asarray(part) for part in (values[:64], values))
    return (
        "0 or 1" if all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in parts) else "a number"
    )


def _encoded(
    table: Table, i: int, column: pd.Categorical, role: str | None, buckets: int
) -> tuple[sparse.csr_array, str]:
    """A column's features, and a phrase that says what they are. A missing word has no feature."""
    codes, words, ends = column.codes, column.categories.tolist(), np.arange(table.n + 1, dtype=np.int32)
    if codes.min() < 0:
        codes, ends[1:] = codes[codes >= 0], np.cumsum(codes >= 0)
    if role != "text" and not is_declared(table, i):
        order = sorted(pc.unique(codes).to_pylist(), key=words.__getitem__)
        places = np.zeros(len(words), np.int32)
        places[order] = range(len(order))
        codes, words = places.take(codes), [words[j] for j in order]
    chosen = sparse.csr_array((np.ones(len(codes), np.int8), codes, ends), (table.n, len(words)))
    if role == "text":
        return chosen @ _word_counts(words, buckets), f"word counts, hashed into {buckets:,} features"
    return chosen, f"{len(words):,} {'indicator' if len(words) == 1 else 'indicators'}, for {listed(words)}"


def _word_counts(texts: Sequence[str], buckets: int) -> sparse.csr_array:
    from sklearn.feature_extraction.text import HashingVectorizer

    words = re.compile(_WORD).findall
    hashing = HashingVectorizer(
        analyzer=lambda text: words(text.casefold()), n_features=buckets, alternate_sign=False, norm=None
    )
    return sparse.csr_array(hashing.transform(texts))


def _assembled(table: Table, parts: list[Part], d: int) -> Matrix:
    """The parts side by side, stored as `compact` would. They are given up, and so is the table's `stored`."""
    check_count(table.where, d, MAX_FEATURES, "features")
    blocks = [block for kind, run in groupby(parts, type) for block in _blocks(table, kind, list(run))]
    parts.clear()
    table.stored = None
    return side_by_side(blocks, table.where)


def _blocks(table: Table, kind: type, run: list[Any]) -> list[Any]:
    """Neighbouring parts of one kind, as sparse matrices or as an Arrow table of numbers."""
    if kind is int:
        return [table.stored[:, run]]
    return run if kind is sparse.csr_array else [pa.table(run, numbered(len(run)))]
