"""Random predictors, against the closed form of a Gaussian linear posterior."""

import copy
import pickle

import cloudpickle
import numpy as np
import pytest
from scipy.special import ndtr

import boundlab
from boundlab.analysis.tabulate import CellResults, tabulate
from boundlab.bounds.evaluate import evaluate
from boundlab.bounds.outcomes import gathered
from boundlab.bounds.registry import bound_of
from boundlab.bounds.targets import Trial
from boundlab.errors import InputError, NotApplicable
from boundlab.learners.registry import learner_from
from boundlab.models.observe import Sample
from boundlab.models.posterior import paid
from boundlab.runs.monte_carlo import Terms
from boundlab.tables.identity import CellId
from tests.analysis.tables import provenance
from tests.learners.problems import TEST, TRAIN, class_means, outcome, population

MEAN = np.array([1.0, -0.5, 0.3, 0.0, 0.8])
DATA = population(c=2)
#: Each example's chance of an error under w ~ N(MEAN, I). The inputs have norm 1.
GIBBS = ndtr(-(2 * DATA.y - 1) * (DATA.X @ MEAN))


def gaussian(**options):
    def draw(rng):
        w = MEAN + rng.standard_normal(5)
        return lambda X: X @ w

    return lambda train, rng: boundlab.Posterior(draw, **options)


def test_estimates_are_within_their_error_of_the_gibbs_risk():
    _, run, seen = outcome(gaussian(kl=0.7, unseen=slice(40, None), draws=4000), DATA)
    found = run.train_error, run.unseen_error, seen.test_error
    assert found == pytest.approx((GIBBS[TRAIN].mean(), GIBBS[40:60].mean(), GIBBS[TEST].mean()), abs=0.012)
    assert (run.kl, run.n_unseen, run.draws, seen.draws, run.predictor) == (0.7, 20, 4000, 4000, "random")
    assert run.model.errors(DATA.X, DATA.y) == pytest.approx(GIBBS, abs=0.035)
    assert set(run.promised) == {"kl", "unseen", "n_unseen"}


def test_a_bound_reads_upper_limits_and_a_smaller_delta():
    _, run, _ = outcome(gaussian(unseen=TRAIN % 2 == 0), DATA)
    limits = paid(run)
    assert GIBBS[TRAIN].mean() < limits.train_error == limits.train_loss < run.train_error + 0.03
    assert GIBBS[:60:2].mean() < limits.unseen_error < run.unseen_error + 0.03
    assert (GIBBS[TRAIN] < limits.losses).all() and (limits.losses < GIBBS[TRAIN] + 0.13).all()
    assert limits.losses[limits.unseen].tolist() == limits.losses[::2].tolist()
    assert limits.delta == pytest.approx(0.045) and paid(limits) is limits
    assert paid(run.changed(delta=1e-6)).train_error > limits.train_error
    for lacking in (lambda: limits.kl, lambda: limits.margins, lambda: limits.model.scores(DATA.X)):
        with pytest.raises(NotApplicable):
            lacking()


@pytest.mark.parametrize(
    ("mean", "sample"),
    [
        (0.3, lambda rng: rng.random(50) < 0.3),
        (0.02, lambda rng: rng.random(50) < 0.02),
        (0.2, lambda rng: rng.binomial(100, 0.2, 50) / 100),
        (0.145, lambda rng: np.where(rng.random(50) < 0.05, 1, 0.1)),  # the bad draws may well be missed
    ],
)
def test_the_limit_fails_no_more_often_than_it_may(mean, sample):
    rng = np.random.default_rng(0)
    limits = np.array([Terms.of(sample(rng) * 2.0 - 1, -1, 1).upper_limit(0.2) for _ in range(300)])
    assert np.mean(limits < 2 * mean - 1) <= 0.2 and np.median(limits) < 2 * (mean + 0.2) - 1


def test_terms_that_vary_little_give_a_far_tighter_limit_than_the_kl_inequality():
    terms = np.random.default_rng(0).binomial(100, 0.15, 1000) / 100
    ours, kl = Terms.of(terms, 0, 1).upper_limit(0.002), boundlab.kl_inverse(terms.mean(), np.log(500) / 1000)
    assert 0 < ours - terms.mean() < (kl - terms.mean()) / 4


def test_an_unbounded_loss_is_observed_but_gives_a_bound_no_training_value():
    def own(train, rng):
        return boundlab.Posterior(
            lambda rng: boundlab.Linear(rng.normal(size=(2, 5)), loss="softmax"), draws=200
        )

    _, run, seen = outcome(own, DATA)
    expected = np.logaddexp(0, np.sqrt(2) * np.random.default_rng(0).normal(size=10**5)).mean()
    assert seen.test_loss == pytest.approx(expected, abs=0.03)
    assert run.train_error < paid(run).train_error < 0.6
    assert not hasattr(paid(run), "train_loss") and not hasattr(paid(run), "losses")


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "regression"])
def test_a_posterior_on_one_model_is_that_model(task):
    data, W = population(task), np.random.default_rng(1).normal(size=(3, 5))
    fixed = outcome(lambda train, rng: boundlab.Linear(W), data)
    random = outcome(lambda train, rng: boundlab.Posterior(lambda rng: boundlab.Linear(W), draws=3), data)
    assert random.observed.metrics == pytest.approx(fixed.observed.metrics)
    assert random.observed.test_error == pytest.approx(fixed.observed.test_error)
    assert random.run.losses == pytest.approx(fixed.run.losses)
    assert hasattr(paid(random.run), "train_error") == (task != "regression")


