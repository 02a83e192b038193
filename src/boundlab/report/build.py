"""The report's steps: the usual figures, one shaped figure, the documents, or all of them for a results folder."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from boundlab.report.chart import Chart
from boundlab.report.experiment import experiments_of
from boundlab.report.figure_spec import FigureSpec
from boundlab.report.results_view import ResultsView
from boundlab.report.selection import select
from boundlab.report.shaped import shape

_INDEX = "index.json"


def draw_usual(results: ResultsView, out: Path, full: bool) -> None:
    """Write the PDF and PNG files of every experiment to `out`, and list them in its index.json."""
    _save_index(
        out,
        [
            _drawn(chart, out, name, experiment.name)
            for experiment in experiments_of(results)
            for name, chart in select(experiment, full).charts.items()
        ],
    )


def draw_shaped(results: ResultsView, out: Path, name: str, spec: Mapping[str, Any]) -> None:
    """The same for one entry of `figures:`."""
    shaped = shape(results, FigureSpec.model_validate(spec))
    _save_index(out, [_drawn(shaped.chart, out, name, str(shaped.spec.experiment)) | {"spec": spec}])


def write_documents(tables: Path, figures: list[Path], out: Path, full: bool = False) -> None:
    """Write figures/, latex/, report.html and summary.txt to `out`, from folders of drawn `figures`.

    It also writes provenance.json, with what `build` needs to draw the same figures again.
    """
    results = ResultsView.read(tables)
    asked = {"full": full, "figures": _write(results, figures, out, full)}
    stored = json.loads((tables / "provenance.json").read_bytes())
    _save(out / "provenance.json", _json(stored | {"report": asked}))


def build(folder: Path, full: bool | None = None) -> None:
    """Redraw everything in a results folder from its tables and provenance.json, which stay as they are."""
    results = ResultsView.read(folder)
    # Results that do not say what was asked for come from a release that always wrote everything.
    asked = results.provenance.get("report", {"full": True, "figures": {}})
    full = asked["full"] if full is None else full
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(i)) for i in range(1 + len(asked["figures"]))]
        draw_usual(results, folders[0], full)
        for out, (name, spec) in zip(folders[1:], asked["figures"].items(), strict=True):
            draw_shaped(results, out, name, spec)
        _write(results, folders, folder, full)


def _drawn(chart: Chart, out: Path, name: str, experiment: str) -> dict[str, Any]:
    from boundlab.report import canvas  # matplotlib, which the documents do not need

    out.mkdir(parents=True, exist_ok=True)
    width = canvas.save(chart, out, name)
    texts = {"name": name, "title": chart.title, "caption": chart.caption, "experiment": experiment}
    return texts | {"bounds": chart.bounds, "width": width}


def _write(results: ResultsView, figures: list[Path], out: Path, full: bool) -> dict[str, Any]:
    """Nothing in `out` changes until all is written, and other files there stay. Returns the entries of `figures:`."""
    from boundlab.report import latex, page, summary
    from boundlab.report.contents import gather

    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
        draft = Path(scratch)
        (draft / "figures").mkdir()
        index = []
        for folder in figures:
            for figure in json.loads((folder / _INDEX).read_bytes()):
                index.append(figure)
                for file in (f"{figure['name']}.pdf", f"{figure['name']}.png"):
                    shutil.copyfile(folder / file, draft / "figures" / file)
        specs = {figure["name"]: figure.pop("spec") for figure in index if "spec" in figure}
        _save_index(draft / "figures", index)
        contents = gather(results, full, {name: FigureSpec.model_validate(x) for name, x in specs.items()})
        _save(draft / "report.html", page.render(contents, draft / "figures"))
        _save(draft / "summary.txt", summary.written(contents))
        for name, text in latex.render(contents, index).items():
            _save(draft / "latex" / name, text)
        for path in sorted(draft.rglob("*.*")):
            target = out / path.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    return specs


def _save_index(folder: Path, index: list[dict[str, Any]]) -> None:
    _save(folder / _INDEX, _json(index))


def _json(content: Any) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
