"""What a bound gave on each run, and the row of bounds.csv that sums up a cell's runs.

A row also has `per_run`, the columns of its rows in the table of values. If runs may share units, its entry `units`
gives the unit of every run of the cell, by repeat.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boundlab.bounds.ceilings import NO_CEILING
from boundlab.bounds.declaration import CLAIMS, Bound
from boundlab.bounds.targets import ROUNDING, Seen
from boundlab.runs.run import Price
from boundlab.tables.identity import Row


class Declared(NamedTuple):
    """What the tables need of a bound's declaration. All but `allows` are columns."""

    bound: str
    target: str
    metric: str | None
    status: str
    holds: str
    scaled: bool
    claimed_slope_n: float | None
    claimed_slope_c: float | None
    allows: tuple[str, ...]

    @classmethod
    def of(cls, bound: Bound) -> "Declared":
        claim = (bound.name, bound.target, bound.metric, bound.status, bound.holds)
        return cls(*claim, bound.scaled, bound.slope_n, bound.slope_c, bound.allows)


class Basis(NamedTuple):
    """What a bound's value rests on."""

    price: Price = Price()
    predictor: str | None = None
    read_d: bool = False
    whole_data: tuple[str, ...] = ()
    """The facts that it read which are taken over the whole data set."""
    promised: tuple[str, ...] = ()
    """The facts that it read which rest on the learner's word."""


class Number(NamedTuple):
    """A bound's value on one run or one group, beside its target."""

    value: float
    seen: Seen
    trivial: float
    chosen: str = ""
    """The point of its grid that gave the value."""
    grid_edge: bool = False
    constant: float | None = None
    """Its value on every sample, if it read nothing of this one."""
    ceiling: float | str = NO_CEILING
    """A number that it exceeds on no sample, or why none is known."""
    basis: Basis = Basis()


class Outcome(NamedTuple):
    """One bound on one run or one group. With neither a number nor a reason, training diverged."""

    declared: Declared
    repeat: int
    unit: int | None
    number: Number | None = None
    declined: str | None = None


class Remarks(NamedTuple):
    """All of an outcome that is not in its row of `Outcomes.numbers`. Most runs of a cell have the same."""

    spoke: bool = False
    declined: str | None = None
    chosen: str = ""
    grid_edge: bool = False
    no_ceiling: str | None = None
    inexact: str | None = None
    n_test: int | None = None
    basis: Basis = Basis()


_NUMBERS = (
    "value",
    "trivial",
    "constant",
    "ceiling",
    "observed",
    "train",
    "scored",
    "floor",
    "violating",
    "chance",
)
_NO_UNIT = -1


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One bound on some runs of a cell, as arrays with a row for each run, which are quick to store and to join."""

    declared: Declared
    repeats: np.ndarray
    units: np.ndarray
    numbers: np.ndarray
    """Its columns are `_NUMBERS`, with NaN for one that is absent."""
    kinds: np.ndarray
    """Positions in `remarks`."""
    remarks: tuple[Remarks, ...]


def gathered(outcomes: Iterable[Outcome]) -> list[Outcomes]:
    """The outcomes of one cell, bound by bound."""
    by_bound = defaultdict(list)
    for outcome in outcomes:
        by_bound[outcome.declared.bound].append(outcome)
    return list(map(_as_arrays, by_bound.values()))


def bound_rows(parts: Iterable[Outcomes]) -> list[Row]:
    """Each bound's row of bounds.csv, but for the name of the cell. An outcome given twice counts once."""
    by_bound = defaultdict(list)
    for part in parts:
        by_bound[part.declared.bound].append(part)
    return [_bound_row(_joined(same)) for same in by_bound.values()]


def _as_arrays(outcomes: Sequence[Outcome]) -> Outcomes:
    places: dict[tuple[Any, ...], int] = {}
    kinds, spoken, rows = [], [], []
    for position, (_, _, _, number, declined) in enumerate(outcomes):
        remarks: tuple[Any, ...] = (False, declined)
        if number is not None:
            value, seen, trivial, chosen, grid_edge, constant, ceiling, basis = number
            no_ceiling = ceiling if isinstance(ceiling, str) else None
            remarks = (True, None, chosen, grid_edge, no_ceiling, seen.inexact, seen.n_test, basis)
            spoken.append(position)
            rows.append((value, trivial, constant, None if no_ceiling else ceiling, *seen[:6]))
        kinds.append(places.setdefault(remarks, len(places)))
    numbers = np.full((len(outcomes), len(_NUMBERS)), math.nan)
    numbers[spoken] = np.array(rows, float).reshape(-1, len(_NUMBERS))
    repeats = np.array([each.repeat for each in outcomes])
    units = np.array([_NO_UNIT if each.unit is None else each.unit for each in outcomes])
    distinct = tuple(Remarks(*each) for each in places)
    return Outcomes(outcomes[0].declared, repeats, units, numbers, np.array(kinds), distinct)


