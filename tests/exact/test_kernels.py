import numpy as np
import pytest
from pydantic import ValidationError
from scipy import sparse

from boundlab import VectorClassifier
from boundlab.data.dataset import Dataset, Graphs, Ragged, Shape, row_norms
from boundlab.data.kernels import KernelSpec, fit_map, mapped, mapped_shape
from boundlab.errors import InputError
from boundlab.learners.vector import VectorLearner
from boundlab.models.observe import Sample
from boundlab.solvers.sampling_order import indices
from tests.exact.problems import small_problem
from tests.losses.plain import plain_loss

X, Y, C = small_problem("multiclass", n=60, d=3, c=3)
X[7] = X[6]
DATA = Dataset(X, Y, "multiclass", ("a", "b", "c"))
OPTIONS = {"gaussian": {"gamma": 0.4}, "polynomial": {"gamma": 0.3, "degree": 3, "coef0": 0.5}}
FORMULAS = {
    "gaussian": lambda A, B: np.exp(-0.4 * np.sum((A[:, None] - B) ** 2, axis=2)),
    "polynomial": lambda A, B: (0.3 * A @ B.T + 0.5) ** 3,
}
every_kernel = pytest.mark.parametrize("name", OPTIONS)


def spec(name, **more):
    return KernelSpec(name=name, **OPTIONS[name], **more)


@every_kernel
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_the_exact_map_gives_the_kernel_matrix_and_scores_new_points(name, store):
    phi = fit_map(store(X[:40]), spec(name), 0)
    np.testing.assert_allclose(phi(store(X)) @ phi(store(X[:40])).T, FORMULAS[name](X, X[:40]), atol=1e-8)
    assert phi.width == {"gaussian": len(np.unique(X[:40], axis=0)), "polynomial": 20}[name]


def test_a_large_offset_does_not_blur_the_gaussian_kernel():
    features = fit_map(X + 1e6, spec("gaussian"), 0)(X + 1e6)
    np.testing.assert_allclose(features @ features.T, FORMULAS["gaussian"](X, X), atol=1e-8)


@every_kernel
@pytest.mark.parametrize(("kind", "few", "many"), [("random", 16, 8192), ("nystroem", 4, 50)])
def test_approximate_maps_approach_the_kernel_matrix(name, kind, few, many):
    K, errors = FORMULAS[name](X, X), []
    for components in (few, many):
        chosen = spec(name, map=kind, components=components)
        data = mapped(DATA, chosen, 2**63)
        assert data.shape == mapped_shape(DATA.shape, chosen)
        errors.append(np.linalg.norm(data.X @ data.X.T - K) / np.linalg.norm(K))
    assert errors[1] < min(errors[0] / 4, 0.05)


@every_kernel
def test_random_maps_depend_on_the_seed_and_not_on_the_data(name):
    chosen = spec(name, map="random", components=32)
    features = fit_map(X, chosen, 1)(X)
    np.testing.assert_allclose(fit_map(5 * X[:2], chosen, 1)(sparse.csr_array(X)), features, atol=1e-12)
    assert not np.allclose(fit_map(X, chosen, 2)(X), features)


@every_kernel
@pytest.mark.parametrize("kind", ["exact", "random"])
def test_kappa_and_dual_kappa_are_those_of_the_features_that_are_trained_on(name, kind):
    data = mapped(DATA, spec(name, map=kind, components=16), 0)
    (outcome,) = VectorLearner(penalty="schatten", p=1.5).runs(data, Sample(np.arange(5), None), [1], 0)
    kernels_own = np.sqrt(FORMULAS[name](X, X).diagonal().max())
    assert outcome.run.kappa == outcome.run.dual_kappa == row_norms(data.X).max()
    assert (outcome.run.kappa == pytest.approx(kernels_own)) == (kind == "exact")


@every_kernel
@pytest.mark.parametrize("fitted_on", ["training rows", "whole file"])
def test_sgd_on_the_exact_map_is_kernel_sgd(name, fitted_on):
    K, learner, A = FORMULAS[name](X, X[:40]), VectorLearner(lam=0.1), np.zeros((40, C))
    for t, i in enumerate(indices(40, 200, 3), 1):
        gradient, size = plain_loss(learner.loss_function, K[i] @ A, [Y[i]])[1], 1 / (0.1 * t + 1)
        A *= 1 - 0.1 * size
        A[i] -= size * gradient
    if fitted_on == "whole file":
        data = mapped(DATA, spec(name), 0)
        W = learner.fit(data, np.arange(40), 3)
        scores = data.X @ W
    else:
        model = VectorClassifier(lam=0.1, kernel=name, **OPTIONS[name], random_state=3).fit(X[:40], Y[:40])
        scores, W = model.decision_function(X), model.coef_.T
    np.testing.assert_allclose(scores, K @ A, atol=1e-7)
    np.testing.assert_allclose(W.T @ W, A.T @ K[:40] @ A, atol=1e-7)


def test_tokens_are_mapped_in_their_own_precision():
    offsets = np.array([0, 25, 60])
    chains = Dataset(
        Graphs(Ragged(X.astype(np.float32), offsets)), Ragged(Y, offsets), "sequence", DATA.classes
    )
    second = mapped(chains, spec("gaussian"), 0).X[1]
    assert second.dtype == np.float32
    np.testing.assert_allclose(second @ second.T, FORMULAS["gaussian"](X[25:], X[25:]), atol=1e-5)


def test_a_kernel_that_is_zero_everywhere():
    blank = np.zeros((3, 2))
    assert fit_map(blank, KernelSpec(name="polynomial", coef0=0), 0)(blank).tolist() == [[0]] * 3


def test_limits_are_checked_from_the_shape_alone():
    def shape(n):
        return Shape("multiclass", n, 10, 3, 10 * n, n, False)

    assert [mapped_shape(shape(n), spec("gaussian")).d for n in (5000, 5001)] == [5000, 1024]
    with pytest.raises(InputError, match=r"^kernel\.map: exact takes at most 5,000 rows"):
        mapped_shape(shape(5001), spec("gaussian", map="exact"))
    with pytest.raises(InputError, match=r"^kernel\.components: .* too many to hold"):
        mapped_shape(shape(10**7), spec("gaussian"))
    with pytest.raises(InputError, match=r"^kernel\.components: .* dimensions"):
        mapped_shape(Shape("multiclass", 6000, 10**6, 3, 6000, 6000, True), spec("gaussian"))
    with pytest.raises(ValidationError, match="only the polynomial kernel"):
        KernelSpec(name="gaussian", degree=3)


@pytest.mark.parametrize("kind", ["exact", "random", "nystroem"])
def test_overflow_is_named(kind):
    with pytest.raises(InputError, match=r"^kernel: its values overflow"):
        fit_map(X * 1e17, KernelSpec(name="polynomial", degree=20, map=kind), 0)(X * 1e17)