def test_the_estimates_follow_the_seed_and_survive_pickling():
    first, again, other = (outcome(gaussian(draws=50), DATA, seed=seed) for seed in (1, 1, 2))
    assert first == again and first.run.train_error != other.run.train_error
    assert pickle.loads(cloudpickle.dumps(first.run.model)).assess(DATA, TRAIN).loss == first.run.train_loss


def test_a_metric_is_averaged_over_the_draws_and_paid_for():
    @boundlab.metric(low=-1, high=1)
    def signed(scores, y):
        return np.where(scores.argmax(axis=1) == y, -1, 1)

    _, run, seen = outcome(gaussian(draws=300), DATA)
    assert seen.metrics["test_signed"] == pytest.approx(2 * seen.test_error - 1)
    assert paid(run).train_signed == pytest.approx(2 * paid(run).train_error - 1)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["copy", "in place", "in the forward pass"])
def test_a_torch_posterior_has_the_gibbs_risk(how):
    torch = pytest.importorskip("torch")

    class Noisy(torch.nn.Linear):
        def forward(self, X):
            return super().forward(X) + torch.randn(len(X), 1)

    def own(train, rng):
        net, mean = (
            (Noisy if how == "in the forward pass" else torch.nn.Linear)(5, 1, bias=False),
            torch.tensor(MEAN),
        )

        def draw(rng):
            drawn = copy.deepcopy(net) if how == "copy" else net
            drawn.weight.data[0] = mean if how == "in the forward pass" else mean + torch.randn(5)
            return drawn

        return boundlab.Posterior(draw, kl=mean.square().sum().requires_grad_() / 2)

    _, run, seen = outcome(own, DATA)
    assert seen.test_error == pytest.approx(GIBBS[TEST].mean(), abs=0.02)
    assert run.kl == pytest.approx(MEAN @ MEAN / 2)


def drifting(train, rng):
    W = np.zeros((2, 5))
    return boundlab.Posterior(lambda rng: boundlab.Linear(np.add(W, rng.normal(size=W.shape), out=W)))


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (gaussian(kl=-1), "cannot be -1"),
        (gaussian(kl=[1, 2]), "one number"),
        (gaussian(draws=0), "whole number"),
        (gaussian(unseen=[3, 3]), "twice"),
        (gaussian(unseen=[60]), "from 0 to 59"),
        (gaussian(unseen=[]), "is empty"),
        (gaussian(facts={"unseen_error": 0}), "works out"),
        (drifting, "two different draws"),
        (lambda train, rng: boundlab.Posterior(class_means(train, rng)), "must be a function"),
        (lambda train, rng: boundlab.Posterior(lambda rng: None), "it returned None"),
        (
            lambda train, rng: boundlab.Posterior(lambda rng: lambda X: X[:, 0] - X[:, 0].mean()),
            "other examples",
        ),
    ],
)
def test_misuse_is_explained(own, message):
    with pytest.raises(InputError, match=message):
        outcome(own, DATA)


def test_a_hold_out_certificate_is_not_given_to_a_random_predictor():
    with pytest.raises(InputError, match="pac_bayes_kl"):
        outcome(gaussian(draws=5), DATA, certificate="holdout")


@pytest.mark.slow
def test_a_bound_at_the_true_gibbs_risk_is_not_refuted_and_one_at_half_of_it_is():
    @boundlab.learner
    def noisy_mean(train, rng):
        mean = 3 * (2 * train.y - 1) @ train.X / train.n

        def draw(rng):
            return boundlab.Linear([np.zeros(5), mean + rng.standard_normal(5)])

        return boundlab.Posterior(draw, draws=100, mean=mean)

    def share_of_the_truth(share, study):
        def bound(run):
            return share * ndtr(-(2 * DATA.y - 1) * (DATA.X @ run.model.mean)).mean()

        options = {
            "status": "conjecture",
            "holds": "probability",
            "assumptions": "",
            "name": f"at_{100 * share:.0f}_{study}",
        }
        return bound_of(boundlab.bound(target="error", **options)(bound))

    learner, rng, outcomes = (
        learner_from({"learner": "noisy_mean"}, "multiclass"),
        np.random.default_rng(0),
        [],
    )
    for study in range(20):
        samples = [Sample(rng.integers(DATA.n, size=30), None) for _ in range(15)]
        runs = [next(learner.runs(DATA, sample, (), int(rng.integers(2**48)))) for sample in samples]
        bounds = [share_of_the_truth(share, study) for share in (1, 0.5)]
        outcomes += evaluate([Trial(run, observed) for _, run, observed in runs], bounds)
    cell = CellId(experiment="e", dataset="d", model="m", sampling="population", n=30, c=2)
    audit = tabulate([CellResults(cell, outcomes=gathered(outcomes))], provenance())["audit"]
    refuted = audit["bound"][audit["verdict"] == "refuted"]
    assert len(audit) == 40 and audit["exact"].all()
    assert sorted(refuted) == sorted(f"at_50_{study}" for study in range(20))
