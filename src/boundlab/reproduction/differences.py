"""Where stored tables differ from the same tables computed again."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from boundlab.errors import InputError
from boundlab.tables import migrations
from boundlab.tables.files import read_provenance, read_table
from boundlab.tables.frames import swept_columns
from boundlab.tables.schema import CELL, FILES, FORMAT, OF_SERIES, SERIES

#: The share of a quantity's size by which it may differ between kinds of machine; see `_allowance`.
TOLERANCE = 1e-3
#: What was computed from numbers of about 1 in single precision is known no better than this times the tolerance.
_RESOLUTION = 1e-3
#: The tables that depend on every cell, and on which side of a threshold each number falls.
SUMMARIES = ("audit", *OF_SERIES)
#: What a bound claims. If boundlab has changed one of these, the bound's value may have changed with it.
_CLAIM = ("formula", "assumptions", "status", "target", "holds", "metric")
#: Bounds whose values changed in format 3, under the same claim.
_REVISED_IN_3 = ("holdout_hamming", "holdout_tokens", "pac_bayes_hamming")
#: These say how a number came about, and can jump while it stays as it is.
_REMARKS = ("chosen", "grid_edge", "untested", "inexact")
#: A spread is known no better than the numbers that it is the spread of.
_SPREAD_OF = {
    "value_std": ["value"],
    "observed_std": ["observed"],
    "slack_std": ["value", "observed"],
    "stderr": ["estimate"],
}
_MOST_SHOWN = 5

Provenance = dict[str, Any]


@dataclass
class Verdict:
    """`problems` is empty if the results stand. `notes` say what was compared, how strictly, and what was not."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, folder: str, problems: list[str], notes: list[str]) -> None:
        """Each problem starts with the name of a file in `folder`."""
        self.problems += [f"{folder}/{problem}" for problem in problems]
        self.notes += [f"{folder}: {note}" for note in notes]


class Leeway(NamedTuple):
    """What decides how far a stored number may lie from the recomputed one; see `_allowance`."""

    tolerance: float
    tested: pd.Series | None = None
    """The fewest test examples of each experiment."""
    moved: pd.DataFrame | None = None
    """How far a stricter solver moves the recomputed numbers, under their rows' index."""


def has_other_code(old: Provenance, new: Provenance) -> bool:
    return (old["format"], old.get("code", {}).get("digest")) != (
        new["format"],
        new.get("code", {}).get("digest"),
    )


def other_machine(old: Provenance, new: Provenance) -> list[str]:
    """What differs that decides how numbers are rounded."""
    return [key for key in ("cpus", "libraries") if old.get(key) != new.get(key)]


def exact_models(provenance: Provenance) -> list[str]:
    """The models of the exact solver whose tolerance can be set, which a structured model's cannot."""
    models = provenance.get("models", {})
    return [name for name, model in models.items() if model.get("solver") == "exact" and "tolerance" in model]


def compare(
    stored: Path,
    fresh: Path,
    tolerance: float | None,
    *,
    whole: bool,
    random: Collection[str] = (),
    stricter: Path | None = None,
) -> tuple[list[str], list[str]]:
    """The problems of the stored tables, and notes on the comparison. Unless `whole`, `fresh` has only some cells.

    `random` names the users' bounds that draw random numbers. `stricter` has the cells of `fresh` from a more accurate
    exact solver, and a stored number may differ by as much again as that moves it.
    """
    old, new = read_provenance(stored), read_provenance(fresh)
    machine = other_machine(old, new)
    earlier = _EarlierVersion(old, new, random) if has_other_code(old, new) else None
    other = [*machine, "code"] if earlier else machine
    if tolerance is None:
        tolerance = TOLERANCE if other else 0.0
    problems, counts, unsteady = [], [], []
    evaluated = read_table(fresh, "bounds", new)
    tested = evaluated.groupby("experiment")["n_test"].min()
    for name, file in FILES.items():
        if (name in SUMMARIES and (tolerance or earlier or not whole)) or not (stored / file).exists():
            continue  # a reference holds only some of the tables
        before, after = read_table(stored, name, old), read_table(fresh, name, new)
        moved = _moved(after, read_table(stricter, name), new) if stricter else None
        leeway = Leeway(tolerance, tested, moved)
        if not whole:
            before, after = _sampled(before, after, new)
        if earlier:
            found, compared = earlier.differences(name, before, after, leeway)
        else:
            found, compared = differences(before, after, leeway), len(before)
        problems += [f"{file}{each}" for each in found]
        if name == "runs" and found and machine and len(before) == len(after):
            cells = islice(_unsteady_cells(before, after, new, tolerance), _MOST_SHOWN)
            unsteady = [f"{file}{each}" for each in cells]
        if compared:
            counts.append(f"{compared:,} rows of {file}")
    if not earlier:
        used = set(evaluated["bound"])
        problems += [
            f"provenance.json does not declare {bound['name']} as its code does"
            for bound in old["bounds"]
            if bound["name"] in used and bound not in new["bounds"]
        ]
    if unsteady:
        problems.append(
            f"{FILES['runs']} comes from other {' and '.join(machine)}, which round differently. Training can amplify "
            "that, as it does for a network, so a difference in these cells need not be a mistake:"
        )
        problems += unsteady
    improved = earlier.notes() if earlier else []
    if not (counts or problems):
        raise InputError(" ".join([f"{stored} holds no row that can be compared.", *improved]))
    how = f"to within {tolerance:.2g} of each quantity's size" if tolerance else "digit for digit"
    why = f", since they come from other {' and '.join(other)}" if other and tolerance else ""
    solver = (
        "the exact solver can stop elsewhere on another machine, so a number of its models could also differ by as "
        "much as a stricter solver moves it."
    )
    return problems, [f"compared {', '.join(counts)} {how}{why}.", *([solver] if stricter else []), *improved]


