"""The folder latex/: booktabs tables that fit the page, number macros, the protocol, and a document with them all."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pylatexenc import latexencode

from boundlab.analysis.means import OBSERVED
from boundlab.bounds.declaration import CLAIMS
from boundlab.report import formatting as fmt
from boundlab.report.comparisons import Row
from boundlab.report.contents import Contents
from boundlab.report.figures.paper import COLUMN
from boundlab.report.frames import CLASS, Experiment, ResultsView, records
from boundlab.report.tables import Table

#: TeX's memory for names is finite.
MOST_MACROS = 20_000
#: In ems of ten-point type: a column of 3.25 inches, a text width of 6.5, and the room between a table's columns.
_COLUMN, _TEXT, _BETWEEN = 23.3, 46.5, 1.2
#: Text is wrapped to no less than the first width, and to no more than the second.
_NARROWEST, _WIDEST = 6.0, 16.0
_PAGE_LINES = 42
#: In inches: the room for a figure and its caption on a page of main.tex, and the least height left to the figure.
_FLOAT_WIDTH, _FLOAT_HEIGHT, _LEAST_HEIGHT = 6.75, 8.8, 3
_LINES_PER_INCH = 6


def render(contents: Contents, figures: list[dict[str, Any]]) -> dict[str, str]:
    """The text of each file, by its path in the folder. A brief report has only the tables of its figures."""
    known = ((key, text) for key, text in _numbers(contents.results) if text != fmt.MISSING)
    numbers = list(islice(known, MOST_MACROS + 1))
    general = _parts([contents.data, contents.audit]) if contents.full else []
    general = [replace(x, name=f"study--{x.name}") if x.name in contents.figures else x for x in general]
    sections = [
        (
            [figure for figure in figures if figure["experiment"] == section.experiment.name],
            _parts([*section.paper_tables.values(), *(section.tables if contents.full else ())]),
        )
        for section in contents.sections
    ]
    values = {"contents": contents, "general": general, "sections": sections, "column": COLUMN}
    values |= {"numbers": dict(numbers[:MOST_MACROS]), "complete": len(numbers) <= MOST_MACROS}
    names = ("main.tex", "numbers.tex", "protocol.tex")
    files = {name: _environment().get_template(name).render(values) for name in names}
    tables = general + [table for _, tables in sections for table in tables]
    return files | {f"tables/{table.name}.tex": _tabular(table) for table in tables}


def tabulars(table: Table) -> str:
    """The whole table, in as many pieces as it takes for each to fit a page."""
    return "\n\n".join(map(_tabular, _parts([table])))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("boundlab.report"),
        variable_start_string="<<",
        variable_end_string=">>",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        comment_end_string="#>",
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"tex": escape, "room": _figure_room}
    return environment


def _figure_room(figure: dict[str, Any]) -> str:
    """Options of includegraphics that keep a figure's own size, unless it and its caption overfill the page."""
    width = min(figure["width"], _FLOAT_WIDTH)
    lines = 1 + _ems(figure["title"] + figure["caption"]) / (_TEXT if width > COLUMN else _COLUMN)
    height = max(_FLOAT_HEIGHT - lines / _LINES_PER_INCH, _LEAST_HEIGHT)
    return f"width={width}in,height={height:.1f}in,keepaspectratio"


def _parts(tables: list[Table | None]) -> list[Table]:
    parts = []
    for table in filter(None, tables):
        pieces = [piece for narrow in _by_columns(table) for piece in _by_rows(narrow)]
        for number, piece in enumerate(pieces, start=1):
            more = {"name": f"{table.name}--part-{number}", "title": f"{table.title}, continued"}
            parts.append(replace(piece, **more) if number > 1 else piece)  # type: ignore[arg-type]
    return parts


