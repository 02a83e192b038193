"""OpenML data sets by id. A JSON description gives the ARFF file's address, checksum and target."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boundlab.data.catalogue import Remote
from boundlab.errors import InputError

API = "https://www.openml.org/api/v1/json/data/"


@dataclass(frozen=True)
class Description:
    remote: Remote
    options: dict[str, Any]


def described(path: Path) -> Description:
    try:
        content = json.loads(path.read_bytes())["data_set_description"]
        url, md5 = content["url"], content["md5_checksum"].lower()
        if not re.match("https?://", url):
            raise ValueError(url)
        labels = _names(content.get("default_target_attribute"))
        ignore = _names(content.get("row_id_attribute")) + _names(content.get("ignore_attribute"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: this is not OpenML's description of a data set; delete it") from None
    return Description(Remote(url, f"md5:{md5}"), {"format": "arff", "labels": labels, "ignore": ignore})


def _names(value: str | list[str] | None) -> tuple[str, ...]:
    """OpenML gives several attributes as a list, or as one text with commas."""
    names = value.split(",") if isinstance(value, str) else value or []
    return tuple(name.strip(' "') for name in names if name)
