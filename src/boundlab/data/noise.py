"""Label noise: a share of the labels, redrawn without regard to the inputs."""

from dataclasses import replace

import numpy as np

from boundlab.data.dataset import Dataset, Ragged
from boundlab.data.matrices import label_matrix
from boundlab.data.synthetic import redrawn


def with_label_noise(data: Dataset, probability: float, seed: int) -> Dataset:
    """`data` with each example's label redrawn with this probability, in the test file too.

    | task                  | the new label, which may equal the old                 |
    |-----------------------|--------------------------------------------------------|
    | multiclass            | a uniform class                                        |
    | sequence, tree, graph | a uniform class, decided for each token by itself      |
    | multilabel            | a uniform set of as many labels as the example had     |
    | regression            | the targets of a uniform example of the training file  |

    For one seed, a larger probability redraws the same labels in the same way, and more besides.
    """
    if probability == 0:
        return data
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(b"label noise")))
    if data.task == "multiclass":
        return replace(data, y=redrawn(rng, data.y, data.c, probability).astype(np.int32))
    if isinstance(data.y, Ragged):
        tags = redrawn(rng, data.y.values, data.c, probability).astype(np.int32)
        return replace(data, y=Ragged(tags, data.y.offsets))
    turns = rng.random(data.n)
    if data.task == "regression":
        donors = np.where(
            turns < probability, rng.integers(data.n_train or data.n, size=data.n), range(data.n)
        )
        return replace(data, y=data.y[donors], fitted=(*data.fitted, "label_noise"))
    labels, ends = data.y.indices.copy(), data.y.indptr
    for i in np.argsort(turns)[: np.count_nonzero(turns < probability)]:
        labels[ends[i] : ends[i + 1]] = rng.choice(data.c, ends[i + 1] - ends[i], replace=False)
    return replace(data, y=label_matrix(labels, ends.copy(), data.c))
