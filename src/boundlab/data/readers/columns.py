"""A table's columns: choosing them by name, and knowing one that only numbers the rows."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from boundlab.data.readers.files import shown
from boundlab.errors import InputError

#: Taken for the label column when the user names none.
USUAL_LABELS = ("label", "labels", "class", "target", "y")
#: The names that pandas, R, Polars and Spark give to saved row numbers.
_SAVED_INDEX = re.compile(
    r"Unnamed(: |\.\.|_)\d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__|level_\d+|_c0|row\.?names?"
)
_IDENTIFIER = re.compile(
    r"(?i:#|(row|record|case|obs|sample|serial|instance|line|s|sl|sr)?[ ._-]*(id|idx|index|no|nr|num|number)\.?"
    r"|row|obs|uu?id|.*[ ._-](id|idx)|id[ ._-].*)|.*[a-z](Id|ID)"
)
#: Under any other name, values show a numbering only from this many rows on: in order, and in any order.
_IN_ORDER, _SHUFFLED = 10, 20


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """The columns with this name; failing that, those that match it as a pattern, in any letter case."""
    wanted = unicodedata.normalize("NFC", wanted)
    exact = [i for i, name in enumerate(names) if name == wanted]
    pattern = wanted.casefold().replace("[", "[[]")
    return exact or [i for i, name in enumerate(names) if name and fnmatchcase(name.casefold(), pattern)]


def position(wanted: str, width: int) -> list[int]:
    """The column at this place, counted from 1, or back from −1 at the end."""
    if (
        wanted.isascii()
        and wanted.removeprefix("-").isdigit()
        and len(wanted) < 10
        and 0 < abs(int(wanted)) <= width
    ):
        return [int(wanted) % (width + 1) - 1]
    return []


def _found(wanted: Sequence[str], names: Sequence[str]) -> Iterator[list[int]]:
    """For each of `wanted`, the columns that it names, or else counts. There may be thousands of both."""
    exact: dict[str, list[int]] = {}
    for i, name in enumerate(names if wanted else ()):
        exact.setdefault(name, []).append(i)
    return (exact.get(name) or matching(name, names) or position(name, len(names)) for name in wanted)


def found_among(wanted: Sequence[str], names: Sequence[str]) -> set[int]:
    """The columns that any of `wanted` names, or else counts."""
    return {j for columns in _found(wanted, names) for j in columns}


def select(key: str, wanted: Sequence[str], names: Sequence[str], where: object) -> list[int]:
    """The columns that the option `key` names, or else counts, in its order."""
    found: list[int] = []
    for name, columns in zip(wanted, _found(wanted, names), strict=True):
        if not columns:
            raise InputError(f"{where}: `{key}` names {shown(name)}, but the columns are {listed(names)}")
        found += columns
    return list(dict.fromkeys(found))


def usual_labels(names: Sequence[str]) -> list[int]:
    """The columns that have a label's usual name. Beside a column x, y is more likely a coordinate."""
    wanted = [name for name in USUAL_LABELS if name != "y" or not matching("x", names)]
    return [i for name in wanted for i in matching(name, names)]


def listed(names: Sequence[str]) -> str:
    some = names if len(names) <= 8 else [*names[:4], "…", *names[-3:]]
    return ", ".join(map(shown, some))


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name) or _SAVED_INDEX.fullmatch(name))


def numbers_rows(name: str, column: Any, leftmost: bool) -> bool:
    """Whether numbers or a Categorical give each row a name or a whole number of its own, and no more.

    In a file that is sorted by class, such a column gives the class away.
    """
    if _SAVED_INDEX.fullmatch(name):
        return True
    values, rows = getattr(column, "codes", column), len(column)
    if rows < 2 or len(set(values[:64].tolist())) < min(rows, 64) or (values[:64] % 1 != 0).any():
        return False
    if (values % 1 != 0).any() or (values is not column and values.min() < 0):
        return False
    if is_identifier(name):
        return len(np.unique(values)) == rows
    if values is not column:
        parts = [re.fullmatch(r"(\D*)(\d{1,15})", word) for word in column]
        if len({part and part[1] for part in parts}) > 1 or not all(parts):
            return False
        values = np.array([int(part[2]) for part in parts if part])
    steps = np.diff(values)
    if rows >= _IN_ORDER and ((steps == 1).all() or (steps == -1).all()):
        return True
    complete = values.max() - values.min() == rows - 1 and len(np.unique(values)) == rows
    rising = (steps > 0).all() and (leftmost or (steps == steps[0]).all())
    return rows >= _SHUFFLED and bool(complete or rising)
