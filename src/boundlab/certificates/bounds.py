"""Certificates on test error, for models trained with the key `certificate`."""

import math
from functools import partial

from scipy.special import betainccinv

from boundlab.bounds.registry import STRUCTURED_TASKS, bound, require
from boundlab.certificates.pac_bayes import certified_error
from boundlab.certificates.records import Certificate
from boundlab.facts.run import Facts
from boundlab.kl import kl_inverse

#: More than the relative error of the Beta quantile.
_ROUNDING = 1e-10

_certificate = partial(
    bound,
    target="error",
    status="proved",
    holds="probability",
    page="certificates.md",
    slope_c=0,
    featured=True,
)
_pac_bayes = partial(
    _certificate,
    source="PAC-Bayes-kl, de-randomised here",
    assumptions="independent examples; a model with `certificate: zero_prior` or `data_prior`",
    formula="error ≤ kl⁻¹(q̂, (‖w − w₀‖²/(2t²) + ln(2√n′/(share·δ)))/n′)/Φ(θ)",
)
_holdout = partial(
    _certificate,
    source="Clopper & Pearson 1934",
    assumptions="independent examples; a model with `certificate: holdout`",
    formula="error ≤ the (1 − δ)-quantile of Beta(errors + 1, n′ − errors)",
)
_hoeffding = partial(
    _holdout,
    label="Hold-out, Hamming error",
    source="Hoeffding 1963",
    formula="error ≤ kl⁻¹(held-out error, ln(1/δ)/n′)",
)


def _coin(_run: Facts) -> float:
    """The Hamming error of tossing a coin for each label."""
    return 0.5


def pac_bayes_whole(run: Facts) -> float:
    return _from_posterior(run, "whole")


def holdout_whole(run: Facts) -> float:
    measured = _held_out(run)
    return clopper_pearson(round(measured.errors["whole"] * measured.held_out), measured.held_out, run.delta)


for _suffix, _words, _tasks, _metric in (
    ("", "", ("multiclass",), None),
    ("_subset", ", subset error", ("multilabel",), "subset_error"),
    ("_sequence", ", sequence error", STRUCTURED_TASKS, "zero_one"),
):
    _pac_bayes(name=f"pac_bayes{_suffix}", label=f"PAC-Bayes{_words}", tasks=_tasks, metric=_metric)(
        pac_bayes_whole
    )
    _holdout(name=f"holdout{_suffix}", label=f"Hold-out{_words}", tasks=_tasks, metric=_metric)(holdout_whole)


@_pac_bayes(label="PAC-Bayes, Hamming error", tasks="multilabel", metric="hamming_error", trivial=_coin)
def pac_bayes_hamming(run: Facts) -> float:
    return _from_posterior(run, "hamming")


@_hoeffding(tasks="multilabel", metric="hamming_error", trivial=_coin)
def holdout_hamming(run: Facts) -> float:
    """An example's Hamming error is not 0 or 1, so Clopper–Pearson does not apply."""
    measured = _held_out(run)
    return kl_inverse(measured.errors["hamming"], -math.log(run.delta) / measured.held_out)


_hoeffding(name="holdout_tokens", tasks=STRUCTURED_TASKS, metric="hamming")(holdout_hamming)


def clopper_pearson(errors: int, n: int, delta: float) -> float:
    """The largest p at which at most `errors` of n trials fail with probability δ, rounded up."""
    if errors == n:
        return 1.0
    return min(float(betainccinv(errors + 1, n - errors, delta)) * (1 + _ROUNDING), 1.0)


def _from_posterior(run: Facts, error: str) -> float:
    measured = run.certificate or Certificate(kind="", held_out=0)
    require(measured.posteriors, "needs a model with `certificate: zero_prior` or `data_prior`")
    return certified_error(measured.posteriors[error], measured.held_out, run.delta)


def _held_out(run: Facts) -> Certificate:
    measured = run.certificate or Certificate(kind="", held_out=0)
    require(measured.errors, "needs a model with `certificate: holdout`")
    return measured
