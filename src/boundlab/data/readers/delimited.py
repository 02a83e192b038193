"""Tables whose cells are text: files with commas, tabs, semicolons, bars or spaces between them, and workbooks.

Arrow parses the rows under the header. It takes only rows of one length and counts no lines, so `records` gives the
rows one by one where that matters: to find the header, to name a line, and to tidy a file that has comments or
aligned columns before Arrow sees it.
"""

import csv
import io
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from boundlab.data.limits import MAX_LINE, MAX_ROWS, check_count
from boundlab.data.readers.cells import is_text
from boundlab.data.readers.columns import USUAL_LABELS, found_among, listed, usual_labels
from boundlab.data.readers.files import (
    NUMBER,
    File,
    at,
    check_expansion,
    check_lines,
    is_packed,
    lines,
    optional,
    passages,
    shown,
    unpacked,
)
from boundlab.data.readers.header import Header, Record, find_header
from boundlab.data.readers.labels import NO_NUMBER_SPELLINGS
from boundlab.data.readers.table import Table, tidy
from boundlab.data.readers.thousands import refuse_thousands, show_decimals
from boundlab.data.spec import ReadOptions
from boundlab.errors import InputError

#: How many rows show the separator and the header.
_HEAD = 40
#: A column with another mark is read as text first. Looking for "-" would slow down every negative number.
_USUALLY_MISSING = [text for text in NO_NUMBER_SPELLINGS if text not in ("-", ".")]
#: Arrow parses so many bytes at a time, or more in a wide table. Larger blocks fall out of the cache.
_BLOCK_BYTES = 2**20
_OPEN_QUOTE = "is a quote left open? If quotes are ordinary characters here, set `quotes: false`"


@dataclass(frozen=True)
class _Text:
    file: File
    separator: str
    quote: str | None

    def place(self, line: int) -> str:
        return f"{self.file}, line {line}"

    def records(self) -> Iterator[Record]:
        """The rows that are not blank."""
        csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
        dialect: dict[str, Any] = {
            "delimiter": self.separator,
            "skipinitialspace": True,
            "quotechar": self.quote,
        }
        dialect["quoting"] = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        start, spanned = 1, []

        def feed() -> Iterator[str]:
            for _, line in lines(self.file):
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
            raise at(self.file, start, f"{error}; {_OPEN_QUOTE}") from None


@dataclass(frozen=True)
class _Sheet:
    file: File
    title: str
    rows: list[Record]
    separator: None = None

    def place(self, line: int) -> str:
        return f"{self.file}, sheet {shown(self.title)}, row {line}"

    def records(self) -> Iterator[Record]:
        return iter(self.rows)


def read_text(files: Sequence[File], options: ReadOptions) -> list[Table]:
    sources: list[_Text] = []
    for file in files:
        texts = (line.strip() for _, line in lines(file))
        head = list(islice((text for text in texts if text and not text.startswith("# ")), _HEAD))
        quote = _quote(head) if options.quotes else None
        separator = options.separator or _separator(head, quote or '"', options.decimal)
        if not file.labelled and not re.search("[\t;,| ]", "".join(head[:1])):  # it has a single column
            separator = sources[0].separator
        sources.append(_Text(file, separator, quote))
    return _tables(sources, options)


def read_workbooks(files: Sequence[File], options: ReadOptions) -> list[Table]:
    sheets = [_sheet(file, options) for file in files]
    tables = _tables(sheets, options)
    if options.sheet is None:
        tables[0].notes.append(f"The sheet {shown(sheets[0].title)} is read.")
    return tables


def _quote(head: list[str]) -> str:
    """A single quote if it encloses a cell in most of the first rows, and a double quote never does."""
    single, double = (
        sum(bool(re.search(rf"(^|[\t;,| ]){mark}[^{mark}]*{mark} *([\t;,| ]|$)", text)) for text in head)
        for mark in "'\""
    )
    lists = any(re.search(r"[\[({]'", text) for text in head)
    return "'" if 2 * single > len(head) and not (double or lists) else '"'


