"""The careful answer for one case, on which a verdict may rest: an exact sum, or an exact test on fresh samples."""

import itertools
import math
import os
import random
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boundlab.analysis import betting
from boundlab.bounds.ceilings import NO_CEILING, Ceilings
from boundlab.bounds.ingredients import euclidean_lipschitz
from boundlab.bounds.registry import bound_of
from boundlab.bounds.targets import Target, seen
from boundlab.counterexamples.budget import SECONDS_OF_A_CALL, SECONDS_OF_A_FORK, Budget, TooCostly
from boundlab.counterexamples.case import Case
from boundlab.counterexamples.judge import Comparison, Judge, Terms, compare, terms_of, unbatched, value_on
from boundlab.counterexamples.outcomes import Failed, Outcomes, Truth
from boundlab.counterexamples.samples import Samples, by_counts, drawn, in_every_order, log_orders
from boundlab.errors import InputError, NotApplicable, require
from boundlab.plugins.isolation import isolated
from boundlab.runs.run import Run

#: The chance that all the tests of one search together refute a true bound is at most this.
LEVEL = 1e-9
#: The most terms of a sum and the most draws of a test, if they are batched and if each is a fit of its own.
_MOST_TERMS, _MOST_DRAWS = {True: 5000, False: 1024}, {True: 50_000, False: 5000}
_MOST_WITH_ONE_VALUE = 10**6
#: Values that differ by less than this share between seeds differ by rounding.
_SAME = 1e-9
#: How many terms are worked out again under other seeds, in case something draws from a generator of its own.
_AGAIN = {True: 100, False: 8}
#: Where there is no exact test, an estimate this many standard errors above the bound is reported.
_STANDARD_ERRORS = 5
#: A sum or a test is given up once it has taken this share of the time that is left. A test whose p-value has
#: fallen below the second gets three times as long.
_SHARE_OF_A_TEST, _PROMISING = 0.3, 0.1
TOO_FEW = "it would need more samples than there was time for"
_SECONDS_TO_MEASURE, _AT_ONCE = 2.0, 12


@dataclass(frozen=True, eq=False)
class Finding:
    """A comparison with its terms, and how far it can be trusted."""

    comparison: Comparison
    terms: Terms
    method: str
    """sum, test or estimate."""
    p_value: float = math.nan
    """Of a test, already multiplied so as to pay for all the others."""
    inexact: str | None = None
    """Why an estimate that lies clearly above the bound cannot be tested."""

    @property
    def case(self) -> Case:
        return self.comparison.case

    @property
    def ratio(self) -> float:
        return self.comparison.ratio

    @property
    def refutes(self) -> bool:
        return self.ratio > 1 and (self.method == "sum" or self.p_value <= LEVEL)


class _Random(TooCostly):
    """The terms depend on a seed, so no list of samples is complete."""


