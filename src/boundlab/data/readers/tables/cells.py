"""What a column's cells are: numbers, booleans or words, with some perhaps missing."""

import re
import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boundlab.data.limits import MAX_VALUE
from boundlab.data.matrices import DENSE_FROM
from boundlab.data.readers.labels import NO_NUMBER, NO_NUMBER_SPELLINGS, NO_WORD
from boundlab.data.readers.tables.table import Column, Kind, Table
from boundlab.data.readers.text import NUMBER, shown
from boundlab.errors import InputError

#: Joins the items of a cell that holds a list.
ITEM_SEPARATOR = "\x1f"
_BOOLEANS = (("false", "true"), ("no", "yes"), ("off", "on"), ("f", "t"), ("n", "y"))
#: A missing value among words, unless the user lists the column under `categories`.
_NOT_GIVEN = ("NA", "N/A", "n/a", "NULL", "null")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|mean|average):?")
_DECIMAL = re.compile(r"[+−-]?\d*[.,]\d+([eE][+-]?\d+)?")
_DATE = re.compile(
    r"(\d{1,4}([-/.])\d\d?\2\d{1,4}|\d\d?[ -][^\W\d]{3,9}\.?[ -]\d{2,4}|[^\W\d]{3,9}\.? \d\d?,? \d{4}|\d\d?:\d\d).*"
)
#: A number with a currency, a unit, brackets, or marks between its digits. Not a range, nor an ordinal.
_QUANTITY = re.compile(
    r"""[(=]?["']?[+−–-]?([$€£¥₹]|[A-Z]{3} )? ?[+−-]?[\d.,][\d\s.,'’_]*([eEdD][+-]?\d+)?"""
    r"""(?!st$|nd$|rd$|th$) ?([%‰$€£¥₹°]|[^\W\d]{1,3})?[)"-]?"""
)


def is_list(cells: Any) -> bool:
    return not isinstance(cells, Column) and hasattr(cells.type, "value_field")


def spelled(table: Table, i: int, kind: Kind = "words") -> Column:
    """Column i as words, whatever its cells are. An empty cell is the word ""."""
    cells, name = table.cells[i], table.names[i]
    if isinstance(cells, Column):
        if cells.kind == "declared":
            return replace(cells, kind="text") if kind == "text" else cells
        cells = pa.chunked_array([pa.array(cells.filled(table.n), from_pandas=True)])
    try:
        if is_list(cells):
            cells = pc.binary_join(cells.cast(pa.large_list(pa.string())), ITEM_SEPARATOR)
        if pa.types.is_floating(cells.type):
            cells = pc.if_else(pc.is_nan(cells), None, cells)
        texts = cells.cast(pa.large_string())
    except pa.ArrowException:
        raise _unreadable(table, i) from None
    encoded = pc.dictionary_encode(texts, null_encoding="encode").combine_chunks()
    words: dict[str, int] = {}
    plain = (
        unicodedata.normalize("NFC", word or "").replace("\ufeff", "").strip()
        for word in encoded.dictionary.to_pylist()
    )
    codes = np.array([words.setdefault(word, len(words)) for word in plain], np.int32)
    values = encoded.indices.to_numpy()
    return Column(name, kind, values if len(words) == len(codes) else codes[values], list(words))


def without(column: Column, absent: list[int], n: int) -> Column:
    """The column with the words at these positions taken for missing values."""
    if not absent:
        return column
    kept = np.delete(np.arange(len(column.words)), absent)
    numbers = np.full(len(column.words), np.nan)
    numbers[kept] = np.arange(len(kept))
    return replace(
        column.recoded(numbers.tolist(), n, column.kind), words=[column.words[j] for j in kept.tolist()]
    )


def categorical(table: Table, i: int) -> Column:
    column = spelled(table, i)
    absent = [j for j, word in enumerate(column.words) if word in NO_WORD and column.kind != "declared"]
    return without(column, absent, table.n)


def typed(table: Table, i: int, decimal: str) -> list[Column]:
    """Column i as what it holds. A list of numbers in each cell, such as an embedding, gives a column for each."""
    cells, name = table.cells[i], table.names[i]
    if isinstance(cells, Column):
        return [_usable(table, cells)]
    if is_list(cells):
        return [_usable(table, column) for column in _components(table, i)]
    if pa.types.is_temporal(cells.type):
        raise table.refusal(
            name, 0, "it holds dates or times; make numbers of them, or leave it out with `ignore`"
        )
    if (values := _numbers(cells, decimal)) is not None:
        column = Column(name, "booleans" if pa.types.is_boolean(cells.type) else "numbers", values)
        return [_usable(table, _thinned(column))]
    column = categorical(table, i)
    if (truths := booleans(column.words)) is not None:
        return [column.recoded(truths, table.n, "booleans")]
    if not (pa.types.is_dictionary(cells.type) and all(map(NUMBER.fullmatch, column.words))):
        _refuse_spoilt_numbers(table, column, decimal)
    if i == 0:
        refuse_summary(table, column)
    absent = [j for j, word in enumerate(column.words) if word in _NOT_GIVEN]
    if absent and any(re.fullmatch("(?!NA)[A-Z]{2}", word) for word in column.words):
        absent = [j for j in absent if column.words[j] != "NA"]  # beside EU or US, it is a place
    return [without(column, absent, table.n)]


