"""Speed and memory of the Monte Carlo estimator, and the width of softmax's bracket on digits."""

import tracemalloc
from functools import partial

import numpy as np
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

import boundlab
from benchmarks.timing import best_seconds, matmul_rate, table
from boundlab.complexity.estimation import conclude
from boundlab.complexity.spec import ComplexitySpec
from boundlab.data.dataset import Dataset
from boundlab.learners.base import Minimum
from boundlab.losses.registry import make_loss
from boundlab.penalties.registry import make_penalty
from boundlab.solvers.exact import minimise

#: n, d, c and the number of draws.
SHAPES = {
    "digits": (1797, 64, 10, 10_000),
    "ALOI": (10_000, 128, 1000, 16),
    "CIFAR10": (10_000, 3072, 10, 200),
}


def numpy_loop(X: np.ndarray, c: int, draws: int) -> float:
    """The same estimate, one draw at a time, in the same precision."""
    rng, signs = np.random.default_rng(0), np.array([-1, 1], X.dtype)
    return float(np.mean([np.linalg.norm(X.T @ rng.choice(signs, (len(X), c))) for _ in range(draws)])) / len(
        X
    )


def speed() -> list[dict[str, object]]:
    """Whole calls of `boundlab.rademacher`, checks and interval included, at 2ndc operations a draw.

    The machine's speed drifts, so the product and the estimate take turns, and each has its best.
    """
    rows: list[dict[str, object]] = []
    for dtype in (np.float32, np.float64):
        for name, (n, d, c, draws) in SHAPES.items():
            X, few = np.random.default_rng(0).random((n, d)).astype(dtype), max(2, draws // 20)
            estimate = partial(boundlab.rademacher, X, c, draws=draws, random_state=0)
            rates, times = zip(*((matmul_rate(dtype), best_seconds(estimate)) for _ in range(3)), strict=True)
            peak, ours = max(rates), min(times) / draws
            loop = best_seconds(partial(numpy_loop, X, c, few)) / few
            rows.append(
                {
                    "Shape (n, d, c)": f"{name} ({n}, {d}, {c})",
                    "Type": dtype.__name__,
                    "Draws": draws,
                    "GFLOP/s": f"{2 * n * d * c / ours / 1e9:.0f}",
                    "Of the matmul rate": f"{2 * n * d * c / ours / peak:.2f} of {peak / 1e9:.0f}",
                    "Against the loop": f"{loop / ours:.1f}×",
                }
            )
    return rows


def memory() -> list[dict[str, object]]:
    n, d, c, _ = SHAPES["digits"]
    X, rows = np.random.default_rng(0).random((n, d), np.float32), []
    for draws in (100, 1000, 10_000, 100_000):
        tracemalloc.start()
        boundlab.rademacher(X, c, draws=draws, random_state=0)
        rows.append({"Draws": draws, "Peak MB": f"{tracemalloc.get_traced_memory()[1] / 1e6:.2f}"})
        tracemalloc.stop()
    return rows  # type: ignore[return-value]


def bracket() -> list[dict[str, object]]:
    """The level set Λ = 0.01 at λ = 0.01, on 1,000 images drawn with replacement; δ = 0.01, 128 draws."""
    images, y = load_digits(return_X_y=True)
    model = {"loss": "softmax", "lambda": 0.01}
    spec = ComplexitySpec.model_validate({"class": "loss", "level": 0.01, "draws": 128, "starts": 1})
    sample, rows = np.random.default_rng(0).integers(len(y), size=1000), []
    for name, X in {"unit": images, "centred, unit": images - images.mean(axis=1, keepdims=True)}.items():
        X = X / np.linalg.norm(X, axis=1, keepdims=True)
        data = Dataset(X, y.astype(np.int32), "multiclass", tuple("0123456789"))
        best = minimise(X, data.y, 10, make_loss("softmax"), make_penalty("frobenius", 0.01))
        minimum = Minimum(best.weights, best.objective, best.gap)
        (found,) = conclude(spec.resolved(model), data, sample, 0, 0.01, minimum=minimum).classes
        numbers = {"lower": found.lower, "estimate": found.estimate} | found.details
        rows.append(
            {"Images": name}
            | {key: f"{value:.3g}" for key, value in numbers.items()}
            | {"upper/lower": f"{found.upper / found.lower:.2f}"}
        )
    return rows  # type: ignore[return-value]


def main() -> None:
    with threadpool_limits(1):
        for rows in (speed, memory, bracket):
            print(table(rows()), end="\n\n")


if __name__ == "__main__":
    main()
