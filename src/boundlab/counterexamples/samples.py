"""Every sample of n draws from m points, with its probability."""

import itertools
import math
from functools import lru_cache

import numpy as np
from scipy.special import gammaln


def multiset_count(n: int, m: int) -> int:
    return math.comb(n + m - 1, m - 1)


def multisets(n: int, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (S, m) counts of how often each point is drawn, and their (S,) multinomial probabilities."""
    counts, log_ways = _table(n, len(probabilities))
    return counts, np.exp(log_ways + counts @ np.log(probabilities))


def chance_error(n: int, probabilities: np.ndarray) -> float:
    """A limit on the relative rounding error of those probabilities, whose logarithms are sums of large terms."""
    return 8 * float(np.finfo(float).eps) * (8 + n * (2 * math.log(n + 1) - math.log(probabilities.min())))


@lru_cache(maxsize=32)
def sequences(length: int, m: int) -> np.ndarray:
    """(m^length, length): every sequence of points."""
    return np.array(list(itertools.product(range(m), repeat=length)))


@lru_cache(maxsize=256)
def _table(n: int, m: int) -> tuple[np.ndarray, np.ndarray]:
    """Neighbouring rows mostly differ by one example."""
    counts = np.array([[n]])
    for _ in range(m - 1):
        choices = counts[:, -1] + 1
        counts = np.repeat(counts, choices, axis=0)
        moved = np.arange(len(counts)) - np.repeat(np.cumsum(choices) - choices, choices)
        counts = np.column_stack([counts[:, :-1], counts[:, -1] - moved, moved])
    return counts, gammaln(n + 1) - gammaln(counts + 1).sum(axis=1)
