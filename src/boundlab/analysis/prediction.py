"""Does a quantity predict generalization? Three measures of whether it orders the runs as its target does."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from boundlab.tables.identity import Row

#: The sign error compares every run of a cell with every run of another, so it takes this many of each.
_MOST_REPEATS = 100
#: Dziugaite et al. leave out two cells whose weighted pairs count for fewer than this.
_FEWEST_PAIRS = 12


class Runs(NamedTuple):
    """One bound in one cell."""

    settings: dict[str, str]
    """The value of each swept key, as text."""
    repeats: np.ndarray
    values: np.ndarray
    observed: np.ndarray
    n_test: float
    """The size of the test set behind an observed error; otherwise NaN."""


def overall(cells: Sequence[Runs]) -> float:
    """Kendall's τ-b over all runs. NaN if either side is constant."""
    values = np.unique(np.concatenate([cell.values for cell in cells]), return_inverse=True)[1]
    observed = np.unique(np.concatenate([cell.observed for cell in cells]), return_inverse=True)[1]
    both, pairs = values * len(values) + observed, len(values) * (len(values) - 1) / 2
    apart_in_value, apart_in_target, apart_in_either = (
        pairs - _tied_pairs(each) for each in (values, observed, both)
    )
    if not apart_in_value * apart_in_target:
        return math.nan
    lead = apart_in_value + apart_in_target - apart_in_either - 2 * _inversions(observed[np.argsort(both)])
    return lead / math.sqrt(apart_in_value * apart_in_target)


def along_keys(cells: Sequence[Runs]) -> Iterator[Row]:
    """A row for each swept key that varies while all others stay fixed."""
    for key in cells[0].settings:
        lines = defaultdict(list)
        for cell in cells:
            lines[tuple(value for other, value in cell.settings.items() if other != key)].append(cell)
        if varied := [line for line in lines.values() if len(line) > 1]:
            taus = np.concatenate([_taus(line) for line in varied])
            errors = np.concatenate([_sign_errors(line) for line in varied])
            yield {
                "key": key,
                "kendall": taus.mean() if len(taus) else math.nan,
                "sign_error": errors.max() if len(errors) else math.nan,
                "mean_sign_error": errors.mean() if len(errors) else math.nan,
                "environments": len(errors),
            }


def _taus(line: list[Runs]) -> np.ndarray:
    """Jiang et al.'s τ along one key, for each repeat: the mean over pairs of cells of +1, −1, or 0 for a tie."""
    values, observed = _by_repeat(line)
    agreement, pairs = np.zeros((2, values.shape[1]))
    for first in range(len(line) - 1):
        signs = _signs(values[first], values[first + 1 :]) * np.sign(observed[first] - observed[first + 1 :])
        agreement, pairs = agreement + np.nansum(signs, axis=0), pairs + (~np.isnan(signs)).sum(axis=0)
    return agreement[pairs > 0] / pairs[pairs > 0]


def _sign_errors(line: list[Runs]) -> np.ndarray:
    """Dziugaite et al.'s sign error for each two cells: the weighted share of pairs of runs in the wrong order."""
    values, observed = (side[:, :_MOST_REPEATS] for side in _by_repeat(line))
    n_test, errors = np.min([cell.n_test for cell in line]), []
    for first in range(len(line) - 1):
        apart = observed[first, :, None] - observed[first + 1 :, None, :]
        wrong = (1 - _signs(values[first, :, None], values[first + 1 :, None, :]) * np.sign(apart)) / 2
        weights = ~np.isnan(apart) if math.isnan(n_test) else np.nan_to_num(_confidence(apart, n_test))
        total, squares = weights.sum(axis=(1, 2)), (weights * weights).sum(axis=(1, 2))
        kept = (total > 0) & (math.isnan(n_test) | (total**2 >= _FEWEST_PAIRS * squares * (1 - 1e-9)))
        errors.append(np.nansum(weights * wrong, axis=(1, 2))[kept] / total[kept])
    return np.concatenate(errors)


def _confidence(apart: np.ndarray, n_test: float) -> np.ndarray:
    """By how much Hoeffding's chance that two test errors are in their true order exceeds a half."""
    return np.maximum(np.maximum(1 - 2 * np.exp(-n_test * apart**2 / 2), 0) ** 2 - 0.5, 0)


def _by_repeat(line: list[Runs]) -> tuple[np.ndarray, np.ndarray]:
    """(cells, repeats) values and observations, with NaN where a run gave no number."""
    values, observed = np.full((2, len(line), 1 + max(cell.repeats.max() for cell in line)), math.nan)
    for place, cell in enumerate(line):
        values[place, cell.repeats], observed[place, cell.repeats] = cell.values, cell.observed
    return values, observed


def _signs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of first − second, where two infinite values tie."""
    return (first > second).astype(float) - (first < second)


def _tied_pairs(codes: np.ndarray) -> float:
    counts = np.unique(codes, return_counts=True)[1]
    return float(counts @ (counts - 1) / 2)


def _inversions(codes: np.ndarray) -> int:
    """The pairs in which the earlier code is the larger, each counted at the highest bit where they differ."""
    total = 0
    for bit in range(int(codes.max()).bit_length()):
        grouped = codes[np.argsort(codes >> (bit + 1), kind="stable")]
        higher, ones = grouped >> (bit + 1), (grouped >> bit) & 1
        before = np.cumsum(ones) - ones
        total += int((before - before[np.searchsorted(higher, higher)])[ones == 0].sum())
    return total