def _separator(head: list[str], quote: str, decimal: str) -> str:
    """The candidate that splits the most of the first rows into one same number of cells. Spaces must be far ahead."""
    rows = re.sub(f"{quote}[^{quote}]*{quote}", "x", "\n".join(head)).split("\n")
    spaced = re.search(r"\d,\d+ +[+-]?\d", rows[-1]) and not all("," in row for row in rows)
    weights = {" ": 0.5, ",": 0.4 if decimal == "," and (spaced or "," not in rows[0]) else 1}

    def agreement(separator: str) -> float:
        counts = (len(row.split()) - 1 if separator == " " else row.count(separator) for row in rows)
        return weights.get(separator, 1) * max(Counter(filter(None, counts)).values(), default=0)

    return max("\t;,| ", key=agreement) if any(map(agreement, "\t;,| ")) else ","


def _sheet(file: File, options: ReadOptions) -> _Sheet:
    """The sheet that `sheet` names, or else the only one that holds a table, or the only one that names the label."""
    openpyxl = optional("openpyxl", "excel", file)
    try:
        with unpacked(file.path) as content, warnings.catch_warnings(action="ignore"):
            with ZipFile(content) as archive:
                members = archive.infolist()
            check_expansion(
                file, sum(each.compress_size for each in members), sum(each.file_size for each in members)
            )
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            wanted = [each for each in book.worksheets if options.sheet in (each.title, None)]
            sheets = [_Sheet(file, each.title, _sheet_rows(each, options.decimal)) for each in wanted]
    except InputError:
        raise
    except (BadZipFile, zlib.error, ParseError, LookupError, ValueError, OSError) as error:
        raise InputError(f"{file}: this is not a sound .xlsx workbook ({error})") from None
    tables = [each for each in sheets if len(each.rows) > 1 and len(each.rows[0][1]) > 1] or sheets[:1]
    labelled = [
        each
        for each in tables
        if any(found_among(options.labels or USUAL_LABELS, cells) for _, cells in each.rows[:_HEAD])
    ]
    if len(chosen := labelled or tables) != 1:
        raise InputError(f"{file}: choose one of the sheets {listed(book.sheetnames)} with `sheet`")
    return chosen[0]


