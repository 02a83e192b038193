"""The careful answer for one case, on which a verdict may rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boundlab.bounds.registry import Bound
from boundlab.counterexamples.budget import Budget
from boundlab.counterexamples.case import Case
from boundlab.counterexamples.outcomes import Outcomes, outcomes_of
from boundlab.counterexamples.runs import Runs
from boundlab.counterexamples.samples import sequences
from boundlab.counterexamples.trial import Trial, judge
from boundlab.counterexamples.truth import Truth, truth_of
from boundlab.counterexamples.values import common_value, values_on

#: Samples are listed in every order if that makes no more than this many.
MOST_ORDERS = 512
#: Values that differ by less than this share, between orders or seeds, differ by rounding or by a solver's tolerance.
_SAME = 1e-5
_MOST_OUTCOMES, _MOST_EFFORT, _DRAWS = 10**6, 1e10, 3


@dataclass(frozen=True, eq=False)
class Proof:
    """A trial with the R terms of its sum."""

    trial: Trial
    exact: bool
    """False if the bound's value is random given the sample's counts, and the terms are only draws of it."""
    counts: np.ndarray
    """(R, m)."""
    orders: Sequence[np.ndarray] | None
    """Each term's rows, if all orders were listed."""
    chances: np.ndarray
    truth: Truth
    values: np.ndarray

    @property
    def refutes(self) -> bool:
        return self.exact and self.trial.ratio > 1


@np.errstate(all="ignore")
def prove(bound: Bound, case: Case, budget: Budget) -> Proof:
    """Raises `NotApplicable` or `TooCostly`.

    A bound in expectation is summed over every sample. For one in probability the rarest count as no violations.
    Each value is the highest over the pipeline's own description of the run and over `_disturbed` weights.
    """
    rare = 0 if bound.holds == "expectation" else case.delta * 1e-6
    outcomes = outcomes_of(case, rare, _MOST_OUTCOMES, _MOST_EFFORT)
    runs, index, chances = Runs(outcomes), np.arange(len(outcomes)), outcomes.chances
    orders: Sequence[np.ndarray] | None = None

    def values(make: Any, rows: Sequence[np.ndarray] | None, seed: int = 0) -> np.ndarray:
        made = (make(i, None if rows is None else rows[term], seed) for term, i in enumerate(index.tolist()))
        return values_on(bound, made, budget).numbers

    common = [common_value(bound, runs.described(0, seed=seed), outcomes, budget) for seed in range(_DRAWS)]
    draws, others = [found.numbers for found in common if found], []
    if not all(common):
        of_rows = values_on(bound, map(runs.quick, index.tolist()), budget).of_rows
        if of_rows and case.m ** min(case.n + case.steps, 64) <= MOST_ORDERS:
            index, orders, chances = _in_every_order(outcomes)
        draws = [values(runs.quick, orders, seed) for seed in range(1, _DRAWS + 1)]
        if of_rows and orders is None:
            rising = [runs.sorted_rows(i) for i in index]
            others = [values(runs.quick, rising), values(runs.quick, [rows[::-1] for rows in rising])]
    if exact := _agree(draws + others):
        if not all(common):
            makers = [runs.described, *(Runs(moved).quick for moved in _disturbed(outcomes))]
            others += [values(make, orders) for make in makers]
        highest = np.max(draws + others, axis=0)
    else:
        index, chances, orders = np.tile(index, _DRAWS), np.tile(chances, _DRAWS) / _DRAWS, None
        highest = np.concatenate(draws)
    truth = Truth(*(part[index] for part in truth_of(bound, outcomes)))
    trial = judge(bound, case, chances, truth, highest)
    return Proof(trial, exact, outcomes.counts[index], orders, chances, truth, highest)


def _agree(values: list[np.ndarray]) -> bool:
    return all(np.allclose(other, values[0], rtol=_SAME, atol=1e-14) for other in values[1:])


def _in_every_order(outcomes: Outcomes) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """For each ordered sample: its outcome, its rows and its probability."""
    case, by_counts = outcomes.case, defaultdict(list)
    for rows in sequences(case.n, case.m):
        by_counts[tuple(np.bincount(rows, minlength=case.m))].append(rows)
    orders = [by_counts[tuple(counts)] for counts in outcomes.counts]
    ways = np.array([len(each) for each in orders])
    index = np.repeat(np.arange(len(outcomes)), ways)
    return index, [rows for each in orders for rows in each], (outcomes.chances / ways)[index]


def _disturbed(outcomes: Outcomes) -> Iterator[Outcomes]:
    """Weights that the solver's error cannot tell from the given ones, on both sides of any tie.

    A bound may jump where a margin is exactly 0 or 1, and minimisers often lie just there.
    """
    weights, sizes = outcomes.weights, outcomes.distances[:, None, None]
    noise = np.random.default_rng(0).normal(size=weights.shape[1:])
    for sign in (1, -1):
        yield replace(outcomes, weights=weights * (1 + sign * 4 * outcomes.case.kappa * sizes), lean=sign)
        yield replace(outcomes, weights=weights + sign * sizes * noise / np.linalg.norm(noise))
    grid = 2 ** np.ceil(np.log2(4 * sizes + 1e-300))
    yield replace(outcomes, weights=np.round(weights / grid) * grid)
