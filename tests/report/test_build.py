import base64
import io
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from boundlab.analysis.means import cell_means
from boundlab.report import latex, page, protocol
from boundlab.report.build import build, draw_shaped, draw_usual, write_documents
from boundlab.report.contents import Contents
from boundlab.report.figures.spec import FigureSpec
from boundlab.report.frames import ResultsView
from boundlab.tables.files import read_provenance, read_table
from tests.report.studies import declared, experiment, single, write

RELEASED = Path(__file__).parents[1] / "pipeline/released/684ceeb/results/kept"
#: The names of the files that the release drew from those tables and that are still drawn, and its number macros.
DRAWN = Path(__file__).with_name("released")


def download(page_text, name):
    return base64.b64decode(re.search(f'base64,([^"]*)" download="{name}"', page_text)[1]).decode()


def page_of(experiment, folder):
    contents = Contents(experiment.results, False, {})
    for name in contents.usual_charts:
        (folder / f"{name}.pdf").touch()
    return page.render(contents, folder)


def contents_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_redrawing_in_another_process_gives_the_bytes_of_the_steps(tmp_path):
    tables = write(tmp_path / "tables", {"e": experiment({"passes": [1, 2]})}, laws=["tight"])
    draw_usual(ResultsView.read(tables), tmp_path / "usual", False)
    draw_shaped(
        ResultsView.read(tables), tmp_path / "shaped", "main", {"width": 2.5, "y": ["objective", "gap"]}
    )
    stepwise = shutil.copytree(tables, tmp_path / "stepwise")
    write_documents(ResultsView.read(tables), [tmp_path / "usual", tmp_path / "shaped"], stepwise)
    shutil.copy(stepwise / "provenance.json", tables)
    code = "import pathlib, sys; from boundlab.report.build import build; build(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, tables], check=True)
    assert contents_of(tables) == contents_of(stepwise)
    names = {"main", "e--gap--passes--toy--sgd"}
    assert {entry["name"] for entry in json.loads((tables / "figures/index.json").read_text())} == names
    assert {path.stem for path in tables.glob("figures/*.pdf")} == names
    assert {path.stem for path in tables.glob("latex/tables/*")} == names - {"main"}


@pytest.mark.slow
def test_the_releases_results_redraw_with_all_their_names_and_numbers(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "kept")
    before = contents_of(folder)
    build(folder)
    after = contents_of(folder)
    assert {name: after[name] for name in before} == before
    assert set(map(Path, (DRAWN / "names.txt").read_text().split())) <= set(after)
    old, new = (
        dict(re.findall(r"^\\setresult\{(.*?)\}\{(.*)\}$", (each / "numbers.tex").read_text(), re.MULTILINE))
        for each in (DRAWN, folder / "latex")
    )
    assert len(old) > 100
    assert {key: new.get(key) for key in old} == old


@pytest.mark.slow
def test_file_names_are_plain_and_stay_in_the_folder(built):
    assert [path.name for path in built.parent.iterdir()] == ["results"]
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_-]*(\.[a-z]+)*", path.name) for path in built.rglob("*"))


def test_tables_without_rows_still_give_a_report_and_a_users_file_stays(tmp_path):
    write(tmp_path, {"e": experiment()})
    for table in tmp_path.glob("*.csv"):
        table.write_text(table.read_text().partition("\n")[0])
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "mine.pdf").write_text("mine")
    build(tmp_path)
    assert "No bound gave a number, so none was tested." in (tmp_path / "report.html").read_text()
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {"mine.pdf", "index.json"}


@pytest.mark.slow
def test_a_study_of_several_models_in_which_every_bound_is_vacuous_gets_its_page(tmp_path):
    write(tmp_path, {"e": experiment({"n": [30, 100]}, models=list("abcd"))}, laws=["margin", "hidden"])
    build(tmp_path)
    assert "all are vacuous" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_large_study_keeps_its_documents_small_and_its_downloads_whole(built, tmp_path, monkeypatch):
    large = Contents(
        single(tmp_path, {"n": list(range(10, 320))}, repeats=2, laws=["tight"]).results, False, {}
    )
    for name in large.usual_charts:
        (tmp_path / f"{name}.pdf").touch()
    text = page.render(large, tmp_path)
    assert "Only the first 300 of 310 rows" in text
    observed = pd.read_csv(io.StringIO(download(text, "e--observed.csv")))
    runs = pd.read_csv(tmp_path / "runs.csv").groupby("n")["gap"]
    np.testing.assert_allclose(observed[["gap", "gap_std"]], runs.agg(["mean", "std"]))
    assert len(re.findall(r"^\d+ &", download(text, "e--observed.tex"), re.MULTILINE)) % 310 == 0
    stored, numbers = pd.read_csv(tmp_path / "bounds.csv"), download(text, "e--gap--n--toy--sgd.csv")
    columns = ["n", "value", "value_std", "observed", "observed_std"]
    assert pd.read_csv(io.StringIO(numbers))[columns].equals(stored[columns])
    monkeypatch.setattr(latex, "MOST_MACROS", 50)
    numbers = latex.render(large, [])["numbers.tex"]
    assert numbers.count("\n\\setresult") == 50
    assert "more numbers than TeX can hold" in numbers

    monkeypatch.setattr(page, "CARRIED_BYTES", 1)
    text = page.render(Contents(ResultsView.read(built), True, {}), built / "figures")
    assert "data:application/pdf" not in text
    assert 'href="figures/sizes--gap--n.pdf"' in text


