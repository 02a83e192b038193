import hashlib
import json
import shutil
from statistics import mean, stdev

import pandas as pd
import pytest

from boundlab.reproduction.differences import TOLERANCE, Leeway, compare, differences
from boundlab.reproduction.documents import check_against_tables, lost_or_altered
from boundlab.storage import sha256
from tests.pipeline.studies import REPOSITORY, call, replace_in, run, small_study, write


def verify(folder, *options, status=0):
    return call("boundlab", "verify", folder / "study.yaml", "--cores", "1", *options, status=status)


def edit_json(file, edit):
    content = json.loads(file.read_bytes())
    edit(content)
    file.write_text(json.dumps(content))


def cover_up(results):
    """Make every recorded hash match its file."""

    def rehash(names):
        names.update({name: hashlib.sha256((results / name).read_bytes()).hexdigest() for name in names})

    if (before := (results / "provenance.json").read_bytes()) and any(
        hashlib.sha256((results / name).read_bytes()).hexdigest() != found
        for name, found in json.loads(before)["tables"].items()
    ):
        edit_json(results / "provenance.json", lambda provenance: rehash(provenance["tables"]))
    edit_json(next(results.glob("stamp/*")), lambda stamp: rehash(stamp["files"]))


def alter_a_gap(folder, factor):
    file = folder / "results/small/runs.csv"
    header, *rows = (line.split(",") for line in file.read_text().splitlines())
    rows[7][header.index("gap")] = repr(float(rows[7][header.index("gap")]) * factor)
    file.write_text("".join(",".join(row) + "\n" for row in [header, *rows]))


@pytest.mark.slow
@pytest.mark.heavy
def test_every_file_that_is_altered_or_missing_fails(done):
    results = done / "results/small"
    alter_a_gap(done, 1.001)
    altered = [
        "summary.txt",
        "report.html",
        "latex/numbers.tex",
        f"figures/{next(results.glob('*/*.pdf')).name}",
    ]
    for name in altered:
        (results / name).write_bytes((results / name).read_bytes() + b" ")
    for name in (missing := ["audit.csv", "values.csv.gz", "latex/main.tex"]):
        (results / name).unlink()
    assert set(verify(done, status=1).splitlines()) == {
        *(f"results/small/{name} was altered after it was written" for name in [*altered, "runs.csv"]),
        *(f"results/small/{name} is missing" for name in missing),
        "NOT verified.",
    }
    shutil.rmtree(results / "stamp")
    assert {"stamp/ is missing", "audit.csv is missing"} <= set(lost_or_altered(results, whole=True))


@pytest.mark.slow
@pytest.mark.heavy
def test_what_follows_from_the_tables_is_checked_though_its_hash_was_made_to_match(done):
    results = done / "results/small"
    assert check_against_tables(results, [], whole=True, same_code=True)[0] == []
    figures = [f"figures/{next(results.glob(f'figures/*.{kind}')).name}" for kind in ("pdf", "png")]
    altered = ["summary.txt", "report.html", "latex/numbers.tex", *figures]
    for name in altered:
        (results / name).write_bytes((results / name).read_bytes() + b" ")
    (results / "latex/main.tex").unlink()
    edit_json(next(results.glob("stamp/*")), lambda stamp: stamp["files"].pop("latex/main.tex"))
    cover_up(results)
    said = verify(done, "--seed", "0", status=1)
    assert all(f"results/small/{name} is not what the tables give" in said for name in altered)
    assert "latex/main.tex is missing" in said


@pytest.mark.slow
@pytest.mark.heavy
def test_a_ranking_or_a_metric_must_follow_from_the_other_tables(done):
    results = done / "results/small"
    ranking = pd.read_csv(results / "ranking.csv", dtype=str)
    ranking.assign(ratio="1.01").to_csv(results / "ranking.csv", index=False)
    replace_in(results / "metrics.json", '"runs": 50', '"runs": 500')
    cover_up(results)
    problems = " ".join(check_against_tables(results, [], whole=True, same_code=True)[0])
    assert "ranking.csv, line 2: ratio is 1.01" in problems and "metrics.json is not" in problems


