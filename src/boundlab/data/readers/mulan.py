"""Mulan's XML file, which names the labels among an ARFF file's attributes."""

import re
from pathlib import Path
from xml.etree import ElementTree

from boundlab.data.readers.text import at, check_file, plain_name, unpacked
from boundlab.errors import InputError


def mulan_file(path: Path) -> Path | None:
    """The XML file beside an ARFF file: yeast.xml for yeast.arff, yeast-train.arff or yeast-sparse.arff.gz."""
    if not plain_name(path).lower().endswith(".arff"):
        return None
    stem = Path(plain_name(path)).stem
    stems = stem, re.sub(r"(?i)([-_.](train|test|sparse|dense|tra|tst|trn|\d+(tra|tst)|fold\d+))+$", "", stem)
    candidates = (path.with_name(name + ending) for name in stems for ending in (".xml", ".XML"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def mulan_labels(path: Path) -> list[str]:
    """The names of the <label> elements, at any depth."""
    check_file(path)
    try:
        with unpacked(path) as content:
            root = ElementTree.fromstring(content.read().lstrip())
    except (LookupError, ValueError) as error:
        raise at(path, 1, f"{error}; save the file as UTF-8") from None
    except ElementTree.ParseError as error:
        raise at(path, error.position[0], f"this is not XML ({str(error).partition(':')[0]})") from None
    if not (names := [label.get("name", "") for label in root.iterfind(".//{*}label")]):
        raise InputError(f"{path}: there is no <label name=…> element, so this is not a Mulan label file")
    return names
