"""From a table to a data set: each column's role, the missing values, and an account of what was done."""

from dataclasses import replace

import numpy as np

from boundlab.data.dataset import Dataset
from boundlab.data.options import ReadOptions
from boundlab.data.readers.columns import listed, select, usual_labels
from boundlab.data.readers.tables.cells import categorical, spelled, typed
from boundlab.data.readers.tables.features import (
    assembled,
    encoded,
    refuse_unless_categories,
    single_if_possible,
)
from boundlab.data.readers.tables.numbering import is_identifier, numbers_rows
from boundlab.data.readers.tables.table import Column, Table
from boundlab.data.readers.tables.targets import label_columns, targets, task_of
from boundlab.data.readers.text import shown
from boundlab.errors import InputError

_ROW_NUMBERS = "left out, since it only numbers the rows"
_NO_LABEL = "the label is missing; set `missing: drop` to leave out such rows"
_NO_VALUE = (
    "the value is missing (empty, ?, NA or NaN); set `missing: drop` to leave out such rows or `missing: fill` "
    "to fill them in, or leave the column out with `ignore`"
)


def as_dataset(table: Table, options: ReadOptions) -> Dataset:
    """The table's cells are given up as they are read, to save memory."""
    roles = _roles(table, options)
    labels = [i for i, role in roles.items() if role == "labels"]
    task = task_of(table, labels, options)
    done = dict.fromkeys(range(len(table.names)), "left out by `ignore`")
    done |= dict.fromkeys(labels, "a target" if task == "regression" else "a label")
    outputs = label_columns(table, labels, task, options)
    inputs = _inputs(table, roles, options, done)
    table, outputs, inputs, filled = _without_gaps(table, outputs, inputs, options.missing)
    y, classes = targets(table, outputs, task, options)
    parts = []
    for i, columns in inputs.items():
        for column in columns:
            part, phrase = encoded(column, table.n, options.buckets)
            parts.append(part)
        done[i] = (phrase if len(columns) == 1 else f"{len(columns):,} numbers") + filled.get(i, "")
    kinds = {column.kind for columns in inputs.values() for column in columns}
    averaged = options.missing == "fill" and any(inputs[i][0].kind in ("numbers", "booleans") for i in filled)
    return Dataset(
        assembled(parts, table.n, table.where),
        y,
        task,
        classes,
        table.n_train,
        notes=tuple(dict.fromkeys(table.notes)),
        fitted=("missing: fill",) * averaged,
        fitted_columns=("categories",) * ("words" in kinds),
        columns=tuple((name or f"column {i + 1}", done[i]) for i, name in enumerate(table.names)),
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


def _inputs(
    table: Table, roles: dict[int, str], options: ReadOptions, done: dict[int, str]
) -> dict[int, list[Column]]:
    """The feature columns, by their place in the table. Why another is left out goes into `done`."""
    inputs: dict[int, list[Column]] = {}
    numbering: dict[int, list[Column]] = {}
    for i, name in enumerate(table.names):
        role = roles.get(i)
        if role is None and i in table.row_names:
            done[i] = "left out, since it has no name" if i and not name else _ROW_NUMBERS
            if name or not i:
                numbering[i] = []
        elif role == "text":
            inputs[i] = [spelled(table, i, "text")]
        elif role == "categories":
            inputs[i] = [categorical(table, i)]
        elif role in (None, "keep"):
            columns = typed(table, i, options.decimal)
            is_numbering = role is None and len(columns) == 1 and numbers_rows(table, columns[0], i == 0)
            (numbering if is_numbering else inputs)[i] = columns
        table.cells[i] = None
    if not inputs:  # a table's only feature is meant as one, unless its name says otherwise
        inputs = {i: each for i, each in numbering.items() if each and not is_identifier(table.names[i])}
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
    for i, (column, *_) in inputs.items():
        if roles.get(i) is None and column.kind == "words":
            refuse_unless_categories(table, column)
        if roles.get(i) is None and is_identifier(column.name) and len(np.unique(column.values)) > 10:
            table.notes.append(
                f"The {table.noun} {shown(column.name)} is named like an identifier, but does not number the rows, "
                "so it is a feature. To leave it out, list it under `ignore`."
            )
    return {i: [single_if_possible(column, table.n) for column in columns] for i, columns in inputs.items()}


def _without_gaps(
    table: Table, outputs: list[Column], inputs: dict[int, list[Column]], policy: str | None
) -> tuple[Table, list[Column], dict[int, list[Column]], dict[int, str]]:
    """Apply `missing`. A label is never filled in. The last result has a phrase for each filled column."""
    features = [column for columns in inputs.values() for column in columns]
    gaps = {column: rows for column in outputs + features if len(rows := column.gaps)}
    if not gaps:
        return table, outputs, inputs, {}
    if policy is None:
        column = min(gaps, key=lambda column: gaps[column][0])
        cause = _NO_VALUE + "; if NA is a word there, list it under `categories`" * (column.kind == "words")
        raise table.refusal(column.name, gaps[column][0], _NO_LABEL if column in outputs else cause)
    if lost := {column: rows for column, rows in gaps.items() if policy == "drop" or column in outputs}:
        kept = np.delete(np.arange(table.n), np.concatenate(list(lost.values())))
        table = _kept(table, kept, max(lost, key=lambda column: len(lost[column])), outputs)
        outputs = [column.taken(kept) for column in outputs]
        inputs = {i: [column.taken(kept) for column in columns] for i, columns in inputs.items()}
    counts = {i: count for i, columns in inputs.items() if (count := sum(len(each.gaps) for each in columns))}
    if counts:
        way = "0" if policy == "zero" else "its column's mean" + " in the training file" * bool(table.n_train)
        table.notes.append(
            f"Missing values: {sum(counts.values()):,}, in {listed([table.names[i] for i in counts])}. A missing "
            f"number becomes {way}, and a missing word sets no indicator."
        )
    inputs |= {i: [_filled(table, column, policy) for column in inputs[i]] for i in counts}
    return table, outputs, inputs, {i: f"; {count:,} missing, filled in" for i, count in counts.items()}


def _kept(table: Table, kept: np.ndarray, worst: Column, outputs: list[Column]) -> Table:
    n_train = table.n_train and int(np.searchsorted(kept, table.n_train))
    if len(kept) == 0 or n_train in (0, len(kept)):
        advice = "; leave that column out with `ignore`, or set `missing: fill`" * (worst not in outputs)
        raise InputError(
            f"{table.where}: every row of a file has a missing value, most often in {shown(worst.name)}{advice}"
        )
    table.notes.append(
        f"Rows left out for a missing value, most often in {shown(worst.name)}: {table.n - len(kept):,} of {table.n:,}."
    )
    return replace(table, n=len(kept), n_train=n_train, place=lambda row: table.place(kept[row]))


def _filled(table: Table, column: Column, policy: str) -> Column:
    if column.kind not in ("numbers", "booleans"):
        return column
    values, missing = column.values.copy(), np.isnan(column.values)
    values[missing] = 0
    rows, zeroed = table.n_train or table.n, replace(column, values=values)
    if policy == "fill" and (known := rows - np.searchsorted(column.rows_where(missing), rows)):
        values[missing] = zeroed.filled(table.n)[:rows].sum() / known
    return zeroed