def _sheet_rows(sheet: Any, decimal: str) -> list[Record]:
    """The rows that are not blank, as a CSV file would hold them, but without the empty columns on the left."""
    sheet.reset_dimensions()
    rows = []
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [
            repr(value).replace(".", decimal)
            if type(value) is float
            else ""
            if value is None
            else tidy(str(value))
            for value in values
        ]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((number, cells))
    margin = min((next(j for j, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    width = max((len(cells) for _, cells in rows), default=0)
    return [(number, cells[margin:] + [""] * (width - len(cells))) for number, cells in rows]


def _tables(sources: Sequence[Any], options: ReadOptions) -> list[Table]:
    """A column is read as numbers if it holds nothing else in any of the files, and otherwise as text."""
    heads = [list(islice(source.records(), _HEAD)) for source in sources]
    headers: list[Header] = []
    for source, head in zip(sources, heads, strict=True):
        headers.append(_header(source, head, options, headers[0] if headers else None))
    numeric = _numeric(headers[0].names, heads[0][headers[0].first :], options)
    parts = list(zip(sources, heads, headers, strict=True))
    tables = [_table(*part, numeric, options.decimal) for part in parts]
    if len({_read_as_text(table) & numeric for table in tables}) > 1:
        tables = [_table(*part, (), options.decimal) for part in parts]
    if "decimal" not in options.model_fields_set and _may_separate_thousands(parts, tables, numeric):
        refuse_thousands([_table(*part, (), ".") for part in parts], numeric, sources[0].separator == ";")
    return tables


def _may_separate_thousands(parts: Sequence[Any], tables: list[Table], numeric: Collection[str]) -> bool:
    """Quick looks that spare nearly every file a second reading."""
    _, head, header = parts[0]
    kinds = [name in numeric for name in header.names]
    if show_decimals(cell for _, cells in head[header.first :] for cell in compress(cells, kinds)):
        return False
    return any(
        not source.separator or any(re.search(r"\.\d{3}", text) for _, text in passages(source.file))
        for (source, _, _), table in zip(parts, tables, strict=True)
        if not any(cells.type == pa.uint32() for cells in table.cells)
    )


def _read_as_text(table: Table) -> frozenset[str]:
    return frozenset(compress(table.names, map(is_text, table.cells)))


def _header(source: Any, head: list[Record], options: ReadOptions, train: Header | None) -> Header:
    """A file without labels is known by the names in the `train` file, or else has its other columns in order."""
    if not head:
        raise InputError(f"{source.file}: the file holds no examples")
    if train and not source.file.labelled:
        labels = found_among(options.labels, train.names)
        inputs = [name for j, name in enumerate(train.names) if j not in labels]
        known = {"labels": tuple(filter(None, inputs))[:5], "header": train.named}
        header = find_header(source.place, head, options.model_copy(update=known))
        if not train.named and len(header.names) == len(inputs):
            header.names[:] = inputs
    else:
        header = find_header(source.place, head, options)
    if not (body := head[header.first :]):
        raise InputError(f"{source.file}: the file holds no examples")
    if source.separator and _lacks_first_name(source.file, len(header.names), body):
        header.names.insert(0, "")
    if len(header.names) < 2 and source.file.labelled:
        hint = f"; is {source.separator!r} the `separator`?" if source.separator else ""
        raise InputError(f"{source.place(header.line)}: a label and a feature column are needed{hint}")
    return header


def _lacks_first_name(file: File, width: int, body: list[Record]) -> bool:
    """R's write.table starts each row with its name, and gives that column no place in the header."""
    if not all(len(cells) > width and not any(map(str.strip, cells[width + 1 :])) for _, cells in body):
        return False
    firsts = [cells[0].strip() for _, cells in body]
    if len(set(firsts)) < len(firsts) or not any(cells[width].strip() for _, cells in body):
        return False
    line = next(text for number, text in lines(file) if number == body[0][0])
    counting = len(firsts) > 2 and firsts == [str(i + 1) for i in range(len(firsts))]
    return counting or (
        line.lstrip().startswith('"') and all(re.fullmatch(r"\S+( \S+){0,3}", each) for each in firsts)
    )


def _numeric(names: list[str], body: list[Record], options: ReadOptions) -> set[str]:
    """The columns that start as numbers, but for classes and categories, whose spelling matters."""
    labels = found_among(options.labels, names) or set(usual_labels(names))
    spelled = found_among([*options.text, *options.categories, *options.ignore], names)
    if len(labels) == 1 and options.task != "regression":
        spelled |= labels
    rows = [cells for _, cells in body[: 1 + 2000 // len(names)] if len(cells) >= len(names)]
    starts = ({cells[j].strip().replace(options.decimal, ".") for cells in rows} for j in range(len(names)))
    return {
        name
        for j, (name, texts) in enumerate(zip(names, starts, strict=True))
        if name and j not in spelled and all(map(NUMBER.fullmatch, texts.difference(NO_NUMBER_SPELLINGS)))
    }


def _table(source: Any, head: list[Record], header: Header, numeric: Collection[str], decimal: str) -> Table:
    names, kinds = header.names, [name in numeric for name in header.names]

    def place(row: int) -> str:
        return source.place(next(islice(_examples(source, header), row, None))[0])

    cells = _as_it_is(source, head[header.first :], kinds, decimal) if source.separator else None
    if cells is None:
        tidied = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
        csv.writer(tidied).writerows(cells for _, cells in _examples(source, header))
        if not tidied.tell():
            raise InputError(f"{source.file}: the file holds no examples")
        if (cells := _parsed(tidied.detach(), kinds, decimal, 2 * MAX_LINE)) is None:
            raise InputError(f"{source.file}: a row is longer than the limit of {MAX_LINE:,} characters")
    for j in range(1, len(names)):
        if not names[j] and not (blank := _equal(cells[j], "")).all():
            held = shown(cells[j][blank.argmin()].as_py())
            raise InputError(
                f"{place(int(blank.argmin()))}: column {j + 1} holds {held}, but has no name in the header"
            )
    if header.named and len(names) > 1 and len(repeats := _rows_that_hold(names, cells)):
        raise InputError(f"{place(repeats[0])}: this row repeats the header; delete it")
    unnamed = [j for j, name in enumerate(names) if not name]
    where = source.place(header.line)
    return Table(
        source.file, names, cells, len(cells[0]), where, place, row_names=unnamed, notes=[*header.notes]
    )


def _examples(source: Any, header: Header) -> Iterator[Record]:
    """The rows under the header, but for comments, each cut to its width."""
    width = len(header.names)
    for count, (number, cells) in enumerate(islice(source.records(), header.first, None), 1):
        check_count(source.file, count, MAX_ROWS, "rows")
        if len(cells) < width or any(map(str.strip, cells[width:])):
            if cells[0].startswith("# ") or (cells[0].startswith("#") and len(cells) == 1):
                continue
            hint = ""
            if source.separator == "," and len(cells) > width:
                hint = "; a cell with a comma needs quotes, and a decimal comma also `decimal: ','`"
            elif source.separator == "\t" and "" in cells:
                hint = "; if the columns are only aligned, set `separator: ' '`"
            raise InputError(f"{source.place(number)}: expected {width} cells, found {len(cells)}{hint}")
        yield number, cells[:width]


def _as_it_is(source: _Text, body: list[Record], numeric: list[bool], decimal: str) -> list[Any] | None:
    """The columns straight from the file, or None if it must be tidied first."""
    width, quote, (line, first) = len(numeric), source.quote or "\0", body[0]
    if len(first) < width or not source.separator.isascii() or source.file.encoding:
        return None
    with unpacked(source.file.path) as content:
        if is_packed(content):
            check_lines(source.file, content := io.BytesIO(content.read()))
        content.seek(max(content.seek(0, 2) - 2**16, 0))
        if content.read().rpartition(b"\n")[2].count(quote.encode()) % 2:
            return None  # Arrow would close a quote at the end of a file that was cut short
        kinds = numeric + [False] * (len(first) - width)
        block = min(max(_BLOCK_BYTES, 4096 * width), MAX_LINE // 2)
        whole = _seems_whole(content, body, numeric)
        cells = _parsed(content, kinds, decimal, block, line - 1, source.separator, source.quote, whole)
    if cells is None or not all(_equal(column, "").all() for column in cells[width:]):
        return None
    cells = cells[:width]
    untidy = rf"[\x00\r\n]|^ +{quote}" + (r"|\t|^$|^#" if source.separator == " " else "")
    for column in cells:
        if not is_text(column):
            if source.separator == " " and column.null_count:
                return None
            continue
        texts = pa.concat_arrays([getattr(chunk, "dictionary", chunk) for chunk in column.chunks])
        if pc.any(pc.match_substring_regex(texts, untidy)).as_py():
            return None
    return None if len(_rows_that_hold([""] * width, cells)) else cells


def _seems_whole(content: Any, body: list[Record], numeric: list[bool]) -> bool:
    """Whether the numbers are worth trying as integers, which Arrow reads much faster: pixels and counts are.

    Arrow takes 0x1F for an integer, so a file with such a cell is not tried.
    """
    if not "".join(cell.strip() for _, cells in body for cell in compress(cells, numeric)).isdigit():
        return False
    content.seek(0)
    while piece := content.read(_BLOCK_BYTES) + content.readline(MAX_LINE):
        if any(x in piece and re.search(x + rb"(?<=\b0.)", piece) for x in (b"x", b"X")):
            return False
    return True


def _parsed(
    content: Any,
    numeric: list[bool],
    decimal: str,
    block: int,
    skipped: int = 0,
    separator: str = ",",
    quote: str | None = '"',
    whole: bool = False,
) -> list[Any] | None:
    """The columns, all as text if a `numeric` one holds something else. None if the rows differ in length."""
    names = list(map(str, range(len(numeric))))
    words = pa.dictionary(pa.int32(), pa.large_string())
    numbers = [pa.uint32(), pa.float64()] if whole else [pa.float64()]
    attempts = [[number if each else words for each in numeric] for number in numbers]
    for kinds in (*attempts, [pa.large_string()] * len(names)):
        content.seek(0)
        try:
            return pyarrow.csv.read_csv(
                content,
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=block, skip_rows=skipped, column_names=names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, quote_char=quote or False, newlines_in_values=bool(quote)
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict(zip(names, kinds, strict=True)),
                    null_values=_USUALLY_MISSING,
                    decimal_point=decimal,
                ),
            ).columns
        except pa.ArrowInvalid:
            continue
    return None


def _equal(cells: Any, text: str) -> np.ndarray:
    """Which cells hold this text, apart from spaces. Among numbers, a missing one may be any text."""
    if not is_text(cells):
        return cells.is_null().to_numpy()
    return pc.equal(pc.utf8_trim(cells.cast(pa.large_string()), " \t\xa0\ufeff"), text).to_numpy()


def _rows_that_hold(texts: list[str], cells: list[Any]) -> np.ndarray:
    """The rows whose cells are these texts."""
    if any(
        not is_text(column) and (text or not column.null_count)
        for text, column in zip(texts, cells, strict=True)
    ):
        return np.empty(0, int)
    rows = np.arange(len(cells[0]))
    for text, column in zip(texts, cells, strict=True):
        if len(rows):
            rows = rows[_equal(column.take(rows), text)]
    return rows
