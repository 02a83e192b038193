"""The workflow as a Snakemake user meets it."""

import json
import os
import re
import signal
import subprocess

import pandas as pd
import pytest

from tests.pipeline.slurm_cluster import wait_until
from tests.pipeline.studies import (
    REPOSITORY,
    call,
    finished,
    jobs_of,
    kill,
    run,
    small_study,
    start,
    tables,
    write,
)

pytestmark = pytest.mark.slow
OWN_RULE = """
rule count:
    input: "results/small/runs.csv"
    output: "lines.txt"
    shell: "wc -l < {input} > {output}"
"""
WAYS_IN = {
    "configfile": f"""
configfile: "study.yaml"
module boundlab:
    snakefile: "{REPOSITORY}/Snakefile"
    config: config
use rule * from boundlab as boundlab_*
""",
    "include": f'configfile: "study.yaml"\ninclude: "{REPOSITORY}/Snakefile"\n',
}


def planned(said):
    """The rules that a dry run would run."""
    return set(re.findall(r"^(\w+) +\d+$", said, re.MULTILINE)) - {"total"}


def test_a_renamed_model_and_a_second_study_get_their_own_results(done):
    study = small_study(models=["renamed"], sweep={"n": [60, 70]})
    study["models"]["renamed"] = study["models"].pop("logistic")
    write(done, study)
    assert [job for job in jobs_of(done, lambda: run(done)) if job[0] == "train"] == [("train", "0-50")]
    runs = pd.read_csv(done / "results/small/runs.csv")
    assert set(zip(runs["model"], runs["n"], strict=True)) == {("renamed", 60), ("renamed", 70)}

    (done / "other.yaml").write_text(json.dumps(small_study(models=["logistic"]) | {"name": "other"}))
    said = call("boundlab", "run", done / "other.yaml")
    assert set(pd.read_csv(done / "results/other/runs.csv")["model"]) == {"logistic"}
    assert len(said.splitlines()) <= 25 and "own_bound" in said and "report.html" in said


def test_a_forced_rule_runs_all_that_follows_it(done):
    following = {"train", "bounds", "tables", "figures", "report", "publish", "all"}
    assert planned(run(done, "--dry-run", "--forcerun", "train")) == following


def test_until_works_before_the_data_is_fetched(tmp_path):
    write(tmp_path, small_study(models=["logistic"]))
    run(tmp_path, "--until", "fetch")
    assert {job[0] for job in finished(tmp_path)} == {"fetch"}
    (tmp_path / "data/digits.svm").unlink()
    run(tmp_path, "--until", "prepare")
    assert {job[0] for job in finished(tmp_path)} == {"fetch", "parsed", "prepare"}


def test_a_rule_of_ones_own_gets_the_tables_of_the_study_as_it_is_now(done):
    page = (REPOSITORY / "docs/workflow.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (done / "Snakefile").write_text(example.replace("results/mine", "results/small"))
    (done / "runs.txt").write_text("101")
    write(done, small_study(repeats=4))
    call("snakemake", "--cores", "2", "runs.txt", cwd=done)
    assert (done / "runs.txt").read_text() == "9\n"


@pytest.mark.parametrize("way", ["configfile", "include"])
def test_a_rule_of_ones_own_can_start_a_new_study(tmp_path, way):
    write(tmp_path, small_study(models=["logistic"]))
    (tmp_path / "Snakefile").write_text(WAYS_IN[way] + OWN_RULE)
    assert planned(call("snakemake", "--dry-run", "lines.txt", cwd=tmp_path).replace("boundlab_", "")) == {
        "fetch",
        "publish",
        "count",
    }


def test_the_linter_only_asks_for_an_environment_for_each_rule(tmp_path):
    write(tmp_path, small_study())
    said = call(
        "snakemake",
        "-s",
        REPOSITORY / "Snakefile",
        "--configfile",
        "study.yaml",
        "--lint",
        cwd=tmp_path,
        status=1,
    )
    notes = set(re.findall(r"^ +\* (.*):$", said, re.MULTILINE))
    assert notes == {"Specify a conda environment or container for each rule."}


def start_training(done, **how):
    write(done, small_study(models=["logistic"], repeats=51))
    process = start(done / "study.yaml", **how)
    wait_until(lambda: any(done.glob("work/train/*/50-51.log")), "a training job")
    return process


def test_a_job_that_outlives_its_snakemake_is_not_run_again(done):
    kill(start_training(done), jobs_too=False)
    wait_until(lambda: any(done.glob("work/train/*/50-51")), "the job to finish")
    assert "train" not in {step for step, _ in jobs_of(done, lambda: run(done))}
    assert len(tables(done)["runs.csv"].splitlines()) == 52


def test_ctrl_c_ends_a_run_with_one_line(done):
    process = start_training(done, stderr=subprocess.PIPE, text=True, start_new_session=True)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate(timeout=60)[1].splitlines()
    assert process.returncode == 130 and len(said) <= 2 and said[-1].startswith("Stopped.")
