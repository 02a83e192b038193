import numpy as np
import pytest

from boundlab.data.dataset import Ragged, label_sets
from boundlab.errors import InputError
from boundlab.losses.registry import make_loss
from tests.losses.plain import LOSSES, SQUARED_FORMS, label, plain_loss, random_labels


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("loss", LOSSES + SQUARED_FORMS, ids=label)
def test_value_and_gradient_match_the_formula(loss, dtype):
    rng = np.random.default_rng(0)
    tolerance = 30 * float(np.finfo(dtype).eps)
    for c in (4, 16, 17, 53, 1100):
        scores = (rng.standard_normal((6, c)) * np.array([0, 0.01, 1, 3, 40, 1e6])[:, None]).astype(dtype)
        labels = label_sets(random_labels(rng, loss.task, len(scores), c))
        values, gradients = loss.evaluate(scores, labels)
        assert (values.dtype, gradients.dtype) == (np.float64, dtype)
        for i, row in enumerate(scores):
            value, gradient = plain_loss(loss, row, labels[i])
            assert values[i] == pytest.approx(value, rel=tolerance, abs=tolerance)
            np.testing.assert_allclose(gradients[i], gradient, rtol=tolerance, atol=tolerance)


def test_hinge_ranking_by_sorting_counts_tied_pairs_as_the_formula_does():
    rng, loss = np.random.default_rng(0), make_loss("ranking")
    scores = rng.integers(-3, 4, (4, 700)) / 2
    labels = label_sets(random_labels(rng, "multilabel", 4, 700, 0.6))
    for i, found in enumerate(zip(*loss.evaluate(scores, labels), strict=True)):
        for part, expected in zip(found, plain_loss(loss, scores[i], labels[i]), strict=True):
            np.testing.assert_allclose(part, expected, atol=1e-14)


def test_hinge_ranking_takes_a_million_labels_of_which_half_are_relevant():
    """One term per pair would be 2.5e11 terms."""
    c = 10**6
    scores = np.where(np.arange(c) % 2, 0.5, 0.25)[None]
    values, gradients = make_loss("ranking").evaluate(
        scores, Ragged(np.arange(1, c, 2), np.array([0, c // 2]))
    )
    assert values[0] == pytest.approx(0.75)
    np.testing.assert_allclose(gradients[0], np.where(np.arange(c) % 2, -2 / c, 2 / c))


@pytest.mark.parametrize("base", ["hinge", "logistic"])
def test_ranking_is_zero_when_all_or_no_labels_are_relevant(base):
    labels = Ragged(np.arange(3), np.array([0, 0, 3]))
    values, gradients = make_loss("ranking", base).evaluate(np.arange(6.0).reshape(2, 3), labels)
    assert not values.any() and not gradients.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("sofmax",), "loss: there is no loss 'sofmax'"),
        (("softmax", "hinge"), "base: the softmax loss has no base"),
        (("subset", "square"), "base: must be hinge or logistic"),
        (("top_k",), "k: the top_k loss needs"),
        (("top_k", None, 0), "k: the top_k loss needs"),
        (("hinge", None, 2), "k: the hinge loss takes no k"),
    ],
)
def test_options_that_a_loss_does_not_take_are_refused(options, message):
    with pytest.raises(InputError, match=f"^{message}"):
        make_loss(*options)
