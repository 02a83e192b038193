"""Every bound on one cell's repeats, beside what was observed: the rows of bounds.csv."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from boundlab.bounds.registry import CLAIMS, Bound, NotApplicable, selected
from boundlab.facts.complexity import ClassFacts
from boundlab.facts.run import Facts, Observed

#: The keys of a row. Any other column of bounds.csv says which cell the row belongs to.
COLUMNS = (
    *("bound", "target", "metric", "status", "holds", "value", "value_std", "observed", "observed_std"),
    *("slack_std", "train", "trivial", "vacuous", "violations", "repeats", "declined", "diverged"),
    *("skipped", "claimed_slope_n", "claimed_slope_c"),
)

#: An observation must pass a bound by this share of the numbers it was computed from, or it may be rounding.
ROUNDING = 1e-6


class _Comparison(NamedTuple):
    """What a bound is compared with, per repeat. `at_least` is `observed` less its uncertainty."""

    observed: np.ndarray
    at_least: np.ndarray
    train: np.ndarray
    trivial: np.ndarray


def run_rows(
    runs: Sequence[tuple[Facts, Observed]], names: Iterable[str] | None = None
) -> list[dict[str, Any]]:
    """One row for each bound that speaks of these runs' task. The runs are the repeats of one cell."""
    finite = [run for run in runs if not has_diverged(*run)]
    records = [facts for facts, _ in finite]

    @cache
    def comparison(target: str, metric: str | None) -> _Comparison:
        return _Comparison(*np.array([_seen(target, metric, *run) for run in finite]).reshape(-1, 4).T)

    return [
        _row(bound, records, comparison(bound.target, bound.metric), len(runs) - len(finite))
        for bound in selected(names)
        if bound.target != "complexity" and runs and runs[0][0].task in bound.tasks
    ]


def class_rows(classes: Sequence[ClassFacts], names: Iterable[str] | None = None) -> list[dict[str, Any]]:
    """One row for each bound that speaks of this class. `classes` holds it on each sample of one cell."""
    seen = [(one.estimate, one.lower * (1 - ROUNDING), 0.0, _trivial_complexity(one)) for one in classes]
    comparison = _Comparison(*np.array(seen).reshape(-1, 4).T)
    return [
        _row(bound, classes, comparison, 0)
        for bound in selected(names)
        if bound.target == "complexity" and classes and classes[0].name in bound.classes
    ]


def has_diverged(facts: Facts, observed: Observed) -> bool:
    """Whether training left numbers that are not finite."""
    numbers = (
        facts.train_objective,
        facts.train_loss,
        getattr(facts, "weight_norm", 0.0),
        observed.test_objective,
    )
    return not all(map(math.isfinite, numbers))


def _seen(target: str, metric: str | None, facts: Facts, seen: Observed) -> tuple[float, float, float, float]:
    """One run's entries of a `_Comparison`.

    The trivial level is what the zero model is sure of: a loss of ℓ₀, and an error of 1. A named loss is
    taken to be 1 at zero scores, as every margin loss is.
    """
    if metric is not None:
        train, test = (seen.metrics.get(f"{part}_{metric}", math.nan) for part in ("train", "test"))
    elif target == "error":
        train, test = facts.train_error, seen.test_error
    elif target == "risk":
        train, test = facts.train_loss, seen.test_loss
    else:
        train, test = facts.train_objective, seen.test_objective
    observed = test
    if target == "gap":
        observed, train = test - train, 0.0
    elif target == "excess":
        observed, train = math.nan if seen.excess is None else seen.excess, 0.0
    trivial = 1.0 if target == "error" or metric is not None else facts.loss_at_zero
    return observed, observed - ROUNDING * abs(test), train, trivial


def _trivial_complexity(facts: ClassFacts) -> float:
    """The complexity of a class that could match every sign, with values as large as this one's."""
    reach = facts.radius * facts.kappa * (math.sqrt(2 / math.pi) if facts.variables == "gaussian" else 1)
    if facts.name in ("labelled", "extended"):
        return reach
    if facts.name == "doubly_indexed":
        return facts.radius * facts.kappa * math.sqrt(facts.c)
    if facts.name in ("loss", "local") and facts.lipschitz_2 is not None:
        return reach * facts.lipschitz_2
    return math.nan


def _row(
    bound: Bound, records: Sequence[Facts | ClassFacts], comparison: _Comparison, diverged: int
) -> dict[str, Any]:
    """`observed` and `train` are the whole cell's, even where the bound declines some of its repeats."""
    numbers, compared, reasons = [], [], []
    for repeat, facts in enumerate(records):
        try:
            level = (
                comparison.trivial[repeat] if bound.trivial is None else bound.checked(bound.trivial, facts)
            )
            numbers.append((bound(facts), level))
            compared.append(repeat)
        except NotApplicable as reason:
            reasons.append(str(reason) or "an assumption fails")
    row: dict[str, Any] = dict.fromkeys(COLUMNS) | {
        "bound": bound.name,
        "target": bound.target,
        "metric": bound.metric,
        "status": bound.status,
        "holds": bound.holds,
        "repeats": len(compared),
        "declined": len(reasons),
        "diverged": diverged,
        "claimed_slope_n": bound.slope_n,
        "claimed_slope_c": bound.slope_c,
    }
    if not compared:
        return row | {"skipped": reasons[0] if reasons else "every run diverged"}
    values, trivial = np.array(numbers).T
    observed, at_least, train, _ = comparison
    with np.errstate(invalid="ignore", over="ignore"):
        row |= {
            "value": _mean(values),
            "value_std": _deviation(values),
            "observed": _mean(observed),
            "observed_std": _deviation(observed),
            "slack_std": _deviation(values - observed[compared]),
            "train": _mean(train),
            "trivial": _mean(trivial),
        }
    if bound.status in CLAIMS:
        row["vacuous"] = row["value"] >= (math.inf if row["trivial"] is None else row["trivial"])
        if row["observed"] is not None and (bound.holds == "probability" or bound.target == "complexity"):
            row["violations"] = int((at_least[compared] > values).sum())
    return row


def _mean(values: np.ndarray) -> float | None:
    mean = float(values.mean())
    return None if math.isnan(mean) else mean


def _deviation(values: np.ndarray) -> float | None:
    """The sample deviation; taken about the first value, so that a constant has exactly none."""
    deviation = float((values - values[0]).std(ddof=1)) if len(values) > 1 else math.nan
    return deviation if math.isfinite(deviation) else None
