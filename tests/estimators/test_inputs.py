"""Whatever `fit` accepts, the other methods accept and read in the same way."""

import numpy as np
import pandas as pd
import pytest

import boundlab

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 4))
Y = (X[:, :3] > 0).astype(int)


def test_labels_of_minus_one_and_one_score_as_those_of_zero_and_one():
    plain, signed = (boundlab.VectorClassifier("summed", random_state=0).fit(X, y) for y in (Y, 2 * Y - 1))
    expected = np.mean(((X @ plain.coef_.T > 0) == Y).all(axis=1))
    assert expected > 0.8
    for model in (plain, signed):
        assert [model.score(X, y) for y in (Y, 2 * Y - 1, pd.DataFrame(Y == 1))] == [expected] * 3
    assert signed.predict(X).tolist() == (2 * plain.predict(X) - 1).tolist()


@pytest.mark.filterwarnings("ignore:A column-vector")
def test_a_frame_of_one_column_is_read_by_objective_as_by_fit():
    column = pd.DataFrame({"kind": np.where(Y[:, 0], "oak", "elm")})
    model = boundlab.VectorClassifier(random_state=0).fit(pd.DataFrame(X), column)
    assert model.objective(pd.DataFrame(X), column) == model.objective(
        pd.DataFrame(X), column["kind"].to_numpy()
    )


def test_rademacher_takes_indicators_and_nullable_integers():
    frame = pd.get_dummies(pd.DataFrame({"word": list("abca"), "count": pd.array([1, 2, 3, 4], "Int64")}))
    given, plain = (
        boundlab.rademacher(x, n_outputs=2, draws=64, random_state=0) for x in (frame, frame.to_numpy(float))
    )
    assert given.estimate == plain.estimate


def test_structured_labels_may_be_series_of_words():
    tokens, words = [X[:5], X[5:12]], [np.where(Y[:5, 0], "B", "O"), np.where(Y[5:12, 0], "B", "O")]
    given, plain = (
        boundlab.StructuredClassifier(random_state=0).fit(tokens, y)
        for y in (list(map(pd.Series, words)), words)
    )
    assert given.coef_.tolist() == plain.coef_.tolist() and list(given.classes_) == ["B", "O"]


@pytest.mark.parametrize("y", [Y[:, 0], Y])
def test_the_squared_loss_predicts_in_the_form_that_it_was_fitted_on(y):
    model = boundlab.VectorClassifier("squared", solver="exact").fit(X, y)
    assert model.predict(X).shape == y.shape and model.score(X, y) > 0.7
    assert 0 < model.objective(X, y) < 1.5