def _moved(table: pd.DataFrame, stricter: pd.DataFrame, new: Provenance) -> pd.DataFrame:
    """How far each number of an exact model is from that in `stricter`, at most over the repeats of its cell."""

    def named(rows: pd.DataFrame, *more: str) -> pd.Series:
        return _names(rows, [*_naming_columns(rows, new), *(each for each in more if each in rows)])

    def numbers(rows: pd.DataFrame) -> pd.DataFrame:
        names = named(rows, "bound", "repeat")
        return rows.select_dtypes("number").set_axis([names, names.groupby(names).cumcount()])

    table = table[table["model"].isin(exact_models(new))]
    own = numbers(table)
    change = (own - numbers(stricter).reindex_like(own)).abs().set_axis(table.index)
    return change.where(np.isfinite(change), 0).groupby(named(table, "bound")).transform("max")


def _unsteady_cells(
    before: pd.DataFrame, after: pd.DataFrame, new: Provenance, tolerance: float
) -> Iterator[str]:
    """For each cell whose training ended elsewhere, figures to judge that by. An exact minimiser stays where it is."""
    iterative = set(new.get("models", ())).difference(exact_models(new))
    names = _names(after, _naming_columns(after, new))
    for rows in names.groupby(names, sort=False).indices.values():
        stored, again = (table.iloc[rows][["model", "repeat", "test_objective"]] for table in (before, after))
        if (model := again["model"].iloc[0]) in iterative and differences(stored, again, Leeway(tolerance)):
            then, now = stored["test_objective"], again["test_objective"]
            spread = f"; the repeats' standard deviation is {now.std():.2g}" if len(rows) > 1 else ""
            yield (
                f", from line {stored.index[0] + 2}: the mean test_objective of “{model}” is {then.mean():.4g}, "
                f"and recomputing gives {now.mean():.4g}{spread}"
            )


