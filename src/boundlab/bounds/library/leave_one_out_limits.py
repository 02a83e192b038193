"""How much an example's loss can rise when it is left out of training, from a single fit.

With the Frobenius penalty, let wⁱ minimise F_S − ℓᵢ/n. Every limit here is on ℓᵢ(wⁱ) − ℓᵢ(w) or on ‖wⁱ − w‖
for the weights w that the solver returned, however inexact. docs/bounds/leave-one-out.md derives them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from boundlab.data.dataset import Matrix, Shape, label_sets, row_norms
from boundlab.errors import require
from boundlab.losses.definition import Loss

_BLOCK_ENTRIES = 2**20


class Fit(NamedTuple):
    """The (d, c) weights, their certified gap and, for a loss with kinks, the (n, c) slopes that certify it."""

    weights: np.ndarray
    gap: float
    score_gradients: Any


@dataclass(frozen=True)
class Limits:
    rise: np.ndarray
    """(n,): at least ℓᵢ(wⁱ) − ℓᵢ(w)."""
    move: np.ndarray
    """(n,): at least ‖wⁱ − w‖."""
    mean_move: float
    """At least ‖mean wⁱ − w‖."""
    residual: np.ndarray
    """(d, c): r = λw + mean gᵢ, which is zero at the exact minimiser."""


def seconds(shape: Shape, n: int, curvature: bool) -> float:
    """About how long one call of `leave_one_out` takes."""
    weights = shape.d * shape.c
    curved = 1e-10 * weights**2 * (2 * n + weights) + n * shape.c**2 * (2e-7 + 3e-9 * shape.d)
    return n * shape.c * (1e-9 * shape.nnz / shape.n + 2e-8) + (curved if curvature else 0.0)


def leave_one_out(
    X: Matrix, y: Any, loss: Loss, lam: float, solution: Fit, curvature: bool = False
) -> dict[str, float]:
    """The facts that the leave-one-out bounds read.

    | Key          | Meaning                                                          |
    |--------------|------------------------------------------------------------------|
    | rise         | the mean limit on ℓᵢ(wⁱ) − ℓᵢ(w)                                 |
    | move         | the root mean square of the limits on ‖wⁱ − w‖                   |
    | largest_move | their maximum                                                    |
    | mean_move    | a limit on ‖mean wⁱ − w‖                                         |
    | residual     | ‖∇F_S(w)‖                                                        |
    | curved_rise  | `rise`, using the Hessian H of F_S                               |
    | curved_move  | `move`, using H                                                  |
    | estimate     | mean(gᵢᵀH⁻¹gᵢ)/n, the first-order value of the rise; not a limit |

    The last three need `curvature`, and the softmax loss.
    """
    W = np.asarray(solution.weights, dtype=np.float64)
    plain = plain_limits(X, y, loss, lam, solution)
    facts = {
        "rise": plain.rise.mean(),
        "move": _root_mean_square(plain.move),
        "largest_move": plain.move.max(),
        "mean_move": plain.mean_move,
        "residual": np.linalg.norm(plain.residual),
    }
    if curvature and np.isfinite(facts["rise"]):
        curved, estimates = curved_limits(X, y, loss, lam, W, plain)
        facts |= {
            "curved_rise": curved.rise.mean(),
            "curved_move": _root_mean_square(curved.move),
            "estimate": estimates.mean(),
        }
    return {key: float(value) for key, value in facts.items()}


def plain_limits(X: Matrix, y: Any, loss: Loss, lam: float, solution: Fit) -> Limits:
    """The limits that strong convexity gives for any convex loss.

    gᵢ = xᵢαᵢᵀ is the loss's gradient at w or, for a loss with kinks, comes from the solver's dual point.
    With vᵢ = r − gᵢ/n, wⁱ − w lies within √(‖vᵢ‖²/(4λ²) + ε/λ) of −vᵢ/(2λ), where ε is the dual point's gap.
    """
    W = np.asarray(solution.weights, dtype=np.float64)
    n, c = X.shape[0], W.shape[1]
    smoothness = loss.smoothness(c)
    dual = solution.score_gradients if smoothness is None else None
    slack = 0.0 if dual is None else max(solution.gap, 0.0)

    residual = lam * W
    for _, block, alpha in _score_gradients(X, y, loss, W, dual, c):
        residual += block.T @ (alpha / n)

    norms = row_norms(X)
    g_squared, g_dot_r = np.empty(n), np.empty(n)
    for rows, block, alpha in _score_gradients(X, y, loss, W, dual, c):
        g_squared[rows] = norms[rows] ** 2 * np.einsum("ia,ia->i", alpha, alpha)
        g_dot_r[rows] = np.einsum("ia,ia->i", block @ residual, alpha)

    v_squared = np.maximum(np.vdot(residual, residual) - 2 * g_dot_r / n + g_squared / n**2, 0)
    radius = np.sqrt(v_squared / (2 * lam) ** 2 + slack / lam)
    move = np.sqrt(v_squared) / (2 * lam) + radius
    rise = loss.lipschitz_2(c) * norms * move if np.isfinite(loss.lipschitz_2(c)) else np.full(n, np.inf)
    if smoothness is not None:
        first_order = (g_squared / n - g_dot_r) / (2 * lam) + np.sqrt(g_squared) * radius
        rise = np.minimum(rise, first_order + smoothness * (norms * move) ** 2 / 2)
    mean_v = residual - (residual - lam * W) / n
    return Limits(rise, move, float(np.linalg.norm(mean_v) / (2 * lam) + radius.mean()), residual)


def curved_limits(
    X: Matrix, y: np.ndarray, loss: Loss, lam: float, W: np.ndarray, plain: Limits
) -> tuple[Limits, np.ndarray]:
    """Softmax's limits through the Hessian H of F_S, and the estimates gᵢᵀH⁻¹gᵢ/n, of shape (n,).

    Without example i the Hessian is at least (1 − ηᵢ)H, where ηᵢ is its leverage. Along the way to wⁱ no two
    scores of a training example drift apart by more than tᵢ, so every Hessian stays within a factor e^{±tᵢ}.
    """
    n, (d, c) = X.shape[0], W.shape
    inverse = _inverse(_softmax_hessian(X, y, loss, lam, W))
    residual = plain.residual.T.ravel()
    r_norm = np.sqrt(max(residual @ inverse @ residual, 0))

    # Mᵢ[a, b] = xᵢᵀ·H⁻¹[a, b]·xᵢ is symmetric, so only the blocks with a ≤ b are used.
    first, second = np.triu_indices(c)
    by_pair = inverse.reshape(c, d, c, d)[first, :, second, :].reshape(-1, d)
    g_squared, leverage, reach_squared = np.empty(n), np.empty(n), 0.0
    for rows, block, alpha, p in _softmax_blocks(X, y, loss, W, max(len(by_pair), c * c)):
        M = np.empty((len(block), c, c))
        halfway = (block @ by_pair.T).reshape(len(block), -1, d)
        M[:, first, second] = M[:, second, first] = (halfway @ block[:, :, None])[:, :, 0]
        g_squared[rows] = np.maximum(np.einsum("ia,iab,ib->i", alpha, M, alpha), 0)
        root = (np.eye(c) - p[:, :, None]) * np.sqrt(p)[:, None, :]  # root·rootᵀ = diag(p) − ppᵀ
        leverage[rows] = np.linalg.eigvalsh(root.mT @ M @ root)[:, -1].clip(0) / n
        own = np.einsum("iaa->ia", M)
        reach_squared = max(reach_squared, (own[:, :, None] + own[:, None, :] - 2 * M).max())

    kept = np.maximum(1 - leverage, np.finfo(float).eps)
    newton = (np.sqrt(g_squared) / n + r_norm) / kept
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        drift = np.minimum(
            -np.log1p(-np.minimum(np.sqrt(reach_squared) * newton, 1)),
            np.sqrt(2) * row_norms(X).max() * plain.move,
        ).clip(1e-4)
        step = newton * drift / -np.expm1(-drift)  # at least ‖wⁱ − w‖_H
        rise = np.sqrt(g_squared) * step + (np.expm1(drift) - drift) / drift**2 * n * leverage * step**2
    curved = replace(plain, rise=np.fmin(rise, plain.rise), move=np.fmin(step / np.sqrt(lam), plain.move))
    return curved, g_squared / n


def _softmax_hessian(X: Matrix, y: np.ndarray, loss: Loss, lam: float, W: np.ndarray) -> np.ndarray:
    """λI + mean (diag(p) − ppᵀ) ⊗ xxᵀ, indexed like `W.T.ravel()`."""
    n, (d, c) = X.shape[0], W.shape
    hessian = np.zeros((c * d, c * d))
    by_class = hessian.reshape(c, d, c, d)
    for _, block, _, p in _softmax_blocks(X, y, loss, W, c * d):
        weighted = (p[:, :, None] * block[:, None, :]).reshape(-1, c * d)
        hessian -= weighted.T @ weighted
        by_class[np.arange(c), :, np.arange(c), :] += (weighted.T @ block).reshape(c, d, d)
    hessian /= n
    hessian[np.diag_indices(c * d)] += lam
    return hessian


def _inverse(hessian: np.ndarray) -> np.ndarray:
    """By Cholesky's method, in place. LAPACK takes the transpose without a copy, and fills one triangle."""
    factor, failed = linalg.lapack.dpotrf(hessian.T, lower=True, overwrite_a=True)
    require(not failed, "the Hessian is singular up to rounding")
    triangle = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = triangle.T + triangle
    inverse[np.diag_indices(len(inverse))] /= 2
    return np.ascontiguousarray(inverse)


