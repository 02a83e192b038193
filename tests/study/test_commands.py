"""The commands that need no run of Snakemake."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from boundlab.cli import app
from boundlab.errors import InputError
from tests.pipeline.studies import PLUGIN, call


def said(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_help_imports_nothing_heavy():
    heavy = "{'numpy', 'numba', 'pandas', 'pydantic', 'snakemake'} & set(sys.modules)"
    code = f"import sys; from boundlab.cli import app; app(['--help'], standalone_mode=False); print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


def test_inspect_gives_the_facts_of_a_file(tmp_path):
    (tmp_path / "own.svm").write_text("a 1:3 2:4\nb 3:1\nb 3:1\n")
    facts = json.loads(said("inspect", tmp_path / "own.svm", "--json"))
    assert [facts[key] for key in ("task", "n", "d", "c", "nnz", "kappa")] == ["multiclass", 3, 3, 2, 4, 5]
    assert "duplicate rows    1\n" in said("inspect", tmp_path / "own.svm")


def test_inspect_takes_the_keys_of_a_data_set(tmp_path):
    (tmp_path / "own.csv").write_text("1,x,y\n0,2,3\n1,4,5\n")
    assert json.loads(said("inspect", tmp_path / "own.csv", "--set", "label=1", "--json"))["d"] == 2


def test_a_bad_file_gets_one_line(tmp_path):
    (tmp_path / "own.svm").write_text("0 1:1\n1 1:nan\n")
    (line,) = call("boundlab", "inspect", tmp_path / "own.svm", status=1).splitlines()
    assert "own.svm, line 2" in line


@pytest.mark.slow
def test_bounds_lists_a_plug_ins_bound_beside_ours(tmp_path):
    (tmp_path / "own.py").write_text(PLUGIN)
    listed = {
        entry["name"]: entry
        for entry in json.loads(call("boundlab", "bounds", tmp_path / "own.py", "--json"))
    }
    assert listed["own_bound"]["status"] == "cited"
    assert any(entry["built_in"] for entry in listed.values())


@pytest.mark.slow
def test_check_passes_a_sound_loss_and_fails_a_wrong_gradient(tmp_path):
    (tmp_path / "own.py").write_text(PLUGIN)
    assert "loss own_hinge: passed" in call("boundlab", "check", tmp_path / "own.py")
    (tmp_path / "own.py").write_text(PLUGIN.replace("= -1.0", "= -0.5"))
    assert "loss own_hinge: FAILED" in call("boundlab", "check", tmp_path / "own.py", status=1)


LEARNERS = """
import numpy as np
import boundlab

@boundlab.learner(task="multiclass")
def steady(train, rng):
    return boundlab.Linear(rng.normal(size=(train.c, train.X.shape[1])))

@boundlab.learner(task="multiclass")
def unseeded(train, rng):
    return steady(train, np.random.default_rng())

@boundlab.learner
def demanding(train, rng, rate):
    return steady(train, rng)
"""


@pytest.mark.slow
def test_check_fails_a_learner_that_ignores_its_seed(tmp_path):
    (tmp_path / "own.py").write_text(LEARNERS)
    told = call("boundlab", "check", tmp_path / "own.py", status=1)
    assert "learner steady: passed" in told and "learner demanding: not tried" in told
    assert "learner unseeded: FAILED" in told and "one seed gives two models" in told


def test_bounds_can_be_filtered():
    listed = json.loads(said("bounds", "--target", "error", "--task", "multilabel", "--json"))
    assert listed and all(each["target"] == "error" and "multilabel" in each["tasks"] for each in listed)
    with pytest.raises(InputError, match="did you mean 'proved'"):
        said("bounds", "--status", "prooved")


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "my_bound.py").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        said("init", tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("my_bound.py", "mine")]
