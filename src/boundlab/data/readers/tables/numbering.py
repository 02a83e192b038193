"""Columns that only number the rows. In a file that is sorted by class, such a column gives the class away."""

import re

import numpy as np

from boundlab.data.readers.tables.table import Column, Table

#: The names that pandas, R, Polars and Spark give to saved row numbers.
_SAVED_INDEX = re.compile(
    r"Unnamed(: |\.\.|_)\d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__|level_\d+|_c0|row\.?names?"
)
_IDENTIFIER = re.compile(
    r"(?i:#|(row|record|case|obs|sample|serial|instance|line|s|sl|sr)?[ ._-]*(id|idx|index|no|nr|num|number)\.?"
    r"|row|obs|uu?id|.*[ ._-](id|idx)|id[ ._-].*)|.*[a-z](Id|ID)"
)
#: Under any other name, values show a numbering only from this many rows on: in order, and in any order.
_IN_ORDER, _SHUFFLED = 10, 20


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name) or _SAVED_INDEX.fullmatch(name))


def numbers_rows(table: Table, column: Column, leftmost: bool) -> bool:
    """Whether the column gives each row of the training file a name or a whole number of its own, and no more."""
    if _SAVED_INDEX.fullmatch(column.name):
        return True
    rows = table.n_train or table.n
    if column.kind in ("booleans", "text") or len(column.values) < rows - 1 or rows < 2:
        return False
    values = column.filled(table.n)[:rows]
    start = values[:64]
    if (
        (start != np.round(start)).any()
        or len(np.unique(start)) < len(start)
        or (values != np.round(values)).any()
    ):
        return False
    if is_identifier(column.name):
        return len(np.unique(values)) == rows
    if column.kind != "numbers":
        parts = [re.fullmatch(r"(\D*)(\d{1,15})", column.words[int(code)]) for code in values]
        if len({part and part[1] for part in parts}) > 1 or not all(parts):
            return False
        values = np.array([int(part[2]) for part in parts if part])
    steps = np.diff(values)
    if rows >= _IN_ORDER and ((steps == 1).all() or (steps == -1).all()):
        return True
    complete = values.max() - values.min() == rows - 1 and len(np.unique(values)) == rows
    rising = (steps > 0).all() and (leftmost or (steps == steps[0]).all())
    return rows >= _SHUFFLED and bool(complete or rising)
