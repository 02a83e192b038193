"""Whether 1.910 is a decimal, or 1910 as a spreadsheet in much of the world saves it."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from boundlab.data.readers.cells import spelled
from boundlab.data.readers.files import shown
from boundlab.data.readers.table import Table

_SHORT = r"[+−-]?[1-9]\d{0,2}"
_SEPARATED = _SHORT + r"\.\d{3}"


def show_decimals(cells: Iterable[str]) -> bool:
    """Whether a number has a point that cannot separate thousands, as in 0.125 or 1.5."""
    return any(re.search(r"\d\.|\.\d", cell) and not re.fullmatch(_SEPARATED, cell.strip()) for cell in cells)


def refuse_thousands(tables: Sequence[Table], names: Collection[str], semicolons: bool) -> None:
    """Refuse these columns, read as text, if each point may separate thousands and something suggests that it does."""
    columns = [(table, i) for table in tables for i, name in enumerate(table.names) if name in names]
    for table, i in columns:
        if (row := _suspect(table.column(i), semicolons)) is not None:
            if any(show_decimals(spelled(*column).categories) for column in columns):
                return
            text = table.column(i)[row].as_py().strip()
            raise table.refusal(
                i,
                row,
                f"if {shown(text)} means {text.replace('.', '')}, save the file without thousands separators; "
                "if it is a decimal, set `decimal: '.'`",
            )


def _suspect(cells: Any, semicolons: bool) -> int | None:
    """The first row whose point seems to separate thousands.

    Semicolons between the cells suggest it, since they go with decimal commas. So does 1.910 beside 122, since a
    program that pads the one with a zero would pad the other. 1220 in the same column speaks against it.
    """
    texts = cells.cast(pa.large_string()).combine_chunks()

    def first(pattern: str) -> int | None:
        row = pc.index(pc.match_substring_regex(texts, rf"^\s*{pattern}\s*$"), True).as_py()
        return None if row < 0 else row

    if (not semicolons and first(_SHORT) is None) or first(_SHORT + r"\d{3,}") is not None:
        return None
    return first(_SEPARATED if semicolons else _SHORT + r"\.\d\d0")
