"""From a study to its jobs."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boundlab.bounds.registry import describe
from boundlab.data import sources
from boundlab.learners.base import Cost
from boundlab.pipeline.bound_jobs import BoundJobs, Planned
from boundlab.pipeline.cell_jobs import CellJobs
from boundlab.pipeline.cells import Cell, cells_of
from boundlab.pipeline.datasets import Datasets, NotFetched
from boundlab.pipeline.job import Job
from boundlab.pipeline.job_graph import JobGraph
from boundlab.pipeline.keys import DRAWING_LIBRARIES, code_version, library_versions
from boundlab.pipeline.manifest import CellFiles
from boundlab.plugins import reads
from boundlab.storage import digest
from boundlab.study.study import Study

#: How long a batch should last, so that starting or queueing it is a small part of its cost.
LOCAL_SECONDS = 30.0
CLUSTER_SECONDS = 600.0
#: Of joining one run's rows into the tables.
_JOINING_SECONDS, _JOINING_BYTES = 3e-4, 35e3
#: What the report holds of a cell, and of a run if a figure has a point for each.
_CELL_BYTES, _POINT_BYTES = 300e3, 2e3


@dataclass(frozen=True)
class Plan:
    """With `fetch` set, files are missing: that job comes first, and the others are an estimate."""

    jobs: dict[str, Job]
    parsed: set[str]
    fetch: Job | None
    unknown: list[str]
    """Data sets whose size is not known before they are fetched, and whose experiments are left out."""
    tables: str
    publish: str


def make_plan(
    study: Study,
    base: Path | None = None,
    seconds: float = LOCAL_SECONDS,
    choose: Callable[[list[Cell]], list[Cell]] = list,
) -> Plan:
    """Check all of the study, and plan the chosen cells of each experiment with work/ in `base`."""
    jobs = JobGraph(study, base or study.root, seconds)
    datasets = Datasets(study, jobs)
    cells, unknown = {}, []
    with reads.recording(study.root) as read:  # by users' generators
        for name in study.config.experiments:
            try:
                cells[name] = cells_of(name, study.config, datasets)
            except NotFetched as missing:
                unknown.append(str(missing))
    chosen = {name: choose(grid) for name, grid in cells.items()}
    planners = {name: [CellJobs(study, jobs, cell) for cell in grid] for name, grid in chosen.items()}
    every = [cell for grid in planners.values() for cell in grid]
    seconds = jobs.batch_seconds(sum(cell.repeats * cell.cost.seconds for cell in every))
    planned = {name: [(cell, cell.plan(seconds)) for cell in grid] for name, grid in planners.items()}
    manifest = [files for grid in planned.values() for _, files in grid]
    evaluating = BoundJobs(study, jobs)
    bounds = [evaluating.plan(name, grid) for name, grid in planned.items()]
    checkpoints = [max(1, len(cell.cell.passes)) for cell in every]
    runs = sum(cell.repeats * count for cell, count in zip(every, checkpoints, strict=True))
    tables = _tables(study, jobs, bounds, [each.cell for each in every], manifest, datasets, runs)
    report = _report(study, jobs, tables, manifest, sum(checkpoints), runs)
    files = [*study.sources, *read, *(file for found in datasets.hashes.values() for file in found)]
    publish = _publish(study, jobs, report, files)
    fetch = _fetch(study, jobs, datasets.missing) if datasets.missing else None
    return Plan(jobs.by_output, datasets.parsed, fetch, unknown, tables, publish)


def _fetch(study: Study, jobs: JobGraph, names: list[str]) -> Job:
    specs = {name: study.config.datasets[name].model_dump(mode="json", exclude_unset=True) for name in names}
    arguments = {"specs": specs, "root": str(study.root)}
    return jobs.by_output[jobs.add("fetch", digest(specs), f"fetch {', '.join(names)}", arguments)]


def _tables(
    study: Study,
    jobs: JobGraph,
    bounds: list[Planned],
    cells: list[Cell],
    manifest: list[CellFiles],
    datasets: Datasets,
    runs: int,
) -> str:
    config = study.config
    largest = {cell.dataset: cell.data.folder for cell in sorted(cells, key=lambda cell: cell.data.shape.c)}
    arguments = {
        "bounds": describe(),
        "config": config.recorded(),
        "models": {
            cell.model: cell.learner.model_dump(mode="json") for cell in reversed(cells) if cell.learner
        },
        "datasets": {
            name: {
                "folder": largest[name],
                "credit": sources.credit(config.datasets[name]),
                "files": datasets.hashes[name],
            }
            for name in config.used_datasets
            if name in largest
        },
    }
    evaluated = [output for each in bounds for output in each.outputs]
    return jobs.add(
        "tables",
        jobs.key("tables", [arguments, list(config.experiments), [each.identity for each in bounds]]),
        "write the tables",
        arguments | {"evaluated": evaluated, "cells": manifest, "code": code_version()},
        [*evaluated, *largest.values()],
        cost=Cost(_JOINING_SECONDS * runs, _JOINING_BYTES * runs),
    )


def _report(
    study: Study, jobs: JobGraph, tables: str, manifest: list[CellFiles], cells: int, runs: int
) -> str:
    drawing, cost = library_versions(DRAWING_LIBRARIES), Cost(6, 100e6 + _CELL_BYTES * cells)
    if any(spec.x and spec.y for spec in study.config.figures.values()):
        cost = Cost(cost.seconds, cost.memory + _POINT_BYTES * runs)
    full = study.config.report == "full"
    asked: dict[str, dict[str, Any]] = {"draw the figures": {"full": full}}
    for name, spec in study.config.figures.items():
        asked[f"draw the figure {name}"] = {
            "name": name,
            "spec": spec.model_dump(mode="json", exclude_unset=True),
        }
    figures = [
        jobs.add(
            "figures",
            jobs.key("figures", [tables, what, drawing]),
            message,
            {"tables": tables, **what},
            [tables],
            cost=cost,
        )
        for message, what in asked.items()
    ]
    kept = {cell.weights_folder: cell.batches for cell in manifest if cell.keep_weights}
    arguments = {"tables": tables, "figures": figures, "kept": kept, "full": full}
    inputs = [tables, *figures, *(batch for batches in kept.values() for batch in batches)]
    return jobs.add(
        "report", jobs.key("report", [tables, figures]), "write the report", arguments, inputs, cost=cost
    )


def _publish(study: Study, jobs: JobGraph, report: str, files: list[str]) -> str:
    name, key = study.config.name, jobs.key("publish", report)
    arguments = {"report": report, "name": name, "key": key, "files": files}
    arguments["study"] = os.path.relpath(study.file, study.root)
    return jobs.add("publish", key, f"write results/{name}", arguments, [report])
