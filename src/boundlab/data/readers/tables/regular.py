"""A regular delimited file, by pandas's parser.

pandas fills a short row with missing values, and lets a stray quote swallow lines. So the file's separators are
counted too, and the result stands only if it accounts for each of them.
"""

import re
import warnings
from collections.abc import Collection, Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from boundlab.data.limits import MAX_LINE
from boundlab.data.readers.text import check_lines, is_packed, occurrences, unpacked

_PIECE = 2**17
#: A column with a rarer mark is read as text first.
_USUALLY_MISSING = ["", "?", "NA", "N/A", "#N/A", "NULL", "NaN", "nan"]
_TEXT = pd.ArrowDtype(pa.large_string())
#: From 3.1 on, pandas always rounds correctly.
_EXACT = {"float_precision": "round_trip"} if pd.__version__.startswith("3.0") else {}


class _Survey(NamedTuple):
    separators: int
    spaced_quotes: bool
    marks_missing: bool


def regular_columns(
    path: Path, line: int, width: int, numeric: Collection[int], separator: str, quotes: bool, decimal: str
) -> list[Any] | None:
    """The Arrow columns from this line on, or None if the file is not regular.

    They hold text, but for the `numeric` ones if all of those turn out to hold numbers or booleans.
    """
    if not separator.isascii():
        return None
    with unpacked(path) as content:
        packed = BytesIO(content.read()) if is_packed(content) else None
        if packed:
            check_lines(path, packed)
        if (survey := _survey(packed or content, line, separator)) is None:
            return None
    for inferred in dict.fromkeys([frozenset(numeric if separator != decimal else ()), frozenset[int]()]):
        if packed:
            packed.seek(0)
        missing = {j: _USUALLY_MISSING if j in inferred else [""] for j in range(width)}
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    packed or path.absolute(),
                    sep=separator,
                    header=None,
                    skiprows=line - 1,
                    dtype={j: _TEXT for j in range(width) if j not in inferred},
                    keep_default_na=False,
                    na_values=missing
                    if survey.marks_missing
                    else [""],  # one list for all columns is quicker
                    decimal=decimal if inferred else ".",
                    quoting=0 if quotes else 3,
                    skipinitialspace=survey.spaced_quotes and separator != " ",
                    compression=None,
                    **_EXACT,
                )
        except (ValueError, OverflowError):
            return None
        if frame.shape[1] != width:
            return None
        if all(kind.kind in "bif" for j, kind in enumerate(frame.dtypes) if j in inferred):
            break
    columns = [_arrow(series) for _, series in frame.items()]
    outside = survey.separators
    for text in (text for j, column in enumerate(columns) if j not in inferred for text in _bytes(column)):
        if b"\n" in text or b"\r" in text:
            return None
        outside -= occurrences(text, separator)
    return columns if outside == len(frame) * (width - 1) else None


def _survey(content: Any, line: int, separator: str) -> _Survey | None:
    """The file from this line on. None if it has a NUL, a line past the limit, or lines that end in a lone \\r."""
    if any(re.search(rb"\r(?!\n)", above) for above in islice(iter(content.readline, b""), line - 1)):
        return None
    separators = unbroken = 0
    spaced_quotes = marks_missing = False
    while piece := content.read(_PIECE):
        unbroken = 0 if b"\n" in piece else unbroken + _PIECE
        if b"\0" in piece or unbroken > MAX_LINE - 2 * _PIECE or (separator == " " and b"\t" in piece):
            return None
        separators += occurrences(piece, separator)
        if not spaced_quotes and b'"' in piece and b" " in piece:
            spaced_quotes = b' "' in piece or piece.endswith(b" ")
        marks_missing = marks_missing or b"?" in piece or b"N" in piece or (b"n" in piece and b"nan" in piece)
    return _Survey(separators, spaced_quotes, marks_missing)


def _arrow(series: pd.Series) -> Any:
    cells = pa.array(series.to_numpy() if series.dtype.kind in "bif" else series.array)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _bytes(column: Any) -> Iterator[bytes]:
    """The characters of a column of text, end to end."""
    for chunk in column.cast(pa.large_string()).chunks:
        _, offsets, characters = chunk.buffers()
        start, stop = np.frombuffer(offsets, np.int64)[[chunk.offset, chunk.offset + len(chunk)]]
        yield bytes(memoryview(characters or b"")[start:stop])
