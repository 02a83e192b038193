"""A table's label columns as y."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from boundlab.data.dataset import Task
from boundlab.data.matrices import canonical, label_matrix, numbered
from boundlab.data.options import ReadOptions
from boundlab.data.readers.columns import listed
from boundlab.data.readers.labels import NO_NUMBER, NO_WORD, absent, ordered, refuse_measurements, relevance
from boundlab.data.readers.tables.cells import (
    ITEM_SEPARATOR,
    booleans,
    first_row,
    is_list,
    refuse_summary,
    spelled,
    typed,
    without,
)
from boundlab.data.readers.tables.features import side_by_side
from boundlab.data.readers.tables.table import Column, Table
from boundlab.data.readers.text import NUMBER, shown
from boundlab.errors import InputError

#: A list as Python, JSON, NumPy, R or SQL writes it.
_BRACKETED = re.compile(r"(?s)\[(.*)\]|\{(.*)\}|c?\((.*)\)|(?:set|list|character)\(0?\)")
_ITEM = re.compile(r"""(?:np\.str_\(|u)?(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)")""")
#: What is left of a list that lacks a bracket or a quote, once it is split.
_TORN = re.compile(r"""(?s)[\[{][^\]}]*|[^\[{]*[\]}]|\(?'[^']+'.*|\(?"[^"]+".*""")


def task_of(table: Table, labels: Sequence[int], options: ReadOptions) -> Task:
    several = len(labels) > 1 or is_list(table.cells[labels[0]]) or options.label_separator
    return options.task or ("multilabel" if several else "multiclass")


def label_columns(table: Table, labels: Sequence[int], task: Task, options: ReadOptions) -> list[Column]:
    """Numbers in regression, marks of 0 and 1 if there are several columns, and otherwise one column of words."""
    if task == "regression":
        return [_measured(table, column) for i in labels for column in typed(table, i, options.decimal)]
    if len(labels) > 1:
        return [_marks(table, i, options.decimal) for i in labels]
    column = spelled(table, labels[0])
    if is_list(table.cells[labels[0]]):
        if task == "multiclass":
            raise InputError(
                f"task: {shown(column.name)} in {table.where} holds lists, so it is not multiclass"
            )
        return [replace(column, words=[word + ITEM_SEPARATOR for word in column.words])]
    if column.kind == "declared":
        return [column]
    if task == "multilabel":
        return [
            without(column, [j for j, word in enumerate(column.words) if word and word in NO_WORD], table.n)
        ]
    pointed = [word.replace(options.decimal, ".").replace("−", "-") for word in column.words]
    words = [new if NUMBER.fullmatch(new) else old for old, new in zip(column.words, pointed, strict=True)]
    return [without(replace(column, words=words), absent(words), table.n)]


def _measured(table: Table, column: Column) -> Column:
    if column.kind in ("numbers", "booleans"):
        return column
    if (truths := booleans(column.words)) is not None:
        return column.recoded(truths, table.n)
    for j, word in enumerate(column.words):
        if not NUMBER.fullmatch(word):
            raise table.refusal(
                column.name, first_row(column, j), f"regression needs numbers, not {shown(word)}"
            )
    return column.recoded(list(map(float, column.words)), table.n)


def _marks(table: Table, i: int, decimal: str) -> Column:
    cells = table.cells[i]
    if not isinstance(cells, Column) and pa.types.is_primitive(cells.type):
        cells = typed(table, i, decimal)[0]
    advice = "; if the columns hold measurements, set `task: regression`"
    if isinstance(cells, Column) and cells.kind != "declared":
        odd = ~np.isin(cells.values, (0, 1, -1)) & ~np.isnan(cells.values)
        for row, value in zip(cells.rows_where(odd)[:1], cells.values[odd], strict=False):
            raise table.refusal(cells.name, row, f"a label column holds 0 or 1, not {value:g}{advice}")
        return replace(cells, values=np.maximum(cells.values, 0))
    column = spelled(table, i)
    marks = [
        np.nan if word.lower() in NO_NUMBER else relevance(word.replace(decimal, "."))
        for word in column.words
    ]
    if None in marks:
        j = marks.index(None)
        cause = (
            f"a label column holds 0 or 1, not {shown(column.words[j])}; multi-target classes are not read"
        )
        row = np.argmax(column.filled(table.n) == j)
        raise table.refusal(column.name, row, cause + advice * bool(NUMBER.fullmatch(column.words[j])))
    return column.recoded([float(mark or 0) for mark in marks], table.n, "booleans")