def _needs(table: Table) -> tuple[list[float], list[float]]:
    """For each column, the least width that it can do with, and the width that it would like."""
    least, liked = [], []
    for heading, is_numeric, *cells in zip(table.headings, table.numeric, *table.rows, strict=False):
        widest = max(_ems(cell.text) for cell in cells)
        numbers = max((_ems(cell.text) for cell in cells if cell.order is not None), default=0)
        word = min(max(map(_ems, heading.split()), default=0), _NARROWEST)
        least.append(max(word, numbers if is_numeric else min(widest, _NARROWEST + widest / 8, _WIDEST)))
        liked.append(
            max(least[-1], min(max(widest, _ems(heading) * (1 if table.fits_column else 0.6)), _WIDEST))
        )
    return least, liked


def _room(table: Table) -> float:
    return (_COLUMN if table.fits_column else _TEXT) + _BETWEEN


def _widths(table: Table) -> list[float]:
    """Spare room goes to the columns that would like more, in proportion."""
    least, liked = _needs(table)
    spare = _room(table) - sum(width + _BETWEEN for width in least)
    if spare < 0:  # only text can wrap further
        text = sum(width for width, is_numeric in zip(least, table.numeric, strict=True) if not is_numeric)
        return [
            x if is_numeric else x * (1 + spare / text)
            for x, is_numeric in zip(least, table.numeric, strict=True)
        ]
    share = min(1.0, spare / (sum(liked) - sum(least) or 1))
    return [low + share * (high - low) for low, high in zip(least, liked, strict=True)]


def _by_columns(table: Table) -> Iterator[Table]:
    """The table in pieces that are each narrow enough, and each start with the columns that name a row."""
    needs = [width + _BETWEEN for width in _needs(table)[0]]
    naming = list(range(table.naming))
    while sum(needs[i] for i in naming) > 0.7 * _room(table):
        naming.pop()
    pieces = [list(naming)]
    for i in range(len(naming), len(needs)):
        if pieces[-1] != naming and needs[i] + sum(needs[j] for j in pieces[-1]) > _room(table):
            pieces.append(list(naming))
        pieces[-1].append(i)
    for kept in pieces:
        rows = [[row[i] for i in kept] for row in table.rows]
        yield replace(table, headings=[table.headings[i] for i in kept], rows=rows)


def _by_rows(table: Table) -> Iterator[Table]:
    widths, starts, lines = _widths(table), [0], 0.0
    for i, row in enumerate(table.rows):
        # A ragged line is seldom full.
        shares = (_ems(cell.text) / (width or 1) for cell, width in zip(row, widths, strict=True))
        own = max(math.ceil(1.25 * share) if share > 1.001 else 1 for share in shares)
        own += 2 if i in table.groups else 0
        if lines and lines + own > _PAGE_LINES:
            starts, lines = [*starts, i], 0
        lines += own
    for first, end in zip(starts, [*starts[1:], len(table.rows)], strict=True):
        groups = {row - first: heading for row, heading in table.groups.items()}
        yield replace(table, rows=table.rows[first:end], groups=groups)


def _tabular(table: Table) -> str:
    widths = _widths(table)
    sides = ["r" if x or (table.fits_column and i) else "l" for i, x in enumerate(table.numeric)]

    def line(texts: list[str], align: str) -> list[str]:
        return [_boxed(*cell, align) for cell in zip(texts, widths, sides, strict=True)]

    # Group headings are in italics, whose em is wider.
    whole = max(sum(widths) + _BETWEEN * (len(widths) - 1), _COLUMN) / 1.03
    return (
        _environment()
        .get_template("table.tex")
        .render(
            table=table,
            columns="".join(sides),
            headings=line(table.headings, "b"),
            rows=[line([cell.text for cell in row], "t") for row in table.rows],
            groups={i: _boxed(heading, whole, "l", "t", 1.05) for i, heading in table.groups.items()},
        )
    )


