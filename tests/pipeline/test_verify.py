import hashlib
import json
import shutil

import pytest

from tests.pipeline.studies import call, replace_in, run, small_study, write

pytestmark = pytest.mark.slow


def verify(folder, *options, status=0):
    return call("boundlab", "verify", folder / "study.yaml", *options, status=status)


def edit_provenance(folder, edit):
    file = folder / "results/small/provenance.json"
    provenance = json.loads(file.read_bytes())
    edit(provenance)
    file.write_text(json.dumps(provenance))


def alter_a_gap(folder, factor, hide=False):
    file = folder / "results/small/runs.csv"
    header, *rows = (line.split(",") for line in file.read_text().splitlines())
    rows[7][header.index("gap")] = repr(float(rows[7][header.index("gap")]) * factor)
    file.write_text("".join(",".join(row) + "\n" for row in [header, *rows]))
    if hide:
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        edit_provenance(folder, lambda provenance: provenance["tables"].update({"runs.csv": digest}))


def alter_a_byte_of_data(folder):
    file = folder / "data/digits.svm"
    file.write_bytes(file.read_bytes().replace(b":5 ", b":6 ", 1))


def test_clean_results_pass(done):
    said = verify(done)
    assert "50 rows of runs.csv" in said and "digit for digit" in said


def test_an_altered_number_fails(done):
    alter_a_gap(done, 1.001)
    assert "runs.csv was altered" in verify(done, status=1)


def test_an_altered_number_fails_even_with_its_hash_forged(done):
    alter_a_gap(done, 1 + 1e-12, hide=True)
    assert "runs.csv, line 9: gap is" in verify(done, "--all", status=1)


@pytest.mark.parametrize(("factor", "status"), [(1.0001, 0), (1.2, 1)])
def test_another_kind_of_machine_is_allowed_the_tolerance(done, factor, status):
    edit_provenance(done, lambda provenance: provenance.update(cpus=["another"]))
    alter_a_gap(done, factor, hide=True)
    assert "to a tolerance of" in verify(done, "--all", status=status)


def test_an_altered_byte_of_data_fails_and_is_refused_until_pinned(done):
    alter_a_byte_of_data(done)
    assert "data/digits.svm is not the data" in verify(done, status=1)
    assert "boundlab pin" in run(done, status=1)
    call("boundlab", "pin", done / "study.yaml")
    assert "Plan: " in run(done, "--dry-run")
    assert "data/digits.svm is not the data" in verify(done, status=1)


def test_a_reference_is_compared_even_after_a_run_has_written_new_results(done):
    alter_a_gap(done, 1.2, hide=True)
    shutil.copytree(done / "results/small", done / "reference/small")
    run(done)
    said = verify(done, "--all", status=1)
    assert "reference/small/runs.csv, line 9: gap is" in said and "results/small/runs.csv" not in said


def test_results_of_another_study_fail(done):
    write(done, small_study() | {"seed": 1})
    assert "`seed` differs" in verify(done, status=1)


def test_results_of_another_bound_fail(done):
    replace_in(done / "own.py", "SLACK = 3.0", "SLACK = 6.0")
    assert "value is" in verify(done, status=1)
