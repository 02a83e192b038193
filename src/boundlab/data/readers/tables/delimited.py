"""Text with a row on each line, and commas, tabs, semicolons, bars or spaces between its cells.

pandas's parser reads a regular file. Python's is slower, but knows each row's line and length. So it reads the
first rows, any irregular file, and up to a fault.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boundlab.data.limits import MAX_LINE, MAX_ROWS, check_count
from boundlab.data.options import ReadOptions
from boundlab.data.readers.columns import matching, position, usual_labels
from boundlab.data.readers.labels import NO_NUMBER_SPELLINGS
from boundlab.data.readers.tables.header import Record, find_header
from boundlab.data.readers.tables.regular import regular_columns
from boundlab.data.readers.tables.table import Table, joined
from boundlab.data.readers.text import NUMBER, at, batches, lines, shown
from boundlab.errors import InputError

#: How many rows show the separator and the header.
_HEAD = 40
_OPEN_QUOTE = "is a quote left open? If quotes are ordinary characters here, set `quotes: false`"


@dataclass(frozen=True)
class _File:
    path: Path
    separator: str
    quotes: bool

    def records(self) -> Iterator[Record]:
        """The rows that are not blank."""
        csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
        dialect: dict[str, Any] = {"delimiter": self.separator, "skipinitialspace": True}
        dialect["quoting"] = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        start, spanned = 1, []

        def feed() -> Iterator[str]:
            for _, line in lines(self.path):
                spanned.append(line.replace("\t", " ").strip() + "\n" if self.separator == " " else line)
                yield spanned[-1]
            if spanned:
                raise csv.Error("the file ends inside this row")

        try:
            for cells in csv.reader(feed(), **dialect):
                if len(spanned) > 1:  # two stray quotes would join the rows between them into one cell
                    list(csv.reader([*spanned[:-1], spanned[-1].rstrip()], strict=True, **dialect))
                    if self.separator == "\t" and all(line.count("\t") == len(cells) - 1 for line in spanned):
                        raise csv.Error("a cell runs over what look like whole rows")
                if any(map(str.strip, cells)):
                    remark = self.separator == " " and cells[0] == "#" and len(cells) > 1
                    yield start, [f"# {cells[1]}", *cells[2:]] if remark else cells
                start += len(spanned)
                spanned.clear()
        except csv.Error as error:
            raise at(self.path, start, f"{error}; {_OPEN_QUOTE}") from None

    def examples(self, first: int, width: int) -> Iterator[Record]:
        """The rows from the `first` on, but for comments, each cut to `width` cells."""
        for number, cells in islice(self.records(), first, None):
            if len(cells) < width or any(map(str.strip, cells[width:])):
                if cells[0].startswith("# ") or (cells[0].startswith("#") and len(cells) == 1):
                    continue
                hint = ""
                if self.separator == "," and len(cells) > width:
                    hint = "; a cell with a comma needs quotes, and a decimal comma also `decimal: ','`"
                elif self.separator == "\t" and "" in cells:
                    hint = "; if the columns are only aligned, set `separator: ' '`"
                raise at(self.path, number, f"expected {width} cells, found {len(cells)}{hint}")
            yield number, cells[:width]


def read(paths: Sequence[Path], options: ReadOptions) -> Table:
    tables = [_table(path, options) for path in paths]
    if _kinds(tables[0]) != _kinds(tables[-1]):
        tables = [_table(path, options, as_text=True) for path in paths]
    return joined(tables, paths)


def _kinds(table: Table) -> dict[str, Any]:
    kinds = (pa.float64() if pa.types.is_integer(cells.type) else cells.type for cells in table.cells)
    return {name: kind for name, kind in zip(table.names, kinds, strict=True) if name}


def _table(path: Path, options: ReadOptions, as_text: bool = False) -> Table:
    file = _File(path, options.separator or _separator(path, options.decimal), options.quotes)
    if not (head := list(islice(file.records(), _HEAD))):
        raise InputError(f"{path}: the file holds no examples")
    header = find_header(path, head, options)
    if not (body := head[header.first :]):
        raise InputError(f"{path}: the file holds no examples")
    names = ["", *header.names] if _lacks_first_name(path, len(header.names), body) else header.names
    if len(names) < 2:
        raise at(
            path,
            header.line,
            f"a label and a feature column are needed; is {file.separator!r} the `separator`?",
        )

    def place(row: int) -> str:
        return f"{path}, line {next(islice(file.examples(header.first, len(names)), row, None))[0]}"

    numeric = set() if as_text else _numeric(names, body, options)
    cells = _regular(file, body[0], len(names), numeric, options.decimal) or _irregular(
        file, header.first, len(names)
    )
    for j in range(1, len(names)):
        if not names[j] and len(rows := np.flatnonzero(~_blank(cells[j]))):
            held = shown(cells[j][rows[0]].as_py())
            raise InputError(f"{place(rows[0])}: column {j + 1} holds {held}, but has no name in the header")
    if header.named and (row := _repeated_header(names, cells)) is not None:
        raise InputError(f"{place(row)}: this row repeats the header; delete it")
    unnamed = [j for j, name in enumerate(names) if not name]
    return Table(
        names,
        cells,
        len(cells[0]),
        f"{path}, line {header.line}",
        place,
        row_names=unnamed,
        notes=header.notes,
    )


def _repeated_header(names: list[str], cells: list[Any]) -> int | None:
    """The first row that holds the columns' names, as one does where files were joined end to end."""
    if not all(pa.types.is_large_string(column.type) for column in cells):
        return None
    rows = pa.array(np.arange(len(cells[0])))
    for name, column in zip(names, cells, strict=True):
        if name and len(rows):
            rows = rows.filter(pc.equal(pc.utf8_trim(column.take(rows), " \ufeff"), name).combine_chunks())
    return rows[0].as_py() if len(rows) else None


