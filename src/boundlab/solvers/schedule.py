"""A model's keys for SGD, and the limit that keeps its steps short enough for a loss that is not Lipschitz."""

import math
from dataclasses import dataclass

import numpy as np

from boundlab.data.dataset import Matrix, row_norms
from boundlab.losses.definition import Loss
from boundlab.solvers.sampling_order import step_count


@dataclass(frozen=True)
class Schedule:
    """docs/losses.md describes the keys."""

    step: str = "paper"
    average: bool = False
    momentum: float = 0.0
    batch_size: int = 1
    replacement: bool = True

    def batch(self, n: int) -> int:
        """The examples in a step, which are never more than the sample has."""
        return min(self.batch_size, n)

    def steps(self, passes: float, n: int) -> int:
        """T, the steps in so many passes over n examples."""
        return step_count(passes / self.batch(n), n)


def steepness(X: Matrix, rows: np.ndarray, c: int, loss: Loss) -> float:
    """βκ² on these rows, or 0 if the loss is Lipschitz. A step above 2/(βκ²) can make such a loss grow without end."""
    smoothness = loss.smoothness(c)
    if smoothness is None or math.isfinite(loss.lipschitz_2(c)):
        return 0.0
    return smoothness * float(np.square(row_norms(X[rows]).max()))
