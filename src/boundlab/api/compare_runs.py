"""The rows of a user's table as cells of runs, on which bounds are evaluated as in a study."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from boundlab.analysis.audit import ELSEWHERE, TEST_SETS
from boundlab.analysis.tabulate import CellResults
from boundlab.api.compare_table import require_column, task_of
from boundlab.bounds.declaration import Bound
from boundlab.bounds.evaluate import evaluate, naming
from boundlab.bounds.outcomes import gathered
from boundlab.bounds.targets import Trial, has_diverged
from boundlab.data.readers.labels import lookalikes
from boundlab.errors import InputError, Lacking
from boundlab.runs.observed import Observed
from boundlab.runs.run import Run
from boundlab.tables.identity import CellId, Row, swept_columns, tabled
from boundlab.tables.schema import columns_of

EXPERIMENT = "compare"
_UNDECLARED = "the runs may share a training sample; name each run's sample in a column `sample`"
_UNKNOWN_TEST_SET = "the size of the test set is unknown; give it in a column `n_test`"
#: The words of which the names of a gap and of an excess are made: one of the first kind, and any of the second.
_GAP_WORDS = {"gap", "excess", "gen", "generalization", "generalisation"}
_LOSS_WORDS = {"error", "err", "loss", "risk", "acc", "accuracy"}
#: Columns that speak of the test data, but are known before training.
_SIZES = ("n_test", "test_size", "test_fraction")
#: Two numbers this close in proportion are one setting, as one of them may have been kept in single precision.
_FLOAT_NOISE = float(np.finfo(np.float32).eps)


class ListedRun(Run):
    """A run whose facts are the columns of a table. A blank entry makes a bound decline."""

    def __getattribute__(self, name: str) -> Any:
        """A column takes the place of any of these doors, none of which a table has."""
        own = object.__getattribute__
        doors = ("model", "train", "losses", "margins", "params", "unlabelled")
        if name in doors and name in own(self, "known"):
            return own(self, "_read")(name)
        return own(self, name)

    def _read(self, name: str) -> Any:
        if name not in self.known and _is_of_test_data(name):
            raise Lacking(f"reads `{name}`, but a bound may read nothing that was measured on test data")
        try:
            value = super()._read(name)
        except Lacking:
            raise Lacking(f"needs a column `{name}`") from None
        if value is pd.NA:
            raise Lacking(f"the column `{name}` is blank")
        return value


class Listed:
    """A checked table of runs. Those that agree in n and in the columns `by` are the repeats of one cell."""

    def __init__(self, frame: pd.DataFrame, by: Sequence[str], delta: float) -> None:
        for name in by:
            require_column(frame, name)
            if name in ("test_error", "test_loss"):
                raise InputError(f"by: {name} is a result, and not something that you set before training")
        if "delta" in frame and (frame["delta"] != delta).any():
            raise InputError(f"the column `delta` would hide `run.delta`, which is {delta:g}; rename it")
        frame = frame.assign(**{name: _settings(frame[name]) for name in by})
        self._frame, self._delta, self._task = frame, delta, task_of(frame)
        self._counts_classes = "c" in frame and _whole(frame["c"]) and frame["c"].min() >= 1
        self.keys = list(dict.fromkeys(["n", *by]))
        self._records = [
            {key: _plain(value) for key, value in row.items()} for row in frame.to_dict("records")
        ]
        self._readable = [
            key for key in frame if key not in ("self", "subject") and not _is_of_test_data(key)
        ]
        self._declared = "sample" in frame and bool(frame["sample"].notna().all())
        self._units = _units(frame)
        places = defaultdict(list)
        for place in frame.sort_values("n", kind="stable").index:
            places[tuple(tabled(self._swept(place, key)) for key in self.keys)].append(place)
        self.cells = [(self._cell(members), members) for members in places.values()]

    @property
    def sweep(self) -> dict[str, list[Any]]:
        """The values of each key that varies within a series, in ascending order if they are numbers."""
        sweep = {}
        for key in self.keys:
            if key not in ("dataset", "model"):
                values = list(dict.fromkeys(self._swept(members[0], key) for _, members in self.cells))
                sweep[key] = sorted(values) if all(type(each) in (int, float) for each in values) else values
        return sweep

    @property
    def swept(self) -> dict[str, str]:
        return swept_columns(self.sweep, [cell for cell, _ in self.cells])

    def evaluated(self, bounds: Sequence[Bound]) -> list[CellResults]:
        bounds = [self._aimed(bound) for bound in bounds]
        fixed = [*self.keys, "lam"] if "lambda" in self.keys else self.keys
        results = []
        for cell, members in self.cells:
            trials = [self._trial(place, repeat) for repeat, place in enumerate(members)]
            runs = [self._run_row(place, trial) for place, trial in zip(members, trials, strict=True)]
            with naming(f"{cell}, "):
                results.append(CellResults(cell, runs, gathered(evaluate(trials, bounds, fixed=fixed))))
        return results

    def _swept(self, place: int, key: str) -> Any:
        value = self._records[place][key]
        if value is pd.NA:
            return None
        return value if isinstance(value, int | float | str) else str(value)

    def _cell(self, members: list[int]) -> CellId:
        values = {key: self._swept(members[0], key) for key in self.keys}
        classes = {self._records[place]["c"] for place in members} if self._counts_classes else set()
        if self._counts_classes:
            values.pop("c", None)
        return CellId(
            experiment=EXPERIMENT,
            dataset=str(values.pop("dataset", "your data")),
            model=str(values.pop("model", "your models")),
            sampling=ELSEWHERE,
            n=values.pop("n"),
            c=int(classes.pop()) if len(classes) == 1 else None,
            model_values=values,
        )

    def _aimed(self, bound: Bound) -> Bound:
        """The risk is the loss where the table has one, and otherwise the error."""
        if bound.target == "complexity":
            raise InputError(f"bound {bound.name}: it speaks of a complexity, and a table of runs has none")
        if bound.target == "risk" and bound.metric is None and "test_loss" in self._frame:
            return replace(bound, metric="loss")
        return bound

    def _trial(self, place: int, repeat: int) -> Trial:
        record = self._records[place]
        numbers = {
            key: math.nan if value is pd.NA else value for key, value in record.items() if _is_number(value)
        }
        train, test = numbers["train_error"], numbers["test_error"]
        facts: Row = {"lam": record["lambda"]} if "lambda" in record else {}
        facts |= {key: record[key] for key in self._readable}
        facts["delta"] = self._delta
        fit = {"n": record["n"], "train_loss": train, "train_objective": train, "train_error": train}
        fit |= {"task": self._task} if self._task else {}
        fit |= {"c": record["c"]} if self._counts_classes else {}
        loss, at_zero = ("mean_squared_error", math.nan) if self._task == "regression" else ("zero_one", 1.0)
        metrics = {key: value for key, value in numbers.items() if key.startswith(("train_", "test_"))}
        n_test = None if math.isnan(numbers.get("n_test", math.nan)) else int(numbers["n_test"])
        doubts = [] if self._declared else [_UNDECLARED]
        doubts += [] if n_test else [_UNKNOWN_TEST_SET]
        return Trial(
            ListedRun(**facts),
            Observed(
                test_loss=test,
                test_objective=test,
                test_error=test,
                excess=numbers.get("excess"),
                metrics=metrics,
            ),
            repeat,
            n_test=n_test,
            miss=TEST_SETS / len(self._records),
            fit=Run(**fit, loss=loss, loss_at_zero=at_zero),
            unit=self._units[place],
            inexact=". Also, ".join(doubts) or None,
        )

    def _run_row(self, place: int, trial: Trial) -> Row:
        """A column of the user's whose name our table needs for something else becomes `run.<name>`."""
        train, test = trial.facts.train_error, trial.observed.test_error
        row: Row = {
            "repeat": trial.repeat,
            "unit": trial.unit,
            "train_objective": train,
            "test_objective": test,
        }
        row |= {"gap": test - train, "excess": trial.observed.excess}
        row["diverged"] = has_diverged(trial.facts, trial.observed)
        ours = {*columns_of("runs"), "checkpoint"} - {"train_error", "test_error"}
        for key, value in self._records[place].items():
            if key in self.keys:
                continue
            is_our_seed = key == "seed" and type(value) is int and abs(value) < 2**53
            column = f"run.{key}" if key in ours and not is_our_seed else key
            if pd.api.types.is_scalar(value):
                row[column] = None if value is pd.NA else value
            else:
                row[column] = str(value)
        return row