def _separator(path: Path, decimal: str) -> str:
    """The candidate that splits the most of the first rows into one same number of cells. Spaces must be far ahead."""
    texts = (line.strip() for _, line in lines(path))
    head = "\n".join(islice((text for text in texts if text and not text.startswith("# ")), _HEAD))
    rows = re.sub(r'"[^"]*"', "x", head).split("\n")

    def agreement(separator: str) -> float:
        counts = (len(row.split()) - 1 if separator == " " else row.count(separator) for row in rows)
        most = max(Counter(filter(None, counts)).values(), default=0)
        spaced = re.search(r"\d,\d+ +[+-]?\d", rows[-1]) and not all("," in row for row in rows)
        return most * {" ": 0.5, ",": 0.4 if decimal == "," and (spaced or "," not in rows[0]) else 1}.get(
            separator, 1
        )

    return max("\t;,| ", key=agreement) if any(map(agreement, "\t;,| ")) else ","


def _lacks_first_name(path: Path, width: int, body: list[Record]) -> bool:
    """R's write.table starts each row with its name, and gives that column no place in the header."""
    if not all(len(cells) > width and not any(map(str.strip, cells[width + 1 :])) for _, cells in body):
        return False
    firsts = [cells[0].strip() for _, cells in body]
    if len(set(firsts)) < len(firsts) or not any(cells[width].strip() for _, cells in body):
        return False
    line = next(text for number, text in lines(path) if number == body[0][0])
    counting = len(firsts) > 2 and firsts == [str(i + 1) for i in range(len(firsts))]
    return counting or (
        line.lstrip().startswith('"') and all(re.fullmatch(r"\S+( \S+){0,3}", each) for each in firsts)
    )


def _numeric(names: list[str], body: list[Record], options: ReadOptions) -> set[int]:
    """The columns that start as numbers or booleans, but for classes and categories, whose spelling matters."""

    def named(wanted: Sequence[str]) -> set[int]:
        return {j for name in wanted for j in matching(name, names) or position(name, len(names))}

    labels = named(options.labels) or set(usual_labels(names))
    spelled = named([*options.text, *options.categories, *options.ignore]) | {
        j for j, name in enumerate(names) if not name
    }
    if len(labels) == 1 and options.task != "regression":
        spelled |= labels
    rows = [cells for _, cells in body[: 1 + 2000 // len(names)] if len(cells) >= len(names)]
    plain = {*NO_NUMBER_SPELLINGS, "True", "False", "TRUE", "FALSE", "true", "false"}
    starts = (
        (j, {cells[j].strip().replace(options.decimal, ".") for cells in rows}) for j in range(len(names))
    )
    return {j for j, texts in starts if all(map(NUMBER.fullmatch, texts - plain))} - spelled


def _regular(file: _File, first: Record, width: int, numeric: set[int], decimal: str) -> list[Any] | None:
    if len(first[1]) < width:
        return None
    columns = regular_columns(
        file.path, first[0], len(first[1]), numeric, file.separator, file.quotes, decimal
    )
    if columns is None or not all(_blank(column).all() for column in columns[width:]):
        return None
    filled = _without_blank_rows(columns[:width])
    if len(filled[0]) < len(columns[0]) and numeric:  # a row of NaN may have said NA, and so is not blank
        return _regular(file, first, width, set(), decimal)
    aligned = file.separator == " " and any(_blank(column).any() for column in filled)
    return None if aligned else filled


def _blank(cells: Any) -> np.ndarray:
    if pa.types.is_large_string(cells.type):
        return pc.fill_null(pc.utf8_is_space(cells), True).to_numpy()
    return np.isnan(cells.to_numpy())


def _without_blank_rows(columns: list[Any]) -> list[Any]:
    if not all(
        pa.types.is_large_string(column.type) or pa.types.is_floating(column.type) for column in columns
    ):
        return columns
    blank = np.ones(len(columns[0]), bool)
    for column in columns:
        blank &= _blank(column)
        if not blank.any():
            return columns
    return [column.filter(~blank) for column in columns]


def _irregular(file: _File, first: int, width: int) -> list[Any]:
    pieces, count = [], 0
    for batch in batches(file.examples(first, width), lambda record: width):
        check_count(file.path, count := count + len(batch), MAX_ROWS, "rows")
        pieces.append(pa.array([cell or None for _, cells in batch for cell in cells], pa.large_string()))
    cells = pa.concat_arrays(pieces or [pa.array([], pa.large_string())])
    return [pa.chunked_array([cells.take(np.arange(j, len(cells), width))]) for j in range(width)]
