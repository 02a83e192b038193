import csv
import json
from pathlib import Path

import pandas as pd
import pytest

from boundlab.errors import InputError
from boundlab.tables.files import read_provenance, read_table, read_tables, write_tables
from boundlab.tables.frames import typed
from boundlab.tables.identity import CellId, swept_columns
from boundlab.tables.schema import FILES, FORMAT, TABLES, columns_of

CELL = {"experiment": "e", "dataset": "007", "sampling": "split", "n": 10, "c": 3, "model": "NA"}


def stored(folder, rows, sweep=None, cells=()):
    sweep = sweep or {}
    swept = swept_columns(sweep, cells)
    tables = {name: typed(name, pd.DataFrame(rows.get(name, [])), swept.values()) for name in TABLES}
    write_tables(folder, tables)
    provenance = {"format": FORMAT, "config": {"experiments": {"e": {"sweep": sweep}}}, "swept": {"e": swept}}
    (folder / "provenance.json").write_text(json.dumps(provenance))
    return tables


def test_tables_read_back_exactly(tmp_path):
    rows = [
        CELL | {"bound": "1", "value": 0.1 + 0.2, "vacuous": False, "violations": 3, "repeats": 2},
        CELL | {"bound": "nan", "value": float("inf"), "repeats": 0},
    ]
    written = stored(tmp_path, {"bounds": rows, "values": [CELL | {"repeat": 0, "value": 1e-310}]})
    for name, table in read_tables(tmp_path).items():
        pd.testing.assert_frame_equal(table, written[name], check_exact=True)


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+a", "-a", "-1+1", "@SUM(A1)", " =1", "\t1", "\r=1", "a\r=1", "a\n=1", "'=1", "'tis", "-1.5"],
)
def test_no_text_is_a_formula_and_all_of_it_reads_back(tmp_path, text):
    stored(tmp_path, {"bounds": [CELL | {"skipped": text, "model": text, text: 1}]})
    with (tmp_path / "bounds.csv").open(newline="") as file:
        header, row = csv.reader(file)
    assert not any(entry.lstrip().startswith(tuple("=+-@")) for entry in header + row if entry != "-1.5")
    assert read_table(tmp_path, "bounds").loc[0, ["skipped", "model", text]].tolist() == [text, text, 1]


@pytest.mark.parametrize("owner", ["data_values", "model_values"])
def test_no_swept_key_overwrites_a_column_or_is_overwritten(owner):
    names = {column for table in TABLES for column in columns_of(table)} | {"kappa", "test_loss", "order"}
    for key in names - {"n", "c", "lambda", "passes"}:
        cell = CellId(**CELL, **{owner: {key: "swept"}})
        row = cell.row({key: "ours"} if key not in CELL else {})
        assert row[key] == CELL.get(key, "ours")
        assert "swept" in row.values()


def test_a_qualified_key_keeps_its_plain_name_where_that_is_free(tmp_path):
    sweep = {"kappa": [4], "seed": [7], "depth": [None], "fraction": [0.5]}
    cell = CellId(**CELL, data_values={"kappa": 4, "seed": 7}, model_values={"depth": None})
    assert list(swept_columns(sweep, [cell]).values()) == ["params.kappa", "params.seed", "depth", "n"]
    stored(tmp_path, {"runs": [cell.row({"seed": 1})], "complexity": [cell.row({"kappa": 1})]}, sweep, [cell])
    shown = ["params.kappa", "kappa", "params.seed", "seed", "depth"]
    assert read_table(tmp_path, "runs").loc[0, shown].tolist() == [4, 4, 7, 1, "null"]
    assert read_table(tmp_path, "complexity").loc[0, shown].tolist() == [4, 1, 7, 7, "null"]


