"""The sum for one case, against slow loops through the pipeline's own training."""

import itertools
import math

import numpy as np
import pytest

from boundlab import require
from boundlab.counterexamples.minimisers import minimise_all
from boundlab.counterexamples.outcomes import outcomes_of
from boundlab.counterexamples.rademacher import unit_ball
from boundlab.counterexamples.runs import BATCHED, Runs
from boundlab.counterexamples.samples import chance_error, multisets
from boundlab.errors import NotApplicable
from boundlab.models.observe import Sample, observe
from boundlab.models.train import Train
from tests.counterexamples.cases import coin, proved, uneven

pytestmark = pytest.mark.usefixtures("own_definitions")
MODELS = [
    {"loss": "softmax"},
    {"loss": "softmax", "p": 1.5},
    {"loss": "hinge", "base": "hinge"},
    {"loss": "subset", "base": "logistic"},
    {"loss": "squared"},
]


def trained(case, rows, seed=0):
    learner = case.learner.model_copy(update={"tolerance": 1e-12})
    return next(learner.train(Train(case.support, np.array(rows)), seed))[1]


def everyone(case):
    return np.repeat(np.arange(case.m), case.copies)


def test_the_chances_of_a_long_sample_are_within_their_stated_error():
    counts, chances = multisets(3000, probabilities := np.array([0.25, 0.75]))
    exact = np.array([math.comb(3000, k) * 3**k / 4**3000 for k in counts[:, 1].tolist()])
    seen = exact > 1e-200
    assert np.abs(chances[seen] / exact[seen] - 1).max() < chance_error(3000, probabilities) < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_each_expected_target_is_that_of_training_on_every_ordered_sample(model):
    case = uneven(**model, n=2)
    best, means = observe(trained(case, everyone(case)), case.support, Sample(everyone(case), None))[0], 0
    for rows in map(np.array, itertools.product(range(3), repeat=2)):
        run, seen = observe(trained(case, rows), case.support, Sample(rows, everyone(case)))
        targets = [
            seen.test_loss - run.train_loss,
            seen.test_objective - best.train_objective,
            seen.test_loss,
        ]
        means += case.probabilities[rows].prod() * np.array([*targets, 0.0])
    for target, mean in zip(["gap", "excess", "risk", "optimisation"], means, strict=True):
        assert proved(lambda run: 1.0, case, target).trial.truth == pytest.approx(mean, abs=1e-4)


def test_the_chance_of_an_error_is_that_of_training_on_every_ordered_sample():
    case, chance = uneven("summed", base="logistic", delta=0.01), 0.0
    for rows in map(np.array, itertools.product(range(3), repeat=3)):
        run, seen = observe(trained(case, rows), case.support, Sample(rows, everyone(case)))
        chance += case.probabilities[rows].prod() * (seen.test_error > run.train_error + 0.1)
    found = proved(lambda run: run.train_error + 0.1, case, "error", "probability")
    assert 0.05 < chance < 0.95 and found.trial.chance == pytest.approx(chance) and found.refutes


@pytest.mark.parametrize("options", [{}, {"step": "theory", "average": True}])
def test_the_pipelines_sgd_takes_the_listed_paths_as_often_as_they_say(options):
    case = uneven("softmax", steps=2, **options)
    outcomes, rows = outcomes_of(case, 0, 1000, math.inf), [0, 1, 1]
    mine = (outcomes.counts == [1, 2, 0]).all(axis=1)
    found = np.array([case.learner.fit(case.support, np.array(rows), seed) for seed in range(400)])
    distances = np.linalg.norm(found[:, None] - outcomes.weights[mine], axis=(2, 3))
    assert distances.min(axis=1).max() < 1e-6
    shares = np.bincount(distances.argmin(axis=1)) / 400
    assert shares == pytest.approx(outcomes.chances[mine] / outcomes.chances[mine].sum(), abs=0.07)


def test_the_optimisation_error_of_one_step_by_hand():
    """One step of length 1/2 gives w = 1/2 and F_S = 5/8, and the minimum is 1/2."""
    assert proved(lambda run: 1.0, coin(steps=1), "optimisation").trial.truth == pytest.approx(1 / 8)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_solver_that_is_cut_short_still_limits_its_distance(model):
    case = uneven(**model)
    problem = (
        case.points,
        case.label_sets,
        case.c,
        case.loss_function,
        case.penalty,
        multisets(4, case.probabilities)[0] / 4,
    )
    best, poor = minimise_all(*problem, math.inf), minimise_all(*problem, 3000)
    distances = np.linalg.norm(best.weights - poor.weights, axis=(1, 2))
    assert best.distances.max() < 1e-5 and distances.max() > 0.01
    assert (distances <= poor.distances + best.distances).all()


