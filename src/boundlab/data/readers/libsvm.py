"""LIBSVM files, and Extreme Classification files, which add a header `n d c`.

Labels, the header, the index base and the width are settled here, once for all of a data set's files.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from boundlab.data.dataset import Dataset, Task
from boundlab.data.limits import MAX_CLASSES, MAX_FEATURES, MAX_ROWS, MAX_VALUE, check_count
from boundlab.data.matrices import Rows, compact, label_matrix, numbered
from boundlab.data.options import ReadOptions
from boundlab.data.readers import pairs
from boundlab.data.readers.labels import ordered, refuse_measurements
from boundlab.data.readers.text import NUMBER, at, given_split, lines, passages, shown
from boundlab.errors import InputError

_UNLABELLED = "this file holds features without labels; start each row with its labels, as in `2,7 1:0.5 4:1`"


class _Header(NamedTuple):
    line: int
    n: int
    d: int
    c: int


@dataclass(frozen=True)
class _Labels:
    """Row i has the labels `names[codes[ends[i]:ends[i + 1]]]`, and stands at `place(i)`."""

    names: list[str]
    codes: np.ndarray
    ends: np.ndarray
    place: Callable[[int], str]

    def place_of(self, name: int) -> str:
        return self.place(int(np.searchsorted(self.ends, np.argmax(self.codes == name), side="right")) - 1)


def read(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    headers = [_header(path) for path in paths]
    if len({header[2:] for header in headers if header}) > 1:
        raise InputError(f"{paths[-1]}: its header gives another d or c than that of {paths[0]}")
    declared = next(filter(None, headers), None)
    last_index = declared.d - 1 if declared else options.features or MAX_FEATURES
    features, names, counts, examples = Rows(paths[0]), [], [], []
    zero_based = declared is not None
    for path, header in zip(paths, headers, strict=True):
        kinds, several = [np.empty(0, np.int8)], False
        for first, text in passages(path):
            block = pairs.split(path, first, _without(header, first, text), last_index)
            zero_based = zero_based or 0 in block.features.indices
            several = several or block.counts.max() > 1
            features.append(block.features)
            kinds.append(block.kinds)
            names.append(block.labels)
            counts.append(block.counts)
        multilabel = options.task == "multilabel" if options.task else several
        examples.append(_examples(path, np.concatenate(kinds), header, multilabel))
    n_train = given_split(paths, np.cumsum([each.sum() for each in examples]).tolist())
    kept = np.flatnonzero(np.concatenate(examples))

    def place(row: int) -> str:
        line = kept[row] + 1
        return (
            f"{paths[0]}, line {line}"
            if line <= len(examples[0])
            else f"{paths[1]}, line {line - len(examples[0])}"
        )

    texts = pa.chunked_array(names, pa.string())
    distinct = pc.unique(texts)
    ends = np.concatenate([[0], np.cumsum(np.concatenate(counts)[kept])])
    labels = _Labels(distinct.to_pylist(), pc.index_in(texts, distinct).to_numpy(), ends, place)
    if not labels.names and not declared:
        raise InputError(f"{paths[0]}: no row has a label, so {_UNLABELLED}")
    base = 0 if zero_based else 1
    needed = declared.d if declared else max(features.width - base, 0)
    if needed > (options.features or needed):
        raise InputError(f"features: {paths[0]} has {needed:,} features, not {options.features:,}")
    X = features.finish(options.features or needed, base)
    X = sparse.csr_array(
        (X.data, X.indices, np.append(X.indptr[kept], X.indptr[-1])), (len(kept), X.shape[1])
    )
    _refuse_stray_text(labels, np.diff(X.indptr) == 0)
    task = _task(options.task or ("multilabel" if declared else None), labels)
    y, classes = _y(labels, task, options.task is not None, declared)
    if task == "multiclass" and options.task is None:
        refuse_measurements(y, classes, paths[0])
    return Dataset(compact(X), y, task, classes, n_train)


def _header(path: Path) -> _Header | None:
    said = ((number, text) for number, line in lines(path) if (text := pairs.content(line)))
    number, text = next(said, (0, ""))
    if re.fullmatch(r"\d+\s+\d+", text) and re.match(r"\d+:", next(said, (0, ""))[1]):
        raise at(path, number, f"the header gives only rows and columns, so {_UNLABELLED}")
    if not (found := re.fullmatch(r"(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})", text)):
        return None
    header = _Header(number, *map(int, found.groups()))
    limits = zip(
        header[1:], (MAX_ROWS, MAX_FEATURES, MAX_CLASSES), ("rows", "features", "labels"), strict=True
    )
    for count, limit, what in limits:
        check_count(f"{path}, line {number}", count, limit, what)
    return header


def _without(header: _Header | None, first: int, text: str) -> str:
    """The text from line `first` on, with the header and all above it turned into comments."""
    if header is None or header.line < first:
        return text
    above = min(header.line - first + 1, text.removesuffix("\n").count("\n") + 1)
    return "#\n" * above + "".join(text.split("\n", above)[above:])


def _examples(path: Path, kinds: np.ndarray, header: _Header | None, multilabel: bool) -> np.ndarray:
    """Which lines are examples. A blank line may stand for one with neither labels nor features.

    Writers give such a row as one space, so in a multi-label file that is a row. Under a header, its count decides.
    """
    rows = kinds == pairs.TEXT
    if header is None:
        return rows | (kinds == pairs.SPACE) if multilabel else rows
    missing, spaces = header.n - rows.sum(), np.isin(kinds, (pairs.SPACE, pairs.BLANK))
    blanks = spaces if missing == spaces.sum() else spaces | (kinds == pairs.EMPTY)
    rows[np.flatnonzero(blanks)[: max(missing, 0)]] = True
    if rows.sum() != header.n:
        raise at(path, header.line, f"the header promises {header.n:,} rows, but the file has {rows.sum():,}")
    return rows


def _refuse_stray_text(labels: _Labels, featureless: np.ndarray) -> None:
    """A line of text, such as a title, would pass for a label with no features."""
    bare = set(labels.codes[np.repeat(featureless, np.diff(labels.ends))].tolist())
    if all(NUMBER.fullmatch(labels.names[j]) for j in bare):
        return
    used = set(labels.codes[np.repeat(~featureless, np.diff(labels.ends))].tolist())
    if all(NUMBER.fullmatch(labels.names[j]) for j in used):
        j = min(j for j in bare if not NUMBER.fullmatch(labels.names[j]))
        raise InputError(
            f"{labels.place_of(j)}: expected `label index:value …`, found {shown(labels.names[j])}; "
            "start a comment with #"
        )


def _task(stated: Task | None, labels: _Labels) -> Task:
    counts = np.diff(labels.ends)
    task = stated or ("multilabel" if counts.max() > 1 else "multiclass")
    for wrong, what in (
        [(counts > 1, "several labels"), (counts == 0, "no label")] if task == "multiclass" else []
    ):
        for row in np.flatnonzero(wrong)[:1]:
            raise InputError(
                f"{labels.place(row)}: the row has {what}; set `task: multilabel` if that is meant"
            )
    for row in np.flatnonzero((counts != counts[0]) | (counts == 0))[:1] if task == "regression" else []:
        raise InputError(
            f"{labels.place(row)}: each row needs the same number of targets, but this has {counts[row]}"
        )
    return task


def _y(labels: _Labels, task: Task, stated: bool, declared: _Header | None) -> tuple[Any, tuple[str, ...]]:
    if task == "regression":
        for j, name in enumerate(labels.names):
            if not (NUMBER.fullmatch(name) and abs(float(name)) <= MAX_VALUE):
                raise InputError(f"{labels.place_of(j)}: regression needs finite numbers, not {shown(name)}")
        y = np.array(labels.names, np.float64)[labels.codes].reshape(len(labels.ends) - 1, -1)
        return y, numbered(y.shape[1])
    if declared:
        for j, name in enumerate(labels.names):
            if not (name.isascii() and name.isdigit() and len(name) < 20 and int(name) < declared.c):
                raise InputError(
                    f"{labels.place_of(j)}: the header allows labels 0 to {declared.c - 1}, not {shown(name)}"
                )
        codes, classes = np.array(labels.names, np.int32)[labels.codes], numbered(declared.c)
    else:
        codes, classes = ordered(labels.names, labels.codes, labels.place_of, stated)
    if not classes:
        raise InputError(f"{labels.place(0)}: no row has a label")
    return label_matrix(codes, labels.ends, len(classes)) if task == "multilabel" else codes, classes