class _EarlierVersion:
    """Compares the tables of another version of boundlab, and names what has been improved since."""

    def __init__(self, old: Provenance, new: Provenance, random: Collection[str]) -> None:
        self._old, self._new = old, new
        self._random = random if old["format"] < 3 else ()
        self._redrawn: set[str] = set()
        self._revised: set[str] = set()
        self._silenced: dict[str, set[str]] = {}

    def differences(
        self, name: str, before: pd.DataFrame, after: pd.DataFrame, leeway: Leeway
    ) -> tuple[list[str], int]:
        """The differences that no improvement accounts for, and the number of rows that were compared."""
        redefined = migrations.redefined(self._old["format"], name)
        if name == "caveats" and redefined:
            return [], 0
        # Later code may add columns, and reword the reason for which a bound declines.
        columns = [
            each
            for each in before
            if each not in redefined and (each in SERIES or before[each].notna().any())
        ]
        if "bound" not in before:
            return differences(before[columns], after.reindex(columns=columns), leeway), len(before)
        columns = [each for each in columns if each not in ("bound", "skipped")]
        found, compared = [], 0
        for bound, rows in before.groupby("bound"):
            again = after[after["bound"] == self._declared_now(str(bound)).get("name")]
            declined = self._declined_now(name, str(bound), rows, again)
            rows, again = (table[~_names(table, list(SERIES)).isin(declined)] for table in (rows, again))
            again = again[_names(again, list(SERIES)).isin(set(_names(rows, list(SERIES))))]
            differing = differences(rows[columns], again.reindex(columns=columns), leeway)
            if name == "bounds" and not differing:
                differing = _other_observations(rows, again, leeway)
            if differing and self._was_revised(str(bound)):
                self._revised.add(str(bound))
            elif differing and bound in self._random:
                self._redrawn.add(str(bound))
            else:
                found += [f"{each} ({bound})" for each in differing]
                compared += len(rows)
        return found, compared

    def _declined_now(self, name: str, bound: str, rows: pd.DataFrame, again: pd.DataFrame) -> set[str]:
        """The series in which the bound gave a number, and now declines because the data breaks an assumption."""
        if name == "bounds":
            silent = again[again["value"].isna() & again["caveats"].notna()]
            spoke = set(_names(rows[rows["value"].notna()], list(SERIES)))
            self._silenced[bound] = spoke.intersection(_names(silent, list(SERIES)))
        return self._silenced.get(bound, set())

    def _declared_now(self, bound: str) -> Provenance:
        declared = {each["name"]: each for each in self._new["bounds"]}
        return declared.get(bound) or declared.get(migrations.RENAMED_BOUNDS.get(bound), {})

    def _was_revised(self, bound: str) -> bool:
        then: dict[str, Any] = next((each for each in self._old["bounds"] if each["name"] == bound), {})
        now = self._declared_now(bound)
        if not now.get("built_in"):
            return False
        known = self._old["format"] < 3 and bound in _REVISED_IN_3
        return known or any(then.get(key) != now[key] for key in _CLAIM)

    def notes(self) -> list[str]:
        notes = [
            f"the runs were repeated as they were made, but boundlab has since improved: {what}."
            for what in _redesigned(self._old)
        ]
        if self._revised:
            revised = ", ".join(sorted(self._revised))
            notes.append(f"boundlab has since improved {revised}, so their stored values are not confirmed.")
        if self._redrawn:
            notes.append(
                "boundlab has since improved the random numbers that a bound draws, which were the learner's own, so "
                f"the stored values of {', '.join(sorted(self._redrawn))} are not confirmed."
            )
        if silenced := ", ".join(sorted(bound for bound, series in self._silenced.items() if series)):
            notes.append(
                f"boundlab now finds that some of the data breaks an assumption of {silenced}, and gives no number "
                "there. Do not rely on the stored ones."
            )
        if self._old["format"] < FORMAT:
            notes.append(
                "boundlab has since improved the audit, the ranking and the test for vacuous bounds, "
                "so these were not compared. Run the study again for today's verdicts."
            )
        return notes


def _other_observations(old: pd.DataFrame, new: pd.DataFrame, leeway: Leeway) -> list[str]:
    """Where a bound gave a number for every run, the mean observation is what it has always been."""
    spoke = (old["value"].notna() & (old["declined"] == 0)).to_numpy()
    columns = ["experiment", "n", "target", "metric", "repeats", "observed"]
    return differences(old.loc[spoke, columns], new.loc[spoke, columns], leeway)


def _redesigned(old: Provenance) -> list[str]:
    """What made the runs of format 2 and before, and would be done otherwise today."""
    found = []
    for experiment in old["config"]["experiments"].values() if old["format"] < 3 else ():
        for dataset in experiment.get("datasets", ()):
            if old["config"]["datasets"][dataset].get("test") and experiment["sampling"] == "split":
                found.append(f"by default it no longer trains on the test file of {dataset}")
            if experiment["sampling"] != "population" and old["datasets"][dataset]["summary"].get("fitted"):
                found.append(f"it no longer fits the features of {dataset} to held-out rows")
    return list(dict.fromkeys(found))


