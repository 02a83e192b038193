"""What a column of a table holds: numbers, with NaN for a missing one, or words, as a pandas Categorical."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from boundlab.data.matrices import first_unusable
from boundlab.data.readers.files import NUMBER, shown
from boundlab.data.readers.labels import NO_NUMBER, NO_NUMBER_SPELLINGS, NO_WORD
from boundlab.data.readers.table import Table, tidy
from boundlab.errors import InputError

Values: TypeAlias = np.ndarray | pd.Categorical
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
#: What Python, NumPy, PyTorch, R and SQL print around and between the numbers of a vector.
_AROUND_NUMBERS = r"np\.\w+\(|^(array|tensor|c)\(|dtype=[\w.]+|[\[\](){},;]"


def is_list(cells: Any) -> bool:
    return hasattr(cells.type, "value_field")


def is_text(cells: Any) -> bool:
    return cells.type in (pa.string(), pa.large_string(), pa.string_view()) or pa.types.is_dictionary(
        cells.type
    )


def coded(codes: np.ndarray, words: Sequence[str]) -> pd.Categorical:
    """`words[codes]`, where the code −1 is missing and equal words are one."""
    places: dict[str, int] = {}
    merged = [places.setdefault(word, len(places)) for word in words]
    if len(places) < len(words):
        codes = np.array([*merged, -1], np.int32)[codes]
    return pd.Categorical.from_codes(codes, pd.Index(list(places), dtype=object), validate=False)


def words_of(cells: Any) -> pd.Categorical:
    """Any cells as words, in order of appearance. An empty cell is the word ""."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    if cells.null_count or not pa.types.is_dictionary(cells.type):
        cells = pc.fill_null(cells.cast(pa.large_string()), "").dictionary_encode()
    cells = cells.combine_chunks()
    return coded(cells.indices.to_numpy(), list(map(tidy, cells.dictionary.to_pylist())))


def positions(table: Table, i: int, cells: Any) -> np.ndarray:
    """Positions among the words that column i declares. A negative one, as Hugging Face writes it, is missing."""
    codes, count = np.nan_to_num(cells.to_numpy(), nan=-1), len(table.declared[table.names[i]])
    if codes.max(initial=0) >= count:
        raise InputError(
            f"{table.where}: {shown(table.names[i])} declares {count} names, but holds {codes.max():g}"
        )
    return np.maximum(codes, -1).astype(np.int32)


def spelled(table: Table, i: int) -> pd.Categorical:
    """Column i as words, whatever its cells are."""
    cells = table.column(i)
    if is_declared(table, i):
        return coded(positions(table, i, cells), table.declared[table.names[i]])
    try:
        if is_list(cells):
            cells = pc.binary_join(cells.cast(pa.large_list(pa.string())), ITEM_SEPARATOR)
        return words_of(cells)
    except pa.ArrowException:
        raise _unreadable(table, i) from None


def is_declared(table: Table, i: int) -> bool:
    return table.names[i] in table.declared and (table.cells[i] is None or not is_list(table.cells[i]))


def without(column: pd.Categorical, absent: Sequence[str]) -> pd.Categorical:
    """The column with these words, where it has them, taken for missing values."""
    kept = ~column.categories.isin(absent)
    return column if kept.all() else column.set_categories(column.categories[kept])


def categorical(table: Table, i: int) -> pd.Categorical:
    return without(spelled(table, i), () if is_declared(table, i) else NO_WORD)


def recoded(column: pd.Categorical, numbers: Sequence[float]) -> np.ndarray:
    """The column with each word replaced by its number."""
    return np.array([*numbers, np.nan]).take(column.codes)


def first_row(column: pd.Categorical, word: int) -> int:
    return int(np.argmax(column.codes == word))


def typed(table: Table, i: int, decimal: str) -> list[Values]:
    """Column i as what it holds. A vector in each cell, such as an embedding, gives a column for each entry."""
    if is_declared(table, i):
        return [spelled(table, i)]
    cells = table.column(i)
    if is_list(cells):
        return _components(table, i, cells)
    if pa.types.is_temporal(cells.type):
        raise table.refusal(
            i, 0, "it holds dates or times; make numbers of them, or leave it out with `ignore`"
        )
    stated = table.names[i] in table.categorical
    if not stated and (numbers := _numbers(cells, decimal)) is not None:
        return [_usable(table, i, numbers)]
    column = categorical(table, i)
    if (truths := booleans(column.categories)) is not None:
        return [recoded(column, truths)]
    if (vectors := _printed_vectors(table, i, column)) is not None:
        return _components(table, i, vectors)
    if not (stated and all(map(NUMBER.fullmatch, column.categories))):
        _refuse_spoilt_numbers(table, i, column, decimal)
    if i == 0:
        refuse_summary(table, column)
    places = any(
        re.fullmatch("(?!NA)[A-Z]{2}", word) for word in column.categories
    )  # as NA is beside EU or US
    return [without(column, _NOT_GIVEN[1:] if places else _NOT_GIVEN)]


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
    try:
        if pa.types.is_integer(cells.type):  # Arrow's cast is slow on a column of many chunks
            return np.asarray(cells, np.float64)
        if not is_text(cells):
            return cells.cast(pa.float64(), safe=False).to_numpy()
        _parsed(cells[:64], decimal)  # Arrow goes on after a failure, and each is slow
        return _parsed(cells, decimal)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _parsed(cells: Any, decimal: str) -> np.ndarray:
    cells = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
    cells = pc.if_else(pc.is_in(cells, pa.array(NO_NUMBER_SPELLINGS, cells.type)), None, cells)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.replace_substring(pc.replace_substring(cells, "−", "-"), "\ufeff", "")
    if decimal == ",":  # a point is then no part of a number
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ".."), ",", ".")
    return cells.cast(pa.float64()).to_numpy()


