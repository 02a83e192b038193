"""A limit on one model's gap, from adding Gaussian noise to its weights. docs/bounds/one-model.md proves it."""

import math

import numpy as np
from scipy.special import ndtr

from boundlab.bounds.ingredients import euclidean_lipschitz
from boundlab.bounds.library.linear_loss import linear_loss_of, passes, weights_of
from boundlab.bounds.measures import measure
from boundlab.bounds.symbols import OURS, library_bound, typeset
from boundlab.data.dataset import VECTOR_TASKS
from boundlab.errors import require
from boundlab.numerics.chaining import largest_square
from boundlab.numerics.confidence import Moments, fan
from boundlab.runs.run import Run

#: The fixed grids: the noise s = Gt and the room b in units of ℓ₀, the stake η, and the centres m in [0, ℓ₀].
_NOISES = 2.0 ** (1 - np.arange(40) / 3)[:, None]
_ROOMS = 2.0 ** (7 - np.arange(64) / 4)
_STAKES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])[:, None, None]
_CENTRES = 256
_GRID_POINTS = _NOISES.size * _ROOMS.size * _STAKES.size * (_CENTRES + 1)


@measure(seconds=passes(2))
def losses_and_highest(run: Run) -> tuple[Moments, float]:
    """The moments of the training losses, and B."""
    highest = linear_loss_of(run).highest(weights_of(run))
    return Moments.of(run.losses), highest


@library_bound(
    target="gap",
    status="proved",
    holds="probability",
    assumptions="convex Lipschitz loss; a linear model, with any weights",
    label="Smoothing",
    source=f"{OURS}, from PAC-Bayes and Fan's inequality",
    page="one-model.md",
    tasks=VECTOR_TASKS,
    slope_c=0,
    featured=True,
    **typeset(
        r"\text{gap} \le h + C + \frac{\psi v}{\eta b}"
        r" + \frac{b}{\eta n}\left(\frac{\lVert w\rVert^2}{2t^2} + \ln\frac{J}{\delta}\right)",
        {
            "t": "the standard deviation of the noise that is added to each weight",
            "h": "the most that the noise raises an example's mean loss",
            "b": "how far above their centre the losses are clipped",
            "C": "the most that clipping takes from an example's mean loss",
            "v": "a limit on the mean square of the noisy training losses about their centre",
            r"\eta": "a number between 0 and 1",
            r"\psi": "−η − ln(1 − η)",
            "J": "the size of the fixed grid from which t, b, η and the centre are chosen",
        },
    ),
)
def smoothed_gap(run: Run) -> float:
    """gap ≤ h + C + ψv/(ηb) + b·(‖w‖²/(2t²) + ln(J/δ))/(ηn), at the best point of a fixed grid"""
    lipschitz, unit = euclidean_lipschitz(run), run.loss_at_zero
    require(lipschitz > 0 and unit > 0, "needs features and a loss at zero scores that are not zero")
    losses, highest = losses_and_highest(run)
    noise, room = unit * _NOISES, unit * _ROOMS
    rise = noise_cost(run, noise / run.lipschitz_2)
    middle = losses.mean + rise / 2
    centre = unit * np.minimum(np.round(middle / unit * _CENTRES), _CENTRES) / _CENTRES
    square = (np.sqrt(losses.variance + (middle - centre) ** 2) + rise / 2) ** 2 + noise**2
    clear = (centre + room - highest) / noise
    clipped = noise * (np.exp(-(clear**2) / 2) / math.sqrt(2 * math.pi) - clear * ndtr(-clear))
    price = (lipschitz * run.weight_norm / noise) ** 2 / 2 + math.log(_GRID_POINTS / run.delta)
    sampling = (fan(_STAKES) * square / room + room * price / run.n) / _STAKES
    return float((rise + clipped + sampling).min())


def noise_cost(run: Run, deviation: np.ndarray) -> np.ndarray:
    """h: the most that independent Gaussian noise of this size on every score raises a loss's mean."""
    if run.loss == "softmax":
        return deviation**2 / 2
    if run.loss in ("hinge", "top_k"):
        return deviation * math.sqrt(2 * math.log(run.c))
    if run.loss == "ranking":
        return deviation / math.sqrt(math.pi) if run.smoothness is None else deviation**2 / 4
    slope = min(run.lipschitz * math.sqrt(largest_square(run.c)), run.lipschitz_2 * math.sqrt(run.c))
    curved = math.inf if run.smoothness is None else run.smoothness * run.c / 2
    return np.minimum(slope * deviation, curved * deviation**2)