def _joined(parts: Sequence[Outcomes]) -> Outcomes:
    """In the order of the repeats, each of which is taken once."""
    places: dict[Remarks, int] = {}
    kinds = [
        np.array([places.setdefault(each, len(places)) for each in part.remarks])[part.kinds]
        for part in parts
    ]
    repeats, chosen = np.unique(np.concatenate([part.repeats for part in parts]), return_index=True)
    units = np.concatenate([part.units for part in parts])[chosen]
    numbers = np.concatenate([part.numbers for part in parts])[chosen]
    return Outcomes(parts[0].declared, repeats, units, numbers, np.concatenate(kinds)[chosen], tuple(places))


def _bound_row(outcomes: Outcomes) -> Row:
    """Every mean is over the runs on which the bound gave a number."""
    declared = outcomes.declared
    counts = {outcomes.remarks[kind]: count for kind, count in Counter(outcomes.kinds.tolist()).items()}
    said = {remarks: count for remarks, count in counts.items() if remarks.spoke}
    reasons = {remarks.declined: count for remarks, count in counts.items() if remarks.declined}
    spoken = np.array([each.spoke for each in outcomes.remarks])[outcomes.kinds]
    numbers = dict(zip(_NUMBERS, outcomes.numbers[spoken].T, strict=True))
    every_unit = np.where(outcomes.units == _NO_UNIT, outcomes.repeats, outcomes.units)
    distinct, units = np.unique(every_unit[spoken], return_inverse=True)

    row: Row = dict.fromkeys(("value", "observed", "vacuous", "violations", "skipped"))
    row |= {key: value for key, value in declared._asdict().items() if key != "allows"}
    row |= {"repeats": len(distinct), "runs": len(units), "declined": sum(reasons.values())}
    row["diverged"] = len(spoken) - row["runs"] - row["declined"]
    row["per_run"] = {"repeat": outcomes.repeats[spoken]}
    row["per_run"] |= {key: numbers[key].copy() for key in ("value", "observed", "scored")}
    if (outcomes.units != _NO_UNIT).any():
        row["per_run"]["units"] = dict(zip(outcomes.repeats.tolist(), every_unit.tolist(), strict=True))
    if not said:
        return row | {"skipped": next(iter(reasons), "every run diverged")}

    values, observed = numbers["value"], numbers["observed"]
    with np.errstate(invalid="ignore", over="ignore"):
        row |= {
            "value": _mean(values),
            "value_std": _deviation(values, units),
            "observed": _mean(observed),
            "observed_std": _deviation(observed, units),
            "slack_std": _deviation(values - observed, units),
            "train": _mean(numbers["train"]),
            "trivial": _mean(numbers["trivial"]),
        }
    row |= _of_remarks(said)
    if declared.status in CLAIMS:
        row["vacuous"] = row["value"] >= (math.inf if row["trivial"] is None else row["trivial"])
        if row["observed"] is not None and (
            declared.holds == "probability" or declared.target == "complexity"
        ):
            row["violations"] = int((numbers["violating"] > values).sum())
        row |= _for_an_exact_test(declared, numbers, list(said))
    return row


def _of_remarks(said: Mapping[Remarks, int]) -> Row:
    """`said` counts the runs that gave a number, in order of first appearance."""
    row: Row = {key: max(getattr(each.basis.price, key) for each in said) for key in Price._fields}
    row["predictor"] = next(iter(said)).basis.predictor
    for key in ("whole_data", "promised"):
        row[key] = " ".join(sorted({name for each in said for name in getattr(each.basis, key)})) or None
    if all(sizes := [each.n_test or 0 for each in said]):
        row["n_test"] = min(sizes)
    if any(each.chosen for each in said):
        choices: Counter[tuple[str, bool]] = Counter()
        for each, count in said.items():
            choices[each.chosen, each.grid_edge] += count
        row["chosen"], row["grid_edge"] = choices.most_common(1)[0][0]
    return row


def _for_an_exact_test(declared: Declared, numbers: Mapping[str, np.ndarray], said: Sequence[Remarks]) -> Row:
    """What one needs to know beyond the values, or `inexact`: why there can be none."""
    row: Row = {"chance": float(numbers["chance"].max()) or None}
    if reasons := [each.inexact for each in said if each.inexact]:
        return row | {"inexact": reasons[0]}
    if declared.holds == "probability":
        return row
    ceiling = _ceiling(numbers, said)
    if isinstance(ceiling, str):
        return row | {"inexact": ceiling}
    return row | {"floor": float(numbers["floor"].min()), "ceiling": ceiling}


def _ceiling(numbers: Mapping[str, np.ndarray], said: Sequence[Remarks]) -> float | str:
    constants = numbers["constant"]
    if (constants == constants[0]).all():
        return float(constants[0])
    if reasons := [each.no_ceiling for each in said if each.no_ceiling]:
        return reasons[0]
    ceiling = float(numbers["ceiling"].max())
    if numbers["value"].max() > ceiling + ROUNDING * abs(ceiling):
        return "it exceeds its own ceiling; correct `ceiling=`"
    return ceiling


def _mean(values: np.ndarray) -> float | None:
    mean = float(values.mean())
    return None if math.isnan(mean) else mean


def _deviation(values: np.ndarray, units: np.ndarray) -> float | None:
    """The sample deviation of the units' means; taken about the first value, so that a constant has exactly none."""
    means = np.bincount(units, values - values[0]) / np.bincount(units)
    deviation = float(means.std(ddof=1)) if len(means) > 1 else math.nan
    return deviation if math.isfinite(deviation) else None
