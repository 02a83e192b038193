"""report.html: one file that needs no network, and carries its own downloads."""

import base64
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from boundlab.report import absences, cards, latex, mathml, paper_tables, sketch, words
from boundlab.report.comparison import Comparison, look_of
from boundlab.report.contents import Contents, Section
from boundlab.report.tabulation import Table

#: Past this many bytes, files are linked rather than carried.
CARRIED_BYTES = 4_000_000
_MOST_FOLDED = 60


@dataclass(frozen=True)
class Download:
    label: str
    name: str
    address: str


class _Files:
    """Puts files into the page while there is room. The page asks in order, so its first figures come first."""

    def __init__(self, figures: Path) -> None:
        self._figures, self._room = figures, CARRIED_BYTES

    def figure(self, name: str, suffix: str = "pdf") -> Download:
        file = f"{name}.{suffix}"
        content = (self._figures / file).read_bytes()
        self._room -= len(content)
        return Download(
            suffix.upper(), file, _address(file, content) if self._room > 0 else f"figures/{file}"
        )

    def tables(self, for_latex: Table | None, for_csv: Table | None) -> list[Download]:
        texts = [("LaTeX", f"{for_latex.name}.tex", latex.tabular(for_latex))] if for_latex else []
        texts += [("CSV", f"{for_csv.name}.csv", for_csv.csv())] if for_csv else []
        return [Download(label, name, _address(name, text.encode())) for label, name, text in texts]

    def of_figure(self, section: Section, name: str, comparisons: list[Comparison]) -> list[Download]:
        numbers = paper_tables.long(name, comparisons) if comparisons else None
        return [self.figure(name), *self.tables(section.paper_tables.get(name), numbers)]


def _address(name: str, content: bytes) -> str:
    kind = {".pdf": "application/pdf", ".png": "image/png"}.get(Path(name).suffix, "application/octet-stream")
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _with_code(text: str) -> Markup:
    """Our messages put a study's keys between backticks."""
    # On a plain str, since `re` would escape the tags as it joined them to the pieces of a Markup.
    return Markup(re.sub(r"`([a-z_]+(: [a-z_]+)?)`", r"<code>\1</code>", str(escape(text))))


def _unbroken(text: str) -> Markup:
    """No line ends inside "n = 100"."""
    return Markup(re.sub(r"\b\w = [\d.,]*\d", r'<span class="whole">\g<0></span>', str(_with_code(text))))


def render(contents: Contents, figures: Path) -> str:
    """The page, with the files that are in the folder `figures`."""
    results, sections = contents.results, contents.sections
    environment = Environment(
        loader=PackageLoader("boundlab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"symbol": words.symbol, "words": words, "typeset": mathml.typeset}
    environment.globals |= {"sketch": sketch.sketch, "slug": words.slug}
    environment.filters |= {"code": _with_code, "prose": _unbroken}
    absent = {section.anchor: absences.absences(section.experiment) for section in sections}
    entries = _entries(contents, absent)
    files = [
        *(dataset["files"] for dataset in results.datasets.values()),
        results.provenance.get("tables", {}),
    ]
    return environment.get_template("report.html").render(
        contents=contents,
        answer=contents.answer,
        results=results,
        card=lambda comparison, is_drawn: cards.card(comparison, contents.verdicts, is_drawn),
        files=_Files(figures),
        most_folded=max(4, _MOST_FOLDED // len(sections)),
        absent={x.anchor: absences.table(x.experiment, absent[x.anchor], entries) for x in sections},
        entries=entries,
        hashes={path: digest for hashes in files for path, digest in hashes.items()},
        config=json.dumps(results.config, indent=2, ensure_ascii=False),
    )


def _entries(contents: Contents, absent: dict[str, list[dict[str, str]]]) -> dict[str, dict[str, Any]]:
    """The declarations of the user's bounds and of all that were tried, each with its pen and its absences."""
    results, sections = contents.results, contents.sections
    charts = [
        chart
        for x in sections
        for chart in (*x.selection.charts.values(), *(y.chart for y in x.shaped.values()))
    ]
    drawn, tried = {name for chart in charts for name in chart.bounds}, set(results.tables["bounds"]["bound"])
    return {
        name: bound
        | {
            "pen": sketch.pen(look_of(sections[0].experiment, name)) if name in drawn else None,
            "is_open": name in drawn or not bound["built_in"],
            "absences": [(x, row) for x in sections for row in absent[x.anchor] if row["bound"] == name],
        }
        for name in results.order
        if not (bound := results.declared[name])["built_in"] or name in tried
    }
