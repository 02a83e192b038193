"""The report's steps: the usual figures, one shaped figure, the documents, or all of them for a results folder."""

import gc
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from boundlab.report import latex, page, summary
from boundlab.report.contents import Contents
from boundlab.report.figures import paper
from boundlab.report.figures.chart import Chart
from boundlab.report.figures.custom import Shaped, shape
from boundlab.report.figures.spec import FigureSpec
from boundlab.report.frames import ResultsView

_INDEX = "index.json"


@contextmanager
def _light_collections() -> Iterator[None]:
    """Figures leave many cycles behind. Collecting them is quick if the libraries' own objects are left alone."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@_light_collections()
def draw_usual(results: ResultsView, out: Path, full: bool) -> None:
    """Write the PDF and PNG files of every experiment to `out`, and list them in its index.json."""
    _save(out / _INDEX, _json(_usual(Contents(results, full, {}), out)))


def draw_shaped(results: ResultsView, out: Path, name: str, spec: Mapping[str, Any]) -> None:
    """The same for one entry of `figures:`."""
    drawn = _shaped(shape(results, FigureSpec.model_validate(spec)), out, name)
    _save(out / _INDEX, _json([drawn | {"spec": spec}]))


@_light_collections()
def write_documents(results: ResultsView, figures: list[Path], out: Path, full: bool = False) -> None:
    """Write figures/, latex/, report.html and summary.txt to `out`, from folders of drawn `figures`.

    It also writes provenance.json, with what `build` needs to draw the same figures again.
    """
    index = []
    (out / "figures").mkdir(parents=True, exist_ok=True)
    for folder in figures:
        for figure in json.loads((folder / _INDEX).read_bytes()):
            index.append(figure)
            for file in (f"{figure['name']}.pdf", f"{figure['name']}.png"):
                shutil.copyfile(folder / file, out / "figures" / file)
    asked = {"full": full, "figures": {each["name"]: each.pop("spec") for each in index if "spec" in each}}
    _write(_contents(results, asked), index, out)
    _save(out / "provenance.json", _json(results.provenance | {"report": asked}))


@_light_collections()
def build(folder: Path, full: bool | None = None) -> None:
    """Redraw everything in a results folder from its tables and provenance.json.

    Those stay as they are, and so do other files there. Nothing changes until all is written.
    """
    results = ResultsView.read(folder)
    # Results that do not say what was asked for come from a release that always wrote everything.
    asked = results.provenance.get("report", {"full": True, "figures": {}})
    contents = _contents(results, asked if full is None else asked | {"full": full})
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        draft = Path(scratch)
        index = _usual(contents, draft / "figures")
        index += [_shaped(each, draft / "figures", name) for name, each in contents.shaped.items()]
        _write(contents, index, draft)
        for path in sorted(path for path in draft.rglob("*") if path.is_file()):
            target = folder / path.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)


def _contents(results: ResultsView, asked: Mapping[str, Any]) -> Contents:
    specs = {name: FigureSpec.model_validate(spec) for name, spec in asked["figures"].items()}
    return Contents(results, asked["full"], specs)


def _usual(contents: Contents, out: Path) -> list[dict[str, Any]]:
    return [
        _drawn(chart, out, name, experiment) for name, (chart, experiment) in contents.usual_charts.items()
    ]


def _shaped(shaped: Shaped, out: Path, name: str) -> dict[str, Any]:
    return _drawn(shaped.chart, out, name, str(shaped.spec.experiment))


def _drawn(chart: Chart, out: Path, name: str, experiment: str) -> dict[str, Any]:
    out.mkdir(parents=True, exist_ok=True)
    texts = {"name": name, "title": chart.title, "caption": chart.caption, "experiment": experiment}
    return texts | {"bounds": chart.bounds, "width": paper.save(chart, out, name)}


def _write(contents: Contents, index: list[dict[str, Any]], out: Path) -> None:
    _save(out / "figures" / _INDEX, _json(index))
    _save(out / "report.html", page.render(contents, out / "figures"))
    _save(out / "summary.txt", summary.written(contents))
    for name, text in latex.render(contents, index).items():
        _save(out / "latex" / name, text)


def _json(content: Any) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