def _is_of_test_data(name: str) -> bool:
    """By the words of a name, as in test_acc, `Test Loss`, accTest and generalization_gap."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    is_gap = bool(words & _GAP_WORDS) and words <= _GAP_WORDS | _LOSS_WORDS
    return is_gap or (bool(words & {"test", "testing"}) and name not in _SIZES)


def _settings(column: pd.Series) -> pd.Series:
    """A column of `by`, with one number for those that differ by rounding. Look-alike words are refused."""
    if not pd.api.types.is_float_dtype(column):
        _refuse_lookalikes(column)
        return column
    alike: list[list[float]] = []
    for value in sorted(set(column.dropna().tolist())):
        if alike and _differ_by_rounding(alike[-1][0], value):
            alike[-1].append(value)
        else:
            alike.append([value])
    return column.map({value: min(same, key=lambda x: len(repr(x))) for same in alike for value in same})


def _differ_by_rounding(first: float, second: float) -> bool:
    are_counts = first.is_integer() and second.is_integer()
    return not are_counts and math.isclose(first, second, rel_tol=_FLOAT_NOISE)


def _refuse_lookalikes(column: pd.Series) -> None:
    if pair := lookalikes(dict.fromkeys(each for each in column if isinstance(each, str))):
        raise InputError(
            f"the column `{column.name}` has both {pair[0]!r} and {pair[1]!r}; "
            "write them alike if they are the same, and tell them apart more clearly if not"
        )


def _units(frame: pd.DataFrame) -> list[int]:
    """A number for each run's training sample. Runs that name none are taken to have their own."""
    if "sample" not in frame:
        return list(range(len(frame)))
    codes = pd.factorize(frame["sample"].map(str, na_action="ignore"))[0]
    return np.where(codes < 0, len(frame) + np.arange(len(frame)), codes).tolist()


def _plain(value: Any) -> Any:
    return pd.NA if pd.api.types.is_scalar(value) and pd.isna(value) else value


def _is_number(value: Any) -> bool:
    return value is pd.NA or isinstance(value, int | float)


def _whole(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and bool((column % 1 == 0).all())
