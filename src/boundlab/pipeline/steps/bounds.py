"""Evaluate some bounds on some repeats of an experiment's cells."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, validate_call

from boundlab.analysis.caveats import DataChecks
from boundlab.analysis.tabulate import CellResults
from boundlab.bounds.declaration import Bound
from boundlab.bounds.evaluate import evaluate, evaluate_classes, naming, run_row
from boundlab.bounds.outcomes import Outcome, gathered
from boundlab.bounds.registry import selected
from boundlab.bounds.targets import Reference, Trial
from boundlab.models.posterior import paid
from boundlab.pipeline.batches import Batch, Record, batch_at, observed_without, reading_batches, weights_file
from boundlab.pipeline.manifest import CellFiles
from boundlab.pipeline.samples import opened
from boundlab.pipeline.steps.minimum import read_losses, read_minimum
from boundlab.plugins.isolation import isolated, keeping_workers
from boundlab.plugins.seeding import seeded
from boundlab.runs.complexity import ClassFacts
from boundlab.runs.group import Group
from boundlab.storage import read_json, seed_for
from boundlab.tables.identity import Row

EVALUATED = "evaluated.pickle"


@dataclass
class Evaluated:
    cells: list[CellResults] = field(default_factory=list)
    cpus: set[str] = field(default_factory=set)
    """The kinds of machine that trained the runs and estimated the complexities."""


@dataclass(frozen=True)
class _Estimate:
    """What a `complexity` job wrote."""

    cpu: str
    repeats: list[int]
    samples: list[list[ClassFacts]]
    convergence: list[Row]


class _Run(NamedTuple):
    trial: Trial
    record: Record


_ESTIMATE = TypeAdapter(_Estimate)


@validate_call
def run(folder: Path, cells: list[CellFiles], names: list[str], built_in: bool) -> None:
    """The jobs of the built-in bounds also give the rows that no bound is needed for."""
    evaluation = Evaluation(selected(names), Path(), isolate=not built_in, describe=built_in)
    (folder / EVALUATED).write_bytes(pickle.dumps(evaluation.of(cells)))


class Evaluation:
    """With `isolate`, each bound runs in a process of its own. With `describe`, runs and caveats get rows too."""

    def __init__(self, bounds: Sequence[Bound], root: Path, *, isolate: bool, describe: bool) -> None:
        self._bounds, self._root, self._isolate, self._describe = bounds, root, isolate, describe
        self._checks: dict[str, DataChecks] = {}
        self._found = Evaluated()

    def of(self, cells: Sequence[CellFiles]) -> Evaluated:
        with reading_batches(), keeping_workers():
            for cell in cells:
                batches = [batch_at(self._root, folder) for folder in cell.batches]
                self._found.cpus.update(batch.cpu for batch in batches)
                try:
                    classes = self._add_classes(cell, batches)
                    for checkpoint, runs in _runs(cell, batches, classes).items():
                        self._add_runs(cell, batches[0], checkpoint, runs)
                finally:
                    for batch in batches:
                        batch.trim(cell.repeats)
        return self._found

    def _add_classes(self, cell: CellFiles, batches: list[Batch]) -> dict[int, list[ClassFacts]]:
        """Returns the classes that were estimated on the sample of each repeat."""
        linear = not batches or "weight_norm" in batches[0].records[0].facts
        classes: defaultdict[int, list[ClassFacts]] = defaultdict(list)
        for complexity in (each for each in cell.complexities if linear or not each.if_linear):
            estimate = _ESTIMATE.validate_python(read_json(self._root / complexity.folder / "classes.json"))
            self._found.cpus.add(estimate.cpu)
            for repeat, sample in zip(estimate.repeats, estimate.samples, strict=True):
                classes[repeat] += sample
            if cell.first == 0:
                owner = cell.id if complexity.of_model else cell.id.without_model()
                with naming(f"{owner}, "):
                    measured = self._on_classes(estimate.samples)
                self._found.cells.append(
                    CellResults(owner, classes=measured, convergence=estimate.convergence)
                )
        return classes

    def _on_classes(self, samples: list[list[ClassFacts]]) -> list[Any]:
        if not self._isolate:
            return evaluate_classes(samples, self._bounds)
        own = (bound for bound in self._bounds if bound.target == "complexity")
        return [each for bound in own for each in self._apart(bound, 0, evaluate_classes, samples)]

    def _add_runs(self, cell: CellFiles, batch: Batch, checkpoint: float | None, runs: list[_Run]) -> None:
        column = "passes" if batch.training.passes else "checkpoint"
        name = cell.id.at({} if checkpoint is None else {column: checkpoint})
        with naming(f"{name}, "):
            results = CellResults(name, outcomes=gathered(self._outcomes(runs)))
        if self._describe:
            if cell.data not in self._checks:
                self._checks[cell.data] = DataChecks(batch.summary(), partial(opened, self._root / cell.data))
            caveats = self._checks[cell.data].caveats(cell.id) if cell.first == 0 else ()
            results = replace(results, runs=[_row(cell, each) for each in runs], caveats=caveats)
        self._found.cells.append(results)

    def _outcomes(self, runs: list[_Run]) -> Iterator[Outcome]:
        ours = [bound for bound in self._bounds if bound.built_in]
        yield from _evaluate(runs, ours)
        units = defaultdict(list)
        for each in runs:
            units[each.trial.unit].append(each)
        for bound in self._bounds:
            if bound.built_in or bound.target == "complexity":
                continue
            together = bound.over != "run" and runs[0].record.pairs is not None
            for some in units.values() if together else ([each] for each in runs):
                yield from self._apart(bound, some[0].record.facts["seed"], _evaluate, some)

    def _apart(self, bound: Bound, seed: int, function: Any, subject: Any) -> Any:
        if not self._isolate:
            return _seeded(function, subject, bound, seed)
        return isolated(_seeded, function, subject, bound.name, seed, who=f"bound {bound.name}", reuse=True)


def _seeded(function: Any, subject: Any, bound: Bound | str, seed: int) -> Any:
    with seeded(seed_for(seed, "bound", bound if isinstance(bound, str) else bound.name, "global")):
        return function(subject, [bound])


def _evaluate(runs: Sequence[_Run], bounds: Sequence[Any]) -> list[Outcome]:
    trials = [each.trial for each in runs]
    if runs[0].record.pairs is None:
        return evaluate(trials, bounds)
    members = defaultdict(list)
    if any(bound.over != "run" for bound in selected(bounds)):
        for trial, record in runs:
            members[trial.unit or 0].append((paid(trial.run), record.pairs))
    return evaluate(trials, bounds, {unit: Group(*zip(*each, strict=True)) for unit, each in members.items()})


def _runs(
    cell: CellFiles, batches: list[Batch], classes: dict[int, list[ClassFacts]]
) -> dict[Any, list[_Run]]:
    """The cell's runs at each checkpoint."""
    found = defaultdict(list)
    for batch in batches:
        references, limit = _references(cell, batch), int(min(cell.unlabelled, batch.unlabelled_rows()))
        for index, record in enumerate(batch.records):
            if (repeat := record.repeat) not in cell.repeats:
                continue
            run = batch.run(
                index, delta=cell.delta, complexities=tuple(classes[repeat]), unlabelled_limit=limit
            )
            observed = record.observed
            if reference := references.get(repeat):
                observed = replace(observed, excess=observed.test_objective - reference.objective)
            unit = cell.design.unit(repeat) if record.pairs else None
            trial = Trial(run, observed, repeat, reference, cell.design.n_test, unit=unit)
            if cell.design.holds_out:
                trial = trial._replace(without=partial(_without, trial))
            found[record.checkpoint].append(_Run(trial, record))
    return found


def _without(trial: Trial, labels: int) -> Trial:
    assert trial.n_test
    return trial._replace(observed=observed_without(trial.run, labels), n_test=trial.n_test - labels)


def _references(cell: CellFiles, batch: Batch) -> dict[int, Reference]:
    """The population minimiser on the sample of each repeat, if the model has one."""
    if cell.minimum is None:
        return {}
    minimum, losses = read_minimum(batch.root / cell.minimum), read_losses(batch.root / cell.minimum)
    assert minimum
    risk = losses.mean()
    return {
        rows.repeat: Reference(float(risk - np.mean(losses[rows.train])), minimum.objective, minimum.gap)
        for rows in batch.training.samples.rows(cell.repeats)
    }


def _row(cell: CellFiles, run: _Run) -> Row:
    record = run.record
    row = run_row(run.trial) | {"seed": cell.design.seed_of(record.repeat)}
    if cell.keep_weights:
        row["weights"] = f"{cell.weights_folder}/{weights_file(record.repeat, record.checkpoint)}"
    return row
