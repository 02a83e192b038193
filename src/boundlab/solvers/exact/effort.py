"""What a call of `minimise` takes, and where it stops."""

from boundlab.data.dataset import Shape
from boundlab.errors import InputError
from boundlab.losses.definition import Loss
from boundlab.penalties.base import Penalty
from boundlab.solvers.exact.axes import MOST_ROTATED
from boundlab.solvers.exact.lbfgs.descent import history_shape
from boundlab.solvers.exact.surrogates import FEWEST_CUTS, MOST_CUTS, MOST_KEPT, needs_cuts

_LONGEST_SECONDS = 1200
_LARGEST_CONDITION = 1e30


def check(n: int, c: int, loss: Loss) -> None:
    """Raise `InputError` if `minimise` does not take this loss on n examples with c outputs."""
    if needs_cuts(loss) and n * c * FEWEST_CUTS > MOST_KEPT:
        raise InputError(
            f"loss: {loss.name} declares no smoothness, so its exact minimiser needs n × c of at most "
            f"{MOST_KEPT // FEWEST_CUTS:,}, and this is {n:,} × {c:,}"
        )


def check_condition(kappa: float, penalty: Penalty) -> None:
    """Raise `InputError` if rows as long as κ would make the solver's numbers overflow."""
    if not (condition := kappa * kappa / penalty.sigma) <= _LARGEST_CONDITION:
        raise InputError(
            f"lambda: κ²/σ is {condition:.1e}, past the exact solver's limit of {_LARGEST_CONDITION:.0e}; "
            "scale the features, or choose a larger λ"
        )


def has_pieces(loss: Loss, penalty: Penalty) -> bool:
    """Whether dual coordinate ascent applies."""
    return penalty.is_frobenius and loss.base == "hinge" and loss.name in ("hinge", "subset", "summed")


def pass_seconds(n: int, d: int, c: int, nnz: float, sparse: bool) -> float:
    """One pass and one step on one core, by a fixed formula, so that no result depends on a clock."""
    return 1e-4 + nnz * c * (5e-10 if sparse else 6e-11) + n * (5e-8 + 3e-9 * c) + d * c * 4e-8


def usual_passes(loss: Loss, penalty: Penalty) -> float:
    """A rough guess, for rows of norm about 1."""
    factor = 1.5 if loss.definition.smoothness is not None else 3 if has_pieces(loss, penalty) else 40
    passes = 8 + factor * penalty.sigma**-0.35
    return passes * (4 if needs_cuts(loss) else 1)


def most_passes(seconds_a_pass: float) -> int:
    """The default limit: about twenty minutes' worth, and between 500 and 50,000."""
    return int(min(max(_LONGEST_SECONDS / seconds_a_pass, 500), 50_000))


def cost(shape: Shape, n: int, loss: Loss, penalty: Penalty, later: float = 0) -> tuple[float, float]:
    """Estimated seconds and peak bytes for n of the data's examples, with their copy of the rows.

    The caller goes on to use `later` bytes while it holds the solution. By then the search's arrays are free.
    """
    d, c, nnz = shape.d, shape.c, shape.nnz * n / max(shape.rows, 1)
    if penalty.name != "entropy":
        d = min(d, int(nnz) + 1)  # columns that no row uses are dropped
    each = pass_seconds(n, d, c, nnz, shape.sparse)
    if penalty.name == "schatten" and penalty.p < 2:
        each += d * c * min(d, c) * 1e-9
    arrays, steps, size = history_shape(2 if penalty.is_frobenius else 3, d * c)
    kept = 0 if loss.definition.smoothness is not None else min(n * c * MOST_CUTS, MOST_KEPT)
    held = 2 * shape.d * c + kept + (2 + loss.is_squared) * nnz + 3 * min(4 * nnz, MOST_ROTATED)
    memory = 8 * held + max(8 * (arrays * steps + 16) * size, later) + 2**25
    return each * min(usual_passes(loss, penalty), most_passes(each)), memory