def booleans(words: Any) -> list[float] | None:
    """Each word's truth, if they are the two sides of a pair such as yes and no. F alone may be a sex."""
    lowered = [word.lower() for word in words]
    said = set(lowered) - {"na", "n/a", "null", "none"}
    for pair in _BOOLEANS:
        enough = said == set(pair) or (said and said < set(pair) and len(pair[0]) > 1)
        if enough and ("none" not in lowered or pair == _BOOLEANS[0]):
            return [pair.index(word) if word in pair else np.nan for word in lowered]
    return None


def _numbers(cells: Any, decimal: str) -> np.ndarray | None:
    """The cells as numbers, or None unless each is a number or is missing."""
    if cells.type == pa.float64() or (cells.type == pa.int64() and not cells.null_count):
        return cells.to_numpy()
    if not (
        pa.types.is_string(cells.type)
        or pa.types.is_large_string(cells.type)
        or pa.types.is_string_view(cells.type)
    ):
        plain = not (pa.types.is_dictionary(cells.type) or pa.types.is_nested(cells.type))
        return _cast(cells) if plain else None
    if decimal == ",":  # a point is then no part of a number
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ".."), ",", ".")
    if (values := _cast(cells)) is not None:
        return values
    if _cast(_tidied(cells[:64])) is None:
        return None
    return _cast(_tidied(cells))


def _tidied(cells: Any) -> Any:
    cells = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.replace_substring(pc.replace_substring(cells, "−", "-"), "\ufeff", "")
    return pc.if_else(pc.is_in(cells, pa.array(NO_NUMBER_SPELLINGS, cells.type)), None, cells)


def _cast(cells: Any) -> np.ndarray | None:
    try:
        if len(cells) > 4096:  # Arrow goes on after a failure, and each is slow
            pc.cast(cells[:256], pa.float64(), safe=False)
        return pc.cast(cells, pa.float64(), safe=False).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _thinned(column: Column) -> Column:
    """A column of mostly zeros takes less room by its other rows."""
    if column.nonzeros >= DENSE_FROM * len(column.values):
        return column
    rows = np.flatnonzero(column.values != 0)
    return replace(column, values=column.values[rows], rows=rows)


def _usable(table: Table, column: Column) -> Column:
    values = column.values
    if not column.squares <= MAX_VALUE**2:
        past = np.abs(values) > MAX_VALUE
        for row, value in zip(column.rows_where(past)[:1], values[past], strict=False):
            cause = f"past the limit of ±{MAX_VALUE:g}" if np.isfinite(value) else "not a finite number"
            raise table.refusal(column.name, row, f"{value:g} is {cause}")
    return column


def _components(table: Table, i: int) -> list[Column]:
    cells, name = table.cells[i], table.names[i]
    lengths = pc.fill_null(pc.list_value_length(cells), 0).to_numpy()
    if (values := _cast(pc.list_flatten(cells))) is None or not lengths.any():
        raise _unreadable(table, i)
    width = lengths[lengths > 0][0]
    for row in np.flatnonzero((lengths != width) & (lengths > 0))[:1]:
        raise table.refusal(name, row, f"this list has {lengths[row]} numbers, but the first has {width}")
    matrix = np.full((width, table.n), np.nan)
    matrix[:, lengths > 0] = values.reshape(-1, width).T
    return [Column(f"{name}[{j}]", "numbers", row) for j, row in enumerate(matrix)]


def _unreadable(table: Table, i: int) -> InputError:
    cause = f"it holds {table.cells[i].type}, not numbers or words; leave it out with `ignore`"
    return table.refusal(table.names[i], 0, cause)


def first_row(column: Column, word: int) -> int:
    return int(np.argmax(column.values == word))


def refuse_summary(table: Table, column: Column) -> None:
    """Refuse a file whose last row, and no earlier one, says "Total" or the like in this column."""
    for j, word in enumerate(column.words):
        if _TOTAL.fullmatch(word) and (row := first_row(column, j)) + 1 in (table.n, table.n_train):
            raise InputError(
                f"{table.place(row)}: the last row looks like a summary ({shown(word)}), not an example; delete it"
            )


def _refuse_spoilt_numbers(table: Table, column: Column, decimal: str) -> None:
    """Refuse a column of which at least half is numbers or dates in some spelling. Indicators would hide the fault."""
    numeric = [
        len(word) < 80
        and bool(re.search(r"\d", word) and (_QUANTITY.fullmatch(word) or _DATE.fullmatch(word)))
        for word in column.words
    ]
    if not any(numeric):
        return
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(np.intp), minlength=len(column.words))
    counts[[j for j, word in enumerate(column.words) if word.lower() in NO_NUMBER]] = 0
    if 2 * counts[numeric].sum() < counts.sum():
        return
    swaps = str.maketrans({"−": "-"} | ({",": ".", ".": ","} if decimal == "," else {}))
    faults = (
        j for j, word in enumerate(column.words) if counts[j] and not NUMBER.fullmatch(word.translate(swaps))
    )
    j = next(faults, int(np.argmin(counts)))
    raise table.refusal(column.name, first_row(column, j), _why_not_a_number(column.words[j], decimal))


def _why_not_a_number(text: str, decimal: str) -> str:
    ways = "leave the column out with `ignore`, or list it under `categories`"
    if _DECIMAL.fullmatch(text):
        other = "," if decimal == "." else "."
        return f"if {shown(text)} is a decimal, set `decimal: '{other}'`; thousands separators are not read"
    if _DATE.fullmatch(text):
        return f"{shown(text)} is a date or a time, not a number; make a number of it, {ways}"
    return f"{shown(text)} is not a plain number; correct it, {ways}"
