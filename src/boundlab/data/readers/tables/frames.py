"""Parquet files and pandas frames, whose columns have types already."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from boundlab.data.limits import MAX_ENTRIES, MAX_ROWS, check_count
from boundlab.data.options import ReadOptions
from boundlab.data.readers.tables.table import Table, joined
from boundlab.data.readers.text import unpacked
from boundlab.errors import InputError


def read_parquet(paths: Sequence[Path], options: ReadOptions) -> Table:
    return joined([_parquet(path) for path in paths], paths)


def read_frames(frames: Sequence[Any]) -> Table:
    """A frame's index is not data."""
    titles = ["the frame", "the test frame"]
    tables = [
        _table(list(frame.columns), [_cells(series) for _, series in frame.items()], len(frame), title, [])
        for frame, title in zip(frames, titles, strict=False)
    ]
    return joined(tables, titles)


def _parquet(path: Path) -> Table:
    try:
        with unpacked(path) as content:
            file = pyarrow.parquet.ParquetFile(content)
            check_count(path, file.metadata.num_rows, MAX_ROWS, "rows")
            check_count(path, file.metadata.num_rows * file.metadata.num_columns, MAX_ENTRIES, "cells")
            table = file.read(use_threads=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise InputError(f"{path}: this is not a sound Parquet file ({error})") from None
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return _table(table.column_names, table.columns, len(table), path, index)


def _table(names: list[Any], cells: list[Any], n: int, where: object, index: list[Any]) -> Table:
    texts = [unicodedata.normalize("NFC", str(name)).strip() for name in names]
    unnamed = [i for i, name in enumerate(names) if name in index or (i == 0 and name == "")]
    return Table(texts, cells, n, str(where), lambda row: f"{where}, row {row + 1}", row_names=unnamed)


def _cells(series: Any) -> Any:
    """A column of mixed types is read as its text, as if from a CSV file."""
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        cells = pa.array(series.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
