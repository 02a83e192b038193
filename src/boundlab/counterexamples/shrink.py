"""Making a case as small, and its numbers as round, as it can be while it still shows what it shows."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np

from boundlab.counterexamples.budget import OutOfTime
from boundlab.counterexamples.case import Case
from boundlab.counterexamples.moves import (
    SIZES,
    Moves,
    is_searched,
    with_classes,
    with_probabilities,
    without_point,
)
from boundlab.counterexamples.outcomes import TooCostly
from boundlab.counterexamples.proof import Proof, prove
from boundlab.counterexamples.search import Search, promise
from boundlab.counterexamples.trial import LEAST_EVIDENCE, Trial, Trials
from boundlab.errors import NotApplicable

#: With this much evidence from each repeat, a study of some hundred repeats refutes the bound.
_PLAIN = 0.1
#: The work of one search for a plainer or a smaller counterexample, and how many there are of the latter.
_WORK, _ROUNDS = 700, 4


def smallest(proof: Proof, trials: Trials, moves: Moves) -> Proof:
    """The smallest counterexample that further searches find, in round numbers.

    One that a study's random samples can show is preferred to a smaller one that they cannot. Only a proof ever
    replaces `proof`, so running out of time leaves a counterexample.
    """
    clear, evident = 1.0, 0.0

    def enough(trial: Trial) -> bool:
        return trial.ratio >= clear and trial.evidence >= evident

    def better(trial: Trial | None) -> bool:
        nonlocal proof
        if trial is not None and enough(trial):
            with suppress(NotApplicable, TooCostly):
                if (found := prove(trials.bound, trial.case, trials.budget)).refutes and enough(found.trial):
                    proof = found
                    return True
        return False

    def make_plain(admits: Callable[[Case], bool], aim: float, work: float) -> None:
        search = Search(trials, moves, _plainness, admits, tunes_delta=False)
        search.offer(proof.trial.case)
        for _ in trials.budget.limited(search.steps(work), 0.3):
            if search.leaders and search.leaders[0].evidence >= aim:
                break
        any(better(trial) for trial in search.leaders[:3] if trial.evidence > proof.trial.evidence)

    def make_smaller() -> bool:
        better(simplified(proof.trial, trials, enough, _smaller))
        size = proof.trial.case.size
        search = Search(trials, moves, _plainness, lambda case: case.size < size, tunes_delta=not evident)
        steps = chain(map(search.offer, _smaller(proof.trial.case)), search.steps(_WORK))
        return any(map(better, trials.budget.limited(steps, 0.4)))

    with suppress(OutOfTime):
        if proof.trial.evidence < LEAST_EVIDENCE:
            make_plain(lambda _: True, 3 * LEAST_EVIDENCE, 4 * _WORK)
        clear = min(1.02, (1 + proof.trial.ratio) / 2)
        evident = LEAST_EVIDENCE * (proof.trial.evidence >= LEAST_EVIDENCE)
        all(make_smaller() for _ in range(_ROUNDS))
        make_plain(lambda case: case.size <= proof.trial.case.size, 2 * _PLAIN, _WORK)
        evident = max(evident, min(_PLAIN, proof.trial.evidence / 2))
        simplified(proof.trial, trials, better)
    return proof


def _plainness(trial: Trial) -> float:
    """Rises towards a counterexample, and then with its evidence."""
    if trial.ratio <= 1:
        return promise(trial)
    return 1 + min(trial.evidence / (2 * _PLAIN), 1) ** 0.25 + 0.01 * min(trial.ratio, 2)


def simplified(
    trial: Trial,
    trials: Trials,
    accepts: Callable[[Trial], bool],
    changes: Callable[[Case], Iterator[Case]] | None = None,
) -> Trial:
    """Take one accepted simplification after another."""

    def accepted(case: Case) -> Trial | None:
        with suppress(NotApplicable, TooCostly):
            if is_searched(case) and _intricacy(case) < _intricacy(trial.case):
                return found if accepts(found := trials.attempt(case)) else None
        return None

    while found := next(filter(None, map(accepted, (changes or _simpler)(trial.case))), None):
        trial = found
    return trial


def _intricacy(case: Case) -> tuple[float, ...]:
    numbers = [*case.points.ravel().tolist(), case.lam, case.delta, case.p, *case.copies]
    digits = sum(len(f"{abs(number):.15e}".partition("e")[0].rstrip("0")) for number in numbers)
    far = abs(math.log(case.kappa)), abs(math.log(case.delta / 0.05)), abs(math.log(case.lam))
    labels = sum(label + 1 for each in case.labels for label in each)
    return (
        *case.size,
        digits,
        sum(case.copies),
        *far,
        (case.points < 0).sum(),
        case.points[0, 0] < 0,
        labels,
        case.average,
        case.curvature,
        case.step != "paper",
    )


def _simpler(case: Case) -> Iterator[Case]:
    yield from _smaller(case)
    yield from _rounder(case)


def _smaller(case: Case) -> Iterator[Case]:
    """Bold changes come first."""
    yield replace(case, steps=0, p=2.0)
    fewer = [n for n in SIZES if n < case.n]
    for n in dict.fromkeys([*fewer[::4], *fewer[-2:]]):
        yield replace(case, n=n)
        yield replace(case, n=n, lam=case.lam * case.n / n)
    yield from (without_point(case, j) for j in range(case.m) if case.m > 1)
    yield from (replace(case, steps=steps) for steps in range(1, case.steps) if steps < 8 or steps % 8 == 0)
    order = list(dict.fromkeys([*(label for each in case.labels for label in each), *range(case.c)]))
    renamed = replace(case, labels=tuple(tuple(sorted(map(order.index, each))) for each in case.labels))
    yield from (
        with_classes(renamed, c) for c in dict.fromkeys([1, 2, 3, case.c // 2, case.c - 1]) if 0 < c < case.c
    )
    yield renamed
    turned = np.linalg.qr(case.points.T)[1].T
    yield from (replace(case, points=turned[:, :d].copy()) for d in range(1, min(case.m, case.d) + 1))


def _rounder(case: Case) -> Iterator[Case]:
    yield replace(case, points=case.points / case.kappa, lam=case.lam / case.kappa**2)
    yield from (
        replace(case, points=case.points * factor, lam=case.lam * factor**2) for factor in (-1, 10, 0.1)
    )
    for digits in range(5):
        scale = 10.0 ** (digits - math.floor(math.log10(case.kappa) + 1e-9))
        rounded = np.round(case.points * scale) / scale + 0.0
        yield replace(case, points=rounded)
        for j in range(case.m):
            yield replace(case, points=np.where(np.arange(case.m)[:, None] == j, rounded, case.points))
        yield replace(case, lam=float(f"{case.lam:.{digits}e}"))
        yield replace(case, p=max(round(case.p, digits + 1), 1.05))
        yield replace(case, delta=float(f"{case.delta * (1 - 0.5 / 10**digits):.{digits}e}"))
    yield from (replace(case, lam=10.0 ** way(math.log10(case.lam))) for way in (math.floor, math.ceil))
    yield from (replace(case, delta=delta) for delta in (0.05, 0.1, 0.01, 0.2, 0.001))
    yield from (
        with_probabilities(case, case.probabilities, grain)
        for grain in (1, 3, 4, 5, 10, 20, 100, 1000, 10**4)
    )
    yield replace(case, average=False, step="paper", curvature=False)
