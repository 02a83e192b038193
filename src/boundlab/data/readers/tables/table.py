"""A table as a source gives it, and its columns once their kinds are known."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa

from boundlab.data.limits import MAX_FEATURES, MAX_ROWS, check_count
from boundlab.data.readers.text import given_split, shown
from boundlab.errors import InputError

Kind = Literal["numbers", "booleans", "words", "declared", "text"]


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, or positions among `words`, as integers or floats. NaN stands for a missing value.

    `declared` words were listed by the file, in an order of its own, and need not all occur. With `rows`, the
    `values` are those rows', and all others hold 0.
    """

    name: str
    kind: Kind
    values: np.ndarray
    words: Sequence[str] = ()
    rows: np.ndarray | None = None

    @cached_property
    def nonzeros(self) -> int:
        return int(np.count_nonzero(self.values != 0 if self.values.dtype.kind == "f" else self.values))

    @cached_property
    def squares(self) -> float:
        """For floats, the sum of their squares, which shows in one quick pass whether any is missing or huge."""
        return float(np.einsum("i,i", self.values, self.values)) if self.values.dtype.kind == "f" else 0.0

    @cached_property
    def gaps(self) -> np.ndarray:
        """The rows whose value is missing."""
        return self.rows_where(np.isnan(self.values)) if np.isnan(self.squares) else np.empty(0, np.intp)

    def filled(self, n: int) -> np.ndarray:
        """All n rows' values."""
        if self.rows is None:
            return self.values
        values = np.zeros(n)
        values[self.rows] = self.values
        return values

    def rows_where(self, chosen: np.ndarray) -> np.ndarray:
        """The rows of the `values` that a mask chooses."""
        return np.flatnonzero(chosen) if self.rows is None else self.rows[chosen]

    def recoded(self, numbers: Sequence[float], n: int, kind: Kind = "numbers") -> "Column":
        """The column with each word replaced by its number."""
        values, rows = (self.filled(n), None) if len(numbers) and numbers[0] else (self.values, self.rows)
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), len(numbers), values).astype(np.intp)
        return Column(self.name, kind, np.array([*numbers, np.nan]).take(values), rows=rows)

    def taken(self, kept: np.ndarray) -> Self:
        """The column on some rows, given in ascending order."""
        if self.rows is None:
            return replace(self, values=self.values[kept])
        places = np.searchsorted(kept, self.rows).clip(max=len(kept) - 1)
        stays = kept[places] == self.rows
        return replace(self, values=self.values[stays], rows=places[stays])


@dataclass
class Table:
    """Each of `cells` is a column: an Arrow array, or a `Column` where the file declares its kind.

    `where` names the header, and `place(row)` a row. `labels` are the columns that the file itself marks as
    labels, and `row_names` those that it marks as no data.
    """

    names: list[str]
    cells: list[Any]
    n: int
    where: str
    place: Callable[[int], str]
    n_train: int | None = None
    labels: Sequence[int] = ()
    row_names: Sequence[int] = ()
    noun: str = "column"
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_count(self.where, self.n, MAX_ROWS, "rows")
        check_count(self.where, len(self.names), MAX_FEATURES, "columns")
        if repeated := [name for name, count in Counter(self.names).items() if name and count > 1]:
            raise InputError(f"{self.where}: two columns are named {shown(repeated[0])}")

    def refusal(self, name: str, row: Any, cause: str) -> InputError:
        return InputError(f"{self.place(int(row))}: {self.noun} {shown(name)}: {cause}")


def joined(tables: Sequence[Table], sources: Sequence[object]) -> Table:
    """One table, or a training and a test table of Arrow arrays, whose columns are matched by name."""
    n_train = given_split(sources, np.cumsum([table.n for table in tables]).tolist())
    if n_train is None:
        return tables[0]
    train, test = tables
    ours, theirs = (
        {name: table.cells[i] for i, name in enumerate(table.names) if i not in table.row_names}
        for table in tables
    )
    if odd := sorted(ours.keys() ^ theirs.keys()):
        raise InputError(f"{test.where}: the column {shown(odd[0])} is in only one of the two files")
    theirs |= {test.names[i]: test.cells[i] for i in test.row_names if test.names[i]}
    absent = pa.chunked_array([pa.nulls(test.n)])
    cells = [
        _stacked(above, theirs.get(name, absent), test, name)
        for name, above in zip(train.names, train.cells, strict=True)
    ]

    def place(row: int) -> str:
        return train.place(row) if row < train.n else test.place(row - train.n)

    return replace(
        train, cells=cells, n=train.n + test.n, place=place, n_train=n_train, notes=train.notes + test.notes
    )


def _stacked(above: Any, below: Any, test: Table, name: str) -> Any:
    try:
        parts = [pa.table([cells], [""]) for cells in (above, below)]
        return pa.concat_tables(parts, promote_options="permissive")[0]
    except pa.ArrowException:
        raise InputError(
            f"{test.where}: the column {shown(name)} holds {below.type} here, and {above.type} in the training file"
        ) from None