def _softmax_blocks(
    X: Matrix, y: np.ndarray, loss: Loss, W: np.ndarray, width: int
) -> Iterator[tuple[slice, np.ndarray, np.ndarray, np.ndarray]]:
    """`_score_gradients` with dense inputs, and with the class probabilities."""
    for rows, block, alpha in _score_gradients(X, y, loss, W, None, width):
        p = (alpha + np.eye(W.shape[1])[y[rows]]).clip(0)
        yield rows, _dense(block), alpha, p


def _score_gradients(
    X: Matrix, y: Any, loss: Loss, W: np.ndarray, dual: Any, width: int
) -> Iterator[tuple[slice, Matrix, np.ndarray]]:
    """Blocks of rows, their inputs and αᵢ in float64, sized for work arrays of `width` entries a row."""
    size = max(1, _BLOCK_ENTRIES // max(width, X.size // X.shape[0]))
    for start in range(0, X.shape[0], size):
        rows = slice(start, start + size)
        block = X[rows].astype(np.float64)
        alpha = loss.evaluate(block @ W, label_sets(y[rows]))[1] if dual is None else dual[rows]
        yield rows, block, _dense(alpha).astype(np.float64, copy=False)


def _dense(block: Any) -> np.ndarray:
    return block.toarray() if sparse.issparse(block) else block


def _root_mean_square(values: np.ndarray) -> float:
    return np.sqrt(np.mean(values**2))
