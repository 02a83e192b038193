"""Scaling features, and taking subsets of classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from boundlab.data.dataset import Dataset, Graphs, Matrix, Ragged, Shape, row_norms
from boundlab.data.matrices import canonical, row_blocks
from boundlab.errors import InputError


def scaled(data: Dataset, scale: str, dtype: Any = np.float64) -> Dataset:
    """`data` with features of type `dtype`, divided in float64 by what `scale` names.

    `unit` is each row's (or token's) Euclidean norm, `max_abs` each column's largest magnitude, and `none` is 1.
    A zero row or column stays zero.
    """
    X = data.features
    if scale == "none":
        X = X.astype(dtype, copy=False)
    elif scale == "unit":
        X = _divided(X, row_norms(X), 0, dtype)
    elif scale == "max_abs":
        X = _divided(X, _largest_in_columns(X), 1, dtype)
        data = replace(data, fitted=(*data.fitted, "scale: max_abs"))
    else:
        raise InputError(f"scale: should be none, unit or max_abs, not {scale!r}")
    if isinstance(data.X, Graphs):
        return replace(data, X=Graphs(Ragged(X, data.X.tokens.offsets), data.X.edges))
    return replace(data, X=X)


def _largest_in_columns(X: Matrix) -> np.ndarray:
    if isinstance(X, np.ndarray):
        return np.maximum(X.max(axis=0), -X.min(axis=0)).astype(np.float64)
    largest = np.zeros(X.shape[1])
    np.maximum.at(largest, X.indices, np.abs(X.data))
    return largest


def _divided(X: Matrix, divisors: np.ndarray, axis: int, dtype: Any) -> Matrix:
    divisors[divisors == 0] = 1
    if isinstance(X, np.ndarray):
        out = np.empty(X.shape, dtype)
        for rows in row_blocks(X):
            out[rows] = X[rows] / (divisors if axis else divisors[rows, None])
        return out
    values = divisors[X.indices] if axis else np.repeat(divisors, np.diff(X.indptr))
    np.divide(X.data, values, out=values)
    return sparse.csr_array((values.astype(dtype, copy=False), X.indices, X.indptr), X.shape)


def class_subset(data: Dataset, c: int, seed: int) -> Dataset:
    """`data` on c of its classes, chosen at random so that a larger c adds to those of a smaller one.

    Multi-class data keeps those classes' examples. Multi-label and regression data keep every example. So does
    structured data, in which the last class chosen also stands for all that were not.
    """
    order = _chosen(data, c, seed)
    if c == data.c:
        return data
    kept = np.sort(order)
    classes = [data.classes[j] for j in kept]
    if data.task == "multilabel":
        return replace(data, y=canonical(data.y[:, kept]), classes=tuple(classes))
    if data.task == "regression":
        return replace(data, y=np.ascontiguousarray(data.y[:, kept]), classes=tuple(classes))
    rest = int(np.searchsorted(kept, order[-1]))
    codes = np.full(data.c, rest, np.int32)
    codes[kept] = np.arange(c)
    if data.task != "multiclass":
        classes[rest] += " and others"
        return replace(data, y=Ragged(codes[data.y.values], data.y.offsets), classes=tuple(classes))
    rows = np.flatnonzero(np.isin(data.y, kept))
    return replace(
        data, X=data.X[rows], y=codes[data.y[rows]], classes=tuple(classes), n_train=_given(data, rows)
    )


def subset_shape(data: Dataset, c: int, seed: int) -> Shape:
    """The shape of `class_subset(data, c, seed)`, found without copying features."""
    kept = _chosen(data, c, seed)
    if data.task != "multiclass":
        return replace(data.shape, c=c)
    rows = np.flatnonzero(np.isin(data.y, kept))
    nnz = int(np.diff(data.X.indptr)[rows].sum()) if data.shape.sparse else len(rows) * data.d
    return replace(data.shape, n=len(rows), c=c, nnz=nnz, rows=len(rows), n_train=_given(data, rows))


def check_subset(shape: Shape, c: int) -> None:
    least, what = (1, "outputs") if shape.task == "regression" else (2, "classes")
    if not min(least, shape.c) <= c <= shape.c:
        raise InputError(f"c: must be from {least} to the data's {shape.c:,} {what}, not {c:,}")


def _chosen(data: Dataset, c: int, seed: int) -> np.ndarray:
    check_subset(data.shape, c)
    return np.random.default_rng(seed).permutation(data.c)[:c]


def _given(data: Dataset, rows: np.ndarray) -> int | None:
    return None if data.n_train is None else int(np.searchsorted(rows, data.n_train))
