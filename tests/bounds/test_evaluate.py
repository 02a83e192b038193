"""Declaring a bound, and turning a cell's repeats into rows."""

import itertools
import json
import math
from dataclasses import replace

import numpy as np
import pytest

import boundlab
from boundlab.bounds import registry
from boundlab.bounds.evaluate import evaluate_classes, run_rows
from boundlab.bounds.outcomes import bound_rows
from boundlab.bounds.targets import Reference, Trial
from boundlab.errors import InputError
from tests.bounds.records import chain_facts, class_facts, facts, observed, sgd_facts

CLAIM = {"target": "gap", "status": "proved", "holds": "probability", "assumptions": "none", "name": "mine"}
DRAWS = itertools.cycle([0.1, 0.2])


@pytest.fixture(autouse=True)
def _own_registry(own_definitions):
    pass


def row_of(function, runs, **changes):
    boundlab.bound(**CLAIM | changes)(function)
    (row,) = run_rows(runs, ["mine"])
    return row


def test_a_row_counts_violations_refusals_and_divergence():
    def limit(run):
        boundlab.require(run.n > 1, "needs two examples")
        return 0.15

    runs = [(facts(), observed(test_objective=1.8 + gap)) for gap in (0.1, 0.2, 0.3, math.nan)]
    row = row_of(limit, [(facts(n=1), observed(test_objective=2.4)), *runs])
    assert [row[key] for key in ("repeats", "violations", "declined", "diverged")] == [3, 2, 1, 1]
    assert [row["value"], row["observed"], row["slack_std"]] == pytest.approx([0.15, 0.2, 0.1])
    assert (row["vacuous"], row["skipped"]) == (False, None)
    assert run_rows([(facts(n=1), observed())], ["mine"])[0]["skipped"] == "needs two examples"
    assert run_rows(runs[3:], ["mine"])[0]["skipped"] == "every run diverged"


@pytest.mark.parametrize(
    ("target", "metric", "seen", "train", "trivial"),
    [
        ("gap", None, 0.1, 0, math.log(10)),
        ("excess", None, 0.01, 0, math.log(10)),
        ("risk", None, 1.5, 1.4, math.log(10)),
        ("error", None, 0.15, 0.1, 0.9),
        ("gap", "error", 0.05, 0, 0.9),
        ("risk", "ramp", 0.7, 0.4, 1),
        ("gap", "ramp", 0.3, 0, 1),
        ("error", "top_5_error", 0.7, 0.6, 0.5),
        ("gap", "top_5_error", 0.1, 0, 0.4),
    ],
)
def test_like_is_compared_with_like(target, metric, seen, train, trivial):
    metrics = {"train_ramp": 0.4, "test_ramp": 0.7, "train_top_5_error": 0.6, "test_top_5_error": 0.7}
    row = row_of(lambda run: 2, [(facts(), observed(metrics=metrics))], target=target, metric=metric)
    assert [row["observed"], row["train"], row["trivial"]] == pytest.approx([seen, train, trivial])
    assert row["vacuous"] == (trivial <= 1)


@pytest.mark.parametrize("changes", [{}, {"c": 10**6}, {"task": "multilabel"}])
def test_an_error_bound_no_better_than_guessing_is_vacuous(changes):
    assert row_of(lambda run: 0.99999, [(facts(**changes), observed())], target="error")["vacuous"]


def test_a_misspelt_metric_is_refused_and_an_absent_one_declined():
    with pytest.raises(InputError, match="unknown metric 'top5_error'; did you mean 'top_5_error'"):
        row_of(lambda run: 0, [(facts(), observed())], target="error", metric="top5_error")
    row = run_rows([(facts(), observed())], [replace(registry.bound_of("mine"), metric="top_5_error")])[0]
    assert row["skipped"] == "top_5_error is not measured for this model and data"


