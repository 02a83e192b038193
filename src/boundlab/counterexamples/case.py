"""What the search varies: a population of a few labelled points, a model, n and δ."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from boundlab.counterexamples.samples import multiset_count
from boundlab.data.dataset import Dataset, Ragged, Task, row_norms
from boundlab.data.matrices import numbered
from boundlab.learners.vector import VectorLearner
from boundlab.losses.definition import Loss
from boundlab.losses.registry import make_loss
from boundlab.penalties.base import Penalty
from boundlab.penalties.registry import make_penalty


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """Everything that fixes the distribution of a bound and of its target."""

    points: np.ndarray
    """(m, d)."""
    labels: tuple[tuple[int, ...], ...]
    """Each point's relevant labels, sorted: exactly one in a multi-class task."""
    copies: tuple[int, ...]
    """The points' probabilities are proportional to these, so that a data set can hold the population exactly."""
    c: int
    n: int
    delta: float = 0.05
    task: Task
    loss: str
    base: str | None = None
    k: int | None = None
    lam: float
    p: float = 2.0
    """The index of the ℓ_{2,p} penalty. At 2 it is the Frobenius penalty."""
    steps: int = 0
    """The steps of SGD, or 0 for the exact minimiser."""
    step: str = "paper"
    average: bool = False
    curvature: bool = False

    @property
    def m(self) -> int:
        return len(self.points)

    @property
    def d(self) -> int:
        return self.points.shape[1]

    @cached_property
    def kappa(self) -> float:
        return float(row_norms(self.points).max())

    @cached_property
    def probabilities(self) -> np.ndarray:
        return np.array(self.copies) / sum(self.copies)

    @cached_property
    def loss_function(self) -> Loss:
        return make_loss(self.loss, self.base, self.k).on(self.task)

    @cached_property
    def penalty(self) -> Penalty:
        return make_penalty("frobenius" if self.p == 2 else "l2p", self.lam, self.p)

    @property
    def model(self) -> dict[str, Any]:
        """The entry under `models:` in a study."""
        entry: dict[str, Any] = {"loss": self.loss, "base": self.base, "k": self.k, "lambda": self.lam}
        if self.p != 2:
            entry |= {"penalty": "l2p", "p": self.p}
        if self.steps:
            entry |= {
                "solver": "sgd",
                "passes": self.steps / self.n,
                "step": self.step,
                "average": self.average,
            }
        else:
            entry |= {"solver": "exact", "curvature": self.curvature or None}
        return {key: value for key, value in entry.items() if value is not None}

    @cached_property
    def label_sets(self) -> Ragged:
        values = np.array([label for each in self.labels for label in each], np.int32)
        return Ragged(values, np.cumsum([0, *map(len, self.labels)]))

    @cached_property
    def support(self) -> Dataset:
        """Each point once."""
        y = self.label_sets.values
        if self.task == "multilabel":
            y = sparse.csr_array((np.ones(len(y), np.int8), y, self.label_sets.offsets), (self.m, self.c))
        return Dataset(self.points, y, self.task, numbered(self.c))

    @cached_property
    def learner(self) -> VectorLearner:
        return VectorLearner.model_validate(self.model)

    @property
    def method(self) -> dict[str, Any]:
        """The facts about the solver."""
        if self.steps:
            return {"solver": "sgd", "step": self.step, "steps": self.steps, "averaged": self.average}
        return {"solver": "exact"}

    @property
    def size(self) -> tuple[int, ...]:
        """Of two counterexamples, the one with the lower size is easier to check by hand."""
        outcomes = multiset_count(self.n, self.m) * self.m**self.steps
        return outcomes, self.steps, self.p != 2, self.n, self.c, self.d