@pytest.mark.parametrize(("factor", "status"), [(1.0001, 0), (1.01, 1)])
@pytest.mark.slow
@pytest.mark.heavy
def test_another_kind_of_machine_is_allowed_the_tolerance(done, factor, status):
    """Two tables are kept as a reference. The others would have had other bytes there too."""
    edit_json(done / "results/small/provenance.json", lambda provenance: provenance.update(cpus=["another"]))
    alter_a_gap(done, factor)
    cover_up(done / "results/small")
    edit_json(
        done / "results/small/provenance.json", lambda it: it["tables"].update({"metrics.json": "other"})
    )
    (reference := done / "reference/small").mkdir(parents=True)
    for name in ("provenance.json", "runs.csv", "bounds.csv"):
        shutil.move(done / "results/small" / name, reference)
    shutil.rmtree(done / "results")
    said = verify(done, "--all", status=status)
    assert "to within 0.001 of each quantity's size, since they come from other cpus" in said
    assert ("runs.csv, line 9: gap is" in said) == bool(status)


@pytest.mark.slow
@pytest.mark.heavy
def test_a_solver_that_stopped_elsewhere_on_another_machine_is_allowed_that_and_no_more(tmp_path):
    """The stored tables come from a solver that went a little further, as other rounding can make it."""
    svm = {"loss": "hinge", "lambda": 0.1, "solver": "exact"}
    study = small_study(models=["svm"], repeats=5, sweep={"n": [600]}, complexity=[])
    study["experiments"]["sizes"]["bounds"] = ["stability_gap", "stability_gap_inexact"]
    for folder, model in [(tmp_path / "there", svm | {"tolerance": 4e-7}), (here := tmp_path / "here", svm)]:
        write(folder, study | {"models": {"svm": model}})
        run(folder)
    provenance = json.loads((here / "results/small/provenance.json").read_bytes())
    provenance["tables"]["metrics.json"] = "other"
    shutil.rmtree(here / "results")
    (reference := here / "reference/small").mkdir(parents=True)

    def said(status, cpus=("another",), **factors):
        bounds = pd.read_csv(tmp_path / "there/results/small/bounds.csv")
        bounds["value"] *= bounds["bound"].map(factors).fillna(1)
        bounds.to_csv(reference / "bounds.csv", index=False)
        provenance["tables"]["bounds.csv"] = sha256(reference / "bounds.csv")
        (reference / "provenance.json").write_text(json.dumps(provenance | {"cpus": cpus}))
        return verify(here, "--all", "--tolerance", TOLERANCE, status=status)

    assert "as much as a stricter solver moves it" in said(0)
    assert "line 3: value is" in said(1, cpus=provenance["cpus"])
    forged = said(1, stability_gap=0.99, stability_gap_inexact=0.85)
    assert "line 2: value is" in forged and "line 3: value is" in forged


@pytest.mark.parametrize(
    ("model", "column", "elsewhere", "explained"),
    [
        ("sgd", "test_objective", {"cpus": ["another"]}, True),
        ("sgd", "test_objective", {"libraries": {}}, True),
        ("sgd", "test_objective", {}, False),
        ("sgd", "gap", {"cpus": ["another"]}, False),
        ("minimiser", "test_objective", {"cpus": ["another"]}, False),
    ],
)
def test_rounding_is_named_only_where_it_can_be_the_cause_and_never_passes(
    tmp_path, model, column, elsewhere, explained
):
    fresh = REPOSITORY / "results/reference/default"
    stored = shutil.copytree(fresh, tmp_path / "stored")
    edit_json(stored / "provenance.json", lambda provenance: provenance.update(elsewhere))
    runs = pd.read_csv(stored / "runs.csv", dtype=str, keep_default_na=False)
    cell = runs.index[(runs["model"] == model) & (runs["n"] == "300")]
    true = list(map(float, runs.loc[cell, column]))
    runs.loc[cell, column] = [repr(value + 0.02) for value in true]
    runs.to_csv(stored / "runs.csv", index=False)

    problems = compare(stored, fresh, None, whole=True)[0]
    assert problems[0].startswith(f"runs.csv, line {cell[0] + 2}: {column} is")
    assert ("round differently" in " ".join(problems)) == explained
    if explained:
        assert "round differently" in problems[-2]
        assert problems[-1] == (
            f"runs.csv, from line {cell[0] + 2}: the mean test_objective of “sgd” is {mean(true) + 0.02:.4g}, and "
            f"recomputing gives {mean(true):.4g}; the repeats' standard deviation is {stdev(true):.2g}"
        )


