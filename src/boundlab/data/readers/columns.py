"""Choosing a table's columns by name."""

import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

from boundlab.data.readers.text import shown
from boundlab.errors import InputError

#: Taken for the label column when the user names none.
USUAL_LABELS = ("label", "labels", "class", "target", "y")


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


def select(key: str, wanted: Sequence[str], names: Sequence[str], where: object) -> list[int]:
    """The columns that the option `key` names, or else counts, in its order."""
    found: list[int] = []
    for name in wanted:
        if not (columns := matching(name, names) or position(name, len(names))):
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
