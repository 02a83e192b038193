"""The audit's level and power where observations are estimates, or runs are not independent.

Each simulated study is one cell, whose bounds are named after the study so that one `tabulate` audits them all.
"""

import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import boundlab
from boundlab.analysis.tabulate import CellResults, tabulate
from boundlab.bounds.evaluate import evaluate, run_row
from boundlab.bounds.outcomes import gathered
from boundlab.bounds.registry import bound_of
from boundlab.bounds.targets import Reference, Trial
from boundlab.data.dataset import Dataset
from boundlab.learners.registry import learner_from
from boundlab.models.observe import Sample
from boundlab.runs.group import Group, OnPairs
from boundlab.runs.observed import Observed
from boundlab.runs.run import Run, Subject
from boundlab.tables.identity import CellId
from tests.analysis.tables import provenance
from tests.bounds.records import facts, observed

pytestmark = pytest.mark.usefixtures("own_definitions")
N = 50


def claim(function, target="error", holds="probability", name="mine", **more):
    declare = boundlab.bound(target=target, status="proved", holds=holds, assumptions="", name=name, **more)
    return bound_of(declare(function))


def trial(train, test, draws=None, metrics=None, loss="zero_one", subject=None, **fields):
    values = dict.fromkeys(("train_error", "train_loss", "train_objective"), train)
    facts = {"task": "multiclass", "n": N, "c": 2, "learner": "mine", "predictor": "all n"}
    facts |= {"draws": draws} if draws else {}
    seen = Observed(test_error=test, test_loss=test, test_objective=test, draws=draws, metrics=metrics or {})
    return Trial(Run(**facts, **values, loss=loss, loss_at_zero=1.0, subject=subject), seen, **fields)


def cell(sampling="population"):
    return CellId(experiment="e", dataset="d", model="m", sampling=sampling, n=N, c=2)


def groups_of(trials):
    pairs = OnPairs(np.zeros(N, int), np.zeros((N, 2)), np.zeros((N, 2)), None)
    units = {
        unit: [each.run for each in trials if each.unit == unit] for unit in {each.unit for each in trials}
    }
    return {unit: Group(runs, [pairs] * len(runs)) for unit, runs in units.items()}


def tables_of(trials, bounds, sampling="population"):
    groups = groups_of(trials) if sampling == "supersample" else None
    return tabulate(
        [CellResults(cell(sampling), outcomes=gathered(evaluate(trials, bounds, groups)))], provenance()
    )


def share_refuted(study, bound, studies, sampling="population"):
    rng, outcomes = np.random.default_rng(0), []
    for number in range(studies):
        trials = study(rng)
        groups = groups_of(trials) if sampling == "supersample" else None
        outcomes += evaluate(trials, [replace(bound, name=f"study{number}")], groups)
    audit = tabulate([CellResults(cell(sampling), outcomes=gathered(outcomes))], provenance())["audit"]
    assert len(audit) == studies and audit["exact"].all()
    return (audit["verdict"] == "refuted").mean()


def gibbs(rng, draws=1000):
    """Every posterior errs on exactly 0.1 of its sample and 0.3 of the population, and each draw is one example."""
    return [trial(*rng.binomial(draws, [0.1, 0.3]) / draws, draws) for _ in range(30)]


