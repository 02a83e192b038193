"""Orders of growth with no explicit constant. Each is drawn through one observed point, and is no bound."""

import math
from functools import partial

from boundlab.bounds.ingredients import require_strongly_convex
from boundlab.bounds.registry import VECTOR_TASKS, bound, require
from boundlab.bounds.wu import require_sgd
from boundlab.facts.run import Facts

_rate = partial(
    bound, target="gap", status="rate", holds="probability", page="rates.md", tasks=VECTOR_TASKS, slope_n=-1
)
_wu = partial(_rate, assumptions="convex Lipschitz loss; strongly convex penalty", slope_c=0)


def require_linear(run: Facts) -> None:
    require(run.weight_norm >= 0 and run.lipschitz >= 0, "needs a linear model with a Lipschitz loss")


@_wu(target="excess", label="ln³(nc)/n", source="Wu et al. 2021, Tables 1 and B.1")
def wu_rate(run: Facts) -> float:
    """excess = O(ln³(nc)/(σn))"""
    require_strongly_convex(run)
    return math.log(run.n * run.c) ** 3 / (run.sigma * run.n)


@_wu(label="1/n", source="Wu et al. 2021, Figure 3", holds="expectation", featured=True)
def wu_gap_rate(run: Facts) -> float:
    """E gap = O(1/(σn))"""
    require_strongly_convex(run)
    return 1 / (run.sigma * run.n)


@_wu(target="excess", label="1/min(n, T)", source="Wu et al. 2021, Theorem 3", featured=True)
def wu_theorem_3_rate(run: Facts) -> float:
    """excess = Õ(1/(σ·min(n, T)))"""
    require_sgd(run)
    require(run.steps, "needs one step or more")
    return 1 / (run.sigma * min(run.n, run.steps or 0))


@_wu(target="excess", label="ln n/n", source="Klochkov & Zhivotovskiy 2021")
def klochkov_2021(run: Facts) -> float:
    """excess = O(ln n/(σn))"""
    require_strongly_convex(run)
    return math.log(run.n) / (run.sigma * run.n)


@_rate(
    label="√c·ln³n/n",
    source="Li et al. 2018",
    assumptions="smooth loss; low noise, which is not checked",
    tasks="multiclass",
    slope_c=0.5,
)
def li_2018(run: Facts) -> float:
    """gap = O(√c·ln³n/n)"""
    require_linear(run)
    require(run.smoothness is not None, "needs a smooth loss")
    return math.sqrt(run.c) * math.log(run.n) ** 3 / run.n


@_rate(
    label="√c/n",
    source="Li, Liu & Wang 2019",
    assumptions="Lipschitz loss; decaying singular values, which is not checked",
    slope_c=0.5,
)
def li_2019(run: Facts) -> float:
    """gap = O(√c/n)"""
    require_linear(run)
    return math.sqrt(run.c) / run.n


@_rate(
    label="√(c/n)",
    source="Yu et al. 2014",
    assumptions="sub-Gaussian inputs, which is not checked",
    tasks="multilabel",
    slope_n=-0.5,
    slope_c=0.5,
)
def yu_2014(run: Facts) -> float:
    """gap = O(√(c/n))"""
    require_linear(run)
    return math.sqrt(run.c / run.n)
