"""Join what the `bounds` jobs found into the study's tables, its metrics and its provenance."""

import math
import pickle
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import validate_call

from boundlab.analysis.means import OBSERVED, cell_means
from boundlab.analysis.tabulate import CellResults, tabulate
from boundlab.errors import InputError
from boundlab.pipeline.keys import library_versions
from boundlab.pipeline.manifest import CellFiles
from boundlab.pipeline.steps.bounds import EVALUATED, Evaluated
from boundlab.storage import read_json, sha256, write_json
from boundlab.tables.files import read_table, write_tables
from boundlab.tables.frames import Tables
from boundlab.tables.identity import swept_columns
from boundlab.tables.schema import FORMAT

#: Beside the tables in work/, for the report. It is not published.
MEANS = ".means.pickle"


@validate_call
def run(
    folder: Path,
    evaluated: list[str],
    cells: list[CellFiles],
    config: dict[str, Any],
    models: dict[str, Any],
    datasets: dict[str, Any],
    bounds: list[dict[str, Any]],
    code: dict[str, Any],
) -> None:
    """`cells` is the study's manifest, and the arguments after it go into the provenance."""
    parts: list[Evaluated] = [pickle.loads(Path(each, EVALUATED).read_bytes()) for each in evaluated]
    results = [cell for part in parts for cell in part.cells]
    _check_checkpoints(results)
    swept = {}
    for name in dict.fromkeys(cell.id.experiment for cell in cells):
        own = [cell.id for cell in cells if cell.id.experiment == name]
        swept[name] = swept_columns(config["experiments"][name]["sweep"], own)
    for cell in results:
        if "checkpoint" in cell.id.checkpoint:
            swept[cell.id.experiment]["checkpoint"] = "checkpoint"
    provenance = {
        "format": FORMAT,
        "name": config["name"],
        "config": config,
        "swept": swept,
        "models": models,
        "datasets": {
            name: {"summary": read_json(Path(about["folder"], "summary.json"))}
            | {key: value for key, value in about.items() if key != "folder"}
            for name, about in datasets.items()
        },
        "bounds": bounds,
        "code": code,
        "libraries": library_versions(),
        "cpus": sorted({cpu for part in parts for cpu in part.cpus}),
    }
    write_results(folder, tabulate(results, provenance), provenance)
    cell_means(read_table(folder, "runs"), provenance).to_pickle(folder / MEANS)


def _check_checkpoints(results: Iterable[CellResults]) -> None:
    reached: defaultdict[str, defaultdict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for cell in results:
        repeats = reached[f"{cell.id.at({})}, in experiment {cell.id.experiment}"]
        for row in cell.runs:
            repeats[row["repeat"]] += cell.id.checkpoint.values()
    for name, repeats in reached.items():
        if other := [repeat for repeat, checkpoints in repeats.items() if checkpoints != repeats[0]]:
            raise InputError(
                f"{name}: the learner yielded the checkpoints {repeats[0]} in repeat 0, but {repeats[other[0]]} in "
                f"repeat {other[0]}. The repeats that reach a checkpoint would be a biased sample, so yield the same "
                "in each"
            )


def write_results(folder: Path, tables: Tables, provenance: dict[str, Any]) -> None:
    """Fill an empty folder with the tables and their metrics, and the provenance with the hash of each."""
    write_tables(folder, tables)
    write_json(folder / "metrics.json", _metrics(tables["runs"]), indent=2)
    hashes = {file.name: sha256(file) for file in sorted(folder.iterdir())}
    write_json(folder / "provenance.json", provenance | {"tables": hashes}, indent=2)


def _metrics(runs: pd.DataFrame) -> dict[str, Any]:
    """Means over all runs of each experiment, data set and model; null where one diverged."""
    metrics: dict[str, Any] = {}
    for (experiment, dataset, model), group in runs.groupby(["experiment", "dataset", "model"], sort=False):
        means = {
            key: group[key].astype(float).mean(skipna=False) for key in OBSERVED if group[key].notna().any()
        }
        found = {key: mean if math.isfinite(mean) else None for key, mean in means.items()}
        counts = {"runs": len(group), "diverged": int(group["diverged"].sum())}
        metrics.setdefault(experiment, {}).setdefault(dataset, {})[model] = found | counts
    return metrics