def test_the_protocol_follows_the_config(tmp_path):
    text = protocol.experiment(single(tmp_path, {"lambda": [0.1, 1]}, sampling="split", repeats=3))
    for words in ("We vary λ over 0.1 and 1.", "tests on the rest", "hold 800 examples", "repeated 3 times"):
        assert words in text
    assert "λ = 0.01" not in text


@pytest.mark.slow
def test_the_last_releases_results_redraw_under_the_same_names(tmp_path):
    kept = RELEASED.parents[2] / "ecf738d/results/kept"
    folder = shutil.copytree(kept, tmp_path / "kept", ignore=shutil.ignore_patterns("figures", "latex"))
    build(folder)
    before, after = contents_of(kept), contents_of(folder)
    assert set(before) <= set(after)
    assert all(after[name] == before[name] for name in before if ".csv" in name.name)
    macros = Path("latex/numbers.tex")
    assert set(before[macros].splitlines()) <= set(after[macros].splitlines())


@pytest.mark.slow
@pytest.mark.parametrize("read", ["kappa", None])
def test_the_page_speaks_of_kappa_only_if_a_bound_read_it(tmp_path, read):
    law = declared("b", "gap", row={"whole_data": read}), lambda n, c: 0.5
    text = page_of(single(tmp_path, laws=[law]), tmp_path)
    for words in ("κ", "κ is large.", "taken over the whole data set", "Whole-data facts"):
        assert (words in text) == bool(read)
    assert "<code>docs/bounds/page.md#b</code>" in text


@pytest.mark.slow
def test_a_complexity_that_nobody_asked_for_has_its_interval_and_says_where_it_was_cut(tmp_path):
    measured = single(tmp_path, {"n": [100, 400]}, laws=["root"])
    rows = measured.results.given["complexity"]
    rows.loc[rows["n"] == 400, "estimate"] = rows["upper"]
    text = page_of(measured, tmp_path)
    assert "99% interval [0.142, 0.237]" in text and text.count("cut to its upper end") == 1
    assert {"estimate", "lower", "upper", "delta"} < set(
        download(text, "e--complexity.csv").split("\n")[0].split(",")
    )


@pytest.mark.slow
def test_a_study_of_several_experiments_opens_with_its_own_figures_and_their_downloads_are_whole(tmp_path):
    experiments = {"a": experiment({"n": [10, 20]}, repeats=300), "b": experiment()}
    figures = {
        "curves": FigureSpec(bounds="hidden", labels={"hidden": "$x^2$ <i>"}, caption="Look."),
        "runs": FigureSpec(y="gap", x="test_error"),
    }
    contents = Contents(ResultsView.read(write(tmp_path, experiments, laws=["hidden"])), False, figures)
    for name in [*contents.usual_charts, *figures]:
        (tmp_path / f"{name}.pdf").touch()
    opening = page.render(contents, tmp_path).partition('id="verdicts"')[0]
    for words in (
        "2 experiments",
        "Vacuous in every setting: the one bound.",
        "<p>Look.</p>",
        "</math> &lt;i&gt;",
    ):
        assert words in opening
    assert (
        "only that many are drawn" in opening and len(download(opening, "runs.csv").splitlines()) == 1 + 600
    )


def with_a_diverged_run(run):
    run["diverged"] = run["repeat"] == 0


def test_the_protocol_counts_runs_and_not_cells(tmp_path):
    text = protocol.experiment(single(tmp_path, {"lambda": [0.1, 1]}, with_a_diverged_run))
    assert "Of 16 runs, 2 diverged" in text


@pytest.mark.slow
def test_given_the_means_the_report_reads_no_table_with_a_row_for_each_run(tmp_path):
    tables = write(tmp_path / "tables", {"e": experiment({"passes": [1, 2]})}, with_a_diverged_run, ["tight"])

    def written(out, means):
        draw_usual(ResultsView.read(tables, means), out / "drawn", True)
        write_documents(ResultsView.read(tables, means), [out / "drawn"], out, True)
        return contents_of(out)

    from_runs = written(tmp_path / "from-runs", None)
    means = cell_means(read_table(tables, "runs"), read_provenance(tables))
    for name in ("runs.csv", "values.csv.gz"):
        (tables / name).unlink()
    assert written(tmp_path / "from-means", means) == from_runs
