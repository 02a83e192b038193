"""A bound's value on many runs."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from boundlab.bounds.registry import Bound
from boundlab.counterexamples.budget import Budget
from boundlab.counterexamples.outcomes import Outcomes
from boundlab.counterexamples.runs import BATCHED
from boundlab.errors import InputError, NotApplicable
from boundlab.facts.run import Run

_OF_ROWS = {"train", "margins", "losses", "model"}


class Values(NamedTuple):
    numbers: np.ndarray
    """+∞ where the bound declined: it then promises nothing."""
    reads: set[str]
    reason: str | None
    """Why it declined, if it ever did."""

    @property
    def of_rows(self) -> bool:
        """Whether it read the model or the sample itself, so that the order of the rows could matter."""
        return bool(self.reads & _OF_ROWS)


def values_on(bound: Bound, runs: Iterable[Run], budget: Budget) -> Values:
    """Raises `NotApplicable` if the bound claims nothing here.

    A bound in probability may decline some samples, which are then no violations. A bound in expectation may not,
    since the others are a biased sample. A function that fails is taken to decline.
    """
    numbers, reads, reasons = [], set(), []
    for run in runs:
        budget.check()
        try:
            numbers.append(bound.evaluate(run).value)
        except InputError as error:
            failed = not isinstance(error, NotApplicable)
            reasons.append(f"fails with {str(error).partition(': ')[2]}" if failed else str(error))
            if bound.holds == "expectation" or not run.read_the_sample:
                raise NotApplicable(reasons[-1]) from None
            numbers.append(math.inf)
        reads |= run.reads
    if len(reasons) == len(numbers):
        raise NotApplicable(reasons[0])
    return Values(np.array(numbers), reads, reasons[0] if reasons else None)


def common_value(bound: Bound, run: Run, outcomes: Outcomes, budget: Budget) -> Values | None:
    """The bound's one value on all samples, if it reads nothing from this one's run that tells them apart.

    All minimisers share the largest of their optimisation errors, which most bounds read only to see that it is tiny.
    """
    shared = {} if outcomes.case.steps else {"optimisation_error": float(outcomes.optimisation_errors.max())}
    run = run.changed(**shared)

    def is_common() -> bool:
        return not (run.reads - shared.keys()) & {*BATCHED, *_OF_ROWS, "seed"}

    try:
        found = values_on(bound, [run], budget)
    except NotApplicable:
        if is_common():
            raise
        return None
    return found._replace(numbers=np.repeat(found.numbers, len(outcomes))) if is_common() else None
