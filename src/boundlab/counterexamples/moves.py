"""Random cases, and random changes to a case."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from boundlab.counterexamples.case import Case
from boundlab.counterexamples.samples import multiset_count
from boundlab.data.dataset import Task, row_norms
from boundlab.losses.definition import Loss

MOST_POINTS, MOST_FEATURES, MOST_CLASSES, MOST_STEPS = 12, 16, 256, 200
MOST_SAMPLES, _MOST_PATHS, _MOST_ENTRIES = 100_001, 1024, 4e6
DELTAS, KAPPAS, INDICES = (1e-12, 0.5), (1e-3, 1e3), (1.05, 2.0)
#: The range of κ²/λ, which says how far the scores can move from zero.
FREEDOMS = (1e-5, 1e6)
#: Probabilities are whole multiples of about one in this many.
GRAIN = 10**6
#: The sample sizes. They are few, so that each one's samples are listed only once.
SIZES = (
    *range(1, 10),
    *(lead * 10**power for power in range(4) for lead in (10, 12, 15, 20, 30, 50, 70)),
    10**5,
)


def is_searched(case: Case) -> bool:
    """Whether the case makes sense, and lies within the search's limits."""
    loss = case.loss_function.definition
    return (
        case.m <= MOST_POINTS
        and case.d <= MOST_FEATURES
        and (case.k or 0) < case.c <= MOST_CLASSES
        and (case.c > 1 or (case.task == "multilabel" and case.loss != "ranking"))
        and multiset_count(case.n, case.m) <= MOST_SAMPLES
        and case.steps <= MOST_STEPS
        and case.size[0] * max(case.m, case.d) * case.c <= _MOST_ENTRIES
        and (case.p == 2 or (loss.smoothness is not None and not case.steps))
        and not (case.steps and loss.lipschitz_2 == math.inf)
        and not (case.curvature and (case.loss != "softmax" or case.steps or case.p < 2 or case.c > 10))
        and KAPPAS[0] <= case.kappa <= KAPPAS[1]
        and FREEDOMS[0] <= case.kappa**2 / case.lam <= FREEDOMS[1]
    )


def with_classes(case: Case, c: int) -> Case:
    """Labels beyond c wrap round. In a label set, new labels repeat the pattern of the old."""
    labels: tuple[tuple[int, ...], ...]
    if case.task == "multiclass":
        labels = tuple((each[0] % c,) for each in case.labels)
    else:
        labels = tuple(tuple(j for j in range(c) if j % case.c in each) for each in case.labels)
    return replace(case, c=c, labels=labels, k=case.k and max(min(case.k, c - 1), 1))


def without_point(case: Case, j: int) -> Case:
    labels, copies = case.labels[:j] + case.labels[j + 1 :], case.copies[:j] + case.copies[j + 1 :]
    return replace(case, points=np.delete(case.points, j, axis=0), labels=labels, copies=copies)


