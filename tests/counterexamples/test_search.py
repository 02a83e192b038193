"""`stress` as users call it: from Python and from the command line, and the study that it saves."""

import math
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

import boundlab
from benchmarks.stress import bounds_in
from boundlab.bounds.registry import bound_of
from boundlab.cli import app
from boundlab.counterexamples.budget import Budget, OutOfTime
from boundlab.counterexamples.case import Case, Spread
from boundlab.counterexamples.result import Stress
from boundlab.errors import InputError
from boundlab.registry import current
from boundlab.tables.files import read_tables
from tests.counterexamples.cases import coin, confirmed, confirmer, declared, sgd, uneven
from tests.pipeline.studies import REPOSITORY, call, in_process, replace_in

pytestmark = pytest.mark.usefixtures("own_definitions")
RELEASED = Path(__file__).parents[1] / "pipeline" / "released" / "ecf738d" / "counterexample"
PLUGIN = """
from boundlab import bound, require

@bound(target="gap", status="conjecture", holds="expectation", assumptions="exact minimiser")
def mine(run):
    require(run.solver == "exact", "needs the exact minimiser")
    return {factor} * (run.lipschitz_2 * run.kappa) ** 2 / (run.sigma * run.n)
"""
OWN_LEARNER = """
import numpy as np, boundlab

@boundlab.learner(task="multiclass")
def nearest(train, rng):
    return lambda X: np.eye(train.c)[train.y[((X[:, None] - train.X) ** 2).sum(2).argmin(1)]]

@boundlab.bound(target="gap", status="conjecture", holds="expectation", assumptions="my learner")
def mine(run):
    return {value}
"""


def command(*arguments):
    done = CliRunner().invoke(app, ["stress", *map(str, arguments)], catch_exceptions=False)
    return done.exit_code, " ".join(done.output.split())


def plugin(folder, source=PLUGIN, **values):
    (file := folder / "my_bound.py").write_text(source.format(**values))
    return file


def result_of(finding, name="mine"):
    own, refuting = list(current().all().values()), finding if finding.refutes else None
    return Stress(bound=bound_of(name), closest=finding, counterexample=refuting, definitions=own)


def verdict_of_the_study(study):
    (audit,) = read_tables(Path(in_process(study, until="tables").tables))["audit"].itertuples()
    return audit


@pytest.mark.heavy
@pytest.mark.parametrize(
    "name",
    [
        *("missing_c", "missing_kappa", "no_deviation_term", "log_d", "mallows", "ranking_surrogate"),
        *("one_nn", "no_gap_after_a_pass", "complexity_without_c"),
    ],
)
def test_a_planted_fault_is_found(name):
    bounds_in("planted")
    assert boundlab.stress(name, evaluations=1500).refuted


@pytest.mark.heavy
def test_no_tight_true_bound_is_refuted():
    """In a process of its own, since thousands of fits would each fork this large one."""
    program = (
        "import boundlab\nfrom benchmarks.stress import bounds_in\n"
        "for name in bounds_in('tight'): print(name, boundlab.stress(name, evaluations=12).verdict)"
    )
    lines = call(sys.executable, "-c", program, cwd=REPOSITORY).splitlines()
    passed = [line for line in lines if line.endswith((" not refuted", " inconclusive"))]
    assert len(passed) == len(bounds_in("tight")) >= 10, lines


@pytest.mark.slow
def test_a_true_bound_is_told_its_room_and_a_count_of_cases_gives_one_result():
    bound = declared(
        lambda run: boundlab.require(run.solver == "exact", "") or bound_of("stability_gap")(run)
    )
    one, other = (boundlab.stress(bound, evaluations=20, seed=1) for _ in range(2))
    assert one.ratio == other.ratio and len(one.tested) == len(other.tested)
    first = boundlab.stress(bound, evaluations=700, seed=1)
    assert first.verdict == "not refuted" and first.ratio == pytest.approx(0.5, abs=0.002)
    said = " ".join(str(first).split())
    assert "cannot be divided by more than 2.01" in said and "Not tested: regression, sequence" in said
    assert first.exact and first.samples.probability.sum() == pytest.approx(1) and not first.trends


@pytest.mark.parametrize(
    ("function", "options", "reason"),
    [
        (lambda run: boundlab.require(run.d > 5000, "needs many features"), {}, "needs many features"),
        (lambda run: run.lamda, {}, "function fails.*did you mean"),
        (lambda run: math.nan, {}, "function fails.*returned nan"),
        (lambda run: math.inf, {}, "infinite"),
        (lambda run: 0.0, {"status": "estimate"}, "claims no inequality"),
        (lambda run: 0.0, {"learners": ["absent"]}, "speaks only of the learner absent"),
    ],
)
def test_a_bound_that_gives_no_number_is_not_tested_and_says_why(function, options, reason):
    with pytest.warns(UserWarning, match="not tested"):
        found = boundlab.stress(declared(function, **options), evaluations=10)
    assert not found.refuted and math.isnan(found.ratio)
    with pytest.raises(InputError, match=reason):
        found.save("nowhere")