def _sampled(before: pd.DataFrame, after: pd.DataFrame, new: Provenance) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of the recomputed cells. A rate is scaled to its whole series, so it is left out."""
    cell = _naming_columns(before, new)
    rates = [bound["name"] for bound in new["bounds"] if bound["status"] == "rate"]
    pair = [rows_of_cells(table, after, cell) for table in (before, after)]
    before, after = (table[~table["bound"].isin(rates)] if "bound" in table else table for table in pair)
    # Whether a bound could be tested depends on the other cells, with which its runs are pooled.
    return before.drop(columns="untested", errors="ignore"), after.drop(columns="untested", errors="ignore")


def _naming_columns(table: pd.DataFrame, provenance: Provenance) -> list[str]:
    return [each for each in dict.fromkeys([*CELL, *swept_columns(provenance)]) if each in table]


def rows_of_cells(table: pd.DataFrame, sample: pd.DataFrame, cell: list[str]) -> pd.DataFrame:
    """The rows of `table` whose cell is in `sample`, sorted by cell and keeping their line numbers."""
    names = _names(table, cell)
    return table.loc[names[names.isin(set(_names(sample, cell)))].sort_values(kind="stable").index]


def differences(old: pd.DataFrame, new: pd.DataFrame, leeway: Leeway) -> list[str]:
    """Each starts where a file's name ends."""
    if len(old) != len(new):
        return [f" has {len(old):,} rows for these cells, but recomputing gives {len(new):,}"]
    found = []
    for column in dict.fromkeys([*old, *new]):
        if leeway.tolerance and column in _REMARKS:
            continue
        before, after = (frame.reindex(columns=[column])[column] for frame in (old, new))
        same = np.array([_plain(a) == _plain(b) for a, b in zip(before, after, strict=True)], dtype=bool)
        if leeway.tolerance and not same.all() and all(map(pd.api.types.is_numeric_dtype, (before, after))):
            with np.errstate(invalid="ignore"):
                same |= abs(_numbers(before) - _numbers(after)) <= _allowance(new, column, leeway)
        for row in np.flatnonzero(~same):
            stored, again = before.iloc[row], after.iloc[row]
            found.append(f", line {old.index[row] + 2}: {column} is {stored}, but recomputing gives {again}")
    if len(found) > _MOST_SHOWN:
        return [*found[:_MOST_SHOWN], f" differs in {len(found) - _MOST_SHOWN:,} more places"]
    return found


def _allowance(table: pd.DataFrame, column: str, leeway: Leeway) -> np.ndarray:
    """How far each stored number of a column may lie from the recomputed one in `table`.

    That is the tolerance times the number's size. A gap can lie near 0 by chance, so its size is at least the mean
    size among the repeats of its cell. An error may also differ by one example, which rounding put across a boundary.
    """
    tolerance, tested, moved = leeway

    def numbers(name: str) -> np.ndarray:
        return (
            np.nan_to_num(_numbers(table[name]), posinf=0, neginf=0)
            if name in table
            else np.zeros(len(table))
        )

    if column == "vacuous":
        return abs(numbers("value") - numbers("trivial")) <= tolerance * abs(numbers("trivial"))
    if column == "violations":
        return abs(numbers("value") - numbers("observed")) <= 4 * numbers("slack_std")
    if column in ("seed", "repeat", "unit", *CELL) or pd.api.types.is_bool_dtype(table[column]):
        return np.zeros(len(table))
    related = [column, *_SPREAD_OF.get(column, ())]
    size = np.max([abs(numbers(name)) for name in related], axis=0)
    if "repeat" in table:
        cell = list(table)[: list(table).index("repeat")]
        series = _names(table, [*cell, "bound"] if "bound" in table else cell).to_numpy()
        size = np.maximum(size, pd.Series(size).groupby(series).transform("mean"))
    allowed = tolerance * (size if column == "value" else np.maximum(size, _RESOLUTION))
    if moved is not None:
        allowed = allowed + moved.reindex(table.index, columns=related).fillna(0).max(axis=1).to_numpy()
    if tested is None or "n" not in table:
        return allowed
    of_test = 1 / table["experiment"].map(tested).fillna(table["n"]).to_numpy(float)
    if column in ("train_error", "test_error"):
        return allowed + 1.001 * (of_test if column == "test_error" else 1 / numbers("n"))
    if "target" in table and column in ("value", "observed", "train", *_SPREAD_OF):
        of_errors = (table["target"] == "error") | (table.get("metric") == "error")
        share = np.maximum(numbers("repeats"), 1) ** (0.5 if column in _SPREAD_OF else 1)
        return allowed + of_errors.to_numpy(bool) * 2 * np.maximum(of_test, 1 / numbers("n")) / share
    return allowed


def _numbers(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float, na_value=np.nan)


def _names(table: pd.DataFrame, cell: list[str]) -> pd.Series:
    """One text for each row's cell, whatever types the columns were read as."""
    rows = table[cell].itertuples(index=False)
    return pd.Series([repr(list(map(_plain, row))) for row in rows], index=table.index, dtype=object)


def _plain(value: object) -> object:
    if pd.isna(value) or value == "":
        return None
    return value if isinstance(value, str) else float(value)  # type: ignore[arg-type]