def _boxed(text: str, width: float, side: str, align: str, stretch: float = 1.0) -> str:
    """Wrapped if it is too wide. A long word may then break after an underscore, or after any few letters."""
    if stretch * _ems(text) <= width + 1e-6:
        return escape(text)
    broken = escape(text)
    if not isinstance(text, fmt.Maths):
        words = (re.findall(r"[ -~]{0,3}_|[ -~]{1,4}|.", x) if _ems(x) > width else [x] for x in text.split())
        broken = " ".join(r"\allowbreak{}".join(map(escape, pieces)) for pieces in words)
    ragged = r"\raggedleft" if side == "r" else r"\raggedright"
    return rf"\parbox[{align}]{{{math.floor(100 * width) / 100}em}}{{{ragged}\strut {broken}\strut}}"


@cache
def _ems(text: str) -> float:
    """No less than the width in Computer Modern."""
    return sum(map(_letter_ems, text))


def _letter_ems(letter: str) -> float:
    if f"{{{fmt.code_point(letter)}}}" == _plain(letter):
        return 5.0
    if letter in ".,il :[]":
        return 0.34
    if letter.isdigit() or letter in "acegjorstzfI()-/–†⁻":
        return 0.5
    return (
        0.56
        if letter.isascii() and letter.islower() and letter not in "mw"
        else 1.03
        if letter in "WM—…→∞"
        else 0.84
    )


#: Where the library's command needs a package or a bitmap font, and what TeX would take for markup or a ligature.
_AS_MATHS = {"$": r"\mathdollar", "~": r"\sim", "±": r"\pm", "×": r"\times", "·": r"\cdot", "√": r"\surd"}
_AS_MATHS |= {"‖": r"\|", "−": "-", "′": "'", "†": r"{}^\dagger", "ℜ": r"\Re"}
_OURS = {
    **{sign: rf"\ensuremath{{{maths}}}" for sign, maths in _AS_MATHS.items()},
    **{letter: f"{{{letter}}}" for letter in "[]*`"},
    **{'"': r"\texttt{\char34}", "|": r"\textbar{}", "§": r"\S{}"},
}
#: The library's commands for these work in plain LaTeX. So do those for most Latin letters.
_SIGNS = "#%&_{}\\^<>–—‘’“”…≤≥≈≠→∈∞ℓαβγδεϵζηθικλμνξπρστυφϕχψωΓΔΘΛΞΠΣΦΨΩßøØłŁıæÆœŒ"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"


def _script(found: re.Match[str]) -> str:
    plain = unicodedata.normalize("NFKC", found[0]).replace("−", "-")
    return rf"\ensuremath{{{{}}{'^' if found['raised'] else '_'}{{{plain}}}}}"


@cache
def _encoder() -> latexencode.UnicodeToLatexEncoder:
    def is_plain(letter: str) -> bool:
        base, *accents = list(unicodedata.normalize("NFD", letter))
        return letter in _SIGNS or (
            base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS
        )

    rule = latexencode.UnicodeToLatexConversionRule
    patterns = [
        (re.compile("(?P<raised>[⁻⁰¹²³⁴-⁹ᵀⁱ]+)|[₀-₉ᵢⱼₚ]+"), _script),
        (re.compile(r"([-'])(?=\1)"), r"\1{}"),
        (re.compile(r"[\x00-\x1f\x7f]"), lambda found: f"{{{fmt.code_point(found[0])}}}"),
    ]
    known = {code: x for code, x in latexencode.get_builtin_uni2latex_dict().items() if is_plain(chr(code))}
    return latexencode.UnicodeToLatexEncoder(
        conversion_rules=[
            rule(latexencode.RULE_REGEX, patterns),
            rule(latexencode.RULE_DICT, known | {ord(letter): text for letter, text in _OURS.items()}),
        ],
        unknown_char_policy=lambda letter: f"{{{fmt.code_point(letter)}}}",
        unknown_char_warning=False,
    )


@cache
def _plain(text: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9 .,:=()]*", text):
        return text
    return _encoder().unicode_to_latex(re.sub(r"\s", " ", text))


