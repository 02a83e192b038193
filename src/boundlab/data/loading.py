"""Reading a data set from files."""

import re
from collections.abc import Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from boundlab.data.dataset import FLAT_TASKS, VECTOR_TASKS, Dataset
from boundlab.data.limits import within_memory
from boundlab.data.options import ReadOptions
from boundlab.data.readers import arff, conll, libsvm, npz, ocr, table
from boundlab.data.readers.text import NUMBER, check_file, lines, plain_name
from boundlab.errors import InputError, first_problem

_TOKENS = ("labels", "templates", "min_count")
#: For each format: its reader, the tasks that it can hold, and the options that it takes.
_FORMATS = {
    "libsvm": (libsvm.read, VECTOR_TASKS, ("features",)),
    "arff": (arff.read, VECTOR_TASKS, ("labels", "label_file", "ignore")),
    "csv": (table.read, VECTOR_TASKS, ("labels", "ignore", "separator", "decimal", "header")),
    "npz": (npz.read, FLAT_TASKS, ()),
    "conll": (conll.read_columns, ("sequence",), (*_TOKENS, "columns")),
    "conllu": (conll.read_treebank, ("sequence", "tree"), _TOKENS),
    "ocr": (ocr.read, ("sequence", "multiclass"), ("train_folds",)),
}
_SUFFIXES = {".svm": "libsvm", ".tsv": "csv"} | {f".{name}": name for name in _FORMATS}


def load(
    path: str | PathLike[str],
    task: str | None = None,
    *,
    test: str | PathLike[str] | None = None,
    **options: Any,
) -> Dataset:
    """Read a file in any supported format, packed or not, into `data.X` and `data.y`.

    `task` is multiclass, multilabel, sequence or tree; without it, the file decides. The examples of a `test` file
    follow the first `data.n_train`, with the same columns and classes. docs/data.md lists the other options.
    """
    given = {key: str(value) if isinstance(value, PathLike) else value for key, value in options.items()}
    try:
        settings = ReadOptions.model_validate({"task": task, **given})
    except ValidationError as error:
        raise InputError(first_problem(error, lambda _: ["test", *ReadOptions.model_fields])) from None
    return read_files([Path(file) for file in (path, test) if file is not None], settings)


def read_files(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    """One file, or a training and a test file, as one data set."""
    for path in paths:
        check_file(path)
    name = options.format or _named_format(paths[0]) or _format_of(paths[0], options)
    if not options.format and (other := _named_format(paths[-1]) or name) != name:
        raise InputError(f"{paths[-1]}: the test file is {other}, but the training file is {name}")
    reader, tasks, takes = _FORMATS[name]
    if options.task not in (None, *tasks):
        raise InputError(f"task: {paths[0]} is read as {name}, which holds {' or '.join(tasks)} data")
    if unused := [key for key in options.chosen() if key not in ("task", "format", *takes)]:
        raise InputError(f"{unused[0]}: {paths[0]} is read as {name}, which has no such option")
    with within_memory(paths[0]):
        data = reader(paths, options)
    if data.d == 0:
        raise InputError(f"{paths[0]}: there are labels but no features")
    return data


def _named_format(path: Path) -> str | None:
    return _SUFFIXES.get(Path(plain_name(path)).suffix.lower())


def _format_of(path: Path, options: ReadOptions) -> str:
    """The format that the first lines suggest."""
    texts = (line.strip() for _, line in lines(path))
    head = list(islice((text[:10_000] for text in texts if text and text[0] not in "#%"), 50))
    if not head:
        raise InputError(f"{path}: the file holds no examples")
    rows = [text.split() for text in head]
    if rows[0][0].lower() == "@relation":
        return "arff"
    if any(len(row) == ocr.FIELDS and row[1].isalpha() for row in rows):
        return "ocr"
    if head[0].count("\t") == 9 and re.match(r"(1|1-\d+|0\.1)\t", head[0]):
        return "conllu"
    if options.task == "sequence":
        return "conll"
    if libsvm.HEADER.fullmatch(head[0]) or any(
        re.fullmatch(r"\d+:\S+", cell) for row in rows for cell in row[1:]
    ):
        return "libsvm"
    cells = [cell for text in head for cell in re.split(r"[\s,;|]+", text)]
    if options.task or 3 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= len(cells):
        return "csv" if re.search(r"[,;|\t]", head[-1]) or options.separator else "libsvm"
    return "conll"
