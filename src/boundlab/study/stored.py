"""A batch of runs as the train step leaves it in work/, and its way back to bounds.

The facts of every run are read at once. A model is read only if a bound asks for it, and is trained again from its
seed if it was not kept.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import cloudpickle

from boundlab.data.arrays import open_saved
from boundlab.data.dataset import Dataset
from boundlab.errors import InputError
from boundlab.facts.run import Observed, Run, Subject
from boundlab.study.storage import read_json

ABOUT, RECORDS, MODELS = "runs.json", "runs.pickle", "models.pickle"


@dataclass(frozen=True)
class Record:
    """`model` is where the model starts in the file of models, if it was kept."""

    repeat: int
    seed: int
    checkpoint: float | None
    facts: dict[str, Any]
    observed: Observed
    model: int | None


@dataclass(frozen=True)
class StoredRun:
    repeat: int
    seed: int
    checkpoint: dict[str, float]
    """The column that names it, if it has one: `passes` for SGD, and `checkpoint` for a user's learner."""
    run: Run
    observed: Observed


def pickled(value: Any) -> bytes | None:
    """None for what cannot be pickled, such as a model that holds an open file."""
    with suppress(Exception):
        return cloudpickle.dumps(value)
    return None


def stored_runs(batches: Sequence[str], repeats: int, root: Path = Path()) -> Iterator[StoredRun]:
    """The first `repeats` repeats of one cell, each with all its checkpoints. Paths are relative to `root`."""
    reached: dict[int, list[float | None]] = {}
    for folder in batches:
        batch = Batch(root, folder)
        for record in batch.records:
            if record.repeat < repeats:
                reached.setdefault(record.repeat, []).append(record.checkpoint)
                column = "passes" if batch.about["passes"] else "checkpoint"
                named = {} if record.checkpoint is None else {column: record.checkpoint}
                run = Run(subject=_StoredSubject(batch, record), **record.facts)
                yield StoredRun(record.repeat, record.seed, named, run, record.observed)
    if other := [repeat for repeat, checkpoints in reached.items() if checkpoints != reached[0]]:
        raise InputError(
            f"the learner yielded the checkpoints {reached[0]} in repeat 0, but {reached[other[0]]} in repeat "
            f"{other[0]}. The repeats that reach a checkpoint would be a biased sample, so yield the same in each"
        )


class Batch:
    def __init__(self, root: Path, folder: str) -> None:
        self.root, self.folder = root, root / folder
        self.about = read_json(self.folder / ABOUT)

    @cached_property
    def records(self) -> list[Record]:
        return pickle.loads((self.folder / RECORDS).read_bytes())

    @cached_property
    def data(self) -> Dataset:
        return open_saved(self.root / self.about["data"])

    def train(self, record: Record) -> Any:
        from boundlab.models.train import Train
        from boundlab.study.steps.split import samples

        splits = [str(self.root / split) for split in self.about["splits"]]
        return Train(self.data, next(samples(splits, range(record.repeat, record.repeat + 1)))[2])

    def model(self, record: Record) -> Any:
        if record.model is None:
            return self._rebuilt(record)
        with (self.folder / MODELS).open("rb") as models:
            models.seek(record.model)
            return pickle.load(models)

    def _rebuilt(self, record: Record) -> Any:
        from boundlab.learners.registry import learner_from

        learner, train = learner_from(self.about["model"], self.data.task), self.train(record)
        passes = [record.checkpoint or 0.0] if self.about["passes"] else []
        with closing(learner.train(train, record.facts["seed"], passes)) as models:  # type: ignore[type-var]
            model = next((model for checkpoint, model in models if checkpoint == record.checkpoint), None)
            again = model and model.assess(self.data, train.rows).loss
        stored = record.facts["train_loss"]
        if model is None or abs(again - stored) > _OTHER_MACHINE * max(abs(stored), 1) * (
            self.about["cpu"] != _cpu()
        ):
            raise InputError(
                f"the model of repeat {record.repeat} was not kept, and training it again gave another one. "
                "Draw every random number from rng, or raise `model_megabytes` so that the models are kept"
            )
        return model


#: How far a training loss may move when a model is trained again on another kind of machine.
_OTHER_MACHINE = 0.01


def _cpu() -> str:
    from boundlab.study.keys import cpu_kind

    return cpu_kind()


class _StoredSubject(Subject):
    """Only the latest one to be asked holds its model and sample, so memory does not grow with the repeats."""

    _holder: ClassVar[list["_StoredSubject"]] = []

    def __init__(self, batch: Batch, record: Record) -> None:
        super().__init__(self._taking_over(batch.model, record), self._taking_over(batch.train, record))
        self._batch, self._record = batch, record

    def _taking_over(self, fetch: Callable[[Record], Any], record: Record) -> Callable[[], Any]:
        def fetched() -> Any:
            for other in self._holder:
                if other is not self:
                    other.release()
            self._holder[:] = [self]
            return fetch(record)

        return fetched
