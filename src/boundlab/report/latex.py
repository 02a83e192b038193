"""The folder latex/: booktabs tables, number macros, the protocol, and a document that shows them all."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from boundlab.report import macros, words
from boundlab.report.contents import Contents
from boundlab.report.latex_text import escape
from boundlab.report.tabulation import Table

_PAGE_ROWS = 40
#: In ems of ten-point type: a column of 3.25 inches, and the room between a table's columns.
_COLUMN, _BETWEEN = 23.3, 1.2


def render(contents: Contents, figures: list[dict[str, Any]]) -> dict[str, str]:
    """The text of each file, by its path in the folder. A brief report has only the tables of its figures."""
    known = ((key, text) for key, text in macros.numbers(contents.results) if text != words.MISSING)
    numbers = list(islice(known, macros.MOST + 1))
    general = _parts([contents.data, contents.audit] * contents.full)
    sections = [
        (
            section,
            [figure for figure in figures if figure["experiment"] == section.experiment.name],
            _parts([*section.paper_tables.values(), *section.tables * contents.full]),
        )
        for section in contents.sections
    ]
    values = {
        "contents": contents,
        "general": general,
        "sections": sections,
        "numbers": dict(numbers[: macros.MOST]),
        "complete": len(numbers) <= macros.MOST,
    }
    names = ("main.tex", "numbers.tex", "protocol.tex")
    files = {name: _environment().get_template(name).render(values) for name in names}
    tables = general + [table for _, _, tables in sections for table in tables]
    return files | {f"tables/{table.name}.tex": tabular(table) for table in tables}


def tabular(table: Table) -> str:
    columns = ["r" if numeric else "l" for numeric in table.numeric]
    wrapped = []
    if table.fits_column:
        widths = [max(_ems(row[i].text) for row in table.rows) for i in range(len(columns))]
        share = (_COLUMN - 9) / len(columns[1:]) - _BETWEEN
        for i, heading in enumerate(table.headings[1:], start=1):
            columns[i], widths[i] = "r", max(widths[i], min(_ems(heading), share))
            if _ems(heading) > widths[i]:
                wrapped.append((i, widths[i]))
        room = _COLUMN - sum(width + _BETWEEN for width in widths[1:])
        columns[0] = f"p{{{min(room, widths[0] + 0.5):.1f}em}}"
    headings = list(map(escape, table.headings))
    for i, width in wrapped:
        headings[i] = rf"\parbox[b]{{{width:.1f}em}}{{\raggedleft {_breakable(table.headings[i])}}}"
    rows = [[escape(cell.text) for cell in row] for row in table.rows]
    if table.fits_column:
        rows = [
            [rf"\raggedright {_breakable(row[0].text)}", *texts[1:]]
            for row, texts in zip(table.rows, rows, strict=True)
        ]
    template = _environment().get_template("table.tex")
    return template.render(table=table, columns="".join(columns), headings=headings, rows=rows)


def _ems(text: str) -> float:
    """No less than the width in Computer Modern, but for text that is mostly capitals."""
    return sum(
        0.3 if letter in ".,il " else 0.8 if letter in "×−mw&<>%#" or letter.isupper() else 0.52
        for letter in text
    )


def _breakable(text: str) -> str:
    """A long name may break after an underscore."""
    return escape(text) if "$" in text else escape(text).replace(r"\_", r"\_\allowbreak{}")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("boundlab.report"),
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["tex"] = escape
    return environment


def _parts(tables: list[Table | None]) -> list[Table]:
    return [part for table in tables if table for part in _pages(table)]


def _pages(table: Table) -> Iterator[Table]:
    """The table in pieces that each fit a page."""
    for part, first in enumerate(range(0, len(table.rows), _PAGE_ROWS), start=1):
        groups = {row - first: heading for row, heading in table.groups.items()}
        piece = replace(table, rows=table.rows[first : first + _PAGE_ROWS], groups=groups)
        yield (
            replace(piece, name=f"{table.name}--part-{part}", title=f"{table.title}, continued")
            if first
            else piece
        )
