"""One-sided limits on a mean, from the moments of its sample. docs/bounds/one-model.md proves them."""

from typing import NamedTuple

import numpy as np

#: The stakes η of `upper_mean`, and the share of δ that each has.
_STAKES = 0.999 * 2.0 ** -np.arange(12)[:, None]
_SHARES = 1 / (np.arange(1, 13) * np.arange(2, 14))[:, None]
#: The candidates for the limit, as shares of the way from the sample's mean to the top.
_WAYS = 2.0 ** (-np.arange(1, 1000) / 40)


class Moments(NamedTuple):
    """What the limits need to know of a sample."""

    size: int
    mean: float
    variance: float
    largest: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        return cls(len(values), float(values.mean()), float(values.var()), float(values.max()))


def fan(eta: np.ndarray) -> np.ndarray:
    """ψ = −η − ln(1 − η). For 0 ≤ η < 1 and ξ ≥ −1, ln(1 + ηξ) ≥ ηξ − ψξ²."""
    return -eta - np.log1p(-eta)


def upper_mean(sample: Moments, top: float, delta: float) -> float:
    """With probability 1 − δ, an upper limit on the mean of independent values that never pass `top`."""
    room = top - sample.mean
    if room <= 0:
        return top
    rise = room * _WAYS
    bet = _STAKES / (room - rise)
    worst = np.clip(bet * (sample.largest - sample.mean - rise), 1e-4, _STAKES)
    gain = bet * rise - fan(worst) / worst**2 * bet**2 * (sample.variance + rise**2)
    rejected = (_SHARES * np.exp(np.clip(sample.size * gain, -700, 700))).sum(axis=0) * delta >= 1
    return sample.mean + float(rise[rejected].min(initial=room))
