"""Each loss straight from its formula, in float64, with no regard for speed."""

import numpy as np
from scipy import sparse, special

from boundlab.losses.registry import make_loss

VARIANTS = [("softmax", None, None), ("top_k", None, 3)] + [
    (name, base, None) for name in ("hinge", "subset", "ranking", "summed") for base in ("hinge", "logistic")
]
LOSSES = [make_loss(*variant) for variant in VARIANTS]
SQUARED_FORMS = [make_loss("squared").on(task) for task in ("regression", "multiclass", "multilabel")]
BASES = {
    "hinge": lambda t: (np.maximum(0, 1 - t), -1.0 * (t < 1)),
    "logistic": lambda t: (np.logaddexp(0, -t), -special.expit(-t)),
}


def label(loss):
    if loss.name == "squared":
        return f"squared-{loss.task}"
    return f"{loss.name}-{loss.base}" if loss.base else loss.name


def random_labels(rng, task, n, c, density=0.3):
    if task == "multiclass":
        return rng.integers(c, size=n, dtype=np.int32)
    if task == "regression":
        return rng.standard_normal((n, c))
    return sparse.csr_array(rng.random((n, c)) < density, dtype=np.float32)


def plain_targets(loss, labels, c):
    relevant = np.isin(np.arange(c), labels)
    return {"regression": labels, "multiclass": 1.0 * relevant, "multilabel": 2.0 * relevant - 1}[loss.task]


def plain_loss(loss, scores, labels):
    """The value and a subgradient. Ties go to the first irrelevant label."""
    h = np.asarray(scores, dtype=np.float64)
    if loss.name == "squared":
        residuals = h - plain_targets(loss, labels, len(h))
        return residuals @ residuals / 2, residuals
    relevant = np.isin(np.arange(len(h)), labels)
    y, gradient = np.where(relevant, 1, -1), np.zeros(len(h))
    if loss.name == "softmax":
        return special.logsumexp(h - h[relevant]), special.softmax(h) - relevant
    if loss.name == "top_k":
        violations = ~relevant + (h - h[relevant])
        top = np.argsort(-violations, kind="stable")[: loss.k]
        gradient[top] = 1 / loss.k
        value = violations[top].mean()
        return max(value, 0), (gradient - relevant) * (value > 0)
    base = BASES[loss.base]
    if loss.name == "summed":
        values, slopes = base(y * h)
        return values.sum(), y * slopes
    if loss.name == "hinge":
        rival = np.argmax(np.where(relevant, -np.inf, h))
        value, slope = base(h[labels[0]] - h[rival])
        gradient[[labels[0], rival]] = slope, -slope
        return value, gradient
    if loss.name == "subset":
        worst = np.lexsort((relevant, y * h))[0]
        value, slope = base(y[worst] * h[worst])
        gradient[worst] = y[worst] * slope
        return value, gradient
    values, slopes = base(h[relevant][:, None] - h[~relevant])
    gradient[relevant], gradient[~relevant] = slopes.sum(axis=1), -slopes.sum(axis=0)
    return values.sum() / max(values.size, 1), gradient / max(values.size, 1)
