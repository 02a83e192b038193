"""False bounds that the search was not developed on. Do not tune it to these. Each docstring says what is wrong."""

import math

import numpy as np

from boundlab import require
from tests.counterexamples.planted import false, stability


@false(target="excess", holds="expectation")
def excess_constant_too_small(run):
    """A linear loss with random signs has an excess of G²/(2σn), and this is 10% less."""
    return 0.45 * stability(run)


@false(target="gap", holds="expectation")
def root_of_sigma(run):
    """The strong convexity stands under a root."""
    return 2 * stability(run) * math.sqrt(run.sigma)


@false(target="gap", holds="expectation", tasks="multilabel")
def missing_root_c(run):
    """The summed loss needs a factor of √c."""
    return 1.5 * run.kappa * run.weight_norm / math.sqrt(run.n)


@false(target="gap", holds="expectation")
def norm_for_each_feature(run):
    """κ² is divided by the number of features."""
    return 4 * stability(run) / run.d


@false(target="excess", holds="probability")
def root_of_log_delta(run):
    """The excess is the square of a mean, so its tail needs ln(1/δ) and not its root."""
    return 2 * stability(run) * math.sqrt(math.log(math.e / run.delta))


@false(target="error", holds="probability", tasks="multiclass")
def consistent_means_correct(run):
    """It is the bound for one fixed model, and the model was chosen to fit."""
    require(run.train_error == 0, "needs a model with no training error")
    return math.log(1 / run.delta) / run.n


@false(target="gap", holds="probability")
def loss_taken_for_bounded(run):
    """A loss can be far above its value at zero."""
    return 2 * run.loss_at_zero * math.sqrt(math.log(1 / run.delta) / run.n)


@false(target="risk", holds="expectation")
def optimistic_without_complexity(run):
    """An optimistic rate with no term for the class of models."""
    return 2 * run.train_loss + 3 * run.loss_at_zero / run.n


@false(target="gap", holds="probability")
def sample_variance_alone(run):
    """Bernstein's inequality without the term for the range."""
    require(run.solver == "exact" and run.n >= 4, "needs the minimiser on four examples or more")
    return 2 * stability(run) + math.sqrt(2 * np.var(run.losses, ddof=1) * math.log(2 / run.delta) / run.n)


@false(target="gap", holds="expectation", tasks="multiclass")
def top_k_divided_by_k(run):
    """The mean over k rivals does not shrink the true class's share of the gradient."""
    require(run.loss == "top_k", "needs the top-k loss")
    return 2 * stability(run) / run.k


@false(target="gap", holds="expectation")
def steps_for_examples(run):
    """More passes do not make the sample larger."""
    require(run.solver == "sgd", "needs SGD")
    return 2 * (run.lipschitz_2 * run.kappa) ** 2 / (run.sigma * run.steps)


@false(target="excess", holds="expectation")
def norm_with_a_small_constant(run):
    """With random signs the excess is about 0.6·G‖w‖/√n."""
    require(run.solver == "exact", "needs the exact minimiser")
    return 0.5 * run.lipschitz_2 * run.kappa * run.weight_norm / math.sqrt(run.n)


@false(target="gap", holds="probability")
def markov_on_a_signed_gap(run):
    """Markov's inequality needs a quantity that is never negative."""
    return 2 * stability(run) / run.delta


@false(target="risk", holds="expectation", tasks="multiclass")
def two_classes_assumed(run):
    """The zero model's softmax loss is ln c, and not ln 2."""
    require(run.loss == "softmax", "needs the softmax loss")
    return math.log(2) + 2 * stability(run)


@false(target="excess", holds="expectation")
def convexity_assumed_strong(run):
    """Without enough of a penalty the excess does not fall like ℓ₀/n."""
    require(run.solver == "exact", "needs the exact minimiser")
    return 4 * run.loss_at_zero / run.n