class Confirmer:
    """Careful answers for one bound. It is one of so many `searches` that share `LEVEL`."""

    def __init__(self, judge: Judge, searches: int = 1) -> None:
        self.judge, self.bound, self.budget, self.rng = judge, judge.bound, judge.budget, judge.rng
        self.tests, self._searches = 0, searches
        self._remembers = False
        """Whether the learner has been seen to change the state of users' modules."""

    @np.errstate(all="ignore")
    def confirm(self, case: Case) -> Finding:
        """Raises `NotApplicable` or `TooCostly`."""
        with suppress(TooCostly), self.budget.within(_SHARE_OF_A_TEST * self.budget.left):
            return self.exact_sum(case)
        return self._simulation(case)

    @np.errstate(all="ignore")
    def measure(self, case: Case) -> Finding:
        """The same without a test and in little time, for a case that seems to be no counterexample."""
        with suppress(TooCostly), self.budget.within(min(0.4 * self.budget.left, _SECONDS_TO_MEASURE)):
            return self.exact_sum(case, most=_MOST_TERMS[self.judge.is_batched(case)] // 8)
        with suppress(TooCostly), self.budget.within(min(0.4 * self.budget.left, _SECONDS_TO_MEASURE)):
            return self.estimate(case, 16)
        return self.estimate(case, 1)

    def estimate(self, case: Case, times: int) -> Finding:
        """From so many times the draws of a first look. They are fresh, so having been picked flatters no case."""
        terms = terms_of(self.judge.outcomes(case, drawn(case, times * self.judge.draws(case), self.rng)))
        return Finding(compare(self.bound, case, terms), terms, "estimate")

    def can_settle(self, case: Case) -> bool:
        """Whether a test would be exact."""
        return self.bound.holds == "probability" or not isinstance(self.limits(case), str)

    def exact_sum(self, case: Case, most: int | None = None) -> Finding:
        """Raises `TooCostly` unless all that the terms depend on can be listed.

        A bound in expectation is summed over every sample. For one in probability any part of the sum is a lower
        limit, so the rarest samples are left out and, where order matters, only violations are listed in every order.
        """
        batched, in_probability = self.judge.is_batched(case), self.bound.holds == "probability"
        most = most or _MOST_TERMS[batched]
        rare = case.delta * (1e-6 if batched else 1e-3) if in_probability else 0
        samples = self.judge.listed(case, rare, _MOST_WITH_ONE_VALUE if batched else min(most, 200))
        terms = terms_of(self.judge.outcomes(case, samples, careful=batched), most=_MOST_TERMS[batched])
        if terms.random and (pinned := self._with_random_state(case, terms)):
            return self.exact_sum(pinned, most)
        if terms.random:
            raise _Random
        if terms.ordered:
            samples = in_every_order(self._needed(case, terms, most), most, self.rng)
        terms = self._careful(case, samples)
        found = compare(self.bound, case, terms)
        if terms.random or not self._repeats(case, terms, _AGAIN[batched] if found.ratio > 1 else 4):
            raise _Random
        if found.ratio <= 1 and in_probability and samples.chances.sum() < 0.99:
            raise TooCostly  # so small a part of the sum says nothing
        return Finding(found, terms, "sum")

    def _needed(self, case: Case, terms: Terms, most: int) -> Samples:
        """All the samples or, if their orders are many, enough of the violations: those with the likeliest orders."""
        samples, ways = terms.samples, log_orders(terms.samples.counts)
        if self.bound.holds == "expectation" or np.logaddexp.reduce(ways) <= math.log(most / 8):
            return samples
        violating = np.flatnonzero(terms.truth.lower > terms.values)
        violating = violating[np.argsort((ways - np.log(samples.chances))[violating], kind="stable")]
        enough = np.searchsorted(samples.chances[violating].cumsum(), 1.001 * case.delta, side="right") + 1
        if not len(violating):
            raise TooCostly
        return samples[violating[:enough]]

    def _repeats(self, case: Case, terms: Terms, count: int) -> bool:
        """Whether other seeds give the same terms."""
        index = np.resize(self.rng.permutation(len(terms.samples)), count)
        careful = self.judge.is_batched(case)

        def under_new_seeds() -> list[Any]:
            outcomes = self.judge.outcomes(case, terms.samples[index].reseeded(self.rng), careful)
            calls = range(max(count, _AGAIN[True] if count > 4 else 0))
            return [
                *(value_on(outcomes, each % count, case.delta)[0] for each in calls),
                *outcomes.truth().computed,
            ]

        return np.allclose(under_new_seeds(), under_new_seeds(), rtol=_SAME, atol=1e-14)

    def _with_random_state(self, case: Case, terms: Terms) -> Case | None:
        """An estimator that draws numbers to no effect, as a tree does on one feature, gets `random_state: 0`."""
        if (
            "estimator" not in case.model
            or "certificate" in case.model
            or case.key("random_state") is not None
        ):
            return None
        pinned = case.with_keys({"random_state": 0})
        with suppress(InputError):
            pinned.learner.check(case.support.shape)
            orders = np.array([terms.samples.rows(index) for index in range(len(terms.samples))])
            if self._repeats(
                case, terms._replace(samples=replace(terms.samples, orders=orders)), 4 * _AGAIN[False]
            ):
                return pinned
        return None

    def _careful(self, case: Case, samples: Samples) -> Terms:
        if case.is_users:
            starts = [0, *range(1, len(samples), _AT_ONCE), len(samples)]
            terms = joined(
                [self._apart(case, samples[start:end]) for start, end in itertools.pairwise(starts)]
            )
        else:
            terms = _watched(self.judge.outcomes(case, samples, careful=True))
        require(terms.values.min() < math.inf or samples.drawn, "it declines every sample")
        return terms

    def _apart(self, case: Case, samples: Samples) -> Terms:
        """A user's learner starts each fit from the state after import, as in a study.

        A process is used again only if that state is unchanged. So if it is, several fits could share it.
        """
        if not self._remembers:
            terms, process = self._in_worker(case, samples)
            if self._worker(os.getpid) == process:
                return terms
            self._remembers = True
        return joined([self._in_worker(case, samples[index : index + 1])[0] for index in range(len(samples))])

    def _in_worker(self, case: Case, samples: Samples) -> tuple[Terms, int]:
        terms, seconds, process = self._worker(_alone, self.bound.name, case, samples, self._remembers)
        starting = SECONDS_OF_A_FORK if self._remembers else 0.0
        self.budget.charge(starting + SECONDS_OF_A_CALL * (2 + len(samples)), elsewhere=seconds)
        return terms, process

    def _worker(self, function: Any, *arguments: Any) -> Any:
        try:
            return isolated(function, *arguments, who=f"the learner, for process {os.getpid()},", reuse=True)
        except NotApplicable:
            raise
        except InputError as error:
            raise Failed(str(error)) from None

    def _simulation(self, case: Case) -> Finding:
        """Bets against the bound on fresh samples. By Ville's inequality the test may stop whenever it likes."""
        bound, batched = self.bound, self.judge.is_batched(case)
        limits = self.limits(case) if bound.holds == "expectation" else None
        among = self._violations(case) if bound.holds == "probability" else None
        mass = 1.0 if among is None else float(among.chances.sum())
        self.tests += 1
        cost = self._searches * self.tests * (self.tests + 1)  # the sum of 1/(k(k + 1)) is 1
        parts: list[Terms] = []
        start, count, time_allowed = self.budget.spent, 0, min(_SHARE_OF_A_TEST * self.budget.left, 120)
        most_at_once = max(int(2e6 / (max(case.m, case.d) * case.c + 10 * case.steps)), 8)
        while True:
            more = min(max(count // 2, 64 if batched else 8), most_at_once)
            parts.append(self._careful(case, drawn(case, more, self.rng, among)))
            terms, count = joined(parts), count + more
            terms = terms._replace(samples=replace(terms.samples, chances=np.full(count, mass / count)))
            found, bets = compare(bound, case, terms), _bets(case, terms, mass, limits)
            hopeless = count >= 24 and compare(bound, case, terms, -2.0).ratio <= 1
            p_value = 1.0 if isinstance(bets, str) else min(cost * float(betting.p_value(bets)), 1.0)
            overdue = self.budget.spent - start > time_allowed * (3 if p_value < _PROMISING else 1)
            late = count >= _MOST_DRAWS[batched] or overdue
            clear = count >= 100 and compare(bound, case, terms, _STANDARD_ERRORS).ratio > 1
            if isinstance(bets, str):
                if clear or hopeless or late or count > 1000:
                    return Finding(found, terms, "estimate", inexact=bets if clear else None)
                continue
            if p_value <= LEVEL or hopeless:
                return Finding(found, terms, "test", p_value)
            if late:
                return Finding(found, terms, "test", p_value, TOO_FEW if clear else None)

    def _violations(self, case: Case) -> Samples | None:
        """The counts on which the bound seems to fail, if they can be listed and are rare.

        Their probability is known, so the test need only draw from them, which lets it reach a tiny δ.
        """
        with suppress(TooCostly):
            batched = self.judge.is_batched(case) and not case.steps
            if self.bound.over == "run" and case.delta < 0.05:
                samples = by_counts(case, 1e-3 * case.delta, 2000 if batched else 100, self.rng)
                times = max(40 // len(samples), 2)
                terms = terms_of(
                    self.judge.outcomes(case, samples.repeated(times, self.rng), careful=batched)
                )
                failing = np.flatnonzero((terms.truth.lower > terms.values).reshape(times, -1).any(axis=0))
                if case.delta < samples.chances[failing].sum() < 0.5:
                    return samples[failing]
        return None

    def limits(self, case: Case) -> tuple[float, float] | str:
        """The least target and the largest bound on any sample, which the test of a mean needs; or what is lacking."""
        bound, outcomes = self.bound, self.judge.outcomes(case, drawn(case, 1, self.rng), careful=True)
        if (trial := outcomes.trial(0)) is None:
            return "a complexity that has to be drawn has no exact test in expectation"
        floor = 0.0 if bound.target == "optimisation" else seen(Target.of(bound), trial).floor
        if math.isnan(floor) and bound.target == "gap" and bound.metric is None:
            floor = -_largest_objective(trial.run)
        if not math.isfinite(floor):
            return "the loss has no known limits; declare them with `limits=`"
        ceilings = Ceilings(bound, ())
        if bound.over != "run" or _draws_unseen(outcomes):
            ceiling = ceilings.declared(trial.run)
        else:
            found = bound.evaluate(run := outcomes.given(0, case.delta))
            constant = ceilings.constant(run, found)
            ceiling = ceilings.of(trial._replace(run=run), found) if constant is None else found.value
        return ceiling if isinstance(ceiling, str) else (floor, ceiling)


def _largest_objective(run: Run) -> float:
    """A limit on the training objective of the minimiser, or on the training loss of SGD. Else NaN."""
    with suppress(NotApplicable):
        if run.solver == "exact":
            return run.loss_at_zero
        return run.loss_at_zero + euclidean_lipschitz(run) * run.radius
    return math.nan


def _bets(
    case: Case, terms: Terms, mass: float, limits: tuple[float, float] | str | None
) -> np.ndarray | str:
    """Numbers that are never negative, and whose mean is at most 1 if the bound holds; or why there are none."""
    truth = terms.truth
    if truth.inexact:
        return truth.inexact
    if limits is None:
        return (truth.lower > terms.values) * (1 - 1e-6) * mass / (case.delta + truth.miss)
    if isinstance(limits, str):
        return limits
    floor, ceiling = limits[0], limits[1] + 1e-4 * abs(limits[1])
    if terms.values.max() > ceiling:
        return NO_CEILING if terms.values.min() < terms.values.max() else "it exceeds its own ceiling"
    return 1 + (np.maximum(truth.lower, floor) - terms.values) / max(ceiling - floor, 1e-12)


def joined(parts: list[Terms]) -> Terms:
    arrays: Any = {
        name: np.concatenate([getattr(part.samples, name) for part in parts])
        for name, value in vars(parts[0].samples).items()
        if isinstance(value, np.ndarray)
    }
    truths = [part.truth for part in parts]
    truth = Truth(
        np.concatenate([each.computed for each in truths]),
        np.concatenate([each.lower for each in truths]),
        np.concatenate([each.train for each in truths]),
        max(each.miss for each in truths),
        next((each.inexact for each in truths if each.inexact), None),
    )
    return Terms(
        replace(parts[0].samples, **arrays),
        truth,
        np.concatenate([part.values for part in parts]),
        set().union(*(part.reads for part in parts)),
        any(part.random for part in parts),
        any(part.ordered for part in parts),
    )


def _global_state() -> object:
    _, words, *rest = np.random.get_state()  # noqa: NPY002
    return random.getstate(), np.asarray(words).tobytes(), rest


def _draws_unseen(outcomes: Outcomes) -> bool:
    """Whether the bound draws from a global generator or from one of its own, so that what it reads says nothing."""
    before, delta = _global_state(), outcomes.case.delta
    value, reads = value_on(outcomes, 0, delta)
    calls = 0 if "refit" in reads else _AGAIN[True]
    return any(value_on(outcomes, 0, delta)[0] != value for _ in range(calls)) or _global_state() != before


def _watched(outcomes: Outcomes) -> Terms:
    """The careful terms. They are random if the bound drew from a global generator."""
    before = _global_state()
    terms = terms_of(outcomes, doubting=True)
    return terms._replace(random=terms.random or _global_state() != before)


def _alone(name: str, case: Case, samples: Samples, refits_apart: bool) -> tuple[Terms, float, int]:
    """The terms, their CPU time, and this process."""
    bound, budget = bound_of(name), Budget()
    outcomes = unbatched(bound)(bound, case, samples, budget, careful=True)
    outcomes.refits_apart = refits_apart
    return _watched(outcomes), budget.cpu + SECONDS_OF_A_CALL, os.getpid()
