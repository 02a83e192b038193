"""Everything that training can lead to in a case: each sample, or each sample and path of SGD, with its weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from boundlab.counterexamples.case import Case
from boundlab.counterexamples.minimisers import minimise_all, rounding, tangents, tiled
from boundlab.counterexamples.samples import multisets, sequences
from boundlab.data.dataset import row_norms
from boundlab.losses.metrics import JUDGES
from boundlab.solvers.risk import Columns
from boundlab.solvers.sampling_order import step_sizes

#: SGD is run again with its scores stretched and shrunk by this share, a million times their rounding error.
_WOBBLE = 1e-10
_WORK_OF_A_STEP = 2e5


class TooCostly(Exception):
    """A case needs more work than it was allowed."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcomes:
    """S outcomes of a case with m points."""

    case: Case
    counts: np.ndarray
    """(S, m): how often the sample holds each point."""
    chances: np.ndarray
    """(S,)."""
    weights: np.ndarray
    """(S, d, c)."""
    distances: np.ndarray
    """(S,): how far the weights may be from those that exact arithmetic and a perfect solver would give."""
    slopes: np.ndarray
    """(S, m, c): the score gradients that certify the sample's minimiser."""
    optimisation_errors: np.ndarray
    """(S,): at least F_S(w) − min F_S."""
    least_train_objectives: np.ndarray
    """(S,): at least min F_S."""
    least_objective: float
    """At least F(w*)."""
    work: float
    lean: int = 0
    """With +1 or −1, each score is moved in favour of the true labels, or against them, as far as its error allows."""

    def __len__(self) -> int:
        return len(self.chances)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.counts / self.case.n

    @cached_property
    def reaches(self) -> np.ndarray:
        """(S, m): how far each point's vector of scores may be from its true value."""
        noise = rounding(self.case.d) * row_norms(self.weights.reshape(len(self), -1))
        return np.outer(self.distances + noise, row_norms(self.case.points))

    @cached_property
    def scores(self) -> np.ndarray:
        """(S, m, c)."""
        scores = self.case.points @ self.weights
        if self.lean:
            signs = np.full(scores.shape[1:], -self.lean)
            for j, labels in enumerate(self.case.labels):
                signs[j, list(labels)] = self.lean
            scores += self.reaches[:, :, None] * signs
        return scores

    @cached_property
    def tangents(self) -> tuple[np.ndarray, np.ndarray]:
        """The (S, m) losses, and their (S, m, c) gradients."""
        return tangents(self.case.loss_function, self.scores, self.case.label_sets)

    @cached_property
    def columns(self) -> Columns:
        """Each point's (S, m) margin, error and other metrics."""
        case, judge = self.case, JUDGES[self.case.task]
        scores, labels = self.scores.reshape(-1, case.c), tiled(case.label_sets, len(self))
        found = judge.metrics(
            case.loss_function.judge(judge.function, judge.size, scores, labels), case.c, case.k
        )
        return {name: column.reshape(-1, case.m).astype(float) for name, column in found.items()}

    @cached_property
    def norms(self) -> np.ndarray:
        """(S,): the weights' size in the penalty's norm."""
        return self.case.penalty.geometry.value(self.weights)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each sample's mean of (S, m, …) values."""
        return np.einsum("sj,sj...->s...", self.shares, values)


def outcomes_of(case: Case, least_chance: float, most: int, effort: float) -> Outcomes:
    """The outcomes but for samples rarer than `least_chance`. A sample of one point alone is always kept."""
    counts, chances = multisets(case.n, case.probabilities)
    if least_chance:
        kept = (chances >= least_chance) | (counts.max(axis=1) == case.n)
        counts, chances = counts[kept], chances[kept]
    if len(counts) * case.m**case.steps > most:
        raise TooCostly
    shares = np.vstack([case.probabilities, counts / case.n])
    found = minimise_all(
        case.points, case.label_sets, case.c, case.loss_function, case.penalty, shares, effort
    )
    if found.work > effort or not np.isfinite(found.distances).all():
        raise TooCostly
    least = (shares * found.tangents[0]).sum(axis=1) + case.lam / 2 * case.penalty.geometry.value(
        found.weights
    ) ** 2
    minimisers = Outcomes(
        case=case,
        counts=counts,
        chances=chances,
        weights=found.weights[1:],
        distances=found.distances[1:],
        slopes=found.slopes[1:],
        optimisation_errors=found.gaps[1:],
        least_train_objectives=least[1:],
        least_objective=least[0],
        work=found.work + _WORK_OF_A_STEP * case.steps,
    )
    vars(minimisers)["tangents"] = found.tangents[0][1:], found.tangents[1][1:]
    return _descended(minimisers) if case.steps else minimisers


def objectives(outcomes: Outcomes) -> np.ndarray:
    """(S,): F_S(w)."""
    return outcomes.mean(outcomes.tangents[0]) + outcomes.case.lam / 2 * outcomes.norms**2


def _descended(minimisers: Outcomes) -> Outcomes:
    """SGD draws from the sample with replacement, so its path is a sequence of the sample's points."""
    case = minimisers.case
    paths = sequences(case.steps, case.m)
    given_sample = minimisers.shares[:, paths].prod(axis=2)
    sample, path = np.nonzero(given_sample)
    weights, distances = iterates(case)
    outcomes = replace(
        minimisers,
        counts=minimisers.counts[sample],
        chances=minimisers.chances[sample] * given_sample[sample, path],
        weights=weights[path],
        distances=distances[path],
        slopes=minimisers.slopes[sample],
        least_train_objectives=minimisers.least_train_objectives[sample],
    )
    floors = minimisers.least_train_objectives - minimisers.optimisation_errors
    return replace(outcomes, optimisation_errors=(objectives(outcomes) - floors[sample]).clip(0))


def iterates(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """SGD's weights after each path of `sequences`, and how far they move when its scores are disturbed."""
    X, shape = case.points, (case.d, case.c)
    sums = weights = total = np.zeros((3, 1, *shape))
    wobble = 1 + _WOBBLE * np.array([0, 1, -1])[:, None, None, None]
    for size in step_sizes(case.step, case.lam, 1, case.steps + 1):
        scores = (X @ weights * wobble).reshape(-1, case.m, case.c)
        slopes = tangents(case.loss_function, scores, case.label_sets)[1].reshape(3, -1, case.m, 1, case.c)
        sums = (sums[:, :, None] + X[:, :, None] * slopes).reshape(3, -1, *shape)
        weights = -size * sums
        total = np.repeat(total, case.m, axis=1) + weights
    last = total / case.steps if case.average else weights
    spread = np.linalg.norm(last - last[0], axis=(2, 3)).max(axis=0)
    return last[0], spread + rounding(case.steps) * np.linalg.norm(last[0], axis=(1, 2))