def test_failures_in_some_cases_are_counted_aloud():
    found = boundlab.stress(declared(lambda run: 1e9 / (run.c - 2) ** 2), evaluations=20)
    assert found.verdict == "not refuted" and "ZeroDivisionError" in found.notes[-1]


@pytest.mark.slow
def test_a_random_bound_in_expectation_is_refuted_only_with_a_ceiling():
    def random(run):
        return 1e-3 * (1 + run.seed % 2)

    found = boundlab.stress(declared(random), evaluations=10)
    assert found.verdict == "inconclusive" and "ceiling=" in str(found)
    found = boundlab.stress(declared(random, ceiling=lambda run: 2e-3), evaluations=10)
    assert found.refuted and not found.exact and found.p_value <= 1e-9


@pytest.mark.slow
def test_a_missing_factor_shows_as_a_trend_even_in_a_rate():
    def without_c(run):
        boundlab.require(
            run.solver == "exact" and run.loss == "summed", "needs the minimiser of the summed loss"
        )
        return 1000 * run.kappa**2 / (run.sigma * run.n)

    found = boundlab.stress(declared(without_c, status="rate", tasks="multilabel"), evaluations=60)
    (trend,) = found.trends
    assert (
        found.verdict == "inconclusive"
        and trend.variable == "c"
        and trend.exponent == pytest.approx(1, abs=0.1)
    )


def test_the_budget_counts_cpu_time_and_not_waiting():
    budget = Budget(0.05)
    time.sleep(0.1)
    budget.charge(0)
    with pytest.raises(OutOfTime):
        while True:
            budget.charge(0)
    assert budget.cpu > 0 and budget.spent >= 0.05


