"""Declaring a bound, and turning a cell's repeats into rows."""

import json
import math

import numpy as np
import pytest

import boundlab
from boundlab.bounds import registry
from boundlab.bounds.evaluate import class_rows, run_rows
from boundlab.errors import InputError
from tests.bounds.records import chain_facts, class_facts, facts, observed, sgd_facts

CLAIM = {"target": "gap", "status": "proved", "holds": "probability", "assumptions": "none", "name": "mine"}


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_BOUNDS", registry.all_bounds())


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
    assert [row["value"], row["observed"], row["slack_std"]] == pytest.approx([0.15, 0.3, 0.1])
    assert (row["vacuous"], row["skipped"]) == (False, None)
    assert run_rows([(facts(n=1), observed())], ["mine"])[0]["skipped"] == "needs two examples"
    assert run_rows(runs[3:], ["mine"])[0]["skipped"] == "every run diverged"


@pytest.mark.parametrize(
    ("target", "metric", "seen", "train", "trivial"),
    [
        ("gap", None, 0.1, 0, math.log(10)),
        ("excess", None, 0.01, 0, math.log(10)),
        ("risk", None, 1.5, 1.4, math.log(10)),
        ("error", None, 0.15, 0.1, 1),
        ("risk", "ramp", 0.7, 0.4, 1),
        ("gap", "ramp", 0.3, 0, 1),
    ],
)
def test_like_is_compared_with_like(target, metric, seen, train, trivial):
    run = facts(), observed(metrics={"train_ramp": 0.4, "test_ramp": 0.7})
    row = row_of(lambda run: 2, [run], target=target, metric=metric)
    assert [row["observed"], row["train"], row["trivial"]] == pytest.approx([seen, train, trivial])
    assert row["vacuous"] == (trivial == 1)


def test_an_unobserved_target_has_no_violations():
    row = row_of(lambda run: math.inf, [(facts(), observed(excess=None))] * 2, target="excess")
    assert (row["observed"], row["violations"], row["vacuous"]) == (None, None, True)


def test_rounding_is_no_violation():
    assert row_of(lambda run: 0.0, [(facts(), observed(test_objective=1.8 + 1e-9))])["violations"] == 0


def test_only_the_lower_end_of_a_complexity_can_violate():
    boundlab.bound(**CLAIM | {"target": "complexity"})(lambda found: 0.065)
    (row,) = class_rows([class_facts(lower=0.06), class_facts(lower=0.066)], ["mine"])
    assert (row["violations"], row["observed"]) == (1, 0.07)
    assert class_rows([class_facts(name="cover")]) == []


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
        ({"name": "wu_theorem_2"}, "a built-in bound has this name"),
        ({"slope_n": "fast"}, "slope_n must be a number"),
        ({"target": "excess", "metric": "ramp"}, "metric needs"),
        ({"trivial": 1.0}, "trivial must be a function"),
    ],
)
def test_a_wrong_declaration_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        boundlab.bound(**CLAIM | changes)(lambda run: 1.0)


def test_an_unknown_name_is_refused():
    with pytest.raises(InputError, match="no bound named 'wu'"):
        registry.selected(["wu"])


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