@pytest.mark.parametrize("model", [*MODELS, {"loss": "ranking", "base": "hinge", "steps": 2}], ids=str)
def test_a_quick_run_has_the_facts_that_the_pipeline_gives(model):
    runs = Runs(outcomes_of(uneven(**model), 0, 1000, math.inf))
    quick, described = runs.quick(4), runs.described(4)
    assert {*quick.known, *BATCHED} == set(described.known)
    for name in [*described.known.keys() - {"complexities"}, "losses", "margins"]:
        assert getattr(quick, name) == pytest.approx(getattr(described, name), abs=1e-6), name


@pytest.mark.parametrize(("c", "counts"), [(1, [2, 0, 0]), (2, [1, 3, 2]), (3, [2, 1, 1])])
def test_the_complexity_is_the_mean_over_all_signs(c, counts):
    case = uneven("softmax", c=c, n=sum(counts))
    signs = np.reshape(list(itertools.product([1, -1], repeat=case.n * c)), (-1, case.n, c))
    mean = np.linalg.norm(np.repeat(case.points, counts, axis=0).T @ signs, axis=(1, 2)).mean() / case.n
    found = unit_ball(case, np.array(counts))
    assert found.lower < mean < found.upper < mean * (1 + 1e-8)


def test_a_bound_that_is_met_with_equality_stands_and_one_a_little_lower_falls():
    assert not proved(lambda run: 1.0, coin()).refutes
    assert proved(lambda run: 1 - 1e-5, coin()).refutes
    assert not proved(lambda run: 0.0, coin(n=2, delta=0.5), "gap", "probability").refutes
    assert proved(lambda run: 0.0, coin(n=2, delta=0.4999), "gap", "probability").refutes


@pytest.mark.parametrize("lam", [0.3, 0.7, 0.1, 1 / 3])
@pytest.mark.parametrize("side", [np.less, np.less_equal, np.greater, np.greater_equal])
def test_a_bound_that_jumps_where_the_minimiser_lies_gets_its_higher_value(lam, side):
    """The margin and the norm are exactly 1, which the solver misses by a rounding error."""
    assert not proved(lambda run: 2.0 * side(run.margins[0], 1), coin(lam=lam)).refutes
    assert not proved(lambda run: 2.0 * side(run.weight_norm, 1), coin(lam=lam)).refutes


def test_a_tie_of_scores_is_no_error():
    unseen = coin(points=np.eye(2))
    assert proved(lambda run: 0.1, unseen, "error").trial.truth <= 0


def test_a_bound_that_reads_the_order_is_summed_over_all_orders():
    def first_row(run):
        return 0.2 if run.train.X[0, 0] > 0 else 0.0

    found = proved(first_row, coin(n=3, copies=(1, 3)))
    assert found.exact and len(found.orders) == 8 and found.trial.value == pytest.approx(0.05)
    assert not proved(first_row, coin(n=12)).exact
    assert proved(lambda run: run.train.X.mean() ** 2, coin(n=3)).orders is None


def test_a_random_bound_is_never_refuted():
    rng = np.random.default_rng(0)
    for function in (lambda run: 10.0 * (rng.random() < 0.1), lambda run: 1e9 * (run.seed == 10**9 - 1)):
        found = proved(function, coin())
        assert not found.exact and not found.refutes


def test_declining_some_samples_is_no_violation_in_probability_and_no_claim_in_expectation():
    def on_mixed_samples(run):
        require(run.train_loss > 0.5, "needs both points")
        return 0.5

    assert proved(on_mixed_samples, coin(n=2), "gap", "probability").trial.chance == 0
    with pytest.raises(NotApplicable, match="both points"):
        proved(on_mixed_samples, coin(n=2))


def test_a_grid_gives_its_least_value_at_its_share_of_delta():
    found = proved(lambda run, size: size * run.delta, coin(), "gap", "probability", grid={"size": [8, 4]})
    assert found.trial.value == pytest.approx(4 * 0.05 / 2)
