"""A declared bound, and its value on one run."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from boundlab.errors import InputError, NotApplicable, require, worded
from boundlab.facts.run import Run


class Evaluation(NamedTuple):
    value: float
    """Possibly +∞."""
    choice: dict[str, Any]
    """The point of the grid that gave it."""
    constant: bool
    """Whether the bound read nothing that depends on the training sample."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Bound:
    """A function of a run, with what it claims. `registry.bound` documents the fields."""

    function: Callable[..., float]
    name: str
    label: str
    target: str
    status: str
    holds: str
    assumptions: str
    formula: str
    source: str
    page: str
    metric: str | None
    trivial: Callable[[Any], float] | None
    slope_n: float | None
    slope_c: float | None
    tasks: tuple[str, ...]
    classes: tuple[str, ...]
    featured: bool
    built_in: bool
    grid: dict[str, tuple[Any, ...]]
    ceiling: Callable[[Any], float] | None
    latex: str
    symbols: dict[str, str]
    aliases: tuple[str, ...]
    on_request: bool

    def __call__(self, run: Any) -> float:
        return self.evaluate(run).value

    def evaluate(self, run: Any) -> Evaluation:
        """The least value over the grid. Raises `NotApplicable`, or `InputError` if the function is faulty."""
        if not isinstance(run, Run):
            return Evaluation(self.checked(self.function, run), {}, False)
        points = [dict(zip(self.grid, at, strict=True)) for at in itertools.product(*self.grid.values())]
        shared = len(points) > 1 and self.holds == "probability"
        watched = run.changed(delta=run.delta / len(points)).unread() if shared else run.unread()
        values, reasons = [], []
        for point in points:
            try:
                values.append((self.checked(self.function, watched, **point), point))
            except NotApplicable as reason:
                reasons.append(reason)
        run.reads.update(watched.reads)
        if not values:
            raise reasons[0]
        constant = not watched.read_the_sample
        require(
            shared or constant or len(points) == 1,
            "the least of several bounds in expectation that depend on the sample need not hold; drop `grid`",
        )
        return Evaluation(*min(values, key=lambda found: found[0]), constant)

    def checked(self, function: Callable[..., Any], run: Any, /, **point: Any) -> float:
        """Call one of this bound's functions, and turn any fault of it into an error that names the bound."""
        try:
            value = function(run, **point)
        except NotApplicable:
            raise
        except OverflowError:
            return math.inf
        except Exception as error:
            raise InputError(f"bound {self.name}: {worded(error)}") from error
        if type(value) is float and value > -math.inf:
            return value
        if hasattr(value, "item") and np.ndim(value) == 0:  # NumPy's and torch's numbers
            value = value.item()
        if isinstance(value, bool) or not isinstance(value, Real) or not float(value) > -math.inf:
            raise InputError(f"bound {self.name}: returned {value!r:.60}, but must return one number")
        return float(value)

    def described(self) -> dict[str, Any]:
        """The declaration, ready for JSON."""
        grid = {key: [f"{value}" for value in values] for key, values in self.grid.items()}
        return {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in (vars(self) | {"grid": grid}).items()
            if key not in ("function", "trivial", "ceiling")
        }