def targets(
    table: Table, columns: Sequence[Column], task: Task, options: ReadOptions
) -> tuple[Any, tuple[str, ...]]:
    """y and the classes, from `label_columns` in which nothing is missing any more."""
    names = tuple(column.name for column in columns)
    if task == "regression":
        return np.stack([column.filled(table.n) for column in columns], axis=1, dtype=np.float64), names
    if len(columns) > 1:
        marks = side_by_side(columns, table.n)
        if task == "multilabel":
            return label_matrix(marks.indices, marks.indptr, len(names)), names
        for row in np.flatnonzero(np.diff(marks.indptr) != 1)[:1]:
            raise InputError(
                f"{table.place(row)}: multi-class data marks exactly one of {listed(names)} in each row; "
                "set `task: multilabel`"
            )
        return marks.indices.astype(np.int32), names
    (column,) = columns
    codes = column.filled(table.n).astype(np.int32, copy=False)
    if column.kind == "declared" and task == "multiclass":
        return codes, tuple(column.words)
    used, codes = _in_use(codes, len(column.words))
    column = replace(column, values=codes, words=[column.words[j] for j in used], rows=None)
    return _label_sets(table, column, options) if task == "multilabel" else _classes(table, column, options)


def _in_use(codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    occurs = np.bincount(codes, minlength=count) > 0
    return np.flatnonzero(occurs), codes if occurs.all() else (np.cumsum(occurs) - 1)[codes]


def _classes(table: Table, column: Column, options: ReadOptions) -> tuple[np.ndarray, tuple[str, ...]]:
    def place(j: int) -> str:
        return table.place(first_row(column, j))

    refuse_summary(table, column)
    words = set(column.words)
    for j, word in enumerate(column.words):
        if "\n" in word:
            raise InputError(
                f"{place(j)}: the label {shown(word)} runs over several lines; is a quote left open?"
            )
        parts = word.split()
        spaced = len(parts) > 1 and all(part in words for part in parts)
        if options.task is None and (
            spaced or re.search("[,;|]", word) or re.fullmatch(r"\[.*\]|\{.*\}", word)
        ):
            number = "; if it is a number, set `decimal: ','`" * bool(re.fullmatch(r"-?\d+,\d+", word))
            raise InputError(
                f"{place(j)}: set `task` to multiclass or multilabel, to say whether {shown(word)} is one class or "
                f"several labels{number}"
            )
    y, classes = ordered(column.words, column.values, place, options.task is not None)
    if options.task is None:
        refuse_measurements(y, classes, table.where)
    return y, classes


def _label_sets(table: Table, column: Column, options: ReadOptions) -> tuple[Any, tuple[str, ...]]:
    """Cells that each list any number of labels."""
    separator = options.label_separator
    if any(ITEM_SEPARATOR in word for word in column.words):
        separator = ITEM_SEPARATOR
    found = [None if separator == ITEM_SEPARATOR else _BRACKETED.fullmatch(word) for word in column.words]
    texts = [
        "".join(each.groups("")) if each else word for each, word in zip(found, column.words, strict=True)
    ]
    if separator is None and not any(re.search("[,;|]", text) for text in texts):
        separator = " "
        if not any(found) and any(" " in text for text in texts):
            table.notes.append(
                f"The labels in {shown(column.name)} are split at spaces. If their names hold spaces, set "
                "`label_separator: ','`."
            )
    lists = [_items(text, separator) for text in texts]
    for j, items in enumerate(lists):
        if any(map(_TORN.fullmatch, items)):
            cause = f"{shown(column.words[j])} is not a whole list of labels; is it cut short?"
            raise table.refusal(column.name, first_row(column, j), cause)
    if marked := _as_marks(lists):
        y = label_matrix(np.array(marked).nonzero()[1], np.cumsum([0, *map(sum, marked)]), len(marked[0]))
        return canonical(y[column.values]), numbered(len(marked[0]))
    if all(len(items) < 2 for items in lists):
        table.notes.append(
            f"No row has two labels. If {shown(column.name)} joins some, set `label_separator`."
        )
    codes: dict[str, int] = {}
    flat = np.array([codes.setdefault(item, len(codes)) for items in lists for item in items], np.int32)
    if not codes:
        raise InputError(f"{table.where}: no row has a label")
    names = list(codes)

    def place(j: int) -> str:
        return table.place(first_row(column, next(k for k, items in enumerate(lists) if names[j] in items)))

    flat, classes = ordered(names, flat, place, stated=True)
    return canonical(
        label_matrix(flat, np.cumsum([0, *map(len, lists)]), len(classes))[column.values]
    ), classes


def _as_marks(lists: list[list[str]]) -> list[list[bool]] | None:
    """Lists such as [0, 1, 1], all of one length, say of each label whether it is relevant."""
    if len(set(map(len, lists))) > 1 or all(len(set(items)) == len(items) for items in lists):
        return None
    marks = {item: relevance(item) for items in lists for item in items}
    return None if None in marks.values() else [[bool(marks[item]) for item in items] for items in lists]


def _items(text: str, separator: str | None) -> list[str]:
    if _ITEM.match(text.lstrip()) and not _ITEM.sub("", text).strip(" \n,;|)"):
        return [
            name
            for found in _ITEM.finditer(text)
            if (name := re.sub(r"\\(['\"\\])", r"\1", found[1] or found[2] or "").strip())
        ]
    parts = (
        text.split() if separator == " " else re.split(re.escape(separator) if separator else "[,;|]", text)
    )
    return [name for part in parts if (name := part.strip())]