@pytest.mark.parametrize("content", [b"", b"value\nmany\n", b"\xff\xfe\x00"])
def test_a_damaged_table_is_named(tmp_path, content):
    stored(tmp_path, {})
    (tmp_path / "bounds.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"bounds\.csv: not a table"):
        read_tables(tmp_path)


def test_format_1_keeps_its_numbers_and_withdraws_what_was_not_shown(tmp_path):
    (tmp_path / "provenance.json").write_text(json.dumps({"format": 1, "config": {"experiments": {}}}))
    (tmp_path / "audit.csv").write_text("test,verdict,p_adjusted\nmean,refuted,1e-9\nbinomial,refuted,1e-8\n")
    ranks = ["probability,1,1", "expectation,2,0", "probability,3,0", "expectation,4,0", "expectation,4,0"]
    (tmp_path / "ranking.csv").write_text("\n".join(["holds,rank,vacuous_share", *ranks]))
    tables = read_tables(tmp_path, ["audit", "ranking", "values"])
    assert tables["audit"]["verdict"].tolist() == ["inconclusive", "refuted"]
    assert tables["audit"]["p_adjusted"].tolist() == [1e-9, 1e-8]
    assert tables["ranking"]["rank"].fillna(0).tolist() == [0, 1, 1, 0, 0]
    assert tables["ranking"]["unranked"].fillna("").tolist() == ["vacuous", "", "", "tied", "tied"]
    assert tables["values"].empty


@pytest.mark.parametrize("release", ["684ceeb", "ecf738d"])
def test_every_row_and_column_of_a_release_is_still_there(release):
    folder = Path(__file__).parents[1] / "pipeline" / "released" / release / "results" / "kept"
    tables = read_tables(folder)
    for name, table in tables.items():
        assert set(columns_of(name)) <= set(table)
        if (file := folder / FILES[name]).exists():
            written = pd.read_csv(file).dropna(axis=1, how="all")
            if (release, name) == ("684ceeb", "ranking"):
                written = written.drop(columns="rank")
            pd.testing.assert_frame_equal(table[list(written)], written, check_dtype=False, check_exact=True)
    assert tables["runs"]["unit"].equals(tables["runs"]["repeat"])
    assert tables["bounds"]["runs"].equals(tables["bounds"]["repeats"])
    assert tables["bounds"]["fits"].isna().all()


def test_format_2_keeps_a_users_columns_and_withdraws_what_compare_took_for_granted(tmp_path):
    experiments = {"e": {"sweep": {"unit": ["relu"]}, "bounds": ["li_liu_theorem_2", "mine"]}}
    declared = [{"name": "mcallester_margin", "status": "proved", "aliases": ["li_liu_theorem_2"]}]
    old = {"format": 2, "config": {"experiments": experiments}, "swept": {"e": {"unit": "unit"}}}
    (tmp_path / "provenance.json").write_text(json.dumps(old | {"bounds": declared}))
    (tmp_path / "runs.csv").write_text("repeat,unit,fits\n4,relu,many\n")
    verdicts = ["refuted,True,own_samples", "refuted,True,", "suspect,False,"]
    (tmp_path / "audit.csv").write_text("\n".join(["verdict,exact,caveats", *verdicts]))
    tables, provenance = read_tables(tmp_path, ["runs", "audit"]), read_provenance(tmp_path)
    assert tables["runs"].loc[0, ["unit", "model.unit", "run.fits"]].tolist() == [4, "relu", "many"]
    assert tables["audit"]["verdict"].tolist() == ["inconclusive", "refuted", "inconclusive"]
    assert tables["audit"]["exact"].tolist() == [False, True, False]
    assert provenance["swept"] == {"e": {"unit": "model.unit"}}
    assert provenance["config"]["experiments"]["e"]["bounds"] == ["mcallester_margin", "mine"]


def test_the_packed_table_reads_back_as_the_plain_ones_do(tmp_path):
    names, words = ["=1+1", 'a "b",\r\nc', "NA", "é"], ["auto", 0.5, "true", None]
    numbers = [1e-7, -0.1 - 0.2, float("inf"), float("nan")]
    rows = [
        CELL | {"bound": name, "depth": word, "value": number}
        for name, word, number in zip(names, words, numbers, strict=True)
    ]
    stored(tmp_path, {"bounds": rows, "values": rows}, {"depth": words[:3]})
    plain, packed = (read_table(tmp_path, name)[list(rows[0])] for name in ("bounds", "values"))
    pd.testing.assert_frame_equal(packed, plain, check_exact=True)
    assert packed["bound"].tolist() == names
    assert pd.read_csv(tmp_path / FILES["values"])["bound"][0] == "'=1+1"
