"""The regularised minimiser for every loss and penalty, with a certified gap. docs/solvers.md has the method."""

from boundlab.solvers.exact.effort import check, check_condition, cost
from boundlab.solvers.exact.minimiser import Solution, minimise

__all__ = ["Solution", "check", "check_condition", "cost", "minimise"]