@pytest.mark.slow
@pytest.mark.parametrize("holds", ["probability", "expectation"])
@pytest.mark.parametrize(("target", "truth"), [("error", 0.3), ("gap", 0.2)])
def test_a_bound_at_the_true_gibbs_value_stands_and_one_at_half_falls(holds, target, truth):
    repeats = 3 if (holds, target) == ("expectation", "gap") else 1

    def study(rng):
        return [each for _ in range(repeats) for each in gibbs(rng)]

    assert share_refuted(study, claim(lambda run: truth, target, holds), 60 // repeats) <= 0.01
    assert share_refuted(study, claim(lambda run: truth / 2, target, holds), 5) == 1


def test_taking_the_estimates_for_exact_would_refute_the_truth():
    def study(rng):
        return [each._replace(observed=replace(each.observed, draws=None)) for each in gibbs(rng)]

    assert share_refuted(study, claim(lambda run: 0.3), 5) == 1


@pytest.mark.parametrize("draws", [1, 7, 100])
def test_the_limit_on_a_monte_carlo_mean_misses_no_more_often_than_the_audit_allows(draws):
    trials = [trial(0.0, 2 + 3 * count / draws, draws, loss="own") for count in range(draws + 1)]
    trials = [each._replace(run=each.run.changed(train_loss=2.0, train_objective=2.0)) for each in trials]
    tables = tables_of(trials, [claim(lambda run: 9.0, "risk", limits=(2, 5))])
    for truth in np.linspace(0, 1, 41):
        missed = tables["values"]["scored"].to_numpy() > 2 + 3 * truth
        assert stats.binom.pmf(range(draws + 1), draws, truth)[missed].sum() <= tables["bounds"]["chance"][0]
    assert tables["values"]["scored"].max() > 2


def test_a_random_predictors_loss_without_limits_refutes_nothing():
    trials = [trial(1.0, 3.0, 1000, loss="softmax")] * 30
    row = tables_of(trials, [claim(lambda run: 1.0, "risk")])["audit"].iloc[0]
    assert (row["verdict"], row["exact"]) == ("inconclusive", False) and "limits=" in row["inexact"]


@pytest.mark.slow
@pytest.mark.parametrize(("target", "truth"), [("risk", -1.0), ("gap", 3.0)])
def test_a_users_metric_is_tested_within_its_own_limits(target, truth):
    """It is named like an error, and lies from −4 to 2."""
    boundlab.metric(low=-4, high=2, name="signed_error")(lambda scores, y: y)

    def study(rng):
        values = rng.choice([-4.0, 2.0], 80)
        return [trial(0, 0, metrics={"train_signed_error": -4.0, "test_signed_error": x}) for x in values]

    def bound(value):
        return claim(lambda run: value, target, "expectation", metric="signed_error")

    assert share_refuted(study, bound(truth), 40) <= 0.01
    assert share_refuted(study, bound(truth - 2.7), 5) == 1
    assert tables_of(study(np.random.default_rng(0)), [bound(0.0)])["bounds"]["trivial"][0] == truth + 3


def supersamples(rng, count=20, masks=6):
    """On one supersample in twenty, every model errs on 0.9, and otherwise on 0.2."""
    errors = np.where(rng.random(count) < 0.05, 0.9, 0.2)
    return [trial(0.1, errors[run // masks], repeat=run, unit=run // masks) for run in range(count * masks)]


@pytest.mark.slow
@pytest.mark.parametrize("over", ["run", "supersample"])
@pytest.mark.parametrize(("holds", "truth"), [("probability", 0.2), ("expectation", 0.235)])
def test_supersamples_are_the_independent_units(over, holds, truth):
    def bound(value):
        return claim(lambda run: value, holds=holds, over=over, ceiling=lambda run: value)

    assert share_refuted(supersamples, bound(truth), 40, "supersample") <= 0.025
    assert share_refuted(supersamples, bound(1e-4), 3, "supersample") == 1


def test_counting_every_mask_as_independent_would_refute_the_truth():
    def study(rng):
        return [each._replace(unit=None) for each in supersamples(rng)]

    assert share_refuted(study, claim(lambda run: 0.2), 20) > 0.05


def test_the_luck_of_the_masks_refutes_no_bound_on_their_mean():
    def study(rng):
        return [trial(0.0, float(rng.random() < 0.5), repeat=run, unit=run // 5) for run in range(100)]

    assert share_refuted(study, claim(lambda group: 0.5, over="supersample"), 10, "supersample") == 0


def test_error_bars_and_the_price_of_a_supersample():
    errors = np.random.default_rng(0).uniform(size=(4, 3))
    trials = [trial(0.0, error, repeat=run, unit=run // 3) for run, error in enumerate(errors.ravel())]
    bounds = [claim(lambda run: 1.0), claim(lambda group: len(group.masks), name="whole", over="supersample")]
    tables = tables_of(trials, bounds, "supersample")
    table = tables["bounds"].set_index("bound")
    assert table["observed_std"].tolist() == pytest.approx([errors.mean(axis=1).std(ddof=1)] * 2)
    shown = table[["value", "repeats", "runs", "further_labels", "fits"]].to_numpy().tolist()
    assert shown == [[1, 4, 12, 0, 0], [3, 4, 4, N, 3]]
    assert tables["audit"]["repeats"].tolist() == [4, 4]
    assert tables["values"].query("bound == 'whole'")["observed"].tolist() == pytest.approx(
        errors.mean(axis=1)
    )
    assert tables_of(trials, bounds)["bounds"]["skipped"][1] == "needs `sampling: supersample`"


def test_a_mask_that_was_declined_leaves_a_mean_untested():
    def choosy(run):
        boundlab.require(run.train_error == 0, "needs no mistakes")
        return 0.0

    trials = [trial(0.1 * (run == 7), 0.5, repeat=run, unit=run // 3) for run in range(60)]
    bounds = [claim(choosy, holds="expectation", ceiling=lambda run: 0.0), claim(choosy, name="often")]
    assert tables_of(trials, bounds, "supersample")["audit"]["verdict"].tolist() == [
        "never tested",
        "refuted",
    ]


def test_a_true_bound_on_a_rare_error_passes_an_exact_test():
    """A fixed classifier errs on one row in 1,000, which no sample happens to hold."""
    bound = claim(lambda run: 2 * run.train_error, holds="expectation")
    row = tables_of([trial(0.0, 0.001)] * 50, [bound])["audit"].iloc[0]
    assert (row["verdict"], row["test"], row["exact"]) == ("not refuted", "betting", True)
    assert tables_of([trial(0.0, 0.4)] * 50, [bound])["audit"]["verdict"][0] == "refuted"


def test_further_labels_are_priced_and_leave_the_test_set():
    def fresh(run):
        run.fresh(30), run.unlabelled(500)
        return 0.5

    subject = Subject(fresh=lambda m: None, unlabelled=lambda m: None)
    held = trial(0.1, 0.2, subject=subject, n_test=100, without=lambda m: trial(0.1, 0.3, n_test=100 - m))
    table = tables_of([held], [claim(fresh), claim(lambda run: 0.5, name="plain")], "split")["bounds"]
    shown = table[["observed", "n_test", "further_labels", "unlabelled", "predictor"]].to_numpy().tolist()
    assert shown == [[0.3, 70, 30, 500, "all n"], [0.2, 100, 0, 0, "all n"]]


def test_a_bound_speaks_only_of_its_learners():
    bounds = [claim(lambda run: 1.0, name=name, learners=[name, "third"]) for name in ("mine", "other")]
    table = tables_of([trial(0.1, 0.2)], bounds)["bounds"]
    assert table["value"][0] == 1 and math.isnan(table["value"][1])
    assert table["skipped"][1] == "speaks only of other or third"


def test_the_tables_do_not_depend_on_how_runs_and_bounds_are_shared_out():
    trials = supersamples(np.random.default_rng(1), count=4, masks=3)
    bounds = [
        claim(lambda run: run.train_error, holds="expectation", name="a"),
        claim(lambda group, x: x, name="b", over="supersample", grid={"x": [1, 2, 3]}),
    ]

    def part(some, chosen):
        outcomes = evaluate(some, chosen, groups_of(some))
        return pickle.loads(
            pickle.dumps(CellResults(cell("supersample"), list(map(run_row, some)), gathered(outcomes)))
        )

    whole = tabulate([part(trials, bounds)], provenance())
    parts = [part(some, [bound]) for some in (trials[6:], trials[:6]) for bound in reversed(bounds)]
    for name, table in tabulate(parts, provenance()).items():
        pd.testing.assert_frame_equal(table, whole[name], check_exact=True)
    assert len(whole["runs"]) == 12 and whole["bounds"]["chosen"][1] == "x=1"


@pytest.mark.parametrize(
    ("name", "learner", "speaks"),
    [
        ("SVC", "sklearn.svm.SVC", True),
        ("estimator", "sklearn.svm.SVC", True),
        ("estimator", "linear", False),
        ("SVC", "sklearn.svm.SVC+holdout", False),
        ("SVC+holdout", "sklearn.svm.SVC+holdout", True),
    ],
)
def test_how_an_estimator_is_named(name, learner, speaks):
    assert claim(lambda run: 1.0, learners=name).speaks_of(learner) == speaks


def test_a_learners_false_promise_is_no_refutation_of_a_built_in_bound():
    promising = Trial(facts(sigma=1e6, promised=("sigma", "step")), observed(), reference=Reference(0, 1, 0))
    bounds = ["stability_gap", claim(lambda run: 1 / run.sigma, "gap")]
    tables = tables_of([promising] * 20, bounds)
    shown = tables["bounds"].set_index("bound")
    assert shown["promised"].tolist() == ["sigma", "sigma"]
    assert shown.loc["stability_gap", "whole_data"] in ("kappa", "dual_kappa", "dual_kappa kappa")
    found = tables["audit"].set_index("bound")["verdict"].to_dict()
    assert found == {"mine": "refuted", "stability_gap": "inconclusive"}


@pytest.mark.slow
def test_a_real_posterior_is_audited_on_paid_training_values():
    """Each draw answers one class whatever the input, so the Gibbs error is 0.2·0.75 + 0.8·0.25 = 0.35."""

    @boundlab.learner(task="multiclass")
    def coin(train, rng):
        def draw(rng):
            scores = np.eye(2)[int(rng.random() < 0.2)]
            return lambda X: np.tile(scores, (len(X), 1))

        return boundlab.Posterior(draw, kl=0.0, draws=200)

    data = Dataset(np.ones((4, 1)), np.array([0, 0, 0, 1], np.int32), "multiclass", ("a", "b"))
    learner, rng = learner_from({"learner": "coin"}, "multiclass"), np.random.default_rng(0)
    trials = [
        Trial(*next(iter(learner.runs(data, Sample(rng.integers(4, size=N), None), (), seed)))[1:])
        for seed in range(20)
    ]
    bounds = {"truth": 0.35, "half": 0.175}
    bounds = [claim(lambda run, value=value: value, name=name) for name, value in bounds.items()]
    tables = tables_of(trials, [*bounds, claim(lambda run: run.train_error + run.delta, name="paid")])
    verdict = tables["audit"].set_index("bound")["verdict"]
    assert (verdict["truth"], verdict["half"]) == ("not refuted", "refuted")
    values = tables["values"].query("bound == 'paid'")
    assert (values["observed"] > 0.35).any()
    assert (values["value"] - 0.05 > [each.run.train_error for each in trials]).all()