def escape(text: str) -> str:
    """Any text as ASCII that pdflatex prints faithfully with no package. Maths that the user asked for stays maths."""
    if isinstance(text, fmt.Maths):
        return "".join(_maths(piece) if is_maths else _plain(piece) for piece, is_maths in text.pieces())
    return _plain(fmt.CODE.sub(r"\1", " ".join(text.split())))


def _maths(text: str) -> str:
    return "$" + re.sub(r"[^ -~]|(?<!\\)[%#&]", lambda found: rf"\mbox{{{_plain(found[0])}}}", text) + "$"


def _numbers(results: ResultsView) -> Iterator[tuple[str, str]]:
    """What a paper can quote, by key: the study's numbers first, then summaries, then single cells."""
    yield "delta", fmt.exact(results.config["delta"])
    for name, dataset in results.datasets.items():
        for key in "ndc":
            yield _key("data", name, key), fmt.exact(dataset["summary"][key])
        yield _key("data", name, "kappa"), fmt.number(dataset["summary"]["kappa"])
    for row in records(results.audited):
        for key in ("verdict", "violations", "runs"):
            yield _key("audit", row["bound"], key), fmt.exact(row[key])
    for part in (_of_series, _of_cells):
        for experiment in results.experiments:
            yield from part(experiment)


def _of_series(experiment: Experiment) -> Iterator[tuple[str, str]]:
    yield _key(experiment.name, "repeats"), fmt.exact(experiment.settings.get("repeats"))
    # The bound with the most settings comes last, so that its fit of the observations is the one that stays.
    for row in records(experiment.rows("ranking").sort_values("cells", kind="stable")):
        series = _place(experiment, row)
        yield f"{series}/{_key(row['bound'], 'ratio')}", fmt.number(row["ratio"])
        for axis in "nc":
            yield f"{series}/{_key(row['bound'], f'slope_{axis}')}", fmt.slope(row[f"slope_{axis}"])
            if row["status"] in CLAIMS and fmt.is_blank(row["metric"]):
                for end in ("", "_low", "_high"):
                    yield (
                        f"{series}/{row['target']}/slope_{axis}{end}",
                        fmt.slope(row[f"observed_slope_{axis}{end}"]),
                    )


def _of_cells(experiment: Experiment) -> Iterator[tuple[str, str]]:
    further = [key for key in experiment.observed if key.startswith(("train_", "test_"))]
    for row in records(experiment.means):
        cell = _place(experiment, row)
        yield f"{cell}/diverged", fmt.exact(row["diverged"])
        for key in dict.fromkeys([*OBSERVED, *further]):
            yield f"{cell}/{_key(key)}", fmt.number(row[key])
            yield f"{cell}/{_key(key)}/std", fmt.number(row[f"{key}_std"], 2)
    for row in records(experiment.rows("complexity")):
        for key in ("estimate", "lower", "upper"):
            yield f"{_place(experiment, row)}/{key}", fmt.number(row[key])
    for row in records(experiment.rows("bounds").dropna(subset="value").head(MOST_MACROS + 1)):
        yield f"{_place(experiment, row)}/{_key(row['bound'], 'value')}", fmt.number(row["value"])


def _place(experiment: Experiment, row: Row) -> str:
    """Such as sizes/digits/logistic/n=100. A row about a function class ends with that class's settings."""
    keys = dict.fromkeys([*experiment.sweep, *(() if fmt.is_blank(row.get("class")) else CLASS)])
    names = [_key(name) for name in (experiment.name, row["dataset"], row["model"]) if not fmt.is_blank(name)]
    pairs = [(key, row[key]) for key in keys if not fmt.is_blank(row.get(key))]
    return "/".join(
        names + [f"{_key(key)}={_key(x if isinstance(x, str) else f'{x:.12g}')}" for key, x in pairs]
    )


def _key(*parts: str) -> str:
    return "/".join(map(fmt.macro_key, parts))
