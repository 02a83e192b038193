"""Bounds on the expected gap of the regularised minimiser, from what leaving one example out can change."""

import math
from functools import partial
from typing import Any

from scipy.special import exprel

from boundlab.bounds.measures import measure
from boundlab.bounds.registry import VECTOR_TASKS, bound, require
from boundlab.data.dataset import Shape
from boundlab.facts.run import DERIVED, Facts, Run

_on_expected_gap = partial(
    bound,
    target="gap",
    holds="expectation",
    source="derived here",
    page="leave-one-out.md",
    slope_n=-1,
    slope_c=0,
)
_CURVED = "softmax loss; Frobenius penalty; the exact solver; `curvature: true`"


def _seconds(shape: Shape, n: int, entry: dict[str, Any]) -> float:
    from boundlab.bounds.leave_one_out import limits

    return limits.seconds(shape, n, entry.get("curvature", False)) if entry.get("solver") == "exact" else 0.0


@measure(seconds=_seconds)
def left_out(run: Run) -> dict[str, float]:
    """What `limits.leave_one_out` finds, which bounds read as `run.leave_one_out`. Empty where it does not apply."""
    if run.solver != "exact" or run.p != 2 or run.structure is not None:
        return {}
    from boundlab.bounds.leave_one_out import limits

    model = run.model
    fit = limits.Fit(model.W.T, model.gap, model.slopes)
    return limits.leave_one_out(
        run.train.X, run.train.y, model.objective.loss, run.lam, fit, model.settings.curvature
    )


DERIVED["leave_one_out"] = left_out


@_on_expected_gap(
    status="proved",
    label="Leave-one-out",
    assumptions="convex loss; Frobenius penalty; the exact solver",
    tasks=VECTOR_TASKS,
    featured=True,
)
def leave_one_out(run: Facts) -> float:
    """E gap ≤ E[mean min(L₂‖xᵢ‖Dᵢ, ‖gᵢ‖Dᵢ + β‖xᵢ‖²Dᵢ²/2) + return term], with Dᵢ = ‖gᵢ‖/(λn)"""
    return _measured(run, "rise") + _return_term(run, run.leave_one_out["move"])


@_on_expected_gap(status="proved", label="Leave-one-out, curved", assumptions=_CURVED, tasks="multiclass")
def leave_one_out_curved(run: Facts) -> float:
    """E gap ≤ E[mean gᵢᵀH⁻¹gᵢ·tᵢ/(n(1 − ηᵢ)(1 − exp(−tᵢ))) + second-order and return terms]"""
    return _measured(run, "curved_rise") + _return_term(run, run.leave_one_out["curved_move"])


@_on_expected_gap(status="estimate", label="Leave-one-out estimate", assumptions=_CURVED, tasks="multiclass")
def leave_one_out_estimate(run: Facts) -> float:
    """E gap ≈ mean(gᵢᵀH⁻¹gᵢ)/n, with H the Hessian of F_S"""
    return _measured(run, "estimate")


def _measured(run: Facts, key: str) -> float:
    require(run.leave_one_out, "needs the exact solver and the Frobenius penalty")
    require(key in run.leave_one_out, "needs the softmax loss and the model key `curvature: true`")
    return run.leave_one_out[key]


def _return_term(run: Facts, move: float) -> float:
    """In expectation, a limit on R(w) − mean R(wⁱ): what the risk can gain when the example is put back.

    It turns a statement about n − 1 examples into one about these weights. `move` limits the root mean square
    of ‖wⁱ − w‖. A minimum of such terms would not be valid, so the case is chosen without looking at the
    sample.
    """
    measured, stiffness = run.leave_one_out, run.lam * run.n
    if run.smoothness is None or run.smoothness * run.kappa**2 > stiffness:
        return run.lipschitz_2 * run.kappa * measured["mean_move"]
    curvature = run.smoothness * run.kappa**2
    nonlinearity = math.sqrt(0.5)
    if run.loss == "softmax" and 2 * run.kappa**2 <= stiffness:
        stretch = math.sqrt(exprel(math.sqrt(2) * run.kappa * measured["largest_move"]))
        nonlinearity = stretch - 1 / stretch
    error = (nonlinearity + curvature / stiffness) * measured["move"] + measured["residual"] / run.lam
    return stiffness * error**2 / 4 + curvature * move**2 / 2
