"""Train a batch of repeats, and store each checkpoint's facts and, while there is room, its model."""

import sys
import time
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from boundlab.data.arrays import open_saved
from boundlab.errors import InputError
from boundlab.learners.registry import learner_from
from boundlab.models.observe import Sample
from boundlab.study.keys import cpu_kind, seed_for
from boundlab.study.records import weights_file
from boundlab.study.steps.split import samples
from boundlab.study.storage import write_json
from boundlab.study.stored import ABOUT, MODELS, RECORDS, Record, pickled

_PROGRESS_SECONDS = 60


def run(
    folder: Path,
    data: str,
    model: dict[str, Any],
    passes: list[float],
    keep_weights: bool,
    splits: list[str],
    first: int,
    last: int,
    room: float,
) -> None:
    """`room` is the number of bytes that the models of one repeat may take."""
    dataset = open_saved(Path(data))
    learner = learner_from(model, dataset.task)
    records, times = [], [time.monotonic()]
    reported = times[0]
    with (folder / MODELS).open("wb") as models:
        for repeat, seed, train, test in samples(splits, range(first, last)):
            end = models.tell() + room
            try:
                for checkpoint, run, observed in learner.runs(
                    dataset, Sample(train, test), passes, seed_for(seed, "train")
                ):
                    place, weights = None, getattr(run.model, "weights", [])
                    small = models.tell() + sum(layer.nbytes for layer in weights) <= end
                    if small and (content := pickled(run.model)) and models.tell() + len(content) <= end:
                        place = models.tell()
                        models.write(content)
                    records.append(Record(repeat, seed, checkpoint, run.known, observed, place))
                    if keep_weights:
                        np.save(folder / weights_file(repeat, checkpoint), _one_array(weights))
            except Exception as error:
                if isinstance(error, OSError | MemoryError) and not hasattr(learner, "function"):
                    raise
                kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                raise InputError(f"repeat {repeat}: {kind}{error}") from error
            times.append(time.monotonic())
            if times[-1] - reported > _PROGRESS_SECONDS:
                reported = times[-1]
                print(
                    f"  {repeat + 1 - first} of this batch's {last - first} repeats are done", file=sys.stderr
                )
    (folder / RECORDS).write_bytes(cloudpickle.dumps(records))
    recipe = {"data": data, "model": model, "passes": passes, "splits": splits}
    write_json(folder / ABOUT, {"cpu": cpu_kind(), "seconds": np.diff(times).tolist(), **recipe})


def _one_array(weights: list[np.ndarray]) -> np.ndarray:
    """The one layer as it is, or several flattened and joined."""
    return weights[0] if len(weights) == 1 else np.concatenate([np.empty(0), *map(np.ravel, weights)])
