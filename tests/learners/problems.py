"""Small data sets of each task, and one call that trains and observes a model."""

import numpy as np
from scipy import sparse

import boundlab
from boundlab.data.dataset import Dataset
from boundlab.learners.registry import learner_from
from boundlab.models.observe import Sample

TRAIN, TEST = np.arange(60), np.arange(60, 200)
FOREST = {"estimator": "sklearn.ensemble.RandomForestClassifier", "params": {"n_estimators": 5}}


def population(task="multiclass", c=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    scores = X @ rng.normal(size=(5, c)) + 0.3 * rng.normal(size=(200, c))
    y = {
        "multiclass": scores.argmax(axis=1).astype(np.int32),
        "multilabel": sparse.csr_array((scores > 0).astype(np.int8)),
        "regression": scores + 3,
    }[task]
    return Dataset(X, y, task, tuple(map(str, range(c))))


def outcomes(model, data=None, rows=TRAIN, seed=0, **keys):
    """`model` is an entry, or a training function."""
    data = data or population()
    if callable(model):
        boundlab.learner(name="own")(model)
        model = {"learner": "own"}
    learner = learner_from(model | keys, data.task)
    learner.check(data.shape)
    return list(learner.runs(data, Sample(rows, TEST), (), seed))


def outcome(*arguments, **keys):
    (only,) = outcomes(*arguments, **keys)
    return only


def class_means(train, rng):
    return boundlab.Linear(np.eye(train.c)[train.y].T @ train.X / train.n)


def network(train, rng, dropout=0.5):
    import torch

    layers = torch.nn.Linear(train.d, 8), torch.nn.BatchNorm1d(8), torch.nn.Dropout(dropout)
    net = torch.nn.Sequential(*layers, torch.nn.Linear(8, train.c))
    net.first = net[0].weight.detach().numpy().copy()
    optimiser = torch.optim.SGD(net.parameters(), lr=0.5)
    for _ in range(10):
        optimiser.zero_grad()
        scores = net(torch.tensor(train.X, dtype=torch.float32))
        torch.nn.functional.cross_entropy(scores, torch.tensor(train.y).long()).backward()
        optimiser.step()
    return net
