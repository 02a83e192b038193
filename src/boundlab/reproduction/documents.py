"""What is made from a study's tables: drawing it again, keeping a reference copy, and checking the stored files."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from boundlab.analysis.tabulate import concluded
from boundlab.errors import InputError
from boundlab.pipeline.results import (
    STAMPS,
    Stamp,
    altered,
    drawing_tools,
    hashes_in,
    listing,
    replace_files,
    stamps_of,
)
from boundlab.pipeline.steps.tables import write_results
from boundlab.report.build import build
from boundlab.reproduction.differences import SUMMARIES, Leeway, differences
from boundlab.storage import files_under, read_json, sha256
from boundlab.tables import migrations
from boundlab.tables.files import read_provenance, read_tables
from boundlab.tables.schema import FILES, FORMAT

PROVENANCE = "provenance.json"
_METRICS = "metrics.json"
#: A reference holds these, the figures as PNG, and each other table that is small enough for git.
_IN_EVERY_REFERENCE = (PROVENANCE, _METRICS, "summary.txt", FILES["bounds"], FILES["audit"])
_SMALL_BYTES = 500_000
#: No library's version changes these.
_PLAIN_TEXT = (".txt", ".tex")
_ROUNDING = 1e-9
_OTHER_TOOLS = "another version of boundlab or of a library drew them; `boundlab report` draws them again"


def redraw(results: Path) -> None:
    """Replace the figures, the page and the LaTeX. The tables stay, and so does a copy of each edited file."""
    read_provenance(results)
    key, stamp = next(iter(stamps_of(results).items()), ("redrawn", {"files": {}}))
    with tempfile.TemporaryDirectory() as scratch:
        drawn = _drawn(Path(scratch), [results / name for name in (PROVENANCE, *FILES.values())])
        spared = {PROVENANCE, *FILES.values(), *stamp["files"]} - drawn.keys()
        replace_files(Path(scratch), results, key, stamp | {"drawn_with": drawing_tools()}, spared)


def _drawn(folder: Path, tables: Iterable[Path]) -> dict[str, str]:
    """Draw all from these tables and their provenance, in an empty folder. Returns the hash of each new file."""
    given = [Path(shutil.copyfile(file, folder / file.name)).name for file in tables if file.exists()]
    build(folder)
    return {name: found for name, found in hashes_in(folder).items() if name not in given}


def keep_reference(results: Path, reference: Path, names: Sequence[str] | None = None) -> list[str]:
    """Copy these files of the results, or else the small ones, to a folder that no run touches. Returns their names."""
    (stamp,) = stamps_of(results).values()
    if names is None:
        small = [name for name in FILES.values() if (results / name).stat().st_size <= _SMALL_BYTES]
        names = [
            name for name in stamp["files"] if name in (*_IN_EVERY_REFERENCE, *small) or name.endswith(".png")
        ]
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            Path(scratch, name).parent.mkdir(exist_ok=True)
            shutil.copyfile(results / name, Path(scratch, name))
        replace_files(Path(scratch), reference, "reference", {"drawn_with": stamp["drawn_with"]})
    return list(names)


def lost_or_altered(folder: Path, whole: bool) -> list[str]:
    """The files that are not as their recorded hashes say. A folder that is not `whole` may lack some tables."""
    provenance, stamps = read_provenance(folder), stamps_of(folder)
    recorded = [provenance["tables"], *(stamp["files"] for stamp in stamps.values())]
    expected = {name for stamp in stamps.values() for name in stamp["files"]}
    if whole:
        expected |= {FILES[name] for name in FILES if name not in migrations.absent(provenance["format"])}
        expected |= {*provenance["tables"], "report.html"} if provenance["format"] == FORMAT else set()
    missing = sorted(name for name in expected if not (folder / name).is_file())
    if whole and provenance["format"] == FORMAT and not stamps:
        missing.append(f"{STAMPS}/")
    changed = {
        name
        for hashes in recorded
        for name in altered(folder, hashes)
        if hashes[name] and (folder / name).is_file()
    }
    return [
        *(f"{name} is missing" for name in missing),
        *(f"{name} was altered after it was written" for name in sorted(changed)),
    ]


def check_against_tables(
    folder: Path, others: list[Path], whole: bool, same_code: bool
) -> tuple[list[str], list[str]]:
    """The problems of all that follows from the tables, and notes. `others` may hold tables that `folder` lacks."""
    provenance = read_provenance(folder)
    stamp: dict[str, Any] = next(iter(stamps_of(folder).values()), {"files": {}})
    stored = [
        name
        for name in (file.relative_to(folder).as_posix() for file in files_under(folder))
        if name in ("report.html", "summary.txt") or name.startswith(("figures/", "latex/"))
    ]
    tables = [
        next(
            (
                each / name
                for each in (folder, *others)
                if (each / name).exists() and sha256(each / name) == found
            ),
            None,
        )
        for name, found in provenance["tables"].items()
    ]
    if provenance["format"] < FORMAT and "drawn_with" not in stamp:
        return [], _hash_only(stored, stamp, _OTHER_TOOLS)
    if None in tables:
        return [], _hash_only(stored, stamp, "this copy lacks some of the tables; --all may bring them back")
    with tempfile.TemporaryDirectory() as scratch:
        drawn = _drawn(Path(scratch), [folder / PROVENANCE, *filter(None, tables)])
        problems = _wrong_conclusions(Path(scratch)) if same_code else []
    now = drawing_tools()
    then = stamp.get("drawn_with", now)
    same_tools, same_drawing_code = then == now, then.get("code") == now["code"]
    differing = [name for name in stored if sha256(folder / name) != drawn.get(name)]
    wrong = [
        name
        for name in differing
        if name in drawn and (same_tools or (same_drawing_code and name.endswith(_PLAIN_TEXT)))
    ]
    problems += [f"{name} is not what the tables give" for name in wrong]
    if whole and same_tools:
        problems += [f"{name} is missing" for name in drawn if name not in stored]
    notes = []
    if confirmed := len(stored) - len(differing):
        notes.append(f"made {confirmed:,} file(s) of the page, figures and LaTeX again from the tables.")
    return problems, notes + _hash_only(
        [name for name in differing if name not in wrong], stamp, _OTHER_TOOLS
    )


def _hash_only(names: list[str], stamp: Stamp, why: str) -> list[str]:
    notes = []
    if hashed := [name for name in names if stamp["files"].get(name)]:
        notes.append(f"checked {listing(hashed)} against their recorded hashes only, since {why}.")
    if others := [name for name in names if name not in hashed]:
        notes.append(f"did not check {listing(others)}, for which boundlab recorded no hash.")
    return notes


def _wrong_conclusions(folder: Path) -> list[str]:
    """The audit, the ranking and the metrics must follow from the other stored tables, in every cell."""
    tables, provenance = read_tables(folder), read_provenance(folder)
    try:
        again = concluded(tables, provenance)
    except InputError as error:
        return [str(error)]
    problems = [
        f"{FILES[name]}{each}"
        for name in SUMMARIES
        for each in differences(tables[name][[*again[name]]], again[name], Leeway(_ROUNDING))
    ]
    (folder / "again").mkdir()
    write_results(folder / "again", {"runs": tables["runs"]}, provenance)
    stored, expected = (pd.json_normalize(read_json(each / _METRICS)) for each in (folder, folder / "again"))
    if differences(stored, expected, Leeway(_ROUNDING)):
        problems.append(f"{_METRICS} is not what {FILES['runs']} gives")
    return problems
