"""The referee's check: recompute cells from the raw data, and compare them with the stored tables."""

import json
import random
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boundlab.errors import InputError
from boundlab.report.results import read_table
from boundlab.study.cells import Cell
from boundlab.study.comparison import differences, rows_of_cells
from boundlab.study.datasets import file_hashes
from boundlab.study.job import WORK
from boundlab.study.launch import snakemake
from boundlab.study.plan import make_plan
from boundlab.study.records import cell_columns
from boundlab.study.results import altered_tables, read_provenance
from boundlab.study.steps import fetch
from boundlab.study.storage import SCRATCH_PREFIX
from boundlab.study.study import Study

#: How far numbers may differ between kinds of machine; see `comparison.differences` and docs/reproduction.md.
TOLERANCE = 0.01
_CELL_TABLES = ("runs", "bounds", "complexity", "convergence")
_SUMMARY_TABLES = ("audit", "ranking")


@dataclass(frozen=True)
class Verdict:
    """`problems` is empty if the results stand; `checked` says what was compared, and how strictly."""

    problems: list[str]
    checked: str = ""


def verify(study: Study, cells: int | None, seed: int | None, cores: int, tolerance: float | None) -> Verdict:
    """Recompute this many cells of each experiment, chosen by `seed`, or all of them."""
    stored = read_provenance(study.results)
    if problems := _changes(study, stored):
        return Verdict(problems)
    seed = random.randrange(10**6) if seed is None else seed
    chance = random.Random(seed)

    def choose(grid: list[Cell]) -> list[Cell]:
        count = min(cells or len(grid), len(grid))
        return [grid[index] for index in sorted(chance.sample(range(len(grid)), count))]

    (study.root / WORK).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=study.root / WORK) as scratch:
        plan = make_plan(study, Path(scratch), choose=choose)
        for job in plan.jobs.values():
            job.write(Path(scratch))
        options = ["--cores", str(cores), "--quiet", "all", "--", plan.tables]
        if subprocess.run(snakemake("workflow/rules/recompute.smk", Path(scratch), options)).returncode:
            return Verdict(["the cells could not be recomputed; the error is above"])
        fresh = Path(scratch, plan.tables)
        other = [key for key in ("cpus", "libraries") if read_provenance(fresh)[key] != stored[key]]
        if tolerance is None:
            tolerance = TOLERANCE if other else 0.0
        problems, counts = _compare(study.results, fresh, stored, tolerance, whole=cells is None)
        if problems and read_provenance(fresh)["code"]["digest"] != stored["code"]["digest"]:
            problems.append(f"the results come from other code: boundlab {stored['code']}")
    which = "every cell" if cells is None else f"{cells} cell(s) of each experiment (--seed {seed})"
    how = f"to a tolerance of {tolerance:g}" if tolerance else "digit for digit"
    why = f", since the results come from other {' and '.join(other)}" if other and tolerance else ""
    return Verdict(problems, f"Recomputed {which} from the raw data, and compared {counts} {how}{why}.")


def _changes(study: Study, stored: dict[str, Any]) -> list[str]:
    """What differs before anything is recomputed: a table, the study or the data."""
    problems = [f"{name} was altered after it was written" for name in altered_tables(study.results)]
    recorded, current = (
        type(study.config).model_validate(stored["config"]).recorded(),
        study.config.recorded(),
    )
    for key in current:
        if json.dumps(recorded[key], sort_keys=True) != json.dumps(current[key], sort_keys=True):
            problems.append(f"the results are of another study: `{key}` differs from {study.file.name}")
    if problems:
        return problems
    if missing := file_hashes(study)[1]:
        fetch.run(Path(), {name: current["datasets"][name] for name in missing}, str(study.root))
    return [
        f"{file} is not the data that the results were computed from"
        for name, files in file_hashes(study)[0].items()
        for file, found in files.items()
        if stored["datasets"][name]["files"].get(file) != found
    ]


def _compare(
    results: Path, fresh: Path, stored: dict[str, Any], tolerance: float, *, whole: bool
) -> tuple[list[str], str]:
    """A clone holds only some of the tables. Rates and summaries depend on every cell, so a sample skips them."""
    problems, counts = [], []
    cell = cell_columns(stored["config"])
    for name in _CELL_TABLES + (_SUMMARY_TABLES if whole and not tolerance else ()):
        if (results / f"{name}.csv").exists():
            old, new = read_table(results, name), read_table(fresh, name)
            if not whole:
                old, new = rows_of_cells(old, new, cell), rows_of_cells(new, new, cell)
                if name == "bounds":
                    old, new = old[old["status"] != "rate"], new[new["status"] != "rate"]
            problems += [f"{name}.csv{problem}" for problem in differences(old, new, tolerance)]
            counts += [f"{len(new):,} rows of {name}.csv"] * (len(new) > 0)
    if not counts:
        raise InputError(f"{results} holds no table to compare; `dvc pull` may bring them")
    return problems, ", ".join(counts)
