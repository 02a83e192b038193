"""Models trained for a hold-out or PAC-Bayes certificate on their test error, on top of any other learner."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from boundlab.data.dataset import STRUCTURED_TASKS, Dataset, Shape
from boundlab.errors import InputError
from boundlab.learners.base import Cost
from boundlab.learners.certificates import pac_bayes
from boundlab.learners.certificates.records import Certificate, NoisyWeights, counts_of
from boundlab.learners.certificates.wrapper import Wrapper, certificate
from boundlab.learners.randomness import seed_of
from boundlab.models.model import Model
from boundlab.models.train import Train

#: The keys of the first model with which PAC-Bayes can go on from it: a linear model under the Frobenius penalty.
_PAC_BAYES_KEYS = {
    *("loss", "base", "k", "lambda", "solver", "step", "step_size", "passes", "average", "tolerance"),
    *("momentum", "batch_size", "replacement"),
}
_LEAST_NORM = 1e-30

# What the search for a PAC-Bayes posterior takes, for planning.
_PASSES = 200
_SECONDS_PER_SCORE = {"multiclass": 4e-7, "multilabel": 5e-8}
_SEARCH_DRAWS = 50_000
_WORK_BYTES = 2**26


class CertifiedLearner(Wrapper):
    """docs/bounds/certificates.md describes the keys."""

    prior_fraction: float = Field(0.5, gt=0, lt=1)
    aim: Literal["hamming", "subset"] = "hamming"
    draws: int = Field(100_000, ge=1, le=10**9)

    def check(self, shape: Shape) -> None:
        noisy, structured = self.certificate != "holdout", shape.task in STRUCTURED_TASKS
        for key, applies, where in [
            ("prior_fraction", self.certificate != "zero_prior", "data_prior and holdout"),
            ("aim", noisy and shape.task == "multilabel", "PAC-Bayes on multi-label data"),
            ("draws", noisy and structured, "PAC-Bayes on structured data"),
        ]:
            if not applies and getattr(self, key) != type(self).model_fields[key].default:
                raise InputError(f"{key}: has no effect here; it is for {where}")
        if noisy and (others := [key for key in self.first.entry if key not in _PAC_BAYES_KEYS]):
            raise InputError(
                f"{others[0]}: PAC-Bayes is for boundlab's own linear models with their default penalty and features; "
                "`certificate: holdout` takes any model"
            )
        super().check(shape)

    def cost(self, shape: Shape, n: int, passes: Sequence[float]) -> Cost:
        held = n if self.certificate == "zero_prior" else n - self._seen(n)
        sizes = [] if self.certificate == "zero_prior" else [n - held]
        if not sizes or (self.certificate == "data_prior" and shape.task in STRUCTURED_TASKS):
            sizes.append(n)
        seconds, memory = (
            (0.0, 0.0) if self.certificate == "holdout" else _search_cost(shape, held, self.draws)
        )
        fits = [self.first.cost(shape, size, passes) for size in sizes]
        return Cost(
            seconds * max(len(passes), 1) + sum(fit.seconds for fit in fits),
            memory + max(fit.memory for fit in fits),
        )

    def _seen(self, n: int) -> int:
        """How many examples the prior, or the hold-out model, trains on. At least one is left."""
        if n < 2:
            raise InputError(f"certificate: {self.certificate} splits the sample, so n must be at least 2")
        return min(max(round(self.prior_fraction * n), 1), n - 1)

    def _aimed_at(self, task: str) -> str:
        return "hamming" if (task, self.aim) == ("multilabel", "hamming") else "whole"

    def _beats_the_prior(self, task: str, posteriors: dict[str, NoisyWeights], prior: Certificate) -> bool:
        """Whether the weights that were found have a better certificate than the first model has with no noise."""
        aim, delta = self._aimed_at(task), pac_bayes.QUIET_SHARE * pac_bayes.TRAINING_DELTA
        quiet = prior.held_out_limit(aim, delta) if prior.counts else math.inf
        return pac_bayes.certified_error(posteriors[aim], prior.held_out) < quiet

    def _posterior(
        self, train: Train, held: np.ndarray, first: np.ndarray, wholes: Iterator[Any], seed: int
    ) -> tuple[np.ndarray, dict[str, NoisyWeights]]:
        data, zero_prior = train.source, self.certificate == "zero_prior"
        if data.task not in STRUCTURED_TASKS:
            from boundlab.learners.certificates import vector  # it compiles a kernel

            return vector.train(data, held, first, zero_prior, self._aimed_at(data.task))
        from boundlab.learners.certificates import structured

        if zero_prior:
            return structured.train(data, held, None, first, self.draws, seed)
        return structured.train(data, held, first, _unit(next(wholes)[1].weights[0].T), self.draws, seed)


@certificate("zero_prior", keys=CertifiedLearner)
@certificate("data_prior", keys=CertifiedLearner)
@certificate("holdout", keys=CertifiedLearner)
def split_certificate(
    train: Train, rng: np.random.Generator, keys: CertifiedLearner, passes: Sequence[float]
) -> Iterator[tuple[float | None, Model]]:
    seed = seed_of(rng)
    data, rows, first = train.source, train.rows, keys.first
    seen, held = (rows, rows) if keys.certificate == "zero_prior" else np.split(rows, [keys._seen(len(rows))])
    wholes = first.train(train, seed, passes)  # trained only if it is asked for
    for checkpoint, model in first.train(Train(data, seen), seed, passes):
        found, weights = Certificate(kind=keys.certificate, held_out=len(held)), None
        if keys.certificate != "zero_prior":
            found = _with_errors(found, model, data.take(held))
        if keys.certificate != "holdout" and np.isfinite(first_weights := model.weights[0].T).all():
            moved, posteriors = keys._posterior(train, held, _unit(first_weights), wholes, seed)
            if keys._beats_the_prior(data.task, posteriors, found):
                # Scaling changes no prediction, and keeps the weights inside the radius that other bounds assume.
                norm = float(np.linalg.norm(first_weights.astype(np.float64)))
                weights = _unit(moved) * max(norm, _LEAST_NORM)
                found = Certificate(kind=keys.certificate, held_out=len(held), posteriors=posteriors)
        model = first.unclaimed(model, data.task, weights)
        if found.counts or found.posteriors:  # or training diverged
            model.measured_facts["certificate"] = found
        model.measured_facts["predictor"] = "hold-out" if keys.certificate == "holdout" else "PAC-Bayes"
        yield checkpoint, model


def _search_cost(shape: Shape, held_out: int, draws: int) -> tuple[float, float]:
    """Rough seconds and bytes, beyond training the first model. L-BFGS keeps some 35 copies of the weights."""
    products, weights = shape.c * shape.nnz / shape.n, shape.d * shape.c
    if shape.task in STRUCTURED_TASKS:
        length = shape.rows / shape.n
        per_draw = 1e-5 + 1e-9 * products + shape.c * (shape.c + length) * 2e-8 + 1e-9 * length * shape.c**2
        roots = held_out * length * min(length, shape.d)
        return (draws + _SEARCH_DRAWS) * per_draw + 1e-4 * held_out, _WORK_BYTES + 8 * (
            6 * weights + 2 * roots
        )
    per_pass = held_out * (5e-10 * products + shape.c * _SECONDS_PER_SCORE[shape.task]) + 1e-7 * weights
    return _PASSES * (per_pass + 1e-3), _WORK_BYTES + 8 * 35 * weights


def _with_errors(found: Certificate, model: Model, held: Dataset) -> Certificate:
    shares = model.errors(held.X, held.y)
    if not np.isfinite(shares).all():
        return found
    means = {"hamming": float(shares.mean()), "whole": float(np.mean(shares > 0))}
    return replace(found, errors=means, counts=counts_of(shares))


def _unit(weights: np.ndarray) -> np.ndarray:
    """In float64 with norm 1, unless they are zero."""
    weights = weights.astype(np.float64)
    return weights / (np.linalg.norm(weights) or 1.0)
