"""The order in which every SGD visits its sample."""

from collections.abc import Callable

import numpy as np


def index_stream(n: int, seed: int, replacement: bool = True) -> Callable[[int], np.ndarray]:
    """A function that gives the next so many of `indices`, however they are split between its calls."""
    rng, left = np.random.default_rng(seed), np.empty(0, np.int64)
    if replacement:
        return lambda count: rng.integers(n, size=count)

    def take(count: int) -> np.ndarray:
        nonlocal left
        if count > len(left):
            left = np.concatenate([left, *(rng.permutation(n) for _ in range(len(left), count, n))])
        taken, left = left[:count], left[count:]
        return taken

    return take


def indices(n: int, steps: int, seed: int, replacement: bool = True) -> np.ndarray:
    """(steps,) int64 positions in 0..n−1: i.i.d. uniform, or one random permutation after another.

    A longer run extends a shorter one.
    """
    return index_stream(n, seed, replacement)(steps)


def step_count(passes: float, n: int) -> int:
    """T, the steps in a possibly fractional number of passes: at least one."""
    return max(1, round(passes * n))


def step_sizes(step: str, lam: float, first: int, last: int, steepness: float = 0.0) -> np.ndarray:
    """ηₜ = 1/(λt + a) for t = first..last−1, counted from 1.

    a is 1 for `paper` and 0 for `theory`, or `steepness` if that is more.
    """
    return 1 / (lam * np.arange(first, last) + max({"paper": 1, "theory": 0}[step], steepness))