def _usable(table: Table, i: int, values: np.ndarray) -> np.ndarray:
    if first_unusable(values[:, None]) and (
        fault := first_unusable(np.where(np.isnan(values), 0, values)[:, None])
    ):
        raise table.refusal(i, fault[0], fault[2])
    return values


def _printed_vectors(table: Table, i: int, column: pd.Categorical) -> Any:
    """Cells such as "[0.1, 2, 3]" as lists of their items, or None. A few pairs that repeat are rather intervals."""
    first = next(iter(column.categories), "")
    items = re.sub(_AROUND_NUMBERS, " ", first).split()
    if not items or not all(NUMBER.fullmatch(item) or item in ("...", "nan", "NaN") for item in items):
        return None
    pairs = len(items) == 2 and 2 * len(column.categories) > table.n
    if not (
        len(items) >= 8
        or (first[-1] in "])}" and (len(items) > 2 or (pairs and first[0] + first[-1] == "[]")))
    ):
        return None
    texts = pa.array(column.categories.tolist(), pa.large_string())
    texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, _AROUND_NUMBERS, " "))
    lists = pc.utf8_split_whitespace(pc.if_else(pc.equal(texts, ""), None, texts))
    if _numbers(pa.chunked_array([lists.flatten()]), ".") is None:
        j = next(
            j
            for j in range(len(lists))
            if _numbers(pa.chunked_array([lists[j : j + 1].flatten()]), ".") is None
        )
        cut = "..." in column.categories[j]
        cause = "was printed with ... in place of some numbers" if cut else "is not a list of numbers"
        raise table.refusal(i, first_row(column, j), f"{shown(column.categories[j])} {cause}")
    return pa.chunked_array([lists.take(pa.array(column.codes, mask=column.codes < 0))])


def _components(table: Table, i: int, cells: Any) -> list[Values]:
    lengths = pc.fill_null(pc.list_value_length(cells), 0).to_numpy()
    if not lengths.any():
        raise _unreadable(table, i)
    width = lengths[lengths > 0][0]
    if (odd := (lengths != width) & (lengths > 0)).any():
        row = odd.argmax()
        raise table.refusal(i, row, f"this list has {lengths[row]} numbers, but the first has {width}")
    items = pc.list_flatten(cells)
    while is_list(items) and len(pc.unique(pc.list_value_length(items))) == 1:  # as the rows of an image
        items = pc.list_flatten(items)
    if (values := _numbers(items, ".")) is None:
        raise _unreadable(table, i)
    values = values.reshape(np.count_nonzero(lengths), -1)
    matrix = np.full((values.shape[1], table.n), np.nan)
    matrix[:, lengths > 0] = values.T
    return [_usable(table, i, component) for component in matrix]


def _unreadable(table: Table, i: int) -> InputError:
    cause = f"it holds {table.column(i).type}, not numbers or words; leave it out with `ignore`"
    return table.refusal(i, 0, cause)


def refuse_summary(table: Table, column: pd.Categorical) -> None:
    """Refuse a file whose last row, and no earlier one, says "Total" or the like in this column."""
    for j, word in enumerate(column.categories):
        if _TOTAL.fullmatch(word) and (row := first_row(column, j)) + 1 in (
            table.n,
            table.n_labelled,
            table.n_train,
        ):
            raise InputError(
                f"{table.place(row)}: the last row looks like a summary ({shown(word)}), not an example; delete it"
            )


def _refuse_spoilt_numbers(table: Table, i: int, column: pd.Categorical, decimal: str) -> None:
    """Refuse a column of which at least half is numbers or dates in some spelling. Indicators would hide the fault."""
    words = column.categories.tolist()
    numeric = [
        len(word) < 80
        and bool(re.search(r"\d", word) and (_QUANTITY.fullmatch(word) or _DATE.fullmatch(word)))
        for word in words
    ]
    if not any(numeric):
        return
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(words))
    counts[[j for j, word in enumerate(words) if word.lower() in NO_NUMBER]] = 0
    if 2 * counts[numeric].sum() < counts.sum():
        return
    faults = (j for j, word in enumerate(words) if counts[j] and not NUMBER.fullmatch(pointed(word, decimal)))
    j = next(faults, int(np.argmin(counts)))
    raise table.refusal(i, first_row(column, j), _why_not_a_number(words[j], decimal))


def pointed(text: str, decimal: str) -> str:
    """A number as Python spells it. Under decimal commas, one with a point is no number."""
    return text.translate(str.maketrans("−,.", "-.," if decimal == "," else "-,."))


def _why_not_a_number(text: str, decimal: str) -> str:
    ways = "leave the column out with `ignore`, or list it under `categories`"
    if _DECIMAL.fullmatch(text):
        other = "," if decimal == "." else "."
        return f"if {shown(text)} is a decimal, set `decimal: '{other}'`; thousands separators are not read"
    if _DATE.fullmatch(text):
        return f"{shown(text)} is a date or a time, not a number; make a number of it, {ways}"
    return f"{shown(text)} is not a plain number; correct it, {ways}"
