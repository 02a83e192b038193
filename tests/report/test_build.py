import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from boundlab.report import latex, macros, page, protocol
from boundlab.report.build import build, draw_shaped, draw_usual, write_documents
from boundlab.report.contents import gather
from boundlab.report.results_view import ResultsView
from tests.report.studies import experiment, single, write

RELEASED = Path(__file__).parents[1] / "pipeline/released/684ceeb/results/kept"
#: The names of the files that the release drew from those tables, and its number macros.
DRAWN = Path(__file__).with_name("released")


def contents_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_redrawing_in_another_process_gives_the_bytes_of_the_steps(tmp_path):
    tables = write(tmp_path / "tables", {"e": experiment({"passes": [1, 2]})}, laws=["tight"])
    draw_usual(ResultsView.read(tables), tmp_path / "usual", False)
    draw_shaped(ResultsView.read(tables), tmp_path / "shaped", "main", {"width": 2.5})
    stepwise = shutil.copytree(tables, tmp_path / "stepwise")
    write_documents(tables, [tmp_path / "usual", tmp_path / "shaped"], stepwise)
    shutil.copy(stepwise / "provenance.json", tables)
    code = "import pathlib, sys; from boundlab.report.build import build; build(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, tables], check=True)
    assert contents_of(tables) == contents_of(stepwise)
    names = {"main", "e--gap--passes--toy--sgd"}
    assert {entry["name"] for entry in json.loads((tables / "figures/index.json").read_text())} == names
    assert {path.stem for path in tables.glob("figures/*.pdf")} == names
    assert {path.stem for path in tables.glob("latex/tables/*")} == names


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
def test_a_large_study_keeps_its_documents_small_and_says_what_is_missing(built, tmp_path, monkeypatch):
    large = gather(
        single(tmp_path, {"n": list(range(10, 320))}, repeats=2, laws=["tight"]).results, False, {}
    )
    assert "Only the first 300 of 310 rows" in large.sections[0].tables[0].caption
    monkeypatch.setattr(macros, "MOST", 50)
    numbers = latex.render(large, [])["numbers.tex"]
    assert numbers.count("\n\\setresult") == 50
    assert "more numbers than TeX can hold" in numbers

    monkeypatch.setattr(page, "CARRIED_BYTES", 1)
    text = page.render(gather(ResultsView.read(built), True, {}), built / "figures")
    assert "data:application/pdf" not in text
    assert 'href="figures/sizes--gap--n.pdf"' in text


def test_the_protocol_follows_the_config(tmp_path):
    text = protocol.experiment(single(tmp_path, {"lambda": [0.1, 1]}, sampling="split", repeats=3))
    for words in ("We vary λ over 0.1 and 1.", "tests on the rest", "hold 800 examples", "repeated 3 times"):
        assert words in text
    assert "λ = 0.01" not in text
