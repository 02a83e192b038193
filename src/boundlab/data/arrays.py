"""A data set as a folder of .npy files, which any number of jobs map without copying."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from boundlab.data.dataset import Dataset, Graphs, Ragged
from boundlab.errors import InputError

FORMAT = 1
_INDEX = "dataset.json"
_TEXTS = ("classes", "notes", "fitted", "fitted_columns")
_PARTS = {
    "csr": ("data", "indices", "indptr"),
    "ragged": ("values", "offsets"),
    "graphs": ("tokens", "edges"),
}


def save(data: Dataset, folder: str | Path) -> None:
    """Write `data` into `folder`. The same data gives the same bytes."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    index = {"format": FORMAT, "task": data.task, "n_train": data.n_train}
    index |= {name: getattr(data, name) for name in _TEXTS}
    layouts = {name: _write(getattr(data, name), Path(folder, name)) for name in ("X", "y")}
    Path(folder, _INDEX).write_text(json.dumps(index | layouts), encoding="utf-8")


def open_saved(folder: str | Path) -> Dataset:
    """The data set in `folder`, as read-only views of its files."""
    index = json.loads(Path(folder, _INDEX).read_bytes())
    if index.get("format") != FORMAT:
        raise InputError(
            f"{folder}: these arrays have format {index.get('format')}, not {FORMAT}; delete them"
        )
    X, y = (_mapped(index[name], Path(folder, name)) for name in ("X", "y"))
    texts: dict[str, Any] = {name: tuple(index.get(name, ())) for name in _TEXTS}
    return Dataset(X, y, index["task"], n_train=index["n_train"], **texts)


def _write(value: Any, stem: Path) -> dict[str, Any] | None:
    """Save the arrays inside `value`, and describe how they fit together."""
    if value is None:
        return None
    if isinstance(value, np.ndarray):
        np.save(f"{stem}.npy", np.ascontiguousarray(value), allow_pickle=False)
        return {"kind": "array"}
    kind = "graphs" if isinstance(value, Graphs) else "ragged" if isinstance(value, Ragged) else "csr"
    parts = {part: _write(getattr(value, part), Path(f"{stem}.{part}")) for part in _PARTS[kind]}
    return {"kind": kind, **parts} | ({"shape": list(map(int, value.shape))} if kind == "csr" else {})


def _mapped(layout: dict[str, Any] | None, stem: Path) -> Any:
    if layout is None:
        return None
    if layout["kind"] == "array":
        return np.asarray(np.load(f"{stem}.npy", mmap_mode="r", allow_pickle=False))
    parts = tuple(_mapped(layout[part], Path(f"{stem}.{part}")) for part in _PARTS[layout["kind"]])
    if layout["kind"] == "csr":
        return sparse.csr_array(parts, tuple(layout["shape"]))
    return Graphs(*parts) if layout["kind"] == "graphs" else Ragged(*parts)
