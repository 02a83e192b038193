"""Reading and writing the tables and the provenance of a results folder."""

import gzip
import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from boundlab.errors import InputError
from boundlab.tables import migrations
from boundlab.tables.frames import Tables, swept_columns, typed
from boundlab.tables.identity import swept_column, tabled
from boundlab.tables.schema import FILES, FORMAT, TABLES, TEXT, columns_of

#: Text that a spreadsheet would run as a formula, also behind the apostrophes that keep it from doing so.
_FORMULA = re.compile(r"'*(\s*[=+@]|\s*-(?![\d.]+(e[-+]?\d+)?\Z)|[\t\r])")


def write_tables(folder: Path, tables: Tables) -> None:
    for name, table in tables.items():
        file, table = folder / FILES[name], _with_plain_names(table)
        if file.suffix == ".gz":
            _write_packed(file, table)
        else:
            file.write_bytes(as_csv(table).encode())


def as_csv(table: pd.DataFrame) -> str:
    """Numbers get the fewest digits that read back exactly, and no text can act as a formula."""
    table = _without_formulas(table)
    # Only characters of the line ending are quoted before Python 3.13, and "\r" ends a line for any reader.
    ending = "\r\n" if _holds_return(table) else "\n"
    return table.to_csv(index=False, float_format=_shortest, lineterminator=ending)


def _write_packed(file: Path, table: pd.DataFrame) -> None:
    """The same for a table of millions of rows. Arrow is ten times as fast as pandas, but quotes every text."""
    worded = table.select_dtypes([object, bool], exclude="str")
    columns = pa.Table.from_pandas(
        _without_formulas(table.astype(dict.fromkeys(worded, "str"))), preserve_index=False, nthreads=1
    )
    with file.open("wb") as raw, gzip.GzipFile("", "wb", 3, raw, mtime=0) as packed:
        pyarrow.csv.write_csv(columns, packed)


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    return _with_text(table, lambda text: f"'{text}" if _FORMULA.match(text) else text)


def read_provenance(folder: Path) -> dict[str, Any]:
    """provenance.json, with the keys of today's format. Its `format` stays the one that it was written in."""
    path = Path(folder, "provenance.json")
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; run the study to make it") from None
    except ValueError as error:
        raise InputError(f"{path}: not JSON: {error}") from None
    if not isinstance(content, dict) or content.get("format") not in range(1, FORMAT + 1):
        raise InputError(f"{path}: this version of boundlab reads results of formats 1 to {FORMAT} only")
    return migrations.provenance(content)


def read_tables(folder: Path, names: Iterable[str] = TABLES) -> Tables:
    provenance = read_provenance(folder)
    return {name: read_table(folder, name, provenance) for name in names}


def read_table(folder: Path, name: str, provenance: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """One table, with every column of today's format. Only a blank entry is missing, and names stay text."""
    provenance = provenance or read_provenance(folder)
    written, path = provenance["format"], Path(folder, FILES[name])
    swept = swept_columns(provenance)
    if name in migrations.absent(written):
        return typed(name, pd.DataFrame(), swept)
    kinds = columns_of(name)
    text = [column for column in kinds if kinds[column] == TEXT] + _worded(provenance)
    try:
        table = pd.read_csv(
            path,
            dtype=dict.fromkeys(text, str),
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
        if written > 1:
            table = _with_text(table, lambda text: text.removeprefix("'") if _FORMULA.match(text) else text)
        table = typed(name, migrations.renamed(table, provenance), swept)
        return typed(name, migrations.table(name, table, written))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; run the study to make it") from None
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: not a table of results: {str(error).strip()}") from None


def _worded(provenance: Mapping[str, Any]) -> list[str]:
    """The swept columns that hold words."""
    experiments = provenance["config"]["experiments"]
    return [
        column
        for name, keys in provenance["swept"].items()
        for key, column in keys.items()
        if any(isinstance(tabled(value), str) for value in experiments[name]["sweep"].get(key, ()))
    ]


def _with_plain_names(table: pd.DataFrame) -> pd.DataFrame:
    """A swept key with a qualified column also stands under its own name, in each table where that is free."""
    copies: dict[str, pd.Series] = {}
    for column in table:
        owner, _, key = column.partition(".")
        if owner in ("params", "model") and key not in table and swept_column(key, owner) == column:
            copies[key] = copies[key].combine_first(table[column]) if key in copies else table[column]
    return table.assign(**copies)


def _texts(table: pd.DataFrame) -> dict[str, list[str]]:
    """The distinct texts of each column that may have any."""
    worded = [column for column in table if not pd.api.types.is_numeric_dtype(table[column])]
    return {column: [each for each in table[column].unique() if isinstance(each, str)] for column in worded}


def _with_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    table = table.copy(deep=False)
    for column, texts in _texts(table).items():
        if changed := {text: change(text) for text in texts if change(text) != text}:
            table[column] = table[column].replace(changed)
    return table.rename(columns=change)


def _holds_return(table: pd.DataFrame) -> bool:
    return any("\r" in text for texts in [table.columns, *_texts(table).values()] for text in texts)


def _shortest(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
