"""Tables in memory: DataFrames with every column of the schema, in order and with their types."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from boundlab.tables.schema import CELL, CLASS, COUNT, FLAG, NUMBER, OF_SERIES, TEXT, columns_of

Tables = dict[str, pd.DataFrame]
_DTYPES: dict[str | None, Any] = {TEXT: "str", FLAG: bool, NUMBER: float, COUNT: "int64", None: float}


def typed(name: str, table: pd.DataFrame, swept: Iterable[str] = ()) -> pd.DataFrame:
    """The table with the cell's columns, then the `swept` ones, then its own, and last any others that it has.

    A missing entry is always NaN. So counts are integers, and flags are booleans, only in a column with no gaps.
    """
    kinds = columns_of(name)
    first = () if name in OF_SERIES else (*CELL, *swept)
    table = table.reindex(columns=list(dict.fromkeys([*first, *kinds, *table]))).reset_index(drop=True)
    return pd.DataFrame({column: _converted(table[column], kinds.get(column)) for column in table})


def cell_columns(name: str, table: pd.DataFrame) -> list[str]:
    """The columns that name a row's cell, in any table but `runs` and `complexity`, whose own columns vary."""
    return [column for column in table if column in CELL or column not in columns_of(name)]


def sweeps(provenance: Mapping[str, Any]) -> dict[str, list[str]]:
    """The swept columns of each experiment."""
    return {name: list(dict.fromkeys(keys.values())) for name, keys in provenance["swept"].items()}


def swept_columns(provenance: Mapping[str, Any]) -> list[str]:
    """The columns that any experiment sweeps."""
    return [column for columns in sweeps(provenance).values() for column in columns]


def _converted(column: pd.Series, kind: str | None) -> pd.Series:
    if column.dtype == _DTYPES.get(kind):
        return column
    if kind == TEXT:
        return column.astype("str")
    if kind == FLAG:
        known = column.notna()
        return column.astype(bool) if known.all() else column.astype(bool).astype(object).where(known)
    if kind in (NUMBER, COUNT):
        try:
            numbers = column.astype(float)
        except ValueError:
            if (
                column.name in CELL or column.name in CLASS
            ):  # a user's learner may sweep words under such a name
                return column
            raise
        whole = kind == COUNT and (numbers % 1 == 0).all()
        return numbers.astype("int64") if whole else numbers
    return column if column.notna().any() else column.astype(float)
