import numpy as np
import pycrfsuite
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import boundlab
from boundlab import InputError, StructuredClassifier
from boundlab.graphs.family import Family
from tests.structured.enumeration import Outputs, random_data

WORDS = np.array(["B-NP", "I-NP", "O"])


@pytest.mark.slow
@pytest.mark.parametrize("task", ["sequence", "tree", "graph"])
def test_lists_and_loaded_data_give_the_model_that_enumeration_describes(task):
    data = random_data(task, [1, 2, 3, 4, 4])
    tokens = [sparse.csr_matrix(x) for x in data.X]
    X = tokens if task == "sequence" else list(zip(tokens, data.X.edges, strict=True))
    y = [WORDS[labels].tolist() for labels in data.y]
    model = StructuredClassifier(random_state=0).fit(X, y)
    assert np.array_equal(model.coef_, StructuredClassifier(random_state=0).fit(data.X, data.y).coef_)
    weights, right, losses = model.coef_.T, [], []
    for i, (labels, chances) in enumerate(zip(model.predict(X), model.predict_proba(X), strict=True)):
        each = Outputs(data, i, Family())
        scores = each.scores(weights)
        assert labels.tolist() == WORDS[each.labels[scores.argmax()]].tolist()
        assert chances[0] == pytest.approx(
            np.bincount(each.labels[:, 0], np.exp(scores)) / np.exp(scores).sum()
        )
        right += list(labels == y[i])
        losses.append(each.loss(weights, "softmax")[0])
    assert model.score(X, y) == np.mean(right)
    assert model.objective(X, y) == pytest.approx(np.mean(losses) + np.sum(weights**2) / 5)


def test_the_exact_crf_is_crfsuites(tmp_path):
    data = random_data("sequence", [1, 2, 5, 7, 4, 6])
    trainer = pycrfsuite.Trainer(verbose=False)
    for x, y in zip(data.X, data.y, strict=True):
        trainer.append([dict(zip("ab", row, strict=True)) for row in x], WORDS[y].tolist())
    every = {"feature.possible_states": True, "feature.possible_transitions": True, "feature.minfreq": -1e9}
    trainer.set_params({"c2": 1.0, "epsilon": 1e-9, "delta": 0.0, **every})
    trainer.train(str(tmp_path / "model"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "model"))
    theirs, ours = tagger.info(), StructuredClassifier(solver="exact").fit(data.X, data.y)
    expected = [[theirs.transitions[a, b] for b in WORDS] for a in WORDS]
    assert ours.transitions_ == pytest.approx(np.array(expected), abs=1e-4)
    expected = [[theirs.state_features[name, word] for name in "ab"] for word in WORDS]
    assert ours.coef_[:, :2] == pytest.approx(np.array(expected), abs=1e-4)


def test_grid_search_finds_that_the_chain_helps():
    y = [(start + np.arange(6)) % 3 for start in range(12)]
    X = [np.eye(3)[labels] * (np.arange(6) == 0)[:, None] for labels in y]
    search = GridSearchCV(StructuredClassifier(random_state=0), {"order": np.arange(2)}, cv=2).fit(X, y)
    assert (search.best_params_, search.best_score_) == ({"order": 1}, 1)
    voted = StructuredClassifier(families=[{"order": 0}, {"order": 1}], random_state=0).fit(X, y)
    assert voted.votes_[1] > 0.9


ONE = np.eye(2)


@pytest.mark.parametrize(
    ("keys", "X", "y", "message"),
    [
        ({}, [], [], "at least one example"),
        ({}, [ONE], [[0]], "one label per token"),
        ({}, [ONE], [[0, 0]], "only one"),
        ({}, ONE, [0, 1], "each example needs"),
        ({}, [ONE, np.eye(3)], [[0, 1], [0, 1, 1]], "each example needs"),
        ({}, [ONE * np.nan], [[0, 1]], "not a finite number"),
        ({}, [(ONE, [[0, 2]])], [[0, 1]], "two different tokens"),
        ({}, [ONE], None, "^y: "),
        ({"loss": "ramp"}, [ONE], [[0, 1]], "^loss: "),
        ({"lam": -1}, [ONE], [[0, 1]], "^lam: "),
        (
            {"loss": "squared_hinge", "step_size": 1e9, "lam": 1e-12, "passes": 999},
            [ONE] * 2,
            [[0, 1], [1, 0]],
            "overflow",
        ),
    ],
)
def test_bad_input_is_named(keys, X, y, message):
    with pytest.raises(InputError, match=message):
        StructuredClassifier(**keys).fit(X, y)


def test_new_data_must_match_the_old():
    with pytest.raises(NotFittedError):
        StructuredClassifier().predict([ONE])
    model = StructuredClassifier().fit([ONE], [[0, 1]])
    assert model.score([ONE], [[0, 7]]) == 0.5
    with pytest.raises(InputError, match="3 features"):
        model.predict([np.eye(3)])
    with pytest.raises(InputError, match="edges"):
        model.predict([(ONE, [[0, 1]])])
    with pytest.raises(InputError, match="7 is not among"):
        model.objective([ONE], [[0, 7]])


def accuracy(data, **keys):
    split = data.n_train
    model = StructuredClassifier(random_state=0, **keys).fit(data.X[:split], data.y[:split])
    return model.score(data.X[split:], data.y[split:])


def test_ocr_reaches_the_published_accuracy(public_files):
    data = boundlab.load(public_files / "data/structured/ocr/letter.data.gz", train_folds=1)
    assert accuracy(data) >= 0.78
    assert accuracy(data, loss="additive", hamming="sum", lam=0.0142, step_size=0.03, passes=50) >= 0.78
    assert accuracy(data, order=0) < 0.74


@pytest.mark.slow
def test_conll_2000_reaches_the_published_accuracy(public_files):
    folder = public_files / "data/structured/conll2000"
    data = boundlab.load(folder / "train.txt.gz", test=folder / "test.txt.gz", templates="crfsuite")
    assert accuracy(data, passes=5) >= 0.955