@pytest.mark.slow
def test_each_core_searches_other_cases():
    one, two = (
        boundlab.stress(declared(lambda run: 1e9), evaluations=10 * cores, cores=cores) for cores in (1, 2)
    )
    sizes = [[(case.n, case.c, case.m) for case in each.tested] for each in (one, two)]
    assert sizes[1][: len(sizes[0])] == sizes[0] and sizes[1][len(sizes[0]) :] not in ([], sizes[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(({key: value}, f"{key}: must be") for key, value in (("seconds", 0), ("seconds", math.nan))),
        *(
            ({key: value}, f"{key}: must be")
            for key, value in (("evaluations", "9"), ("seed", -1), ("cores", 0))
        ),
        ({"learner": "absent"}, "not a function of yours"),
        ({"estimator": "sklearn.tree.Absent"}, "cannot import"),
        ({"estimator": DecisionTreeClassifier, "params": {"depth": 1}}, "max_depth"),
        ({"params": {"k": 1}}, "there is none"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        boundlab.stress("stability_gap", **arguments)


@pytest.mark.slow
@pytest.mark.heavy
def test_the_command_saves_the_smallest_counterexample_and_a_study_of_it_agrees(tmp_path, monkeypatch):
    status, said = command(plugin(tmp_path, factor=0.9), "--evaluations", 300, "--out", tmp_path / "a b")
    assert status == 1 and "size n = 1 " in said and "ratio of truth to bound is 1.111." in said
    monkeypatch.chdir(folder := tmp_path / "a b" / "mine")
    (tmp_path / "my_bound.py").unlink()
    call("boundlab", "stress", "study.yaml", cwd=folder, status=1)
    audit, samples = verdict_of_the_study(folder / "study.yaml"), pd.read_csv(folder / "samples.csv")
    exact = samples.probability @ samples[["truth", "bound"]]
    assert audit.verdict == "refuted" and [audit.observed, audit.value] == pytest.approx(exact.tolist())


@pytest.mark.slow
def test_the_files_own_learner_is_searched_and_no_other(tmp_path):
    """A built-in model's gap can pass 1, and this learner's cannot."""
    status, said = command(plugin(tmp_path, OWN_LEARNER, value=1.0), "--evaluations", 10)
    assert status == 0 and "Models: nearest." in said


@pytest.mark.slow
def test_a_counterexample_for_the_files_own_learner_is_an_exact_sum_that_opens_again(tmp_path):
    status, said = command(
        plugin(tmp_path, OWN_LEARNER, value="0.3 / run.n"), "--evaluations", 15, "--out", tmp_path
    )
    assert status == 1 and "the learner nearest" in said and "exact sum over 2 ordered samples" in said
    call("boundlab", "stress", tmp_path / "mine" / "study.yaml", status=1)


@pytest.mark.slow
def test_an_estimator_keeps_the_parameters_that_were_given():
    found = boundlab.stress(
        declared(lambda run: 0.2 / run.n), estimator=DecisionTreeClassifier(max_depth=1), evaluations=15
    )
    model = found.counterexample.case.model
    assert model["estimator"] == "sklearn.tree.DecisionTreeClassifier" and model["params"]["max_depth"] == 1


def test_the_exit_status_tells_a_pass_from_no_test(tmp_path):
    assert command(plugin(tmp_path, factor=2), "--evaluations", 10)[0] == 0
    for arguments, message in [
        ([plugin(tmp_path, factor="run.nothing"), "--evaluations", 10], "not tested"),
        ([tmp_path / "absent.py"], "no Python file"),
        (["absent"], "no bound named"),
        (["stability_gap", "--seconds", 0], "positive"),
        (["stability_gap", "--param", "k"], "NAME=VALUE"),
    ]:
        status, said = command(*arguments)
        assert status == 2 and message in said


def test_a_counterexample_that_release_ecf738d_saved_repeats_its_sum(tmp_path):
    study = shutil.copytree(RELEASED, tmp_path / "case") / "study.yaml"
    status, said = command(study)
    assert (
        status == 1
        and "The expected gap is 1, and the bound is 0.5." in said
        and "exact sum over 2 samples" in said
    )
    replace_in(study, "in format 1", "in format 99")
    assert "later version" in command(study)[1]


@pytest.mark.slow
def test_a_bound_and_a_measure_from_a_cell_are_saved_for_another_process(tmp_path):
    cell = {"__name__": "__main__", "boundlab": boundlab, "SHARE": 0.25}
    source = "@boundlab.measure\ndef size(run): return abs(run.model.weights[0]).sum()\n"
    source += "def f(run): return SHARE * size(run)"
    exec(compile(source, "<ipython-input-1>", "exec"), cell)
    study = result_of(confirmed(cell["f"], coin())).save(tmp_path)
    assert "the bound is 0.25." in " ".join(call("boundlab", "stress", study, status=1).split())


@pytest.mark.parametrize("model", [{"loss": "top_k", "k": 2}, {"loss": "softmax"} | sgd(2, 3, average=True)])
def test_a_saved_case_opens_again_and_may_be_edited(tmp_path, model):
    found = result_of(confirmer(bound_of(name := "stability_gap_inexact")).confirm(uneven(model)), name)
    study = found.save(tmp_path / "case")
    assert command(study) == (0, " ".join(str(found).split()))
    replace_in(study, "copies: [1, 2, 4]", "copies: [1, 2]")
    assert command(study)[0] == 2
    with pytest.raises(InputError, match="holds other files"):
        found.save(tmp_path)


def chains(task):
    points, model = np.array([[1.0], [0.0], [1.0]]), {"loss": "hinge", "lambda": 0.1} | sgd(2, 2)
    return Case(task=task, c=2, points=points, labels=((0, 1), (1,)), copies=(1, 1), n=2, model=model)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "options"),
    [
        (
            uneven({"loss": "softmax"}, n=6, spread=Spread("axes", 20, cycled=True, idle=1)),
            {"target": "error"},
        ),
        (uneven({"loss": "squared"}, task="regression"), {"target": "risk"}),
        (chains("tree"), {"target": "error"}),
        (uneven({"loss": "softmax"}, n=2), {"target": "error", "over": "supersample"}),
        (replace(coin(), model={}), {"target": "complexity"}),
    ],
    ids=["spread", "regression", "tree", "supersample", "complexity"],
)
def test_every_kind_of_case_is_saved_as_a_study_that_refutes_too(case, options, tmp_path, monkeypatch):
    monkeypatch.setattr("boundlab.counterexamples.save._FEWEST_REPEATS", 12)
    finding = confirmed(lambda given: -1.0, case, holds="probability", **options)
    monkeypatch.chdir(tmp_path)
    study = result_of(finding).save(tmp_path)
    assert finding.refutes and command(study)[0] == 1 and verdict_of_the_study(study).verdict == "refuted"


def test_the_latex_lists_the_terms_of_a_small_sum():
    latex = result_of(confirmed(lambda run: 0.25, coin(n=2), name="my_bound"), "my_bound").latex
    assert (
        r"\texttt{my\_bound}" in latex and r"$1\times z_{1} + 1\times z_{2}$ & $1/2$ & $0$ & $0.25$" in latex
    )
    assert "The expected gap is $0.5$, and the bound is $0.25$." in latex


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_with_no_package(tmp_path):
    cases = [
        coin(),
        uneven({"loss": "top_k", "k": 2} | sgd(30, 3), spread=Spread("heavy", 3, 2, True, 2), delta=1e-5),
    ]
    found = [result_of(confirmed(lambda run: -1.0, case, "gap", "probability")).latex for case in cases]
    (tmp_path / "a.tex").write_text(
        "\n".join([r"\documentclass{article}\begin{document}", *found, r"\end{document}"])
    )
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)
