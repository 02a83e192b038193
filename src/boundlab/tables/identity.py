"""What names a cell, from the plan to the report, and which column each swept key gets."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from boundlab.tables.schema import is_ours

Row = dict[str, Any]
#: Rows by the name of their table.
Rows = dict[str, list[Row]]

#: The keys of a data set and of a model that mean just what our column of that name means.
_SAME_MEANING = {"params": ("c",), "model": ("lambda", "passes", "p", "radius", "loss", "base", "k")}


@dataclass(frozen=True, kw_only=True)
class CellId:
    """One model on one data set at one size. Its fields are plain, so `CellId(**vars(cell))` survives JSON."""

    experiment: str
    dataset: str
    sampling: str
    n: int
    c: int | None
    data_values: dict[str, Any] = field(default_factory=dict)
    """The swept keys of the data set, as the study writes them."""
    model: str | None = None
    lam: float | None = None
    model_values: dict[str, Any] = field(default_factory=dict)
    """The swept keys of the model, but for the passes of SGD."""
    checkpoint: dict[str, float] = field(default_factory=dict)
    """`passes` or `checkpoint`, for a model that is measured along its training."""

    @property
    def data_columns(self) -> Row:
        """The name as far as the data and its samples go."""
        names = {"experiment": self.experiment, "dataset": self.dataset, "sampling": self.sampling}
        return names | {"n": self.n, "c": self.c} | _swept(self.data_values, "params")

    @property
    def model_columns(self) -> Row:
        """The rest of the name, but for the checkpoint."""
        named = {} if self.model is None else {"model": self.model, "lambda": self.lam}
        return named | _swept(self.model_values, "model")

    @property
    def columns(self) -> Row:
        return self.data_columns | self.model_columns | self.checkpoint

    def at(self, checkpoint: Mapping[str, float]) -> Self:
        return replace(self, checkpoint=dict(checkpoint))

    def without_model(self) -> Self:
        return replace(self, model=None, lam=None, model_values={}, checkpoint={})

    def row(self, measured: Mapping[str, Any]) -> Row:
        """A row of this cell. A swept value that `measured` would overwrite moves to its qualified name."""
        row = self.columns
        for key in row.keys() & measured.keys():
            if row[key] != measured[key]:
                row[f"{'params' if key in self.data_values else 'model'}.{key}"] = row[key]
        return row | dict(measured)

    def __str__(self) -> str:
        shown = {"n": self.n, "c": self.c} | self.data_values | {"lambda": self.lam} | self.model_values
        settings = [f"{key}={value}" for key, value in (shown | self.checkpoint).items() if value is not None]
        return ", ".join(
            [self.dataset if self.model is None else f"{self.model} on {self.dataset}", *settings]
        )


def swept_column(key: str, owner: str) -> str:
    """The column of a key of `params` or of `model`: its own name, unless one of our columns has that."""
    return f"{owner}.{key}" if is_ours(key) and key not in _SAME_MEANING[owner] else key


def swept_columns(keys: Iterable[str], cells: Iterable[CellId]) -> dict[str, str]:
    """The column of each key of an experiment's sweep, given its cells."""
    columns = {"fraction": "n", "model.passes": "passes"}
    for cell in cells:
        columns |= {key: swept_column(key, "params") for key in cell.data_values}
        columns |= {key: swept_column(key, "model") for key in cell.model_values}
    return {key: "c" if key == "params.c" else columns.get(key, key) for key in keys}


def tabled(value: Any) -> Any:
    """A swept value as a table holds it. All but numbers and words are written as in the study: true, null."""
    return value if type(value) in (int, float, str) else json.dumps(value)


def _swept(values: Mapping[str, Any], owner: str) -> Row:
    return {swept_column(key, owner): tabled(value) for key, value in values.items()}