@pytest.mark.parametrize(
    ("column", "stored", "stands"),
    [
        ("gap", [0.02001, 0.010005, 5e-6], True),
        ("gap", [0.02, 0.0101, 0.0], False),
        ("gap", [0.02, 0.01, 1e-4], False),
        ("train_error", [0.101, 0.1, 0.1], True),
        ("train_error", [0.102, 0.1, 0.1], False),
        ("test_error", [0.2, 0.2, 0.201], False),
        ("seed", [10**9 + 1, 1, 2], False),
    ],
)
def test_the_tolerance_is_a_share_of_each_quantity_or_one_example(column, stored, stands):
    cell = {"experiment": "e", "n": 1000, "repeat": range(3), "seed": [10**9, 1, 2]}
    runs = pd.DataFrame(cell | {"gap": [0.02, 0.01, 0.0], "train_error": 0.1, "test_error": 0.2})
    found = differences(runs.assign(**{column: stored}), runs, Leeway(TOLERANCE, pd.Series({"e": 10_000})))
    assert (found == []) == stands


@pytest.mark.slow
@pytest.mark.heavy
def test_an_altered_byte_of_data_fails_and_is_refused_until_pinned(done):
    file = done / "data/digits.svm"
    file.write_bytes(file.read_bytes().replace(b":5 ", b":6 ", 1))
    assert "data/digits.svm is not the data" in verify(done, status=1)
    assert "boundlab pin" in run(done, status=1)
    call("boundlab", "pin", done / "study.yaml")
    assert "Plan: " in run(done, "--dry-run")
    assert "data/digits.svm is not the data" in verify(done, status=1)


@pytest.mark.slow
@pytest.mark.heavy
def test_a_number_altered_with_its_hash_fails_in_the_reference_while_clean_results_pass(done):
    assert "to results/reference/small" in call("boundlab", "reference", "study.yaml", cwd=done)
    shutil.copytree(done / "results/small", clean := done / "clean")
    alter_a_gap(done, 1 + 1e-12)
    cover_up(done / "results/small")
    (done / "reference").mkdir()
    shutil.move(done / "results/small", done / "reference")
    shutil.copytree(clean, done / "results/small")
    said = verify(done, "--all", status=1)
    problems = [line for line in said.splitlines() if "small/" in line.partition(" ")[0]]
    assert "reference/small/runs.csv, line 9: gap is" in problems[0]
    assert all(line.startswith("reference/") for line in problems)
    assert said.count("100 rows of runs.csv") == said.count("digit for digit") == said.count(": made ") == 3


@pytest.mark.slow
@pytest.mark.heavy
def test_results_of_another_study_fail(done):
    write(done, small_study() | {"seed": 1})
    assert "`seed` differs" in verify(done, status=1)


@pytest.mark.slow
@pytest.mark.heavy
def test_results_of_another_bound_fail(done):
    replace_in(done / "own.py", "SLACK = 3.0", "SLACK = 6.0")
    said = verify(done, "--seed", "0", status=1)
    assert "value is" in said and "50 rows of runs.csv" in said
