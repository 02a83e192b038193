"""Round limits and ticks for one axis."""

import math

import numpy as np

from boundlab.report.words import power

#: Values beyond this are drawn as off the scale.
LARGEST = 1e100


def drawable(values: np.ndarray, log: bool) -> np.ndarray:
    """Which values have a place on the axis."""
    return (np.abs(values) < LARGEST) & (values > 1 / LARGEST if log else True)


def limits(values: np.ndarray, log: bool, below: float, above: float) -> tuple[float, float]:
    """The range of the drawable values, widened by the fractions `below` and `above`."""
    values = values[drawable(values, log)]
    if not len(values):
        return 0.1, 1.0
    low, high = np.log10([values.min(), values.max()]) if log else (values.min(), values.max())
    least = 0.2 if log else 1e-4 * abs(high) or 1.0
    if high - low < least:
        low, high = (low + high - least) / 2, (low + high + least) / 2
    low, high = low - below * (high - low), high + above * (high - low)
    return (10**low, 10**high) if log else (low, high)


def ticks(low: float, high: float, log: bool, most: int = 6) -> tuple[list[float], list[str]]:
    """Round positions between the limits, and their labels."""
    if log:
        decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        for multiples in ((1,), (1, 3), (1, 2, 5)):
            places = [m * 10.0**e for e in decades for m in multiples if low <= m * 10.0**e <= high]
            if len(places) >= 3:
                if len(places) > most:
                    stride = math.ceil(len(places) / most)
                    places = [place for place in places if round(math.log10(place)) % stride == 0]
                return places, list(map(_power, places)) if places[-1] > 2e4 * places[0] else labels(places)
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(m * unit for m in (1, 2, 5, 10, 20) if m * unit * most >= high - low)
    places = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return places, labels(places)


def at_points(x: np.ndarray, low: float, high: float, log: bool) -> tuple[list[float], list[str]]:
    """The swept values themselves where they are few, short and far enough apart; else round positions."""
    places = np.unique(x[drawable(x, log)])
    texts = [_plain(place) for place in places]
    scale = np.log if log else np.asarray
    gaps = np.diff(scale(places)) / (scale(high) - scale(low))
    widths = np.array([len(text) for text in texts])
    if (
        0 < len(places) <= 8
        and widths.max() <= 7
        and (gaps > 0.016 * (widths[1:] + widths[:-1]) + 0.02).all()
    ):
        return list(places), texts
    found = ticks(low, high, log, most=5 if log else 6)
    return found if log or max(map(len, found[1]), default=0) <= 4 else ticks(low, high, log, most=3)


def labels(places: list[float]) -> list[str]:
    """Decimals if all are short, else powers of ten."""
    if all(place == 0 or 0.999e-3 <= abs(place) < 1e5 for place in places):
        return [_plain(place) for place in places]
    return [_power(place) for place in places]


def _plain(value: float) -> str:
    return np.format_float_positional(value, 7, fractional=False, trim="-").replace("-", "−")


def _power(value: float) -> str:
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.5e}".split("e")
    return power("" if float(mantissa) == 1 else f"{float(mantissa):g}", int(exponent))
