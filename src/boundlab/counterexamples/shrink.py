"""Making a case as small, and its numbers as round, as it can be while it still shows what it shows."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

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
from boundlab.counterexamples.search import Search
from boundlab.counterexamples.trial import Trial, Trials
from boundlab.errors import NotApplicable

#: With this much evidence from each repeat, a study of some hundred repeats refutes the bound.
_PLAIN = 0.1
_STEPS = 1500


def smallest(proof: Proof, trials: Trials, moves: Moves) -> Proof:
    """The smallest counterexample that further searches find, then the plainest of that size, in round numbers.

    Only a proof ever replaces `proof`, so running out of time leaves a counterexample.
    """
    clear = min(1.02, (1 + proof.trial.ratio) / 2)

    def better(trial: Trial | None) -> bool:
        nonlocal proof
        if trial is not None and trial.ratio >= clear:
            with suppress(NotApplicable, TooCostly):
                if (found := prove(trials.bound, trial.case, trials.budget)).refutes:
                    proof = found
                    return True
        return False

    with suppress(OutOfTime):
        while True:
            better(simplified(proof.trial, trials, lambda trial: trial.ratio >= clear, _smaller))
            size = proof.trial.case.size
            search = Search(trials, moves, admits=lambda case, size=size: case.size < size)  # type: ignore[misc]
            seeds = map(search.offer, _smaller(proof.trial.case))
            if not (any(map(better, seeds)) or any(map(better, islice(search.steps(), _STEPS)))):
                break

        def plainness(trial: Trial) -> float:
            return min(trial.evidence, 2 * _PLAIN) + 1e-9 * min(trial.ratio, 2)

        search = Search(trials, moves, plainness, lambda case: case.size <= size, tunes_delta=False)
        search.offer(proof.trial.case)
        for _ in islice(search.steps(), _STEPS):
            if search.leaders and search.leaders[0].evidence >= 2 * _PLAIN:
                break
        any(map(better, search.leaders[:3]))
        enough = min(_PLAIN, proof.trial.evidence / 2)
        simplified(proof.trial, trials, lambda trial: trial.evidence >= enough and better(trial))
    return proof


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
    yield from (replace(case, steps=steps) for steps in range(1, case.steps))
    order = list(dict.fromkeys([*(label for each in case.labels for label in each), *range(case.c)]))
    renamed = replace(case, labels=tuple(tuple(sorted(map(order.index, each))) for each in case.labels))
    yield from (
        with_classes(renamed, c) for c in dict.fromkeys([1, 2, 3, case.c // 2, case.c - 1]) if 0 < c < case.c
    )
    yield renamed
    turned = np.linalg.qr(case.points.T, mode="r").T
    yield from (replace(case, points=turned[:, :d].copy()) for d in range(1, min(case.m, case.d) + 1))


def _rounder(case: Case) -> Iterator[Case]:
    yield replace(case, points=case.points / case.kappa, lam=case.lam / case.kappa**2)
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
