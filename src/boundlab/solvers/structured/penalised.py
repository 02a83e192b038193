"""Minimise the mean loss plus (λ/2)‖w‖²."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from boundlab.solvers.sampling_order import indices, step_sizes
from boundlab.solvers.structured.problem import Problem
from boundlab.solvers.structured.steps import sum_gradients

_EXACT_GAP = 1e-10
_EXACT_ITERATIONS = 5000


def sgd(
    problem: Problem,
    lam: float,
    step: str,
    step_size: float,
    checkpoints: Sequence[int],
    seed: int,
    average: bool = False,
) -> Iterator[np.ndarray]:
    """The weights after each ascending number of steps, with ηₜ = 1/(λt + 1/step_size), or 1/(λt) under `theory`.

    As in `solvers.sgd`, iterate t is −ηₜ times the sum of the gradients so far, and the mean iterate follows from a
    second sum. Once a loss has overflowed, the weights are NaN.
    """
    order = indices(problem.n, checkpoints[-1], seed)
    sizes = np.append(0, step_size * step_sizes(step, lam * step_size, 1, len(order) + 1))
    elapsed, sums, done, losses = np.cumsum(sizes), problem.zeros(1 + average), 0, 0.0
    for steps in checkpoints:
        gains = np.array([np.ones(steps - done), elapsed[done:steps]][: len(sums)])
        losses += problem.run(sum_gradients, order[done:steps], sums[0], -sizes[done:steps], sums, gains)
        done, scale = steps, float((elapsed if average else sizes)[steps])
        with np.errstate(over="ignore", invalid="ignore"):
            weights = problem.unpadded(sums[0]) * (-scale if math.isfinite(losses) else math.nan)
            if average:
                weights = (weights + problem.unpadded(sums[1])) / steps
        yield weights


def certify(problem: Problem, lam: float, weights: np.ndarray) -> tuple[float, np.ndarray, float]:
    """The objective, its subgradient g, and ‖g‖²/(2λ), which is at least the distance to the minimum."""
    loss, gradient = problem.gradient(weights)
    weights = weights.astype(np.float64)
    gradient = gradient + lam * weights
    objective = loss + lam / 2 * float(np.vdot(weights, weights))
    return objective, gradient, min(float(np.vdot(gradient, gradient)) / (2 * lam), objective)


def minimise(
    problem: Problem, lam: float, start: np.ndarray | None = None
) -> tuple[np.ndarray, float, float]:
    """The minimiser of a smooth loss by L-BFGS, with its objective and certified gap."""
    from scipy import optimize

    shape, gap = (problem.rows, problem.c), math.inf

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal gap
        value, gradient, gap = certify(problem, lam, flat.reshape(shape))
        return value, gradient.ravel()

    def stop_when_certified(_flat: np.ndarray) -> None:
        if gap <= _EXACT_GAP:
            raise StopIteration

    options = {"maxiter": _EXACT_ITERATIONS, "ftol": 0, "gtol": 0}
    start = np.zeros(math.prod(shape)) if start is None else start.ravel()
    found = optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", callback=stop_when_certified, options=options
    )
    return found.x.reshape(shape), objective(found.x)[0], gap