@pytest.mark.parametrize(
    ("function", "ceiling", "expected"),
    [
        (lambda run: 100 / run.n, None, 0.1),
        (lambda run: 0.1 + run.optimisation_error, None, 0.1),
        (lambda run: run.weight_norm, None, "it depends on the sample"),
        (lambda run: run.train_loss, None, "it depends on the sample"),
        (lambda run: next(DRAWS), None, "it depends on the sample"),
        (lambda run: 2 * run.train_error + 1 / run.n, None, 2.001),
        (
            lambda run: 7.0 if abs(run.train_error * run.n - 3) < 1e-9 else run.train_error,
            None,
            pytest.approx(14, 0.01),
        ),
        (lambda run: run.weight_norm if run.train_error > 0.9 else 0.1, None, "it depends on the sample"),
        (lambda run: 1 / run.train_error, None, "it depends on the sample"),
        (lambda run: run.train_error, lambda run: 1, 1),
        (lambda run: run.train_error, lambda run: run.train_error, "its ceiling depends on the sample"),
        (lambda run: run.train_error, lambda run: 0.01, "it exceeds its own ceiling"),
    ],
)
def test_equal_values_do_not_make_a_bound_constant(function, ceiling, expected):
    runs = [Trial(facts(optimisation_error=1e-9), observed(), reference=Reference(0.0, 1.0, 0.0))] * 3
    row = row_of(function, runs, holds="expectation", ceiling=ceiling)
    assert (row.get("ceiling") or row["inexact"].partition(";")[0]) == expected


@pytest.mark.parametrize("target", ["gap", "excess", "risk", "error"])
def test_what_a_loose_solver_can_explain_is_no_violation(target):
    def violations(error):
        return row_of(lambda run: 0.0, [(facts(optimisation_error=error), observed())], target=target)[
            "violations"
        ]

    assert (violations(1e-12), violations(1e-2)) == (1, 0)


@pytest.mark.parametrize(("best", "at_edge"), [(2, False), (4, True)])
def test_a_choice_at_the_end_of_its_grid_is_flagged(best, at_edge):
    row = row_of(lambda run, rho: abs(rho - best), [(facts(), observed())], grid={"rho": [1, 2, 4]})
    assert (row["chosen"], row["grid_edge"]) == (f"rho={best}", at_edge)


def test_the_margin_of_a_built_in_bound_is_flagged_too():
    small, large = (run_rows([(facts(n=n), observed())], ["maurer_2016_margin"])[0] for n in (1, 10**6))
    assert small["chosen"] == "rho=64" and small["grid_edge"] and not large["grid_edge"]


def test_an_unobserved_target_has_no_violations():
    row = row_of(lambda run: math.inf, [(facts(), observed(excess=None))] * 2, target="excess")
    assert (row["observed"], row["violations"], row["vacuous"]) == (None, None, True)


def test_rounding_is_no_violation():
    assert row_of(lambda run: 0.0, [(facts(), observed(test_objective=1.8 + 1e-9))])["violations"] == 0


def test_only_the_lower_end_of_a_complexity_can_violate():
    boundlab.bound(**CLAIM | {"target": "complexity"})(lambda found: 0.065)
    (measured,) = evaluate_classes([[class_facts(lower=0.06)], [class_facts(lower=0.066)]], ["mine"])
    (row,) = bound_rows(measured.outcomes)
    assert (row["violations"], row["observed"]) == (1, 0.07)
    assert evaluate_classes([[class_facts(name="cover")]])[0].outcomes == []


def test_a_bound_on_any_class_meets_a_users_own_and_no_built_in_bound_does():
    boundlab.bound(**CLAIM | {"target": "complexity"})(lambda found: 2.0)
    own = class_facts(name="stumps", low=-1.0, high=2.0, norm=None, p=None, radius=None)
    (row,) = bound_rows(evaluate_classes([[own]])[0].outcomes)
    assert (row["bound"], row["trivial"], row["vacuous"]) == ("mine", 1.5, True)


@pytest.mark.parametrize("wrong", [None, "1", math.nan, -math.inf, True, np.ones(2), 1j])
def test_a_value_that_is_no_number_names_the_bound(wrong):
    with pytest.raises(InputError, match="bound mine: returned"):
        row_of(lambda run: wrong, [(facts(), observed())])


