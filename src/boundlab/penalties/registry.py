"""Penalties by name."""

import math

from boundlab.errors import InputError
from boundlab.penalties.base import Penalty
from boundlab.penalties.entropy import Entropy
from boundlab.penalties.norms import Norm
from boundlab.penalties.squared_norm import SquaredNorm

PENALTIES = ("frobenius", "l2p", "schatten", "entropy")


def make_penalty(name: str, lam: float, p: float = 2.0) -> Penalty:
    """The penalty `name` with weight λ. Only l2p and schatten take an index, 1 < p ≤ 2."""
    if name not in PENALTIES:
        raise InputError(f"penalty: {name!r} is not one of {', '.join(PENALTIES)}")
    if not 0 < lam < math.inf:
        raise InputError(f"lambda: must be positive and finite, not {lam}")
    if name in ("frobenius", "entropy") and p != 2:
        raise InputError(f"p: the {name} penalty takes no index; l2p and schatten do")
    if not 1 < p <= 2:
        raise InputError(f"p: the {name} penalty is strongly convex only for 1 < p ≤ 2, not {p}")
    if name == "entropy":
        return Entropy(name, float(lam), Norm("lp", 1.0))
    return SquaredNorm(name, float(lam), Norm(name, float(p)))
