"""Inputs and labels that are saved as arrays: in one file, or in a file each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from boundlab.data.checked import from_arrays
from boundlab.data.dataset import Dataset
from boundlab.data.matrices import compact
from boundlab.data.options import ReadOptions
from boundlab.data.readers.columns import listed
from boundlab.data.readers.labels import absent, ordered, refuse_measurements
from boundlab.data.readers.signatures import binary_format
from boundlab.data.readers.stored import Stored, label_file_beside, stored
from boundlab.data.readers.text import NUMBER, at, check_file, given_split, lines, shown
from boundlab.errors import InputError

#: The usual names of the two arrays, in any letter case, the surest first.
_NAMES = {
    "inputs": ("x", "data", "features", "fea", "inputs", "images", "embeddings"),
    "labels": ("y", "labels", "label", "target", "targets", "gnd"),
}


@dataclass(frozen=True)
class _Pair:
    where: str
    X: Any
    y: Any


def read(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    notes: list[str] = []
    files = [stored(path, binary_format(path) or options.format or "npz") for path in paths]
    label_files = options.label_file, options.test_label_file
    # Keras and MULAN-style MATLAB files hold both parts, as x_train and x_test, or train_data and test_data.
    whole = options.inputs or _find(files[0], "inputs", "") is not None
    parts = [""] if whole else [part for part in ("train", "test") if _find(files[0], "inputs", part)] or [""]
    sources = list(zip(paths, files, label_files, strict=False))
    if len(paths) > 1:
        chosen = [
            (source, part if _find(source[1], "inputs", part) else "")
            for source, part in zip(sources, ("train", "test"), strict=True)
        ]
    else:
        chosen = [(sources[0], part) for part in parts]
    pairs = [_pair(*source, part, options, notes) for source, part in chosen]
    n_train = given_split(
        [pair.where for pair in pairs], np.cumsum([pair.X.shape[0] for pair in pairs]).tolist()
    )
    whole_pair = _joined(*pairs) if n_train else pairs[0]
    names = np.asarray(files[0]["classes"]()).astype(str).ravel().tolist() if "classes" in files[0] else None
    data = _dataset(whole_pair, names, options)
    if data.task == "multilabel" and options.task is None and (np.diff(data.y.indptr) == 1).all():
        notes.append("Each row has exactly one label. If y marks classes, set `task: multiclass`.")
    return replace(data, X=compact(data.X), n_train=n_train, notes=tuple(dict.fromkeys(notes)))


def _dataset(pair: _Pair, names: list[str] | None, options: ReadOptions) -> Dataset:
    y, where = pair.y, pair.where
    if y.dtype.kind == "U" and options.task in (None, "multiclass") and names is None:
        words, codes = np.unique(y, return_inverse=True)
        for j in absent(words.tolist()):
            raise InputError(
                f"{where}: y[{np.argmax(codes.ravel() == j)}]: the label is missing ({shown(str(words[j]))})"
            )
    data = from_arrays(pair.X, y, options.task, where, names)
    if data.task == "multiclass" and options.task is None and names is None:
        refuse_measurements(data.y, data.classes, where)
    return data


def _find(arrays: Stored, key: str, part: str) -> str | None:
    """The name of the usual array of inputs or labels: that of the `part` train or test, or of the whole."""
    if "" in arrays or (not part and arrays.keys() == {"arr_0"}):
        return None if part else next(iter(arrays))
    plain = {
        re.sub("[_ ]", "", name.lower()): name for name in sorted(arrays, key=lambda name: name in ("X", "y"))
    }
    wanted = (each for name in _NAMES[key] for each in (name + part, part + name))
    return next((plain[name] for name in wanted if name in plain), None)


def _array(path: Path, arrays: Stored, key: str, given: str | None, part: str) -> Any:
    name = given if given is not None and "" not in arrays else _find(arrays, key, part)
    if name not in arrays:
        wanted = f"`{key}` names {shown(given)}" if given else "arrays named X and y are needed"
        raise InputError(
            f"{path}: {wanted}; found {listed(list(arrays)) or 'none'}. Name the two arrays with `inputs` and "
            "`labels`, or give the labels' file as `label_file`."
        )
    value = arrays[name]()
    return value if sparse.issparse(value) else np.atleast_1d(value)


def _pair(
    path: Path, arrays: Stored, label_file: str | None, part: str, options: ReadOptions, notes: list[str]
) -> _Pair:
    if len(options.labels) > 1:
        raise InputError(f"labels: {path} holds its labels in one array, not in {listed(options.labels)}")
    X, name = _array(path, arrays, "inputs", options.inputs, part), next(iter(options.labels), None)
    where = str(path)
    if label_file or "" in arrays:
        if (other := Path(label_file) if label_file else label_file_beside(path)) is None:
            kind = (
                "NumPy (.npy) array"
                if binary_format(path) == "npy"
                else "sparse matrix"
                if sparse.issparse(X)
                else "IDX array"
            )
            key = "test_label_file" if options.label_file else "label_file"
            raise InputError(
                f"{path}: this is one {kind} of shape {X.shape}, so features without labels; "
                f"give the labels' file as `{key}`"
            )
        y, where = _labels_in(other, name, X.shape[0], options, notes), f"{path} with {other}"
    else:
        y = _array(path, arrays, "labels", name, part)
    if binary_format(path) == "mat":
        X, y = _by_rows(X, y, notes)
    if X.shape[0] != y.shape[0]:
        raise InputError(f"{where}: X has {X.shape[0]:,} rows, but y has {y.shape[0]:,}")
    return _Pair(where, X.reshape(X.shape[0], np.prod(X.shape[1:])) if X.ndim > 2 else X, y)


def _by_rows(X: Any, y: Any, notes: list[str]) -> tuple[Any, Any]:
    """MATLAB has no vectors, and its users often keep an example in each column."""
    if y.ndim == 2 and 1 in y.shape and X.shape[0] != 1:
        y = (y.toarray() if sparse.issparse(y) else y).ravel()
    if X.shape[0] not in y.shape and X.shape[-1] in y.shape:
        X = X.T if X.ndim == 2 else np.moveaxis(X, -1, 0)
        notes.append("X has an example in each column, so it is transposed.")
    return X, y.T if y.shape[0] != X.shape[0] == y.shape[-1] else y


def _labels_in(path: Path, name: str | None, n: int, options: ReadOptions, notes: list[str]) -> Any:
    """An array, or text with a label on each line and perhaps a name above them."""
    check_file(path)
    if (format := binary_format(path)) == "parquet":
        raise InputError(
            f"{path}: a label file is an array, or text with a label on each line; this is Parquet"
        )
    if format:
        return _array(path, stored(path, format), "labels", name, "")
    rows = [(number, text) for number, line in lines(path) if (text := line.strip().strip('"'))]
    if len(rows) == n + 1 and (rows[0][1] == "0" or not NUMBER.fullmatch(rows[0][1])):
        notes.append(f"The first line of {path.name}, {shown(rows.pop(0)[1])}, is taken for a header.")
    for number, text in rows:
        if re.search(r"[,;\t]|\d \d", text):
            raise at(path, number, f"a label file has one label on each line, not {shown(text)}")
    words, firsts, codes = np.unique([text for _, text in rows], return_index=True, return_inverse=True)
    ordered(words.tolist(), codes, lambda j: f"{path}, line {rows[firsts[j]][0]}", options.task is not None)
    return (
        words.astype(np.float64)
        if all(NUMBER.fullmatch(word) and not re.match(r"0\d", word) for word in words)
        else words
    )[codes]


def _joined(train: _Pair, test: _Pair) -> _Pair:
    arrays = []
    for name, above, below in [("X", train.X, test.X), ("y", train.y, test.y)]:
        if above.shape[1:] != below.shape[1:] or (above.dtype.kind in "US") != (below.dtype.kind in "US"):
            raise InputError(f"{test.where}: its {name} has another shape or type than that of {train.where}")
        any_sparse = sparse.issparse(above) or sparse.issparse(below)
        arrays.append(
            sparse.vstack([sparse.csr_array(above), sparse.csr_array(below)])
            if any_sparse
            else np.concatenate([above, below])
        )
    return _Pair(
        train.where if train.where == test.where else f"{train.where} followed by {test.where}", *arrays
    )
