"""The list of bounds, and the decorator that adds one."""

import inspect
import math
import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, get_args

from boundlab import bounds
from boundlab.bounds.declaration import Bound as Bound
from boundlab.data.dataset import STRUCTURED_TASKS, VECTOR_TASKS, Task
from boundlab.definitions import check_distinct, remember
from boundlab.errors import InputError, unknown
from boundlab.errors import NotApplicable as NotApplicable
from boundlab.errors import require as require

TARGETS = ("gap", "excess", "risk", "error", "optimisation", "complexity")
#: The statuses that claim an inequality. Only these are audited and ranked.
CLAIMS = ("proved", "cited", "conjecture")
STATUSES = (*CLAIMS, "rate", "estimate")
HOLDS = ("probability", "expectation")
TASKS: tuple[str, ...] = get_args(Task)
CLASSES = ("doubly_indexed", "labelled", "extended", "loss", "local", "factor_graph")
MAX_GRID_POINTS = 10_000

_Function = TypeVar("_Function", bound=Callable[..., Any])
_BOUNDS: dict[str, Bound] = {}


def bound(
    *,
    target: str,
    status: str,
    holds: str | None = None,
    assumptions: str | Sequence[str] | None = None,
    name: str | None = None,
    label: str | None = None,
    formula: str = "",
    source: str = "",
    page: str = "",
    metric: str | None = None,
    trivial: Callable[[Any], float] | None = None,
    slope_n: float | None = None,
    slope_c: float | None = None,
    tasks: str | Sequence[str] | None = None,
    classes: str | Sequence[str] = CLASSES,
    featured: bool = False,
    grid: Mapping[str, Iterable[Any]] | None = None,
    ceiling: Callable[[Any], float] | None = None,
    latex: str = "",
    symbols: Mapping[str, str] | None = None,
    aliases: Sequence[str] = (),
    on_request: bool = False,
) -> Callable[[_Function], _Function]:
    """Register `f(run: Run) -> float` as a bound; for the target `complexity`, `f` takes a `ClassFacts`.

    Args:
        target: gap, excess, risk, error, optimisation or complexity.
        status: proved, cited or conjecture, which claim an inequality; or rate or estimate, which do not.
        holds: probability (at least 1 − `run.delta`) or expectation. A rate or an estimate may leave it out.
        assumptions: what the bound assumes, in words. Check them in the function with `require`. A rate or an
            estimate may leave them out.
        name: the name in configs and tables; by default the function's.
        label: a short name for legends; by default `name`.
        formula: the bound in plain text; by default the first line of the function's docstring.
        source: where it was published.
        page: the file under docs/bounds/ that has a heading `name`.
        metric: compare with the columns `test_<metric>` and `train_<metric>` instead of the target's usual ones.
        trivial: gives, from the same facts, the level from which the bound is vacuous, if not the usual one.
        slope_n: the exponent of n that it claims, logarithms aside.
        slope_c: the same for c.
        tasks: the tasks that it speaks of. Other tasks get no row. By default, all.
        classes: for the target `complexity`, the classes that it speaks of. Others get no row.
        featured: whether figures show it by default. Bounds from outside the package are always shown.
        grid: values for the function's further parameters. The least bound over all their combinations is taken,
            and `run.delta` is already each one's share.
        ceiling: gives a number that the bound exceeds on no training sample. It lets the audit test exactly a
            bound in expectation that depends on the sample.
        latex: the formula in LaTeX, for the page.
        symbols: the meaning of each symbol of the formula.
        aliases: other names that `bounds:` accepts for it.
        on_request: evaluate it only where `bounds:` lists it, because it is costly.
    """

    def register(function: _Function) -> _Function:
        called = function.__name__ if name is None else name
        if not (isinstance(called, str) and re.fullmatch(r"\w[\w.-]*", called)):
            raise InputError(f"bound {called!r}: name must be made of letters, digits, '_', '.' and '-'")
        for key, given in (("holds", holds), ("assumptions", assumptions)):
            if given is None and status in CLAIMS:
                raise InputError(f"bound {called}: with the status {status}, it must declare `{key}`")
        built_in = function.__module__.startswith("boundlab.")
        entry = Bound(
            function=function,
            name=called,
            label=str(label or called),
            target=target,
            status=status,
            holds="expectation" if holds is None else holds,
            assumptions="; ".join(map(str, _listed(assumptions or ()))),
            formula=str(formula or (inspect.getdoc(function) or "").partition("\n")[0]),
            source=str(source),
            page=page,
            metric=metric,
            trivial=trivial,
            slope_n=slope_n,
            slope_c=slope_c,
            tasks=_listed(tasks or (VECTOR_TASKS + STRUCTURED_TASKS if built_in else TASKS)),
            classes=_listed(classes),
            featured=featured or not built_in,
            built_in=built_in,
            grid=_grid(called, function, grid),
            ceiling=ceiling,
            latex=str(latex),
            symbols={str(symbol): str(meaning) for symbol, meaning in dict(symbols or {}).items()},
            aliases=_listed(aliases),
            on_request=on_request,
        )
        register_bound(entry)
        if not built_in:
            options = {
                key: value for key, value in vars(entry).items() if key not in ("function", "built_in")
            }
            remember("bound", called, function, bound, **options)
        function.declaration = entry  # type: ignore[attr-defined]
        return function

    return register


