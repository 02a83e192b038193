"""False bounds of different kinds. Each docstring says what is wrong."""

import math
from functools import partial

import numpy as np

from boundlab import bound, measure, require

false = partial(bound, status="conjecture", assumptions="as its require calls say")


def stability(run):
    """G²/(σn) for the exact minimiser. Twice this is a proved bound on the expected gap."""
    require(run.solver == "exact", "needs the exact minimiser")
    return (run.lipschitz_2 * run.kappa) ** 2 / (run.sigma * run.n)


@false(target="gap", holds="expectation")
def constant_too_small(run):
    """The hinge loss attains G²/(σn), and this is 10% less."""
    return 0.9 * stability(run)


@false(target="gap", holds="expectation")
def softmax_constant_too_small(run):
    """Softmax comes as close as one likes to G²/(2σn), but only with many classes."""
    require(run.loss == "softmax", "needs the softmax loss")
    return 0.45 * stability(run)


@false(target="gap", holds="probability")
def wrong_rate(run):
    """The gap fluctuates like 1/√n, whatever the constant of a 1/n bound."""
    return 30 * stability(run) * math.log(math.e / run.delta)


@false(target="gap", holds="expectation")
def missing_c(run):
    """L₂² is c for the summed loss, and not at most 2."""
    require(run.solver == "exact" and run.loss != "squared", "needs the exact minimiser of a Lipschitz loss")
    return 20 * run.kappa**2 / (run.sigma * run.n)


@false(target="excess", holds="expectation")
def missing_kappa(run):
    """One factor of κ is gone."""
    return 2 * stability(run) / run.kappa


@false(target="excess", holds="expectation")
def forgets_the_solver(run):
    """It is true of the minimiser, and not after a few steps of SGD."""
    return 2 * (run.lipschitz_2 * run.kappa) ** 2 / (run.sigma * run.n)


@false(target="excess", holds="probability")
def missing_log_delta(run):
    """No factor grows as δ falls."""
    return 8 * stability(run)


@false(target="error", holds="probability", grid={"rho": [0.25, 1, 4]}, tasks="multiclass")
def margins_without_complexity(run, rho):
    """Hoeffding's inequality, as if the model had been chosen before the sample."""
    return np.mean(run.margins < rho) + math.sqrt(math.log(1 / run.delta) / (2 * run.n))


@measure
def spectral_norm(run):
    return np.linalg.norm(run.model.weights[0], 2)


@false(target="risk", holds="expectation", tasks="multilabel")
def uniform_bound_at_a_fast_rate(run):
    """A bound over a ball of weights falls like 1/√n, and not like 1/n."""
    return run.train_loss + 4 * run.lipschitz_2 * run.kappa * spectral_norm(run) / run.n


@false(target="gap", holds="expectation")
def lambda_for_sigma(run):
    """The l2p penalty is only (p − 1)λ-strongly convex in its own norm, which this constant belongs to."""
    require(run.solver == "exact" and run.penalty == "l2p", "needs the exact minimiser under the l2p penalty")
    return 0.2 * (run.lipschitz * run.dual_kappa) ** 2 / (run.lam * run.n)


@false(target="gap", holds="expectation")
def power_of_n_slightly_wrong(run):
    """It is true up to n = 30, and falls too fast from there."""
    return 2 * stability(run) * (run.n / 30) ** -0.2


@false(target="gap", holds="probability")
def sample_norm_for_kappa(run):
    """A sample can miss the longest point of the population."""
    require(run.solver == "exact", "needs the exact minimiser")
    width = 6 * run.lipschitz_2**2 * run.mean_square_norm / run.sigma + run.loss_at_zero
    spread = run.lipschitz_2 * math.sqrt(run.mean_square_norm) * run.weight_norm
    return min(width, 20 * spread) * math.sqrt(math.log(2 / run.delta) / run.n)


@false(target="optimisation", holds="expectation")
def sgd_too_fast(run):
    """The error of SGD falls like 1/T on a loss with kinks, and not like 1/T²."""
    require(run.solver == "sgd" and run.step == "theory", "needs SGD with the step rule `theory`")
    return 8 * (run.lipschitz_2 * run.kappa) ** 2 / (run.sigma * run.steps**2)


@false(target="gap", holds="probability")
def no_deviation_term(run):
    """The complexity limits the mean of the gap, and not its tail."""
    return 2 * math.sqrt(2) * run.lipschitz_2 * run.radius * run.complexities[0].upper


@false(target="error", holds="probability", metric="subset_error", tasks="multilabel")
def hamming_for_subset(run):
    """The training error counts wrong labels, and the target counts examples with any wrong label."""
    return run.train_error + math.sqrt(run.d * run.c * math.log(4 * run.n / run.delta) / run.n)
