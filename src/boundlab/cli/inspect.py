"""The command that describes a data file."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

from boundlab.errors import InputError, first_problem

#: In a wider table, neighbouring columns that were treated alike share a line.
_LISTED_COLUMNS = 40


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    task: Annotated[
        str | None, typer.Option(help="multiclass, multilabel, regression, sequence or tree.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any key of a data set, such as labels=species."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what a data file holds, what becomes of each column, and how to name it in a study."""
    from pydantic import ValidationError

    from boundlab.data import sources
    from boundlab.data.preparation import prepared
    from boundlab.data.spec import DataSpec
    from boundlab.data.summary import LARGE_KAPPA, summarise

    entry = {"path": str(file)} | ({"task": task} if task else {}) | dict(map(_setting, settings or []))
    try:
        spec = DataSpec.model_validate(entry)
    except ValidationError as error:
        raise InputError(first_problem(error, lambda _: DataSpec.model_fields)) from None
    data = sources.read(spec, Path())
    summary = summarise(prepared(data, spec, precision=data.features.dtype.name))
    if summary["kappa"] > LARGE_KAPPA:
        entry.setdefault("scale", "unit")
    study = _study_lines(file, entry | {"task": data.task})
    if as_json:
        columns = [{"name": name, "use": use} for name, use in data.columns]
        print(json.dumps(summary | {"columns": columns, "study": study}, indent=2))
        return
    for key, value in summary.items():
        if value is not None and not isinstance(value, list):
            print(f"{key.replace('_', ' '):<18}{value if isinstance(value, str) else _number(value)}")
    if data.columns:
        rows = list(_column_lines(data.columns))
        width = min(32, max(len(name) for name, _ in rows))
        print("\nColumns", *(f"  {name:<{width}}  {use}" for name, use in rows), sep="\n")
    if summary["notes"]:
        print("", *(f"Note: {note}" for note in summary["notes"]), sep="\n")
    print(f"\nTo use it, paste this into a study in the current folder:\n\n{study}", end="")


def _setting(setting: str) -> tuple[str, Any]:
    """A value is YAML where that makes sense of it, so that `labels=[a, b]` is a list and `separator=|` is not."""
    from ruamel.yaml import YAML, YAMLError

    key, equals, text = setting.partition("=")
    if not equals:
        raise InputError(f"--set: write KEY=VALUE, not {setting!r}")
    try:
        value = YAML(typ="safe").load(text)
    except YAMLError:
        value = text
    meant = value not in (None, "") and (key == "kernel" or not isinstance(value, dict))
    return key.strip(), value if meant or text == "null" else text


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"


def _column_lines(columns: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    for use, run in groupby(columns, lambda column: column[1]):
        names = [name if name.isprintable() else repr(name) for name, _ in run]
        if len(columns) > _LISTED_COLUMNS and len(names) > 2:
            yield f"{names[0]} … {names[-1]}", f"{use}, in each of {len(names):,} columns"
        else:
            yield from ((name, use) for name in names)


def _study_lines(file: Path, entry: dict[str, Any]) -> str:
    from io import StringIO

    from ruamel.yaml import YAML

    name = re.sub(r"[^a-z0-9]+", "_", file.name.lower().partition(".")[0]).strip("_")[:30]
    writer = YAML()
    writer.width = 10_000
    writer.dump({"datasets": {name if re.match("[a-z]", name) else "own": entry}}, text := StringIO())
    return text.getvalue()
