"""Reading a data set from files, or from a pandas frame."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from boundlab.data.dataset import FLAT_TASKS, Dataset
from boundlab.data.limits import within_memory
from boundlab.data.options import ReadOptions
from boundlab.data.readers.formats import format_of, named_format
from boundlab.data.readers.labels import doubts
from boundlab.data.readers.signatures import binary_format
from boundlab.data.readers.text import check_file, check_lines, is_packed, unpacked
from boundlab.errors import InputError, first_problem


class _Format(NamedTuple):
    tasks: tuple[str, ...]
    keys: tuple[str, ...]


_TABLE = (
    "labels",
    "label_separator",
    "ignore",
    "keep",
    "categories",
    "text",
    "buckets",
    "missing",
    "decimal",
)
_ARRAYS = _Format(FLAT_TASKS, ("inputs", "labels", "label_file", "test_label_file"))
_TOKENS = ("labels", "templates", "min_count")
_FORMATS = {
    "libsvm": _Format(FLAT_TASKS, ("features",)),
    "csv": _Format(FLAT_TASKS, (*_TABLE, "separator", "header", "quotes")),
    "arff": _Format(FLAT_TASKS, (*_TABLE, "label_file")),
    "parquet": _Format(FLAT_TASKS, _TABLE),
    **dict.fromkeys(("npz", "npy", "idx", "mat"), _ARRAYS),
    "conll": _Format(("sequence",), (*_TOKENS, "columns")),
    "conllu": _Format(("sequence", "tree"), _TOKENS),
    "ocr": _Format(("sequence", "multiclass"), ("train_folds",)),
}


def load(path: Any, task: str | None = None, *, test: Any = None, **options: Any) -> Dataset:
    """Read a file in any supported format, packed or not, or a pandas frame, into `data.X` and `data.y`.

    `task` is multiclass, multilabel, regression, sequence or tree; without it, the file decides. The examples of a
    `test` file or frame follow the first `data.n_train`, with the same columns and classes. `data.notes` says what
    was decided on the way. docs/data.md lists the other options.
    """
    given = {key: str(value) if isinstance(value, PathLike) else value for key, value in options.items()}
    try:
        settings = ReadOptions.model_validate({"task": task, **given})
    except ValidationError as error:
        raise InputError(first_problem(error, lambda _: ["test", *ReadOptions.model_fields])) from None
    sources = [path] if test is None else [path, test]
    if all(isinstance(source, str | PathLike) for source in sources):
        return read_files([Path(source).expanduser() for source in sources], settings)
    if not all(hasattr(source, "iloc") and hasattr(source, "columns") for source in sources):
        kinds = " and ".join(type(source).__name__ for source in sources)
        raise InputError(f"load reads files or pandas frames, not {kinds}")
    from boundlab.data.readers.tables import frames, reading

    _check_options(settings, _FORMATS["parquet"], "a frame is read as a table")
    with within_memory("the frame"):
        return _with_doubts(reading.as_dataset(frames.read_frames(sources), settings), settings)


def read_files(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    """One file, or a training and a test file, as one data set."""
    for path in paths:
        check_file(path)
        with unpacked(path) as content:
            if not (is_packed(content) or binary_format(path)):
                check_lines(path, content)
    name = format_of(paths[0], options)
    for path in paths[1:]:
        other = binary_format(path) or (named_format(path) and format_of(path, options)) or name
        if not options.format and _FORMATS[other] is not _FORMATS[name]:
            raise InputError(f"{path}: the test file is {other}, but the training file is {name}")
    _check_options(options, _FORMATS[name], f"{paths[0]} is read as {name}")
    with within_memory(paths[0]):
        data = _reader(name)(paths, options)
    if data.d == 0:
        raise InputError(f"{paths[0]}: there are labels but no features")
    return _with_doubts(data, options)


def _with_doubts(data: Dataset, options: ReadOptions) -> Dataset:
    if data.task == "regression":
        return data
    return replace(data, notes=(*data.notes, *doubts(data.classes, options.task is not None)))


def _check_options(options: ReadOptions, format: _Format, reading: str) -> None:
    if options.task not in (None, *format.tasks):
        raise InputError(f"task: {reading}, which holds {' or '.join(format.tasks)} data")
    if unused := [key for key in options.chosen() if key not in ("task", "format", *format.keys)]:
        raise InputError(f"{unused[0]}: {reading}, which has no such option")


def _reader(name: str) -> Callable[[Sequence[Path], ReadOptions], Dataset]:
    """The readers load Arrow, so they are imported only once there is a file to read."""
    from boundlab.data.readers import arrays, conll, libsvm, ocr
    from boundlab.data.readers.tables import arff, delimited, frames, reading

    if table := {"csv": delimited.read, "arff": arff.read, "parquet": frames.read_parquet}.get(name):
        return lambda paths, options: reading.as_dataset(table(paths, options), options)
    others = {
        "libsvm": libsvm.read,
        "conll": conll.read_columns,
        "conllu": conll.read_treebank,
        "ocr": ocr.read,
    }
    return others.get(name, arrays.read)