def with_probabilities(case: Case, masses: np.ndarray, grain: int = GRAIN) -> Case:
    copies = np.rint(masses / masses.sum() * grain).clip(1).astype(int)
    return replace(case, copies=tuple((copies // np.gcd.reduce(copies)).tolist()))


class Moves:
    """A seeded source of cases with these losses. Round values are common, because assumptions name them."""

    def __init__(self, losses: Sequence[Loss], seed: int) -> None:
        self.losses, self.random, self.rng = losses, random.Random(seed), np.random.default_rng(seed)
        weighted: dict[Callable[[Case], Case], float] = {
            self._lambda: 5,
            self._scale: 2,
            self._size: 4,
            self._probability: 4,
            self._nudge_point: 4,
            self._align_point: 2,
            self._label: 1.5,
            self._add_point: 1,
            self._drop_point: 1,
            self._features: 0.5,
            self._classes: 2,
            self._loss: 1.5,
            self._solver: 1,
            self._delta: 2,
        }
        self._moves, self._weights = list(weighted), list(weighted.values())

    def fresh(self) -> Case:
        pick = self.random.choice
        m = pick([1, *[2] * 12, 3, 3, 3, 3, 4, 4, 6, 8])
        n = pick([n for n in (1, 1, 2, 2, 3, 4, 5, 7, 10, 20, 50, 100) if multiset_count(n, m) <= 120])
        kappa = pick([1, 1, 1, 1, 0.01, 0.1, 0.5, 2, 10, 100])
        lam = kappa**2 * pick([1, 1, 2, 5]) / 10 ** self.random.randint(-2, 3) / pick([1, 1, n])
        points = self._shape(m)
        case = Case(
            points=points * (kappa / row_norms(points).max()),
            labels=((),) * m,
            copies=(1,) * m,
            c=pick([1, 2, 2, 2, 2, 2, 3, 3, 4, 5, 10, 30]),
            n=n,
            delta=pick([0.05, 0.05, 0.01, 0.2, 1e-3, 1e-6]),
            task="multilabel",
            loss="subset",
            lam=lam,
        )
        case = self._loss(case)
        case = replace(case, labels=tuple(self._labels(case) for _ in range(m)))
        if self._chance(0.4):
            case = with_probabilities(case, np.exp(self.rng.normal(size=m) * pick([0.5, 2, 4])))
        return self._solver(case) if self._chance(0.3) else case

    def changed(self, case: Case) -> Case:
        for move in self.random.choices(self._moves, self._weights, k=self.random.choice([1, 1, 1, 2, 2, 3])):
            case = move(case)
        return case

    def redrawn(self, case: Case) -> Case:
        """The case with one thing drawn anew, from the values that an assumption is likely to name."""
        pick, other = self.random.choice, self.fresh()
        return pick(
            [
                replace(case, n=pick(SIZES)),
                replace(case, lam=pick([other.lam, 10.0 ** self.random.randint(-4, 3)])),
                replace(case, delta=other.delta),
                replace(case, points=case.points * (other.kappa / (case.kappa or 1))),
                with_classes(case, pick([other.c, 100, MOST_CLASSES])),
                self._loss(case),
                self._solver(case),
                self.changed(case),
            ]
        )

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _factor(self) -> float:
        """From a fine adjustment to a jump of orders of magnitude."""
        return math.exp(self.random.gauss(0, 10 ** self.random.uniform(-1.7, 0.6)))

    def _shape(self, m: int) -> np.ndarray:
        kind = self.random.randrange(6)
        if kind < 2:
            return np.resize([1.0, -1.0 if kind else 1.0], m)[:, None]
        if kind < 4:
            return np.eye(m) - (kind == 3 and m > 1) / m
        points = self.rng.normal(size=(m, self.random.randint(1, m)))
        return points if kind == 4 else points / row_norms(points)[:, None]

    def _labels(self, case: Case) -> tuple[int, ...]:
        if case.task == "multiclass":
            return (self.random.randrange(self.random.choice([min(2, case.c), case.c])),)
        share = self.random.choice([0, 0.5, 0.5, 1, 1 / case.c])
        return tuple(j for j in range(case.c) if self._chance(share))

    def _lambda(self, case: Case) -> Case:
        return replace(case, lam=case.lam * self._factor())

    def _scale(self, case: Case) -> Case:
        """With λ scaled too, the scores stay the same, so only a bound with wrong powers of κ can tell."""
        factor = self._factor()
        return replace(
            case, points=case.points * factor, lam=case.lam * factor ** self.random.choice([0, 2, 2])
        )

    def _size(self, case: Case) -> Case:
        """Either λ or λn stays the same, and either the rare points' probabilities or their expected counts."""
        at = int(np.searchsorted(SIZES, case.n)) + self.random.choice([-6, -2, -1, -1, 1, 1, 2, 4, 8])
        n = SIZES[min(max(at, 0), len(SIZES) - 1)]
        if self._chance(0.3):
            masses = case.probabilities * case.n / n
            masses[masses.argmax()] = case.probabilities.max()
            case = with_probabilities(case, masses)
        return replace(case, n=n, lam=case.lam * (case.n / n) ** self.random.choice([0, 0, 0.5, 1]))

    def _probability(self, case: Case) -> Case:
        if self._chance(0.05):
            return replace(case, copies=(1,) * case.m)
        masses = case.probabilities.copy()
        masses[self.random.randrange(case.m)] *= self._factor()
        return with_probabilities(case, masses)

    def _placed(self, case: Case, j: int, point: np.ndarray) -> Case:
        """The case with point j moved, but not beyond κ."""
        points = case.points.copy()
        points[j] = point * min(1, case.kappa / (np.linalg.norm(point) or 1))
        return replace(case, points=points)

    def _nudge_point(self, case: Case) -> Case:
        j, reach = self.random.randrange(case.m), case.kappa * 10 ** self.random.uniform(-2, 0)
        if self._chance(0.4):
            return self._placed(case, j, case.points[j] * self._factor())
        return self._placed(case, j, case.points[j] + reach * self.rng.normal(size=case.d))

    def _align_point(self, case: Case) -> Case:
        """Put a point on another, opposite it, on the sphere of radius κ, or on an axis of its own."""
        j, kind = self.random.randrange(case.m), self.random.randrange(4)
        if kind < 3 or case.d >= case.m:
            other = self.random.choice(list(case.points))
            return self._placed(case, j, [other, -other, 1e9 * case.points[j], -case.points[j]][kind])
        wider = replace(case, points=np.pad(case.points, ((0, 0), (0, 1))))
        return self._placed(wider, j, case.kappa * np.eye(wider.d)[-1])

    def _label(self, case: Case) -> Case:
        j, labels = self.random.randrange(case.m), list(case.labels)
        if case.task == "multilabel" and self._chance(0.6):
            opposite = set(range(case.c)) - set(self.random.choice(labels))
            flipped = set(labels[j]) ^ {self.random.randrange(case.c)}
            labels[j] = tuple(sorted(self.random.choice([opposite, flipped])))
        else:
            labels[j] = self._labels(case)
        return replace(case, labels=tuple(labels))

    def _add_point(self, case: Case) -> Case:
        """The new point is like an old one, or like none: on its own axis."""
        j = self.random.randrange(case.m)
        points = np.vstack([case.points, case.points[j] * self.random.choice([1, -1, 0.5])])
        if self._chance(0.5):
            points = np.column_stack([points, np.zeros(case.m + 1)])
            points[-1] = case.kappa * np.eye(case.d + 1)[-1]
        labels = (*case.labels, self.random.choice([case.labels[j], self._labels(case)]))
        masses = np.append(case.probabilities, case.probabilities[j] * self.random.choice([1, 1, 0.1]))
        return with_probabilities(replace(case, points=points, labels=labels), masses)

    def _drop_point(self, case: Case) -> Case:
        return without_point(case, self.random.randrange(case.m)) if case.m > 1 else case

    def _features(self, case: Case) -> Case:
        """Add features that are always zero, or drop the last."""
        if case.d > 1 and self._chance(0.6):
            return replace(case, points=case.points[:, :-1].copy())
        return replace(case, points=np.pad(case.points, ((0, 0), (0, case.d))))

    def _classes(self, case: Case) -> Case:
        c = self.random.choice([case.c - 1, case.c + 1, case.c // 2, case.c * 2, case.c * 4, 2, 10, 100])
        return with_classes(case, max(c, 1))

    def _loss(self, case: Case) -> Case:
        loss = self.random.choice(self.losses)
        k = self.random.choice([1, 2, max(case.c // 2, 1), max(case.c - 1, 1)]) if loss.k else None
        labels = case.labels
        if loss.task == "multiclass":
            labels = tuple(each[:1] or (case.c - 1,) for each in labels)
        return replace(
            case,
            task=cast(Task, loss.task),
            loss=loss.name,
            base=loss.base,
            k=k,
            labels=labels,
            p=2.0,
            curvature=False,
        )

    def _solver(self, case: Case) -> Case:
        pick = self.random.choice
        index = min(max(1 + (case.p - 1) * self._factor(), INDICES[0]), INDICES[1])
        sgd = {
            "steps": pick([1, 2, 3, 4, 6, case.steps + 1, 2 * case.steps or 1, 8 * case.steps or 2]),
            "p": 2.0,
        }
        options: list[dict[str, Any]] = [
            {"steps": 0, "p": 2.0, "curvature": case.loss == "softmax"},
            {"steps": 0, "p": pick([1.1, 1.5, index])},
            sgd,
            sgd | {"step": pick(["paper", "theory"]), "average": self._chance(0.3)},
        ]
        case = replace(replace(case, curvature=False), **pick(options))
        while case.m > 1 and case.m**case.steps > _MOST_PATHS:
            case = self._drop_point(case)
        return case

    def _delta(self, case: Case) -> Case:
        return replace(case, delta=min(max(case.delta * self._factor() ** 2, DELTAS[0]), DELTAS[1]))