def test_a_fault_names_the_bound():
    with pytest.raises(InputError, match="bound mine: AttributeError"):
        row_of(lambda run: run.size, [(facts(), observed())])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target": "loss"}, "target must be one of"),
        ({"status": "true"}, "status must be one of"),
        ({"tasks": ["ranking"]}, "tasks must be one of"),
        ({"name": "a b"}, "name must be made of"),
        ({"slope_n": "fast"}, "slope_n must be a number"),
        ({"target": "excess", "metric": "ramp"}, "metric needs"),
        ({"trivial": 1.0}, "trivial must be a function"),
        ({"over": "runs"}, "over must be one of"),
        ({"allows": "shift"}, "allows must be one of"),
        ({"limits": (1, 0)}, "limits must be two rising numbers"),
        ({"limits": (0, math.inf)}, "limits must be finite"),
        ({"learners": [3]}, "learners must list the names"),
        ({"scaled": False}, "an inequality has a scale"),
        ({"holds": None}, "it must declare `holds`"),
        ({"assumptions": None}, "it must declare `assumptions`"),
    ],
)
def test_a_wrong_declaration_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        boundlab.bound(**CLAIM | changes)(lambda run: 1.0)


def test_an_estimate_needs_only_a_target_and_a_status():
    row = row_of(lambda run: 0.25, [(facts(), observed())], status="estimate", holds=None, assumptions=None)
    assert (row["status"], row["value"]) == ("estimate", 0.25)


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match="no bound named 'wu'"):
        registry.selected(["wu"])


def test_a_name_stands_for_the_set_of_bounds_under_it():
    for name in ("norms.path", "norms.spectral", "normsless"):
        boundlab.bound(**CLAIM | {"name": name})(lambda run: 1.0)
    assert [each.name for each in registry.selected(["norms", "norms.path"])] == [
        "norms.path",
        "norms.spectral",
    ]


def test_an_earlier_name_is_understood_unless_the_user_has_taken_it():
    assert registry.bound_of("li_liu_theorem_2").name == "mcallester_margin"
    boundlab.bound(**CLAIM | {"name": "li_liu_theorem_2"})(lambda run: 1.0)
    assert registry.bound_of("li_liu_theorem_2").name == "li_liu_theorem_2"


def test_a_bound_may_wait_for_a_request_with_some_learners_only():
    boundlab.bound(**CLAIM, on_request=["linear"])(lambda run: 1.0)
    found = {
        name: "mine" in [each.name for each in registry.selected(None, name)] for name in ("linear", "own")
    }
    assert found == {"linear": False, "own": True}


def test_the_description_is_json():
    assert json.loads(json.dumps(registry.describe())) == registry.describe()


@pytest.mark.parametrize("make", [facts, sgd_facts, chain_facts])
@pytest.mark.parametrize(
    "changes",
    [
        {"n": 1},
        {"n": 1, "c": 1, "task": "multilabel", "structure": None},
        {"kappa": 0.0, "dual_kappa": 0.0, "radius": 0.0, "weight_norm": 0.0},
        {"lam": 1e-300, "sigma": 1e-300, "radius": 1e300, "weight_norm": 1e200},
        {"lam": 0.0, "sigma": 0.0, "penalty": "l1_ball", "optimisation_error": None},
        {"lipschitz_2": math.inf, "radius": math.inf},
        {"ramp_losses": None, "margin_errors": None, "steps": 0},
        {"optimisation_error": math.inf},
        {"optimisation_error": math.nan},
        {"delta": 1e-300},
        {"delta": 0.999},
    ],
)
def test_extreme_runs_give_a_number_or_a_reason(make, changes):
    rows = run_rows([(make(complexities=(class_facts(),), **changes), observed())])
    assert len(rows) > 15
    assert all(row["skipped"] or row["value"] >= 0 for row in rows)


def test_a_gap_bound_is_vacuous_once_the_weights_norm_alone_gives_as_much():
    """No loss is above ℓ₀ + G‖w‖. The penalty is no part of the gap, so it does not lower that level."""
    short = facts(c=1000, weight_norm=2.0, train_loss=6.8, train_objective=6.82)
    level = math.log(1000) + math.sqrt(2) * 2 - 6.8
    for name, value in (("below", level - 0.01), ("above", level + 0.01)):
        boundlab.bound(**CLAIM | {"name": name})(lambda run, value=value: value)
    rows = {row["bound"]: row for row in run_rows([(short, observed())], ["below", "above"])}
    assert rows["below"]["trivial"] == pytest.approx(level)
    assert (rows["below"]["vacuous"], rows["above"]["vacuous"]) == (False, True)
