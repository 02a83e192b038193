"""Evaluate every bound on an experiment's stored facts, and lay out the rows of its tables."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import TypeAdapter

from boundlab.bounds.evaluate import class_rows, has_diverged, run_rows
from boundlab.facts.complexity import IDENTITY, ClassFacts
from boundlab.facts.run import Facts, Observed
from boundlab.study.records import read_minimum, weights_file, weights_folder
from boundlab.study.storage import read_json, write_json
from boundlab.study.stored import stored_runs

Row = dict[str, Any]
_SAMPLES = TypeAdapter(list[list[ClassFacts]])


def run(
    folder: Path, cells: list[Row], repeats: int, delta: float, names: list[str] | None, keep_weights: bool
) -> None:
    tables: dict[str, list[Row]] = {"runs": [], "bounds": [], "complexity": [], "convergence": []}
    cpus, listed = set(), set()
    for cell in cells:
        measured: defaultdict[int, list[ClassFacts]] = defaultdict(list)
        for complexity in cell["complexities"]:
            stored = read_json(Path(complexity["folder"], "classes.json"))
            samples = _SAMPLES.validate_python(stored["samples"])
            cpus.add(stored["cpu"])
            for repeat, classes in enumerate(samples):
                measured[repeat] += classes
            name = cell["data_columns"] | (cell["model_columns"] if complexity["of_model"] else {})
            if (identity := (complexity["folder"], *name.items())) not in listed:
                listed.add(identity)
                tables["convergence"] += [name | row for row in stored["convergence"]]
                for each in zip(*samples, strict=True):
                    kind = name | _class_columns(each[0])
                    tables["complexity"].append(kind | _complexity_row(each))
                    tables["bounds"] += [kind | row for row in class_rows(each, names)]

        minimum = read_minimum(cell["minimum"])
        cpus |= {read_json(Path(batch, "runs.json"))["cpu"] for batch in cell["batches"]}
        checkpoints = defaultdict(list)
        for kept in stored_runs(cell["batches"], repeats):
            checkpoints[tuple(kept.checkpoint.items())].append(kept)
        for checkpoint, records in checkpoints.items():
            name = cell["data_columns"] | cell["model_columns"] | dict(checkpoint)
            passes = checkpoint[0][1] if checkpoint else None
            runs = []
            for record in records:
                repeat, seen = record.repeat, record.observed
                facts = record.run.changed(delta=delta, complexities=tuple(measured[repeat]))
                if minimum is not None:
                    seen = replace(seen, excess=seen.test_objective - minimum.objective)
                runs.append((facts, seen))
                row = name | {"repeat": repeat, "seed": record.seed} | _run_row(facts, seen)
                if keep_weights:
                    row["weights"] = f"{weights_folder(cell)}/{weights_file(repeat, passes)}"
                tables["runs"].append(row)
            tables["bounds"] += [name | row for row in run_rows(runs, names)]
    write_json(folder / "rows.json", {"cpus": sorted(cpus), "tables": tables})


def _run_row(facts: Facts, seen: Observed) -> Row:
    row = {
        "train_objective": facts.train_objective,
        "test_objective": seen.test_objective,
        "gap": seen.test_objective - facts.train_objective,
        "excess": seen.excess,
        "train_error": facts.train_error,
        "test_error": seen.test_error,
        "train_loss": facts.train_loss,
        "test_loss": seen.test_loss,
        "weight_norm": getattr(facts, "weight_norm", None),
        "optimisation_error": getattr(facts, "optimisation_error", None),
        "diverged": has_diverged(facts, seen),
    } | seen.metrics
    if seen.excess is not None and "minimiser_objective" in seen.metrics:
        optimisation = seen.test_objective - seen.metrics["minimiser_objective"]
        row |= {"optimisation": optimisation, "estimation": seen.excess - optimisation}
    return row


def _class_columns(facts: ClassFacts) -> Row:
    known = {column: getattr(facts, column) for column in IDENTITY if getattr(facts, column) is not None}
    return {"class": facts.name} | known


def _complexity_row(samples: tuple[ClassFacts, ...]) -> Row:
    """Means over the samples."""
    row = {
        key: fmean(getattr(each, key) for each in samples)
        for key in ("estimate", "stderr", "lower", "upper", "draws")
    }
    shared = [key for key in samples[0].details if all(key in each.details for each in samples)]
    details = {key: fmean(each.details[key] for each in samples) for key in shared}
    return row | {"kappa": samples[0].kappa, "delta": samples[0].delta, "samples": len(samples)} | details