def register_bound(entry: Bound) -> None:
    """Add a bound. A user's takes the place of a built-in one of its name, unless that name is reserved."""
    if not entry.built_in:
        _import_built_ins()
    _check(entry)
    if (earlier := _BOUNDS.get(entry.name)) and not earlier.built_in:
        check_distinct("bound", entry.name, earlier.function, entry.function)
    _BOUNDS[entry.name] = entry


def all_bounds() -> dict[str, Bound]:
    """Every bound by name, built-in ones first, in an order that does not depend on who imported what."""
    _import_built_ins()
    return dict(sorted(_BOUNDS.items(), key=lambda item: (not item[1].built_in, item[0])))


def bound_of(given: Any) -> Bound:
    """The bound that a name, an alias or a decorated function stands for."""
    if isinstance(given, Bound):
        return given
    if not isinstance(given, str):
        if not hasattr(given, "declaration"):
            name = getattr(given, "__name__", given)
            raise InputError(f"{name!r:.60} is not a bound; put @boundlab.bound(…) above its definition")
        return given.declaration
    _import_built_ins()
    found = _BOUNDS.get(given) or next((entry for entry in _BOUNDS.values() if given in entry.aliases), None)
    if found is None:
        raise InputError(f"bounds: there is no bound named {given!r}; `boundlab bounds` lists them")
    return found


def selected(names: Iterable[Any] | None) -> list[Bound]:
    """The bounds that these names or functions stand for, or all but those that wait for a request."""
    if names is None:
        return [entry for entry in all_bounds().values() if not entry.on_request]
    wanted = {entry.name: entry for entry in map(bound_of, names)}
    return sorted(wanted.values(), key=lambda entry: (not entry.built_in, entry.name))


def describe() -> list[dict[str, Any]]:
    """Every bound's declaration, ready for JSON."""
    return [entry.described() for entry in all_bounds().values()]


@cache
def _import_built_ins() -> None:
    for module in pkgutil.iter_modules(bounds.__path__):
        import_module(f"{bounds.__name__}.{module.name}")
    import_module("boundlab.certificates.bounds")


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple | set) else (value,)


def _check(entry: Bound) -> None:
    for key, values, allowed in (
        ("target", [entry.target], TARGETS),
        ("status", [entry.status], STATUSES),
        ("holds", [entry.holds], HOLDS),
        ("tasks", entry.tasks, TASKS),
        ("classes", entry.classes, CLASSES),
    ):
        if wrong := [value for value in values if value not in allowed]:
            raise InputError(
                f"bound {entry.name}: {key} must be one of {', '.join(allowed)}, not {wrong[0]!r}"
            )
    for key, slope in (("slope_n", entry.slope_n), ("slope_c", entry.slope_c)):
        if slope is not None and not (isinstance(slope, int | float) and math.isfinite(slope)):
            raise InputError(f"bound {entry.name}: {key} must be a number, not {slope!r}")
    if entry.metric is not None and entry.target not in ("gap", "risk", "error"):
        raise InputError(f"bound {entry.name}: metric needs the target gap, risk or error")
    for key in ("trivial", "ceiling"):
        if getattr(entry, key) is not None and not callable(getattr(entry, key)):
            raise InputError(f"bound {entry.name}: {key} must be a function of the run")
    if entry.grid and entry.target == "complexity":
        raise InputError(f"bound {entry.name}: grid is for bounds on a trained model")
    if not entry.built_in and entry.name in Path(__file__).with_name("reserved.txt").read_text().split():
        raise InputError(f"bound {entry.name}: a built-in bound has this name already")


def _grid(name: str, function: Callable[..., Any], grid: Any) -> dict[str, tuple[Any, ...]]:
    """The grid with plain Python values, checked against the function's parameters."""
    try:
        values = {
            key: tuple(getattr(value, "tolist", lambda value=value: value)() for value in listed)
            for key, listed in (grid or {}).items()
        }
    except (AttributeError, TypeError):
        raise InputError(
            f"bound {name}: grid must give a list for each parameter, as in {{'rho': [1, 2]}}"
        ) from None
    if not 0 < (points := math.prod(map(len, values.values()))) <= MAX_GRID_POINTS:
        raise InputError(f"bound {name}: grid has {points:,} points; it may have 1 to {MAX_GRID_POINTS:,}")
    signature = inspect.signature(function)
    try:
        signature.bind(None, **values)
    except TypeError as error:
        strange = [key for key in values if key not in signature.parameters]
        problem = unknown("parameter", str(strange[0]), list(signature.parameters)[1:]) if strange else error
        raise InputError(
            f"bound {name}: it must take the run, and then the keys of its grid: {problem}"
        ) from None
    return values
