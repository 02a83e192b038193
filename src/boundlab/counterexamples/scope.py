"""Which learners, tasks and classes of functions a bound speaks of, and so which are searched."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cache
from types import CodeType, FunctionType
from typing import Any, get_args

from boundlab import registry
from boundlab.bounds.declaration import TASKS, Bound
from boundlab.complexity.spec import BUILT_IN_CLASSES
from boundlab.counterexamples.case import Keys, Option
from boundlab.counterexamples.complexities import UNIT_BALL
from boundlab.data.dataset import FLAT_TASKS, STRUCTURED_TASKS, VECTOR_TASKS, Shape
from boundlab.errors import InputError
from boundlab.learners.certificates.wrapper import certificate_names
from boundlab.learners.registry import learner_class, learner_from
from boundlab.losses.contract import check_loss
from boundlab.losses.definition import Definition
from boundlab.losses.registry import definitions, loss_names, make_loss
from boundlab.runs.records import RECORDS
from boundlab.solvers.structured.losses import LossName

#: In these groups λ, k and passes only say that there are such keys. `Mutations` draws their values.
_EXACT: Keys = {"solver": "exact"}
_SGD: Keys = {"solver": "sgd", "passes": 1}
_SOLVERS = (
    *[_EXACT] * 6,
    *(_EXACT | {"penalty": "l2p", "p": p} for p in (1.1, 1.5)),
    *(_SGD | {"step": step} for step in ("paper", "theory")),
    *(_SGD | {"step": step, "average": True} for step in ("paper", "theory")),
)
_OTHER_SOLVERS = (
    _EXACT | {"penalty": "schatten", "p": 1.5},
    _EXACT | {"penalty": "entropy"},
    _EXACT | {"intercept": True},
    _SGD | {"penalty": "l2p", "p": 1.5},
    _SGD | {"replacement": False},
    _SGD | {"momentum": 0.5},
)
_BALLS = ({"constraint": "frobenius"}, {"constraint": "l2p", "p": 1.5}, {"constraint": "lp", "p": 1.0})
_LAMBDA = ({"lambda": 1.0},)
_STRUCTURED = (
    *({"loss": "softmax", "lambda": 1.0} | solver for solver in (_EXACT, _EXACT, _EXACT, _SGD)),
    *({"loss": loss, "lambda": 1.0, "rho": 1.0} | _SGD for loss in get_args(LossName) if loss != "softmax"),
    *({"loss": loss, "penalty": "l2_ball", "radius": 1.0} | _SGD for loss in ("hinge", "squared_hinge")),
    {"loss": "additive", "penalty": "l1_ball", "radius": 1.0} | _SGD,
    {"loss": "additive", "lambda": 1.0, "families": [{"order": 0}, {"order": 1}]} | _SGD,
)
#: They are tried if a bound declines every linear model.
_ESTIMATORS: dict[str, Keys] = {
    "sklearn.neighbors.KNeighborsClassifier": {"n_neighbors": 1},
    "sklearn.tree.DecisionTreeClassifier": {},
    "sklearn.svm.SVC": {"gamma": 1.0},
    "sklearn.ensemble.RandomForestClassifier": {"n_estimators": 3},
}
_DRAWN, _ASCENT = {"draws": 2048}, {"draws": 16, "starts": 2, "steps": 10}
_NORMS: tuple[Keys, ...] = (
    {},
    {"norm": "l2p", "p": 1.0},
    {"norm": "l2p", "p": 1.5},
    {"norm": "lp", "p": 1.0},
    {"variables": "gaussian"},
)
_FACTOR_GRAPHS = tuple({"class": "factor_graph", "p": p, "draws": 64} for p in (2, 1))
_CLASSES = tuple(name for name in BUILT_IN_CLASSES if name != "cover")
_FACTS = {fact.name for record in RECORDS for fact in fields(record)}


def options_for(bound: Bound, models: Sequence[Keys]) -> tuple[list[Option], list[str]]:
    """The options in tiers that are numbered from 0, and notes on what was left out.

    `models` are the entries of the user's learners, which are then the only ones. A user's bound that names no task
    or no learner is taken to speak of the usual ones, classification and linear models, unless it declines those.
    """
    notes: list[str] = []
    names = _names_in(bound.function)
    options: list[Option] = []
    for task in bound.tasks:
        if bound.target == "complexity":
            found = list(_of_classes(bound, task, models, notes))
        elif models:
            found = [option for entry in models if (option := _foreign(entry, task, names))]
            found += [
                wrapped for option in found for wrapped in _certified(option, names) if task != "regression"
            ]
        else:
            found = list(_built_in(task, names, notes))
        if bound.target != "complexity":
            found = [option for option in found if bound.speaks_of(option.name)]
        unnamed = 1 if set(bound.tasks) == set(TASKS) and task not in VECTOR_TASKS else 0
        options += [
            replace(option, tier=0 if bound.built_in and not models else 2 * option.tier + unnamed)
            for option in found
        ]
    tiers = sorted({option.tier for option in options})
    return [replace(option, tier=tiers.index(option.tier)) for option in options], list(dict.fromkeys(notes))


def _built_in(task: Any, names: set[str], notes: list[str]) -> Iterator[Option]:
    if task in STRUCTURED_TASKS:
        orders = ({"order": 1}, {"order": 1}, {"order": 0})
        choices, weight = (_STRUCTURED, orders), 6 if task == "sequence" else 1
        yield Option(name="structured", task=task, choices=choices, classes=(_FACTOR_GRAPHS,), weight=weight)
        yield from _certified(Option(name="structured", task=task, choices=((_SGD,), _LAMBDA)), names)
        return
    losses = _losses(task, notes)
    smooth = tuple(each for each in losses if _is_smooth(each, task))
    curved = (_EXACT | {"curvature": True},) if task == "multiclass" else ()
    linear = Option(
        name="linear", task=task, choices=(losses, _SOLVERS + curved, _LAMBDA), classes=((UNIT_BALL,),)
    )
    yield replace(linear, weight=4 if task == "regression" else 12)
    yield replace(linear, choices=(smooth, _OTHER_SOLVERS, _LAMBDA), tier=1)
    yield replace(linear, name="constrained", fixed={"radius": 1.0}, choices=(smooth, _BALLS), tier=1)
    if "complexities" in names and task != "regression":
        classes = (
            ({"class": "loss"} | _ASCENT,),
            ({"class": "local", "levels": [0.01, 0.1, 1.0]} | _ASCENT,),
        )
        yield replace(linear, choices=(losses, (_EXACT,), _LAMBDA), classes=classes, weight=6, tier=1)
    if task != "regression":
        yield from _certified(replace(linear, choices=(losses, (_EXACT, _SGD), _LAMBDA)), names)
    for path, params in _ESTIMATORS.items() if task == "multiclass" else ():
        if option := _foreign({"estimator": path, "params": params}, task, names, keeps_given=False):
            yield replace(option, tier=1)


def _foreign(entry: Keys, task: Any, names: set[str], keeps_given: bool = True) -> Option | None:
    """A parameter is varied only if the bound's code names it, and so can be taken to allow for its value."""
    if task not in learner_class(entry, task).tasks:
        return None
    learner: Any = learner_from(entry, task)
    if not any(_takes(learner, _shape(task, c)) for c in ([1, 2] if task == "regression" else [2])):
        return None
    if "estimator" in entry:
        values, given = learner.built().get_params(), entry.get("params", {})
        values |= {name: 2 for name in ("max_depth", "max_leaf_nodes") if values.get(name, 0) is None}
    else:
        values, given = learner.params, entry
    numbers = {
        name: value
        for name, value in values.items()
        if name in names and type(value) in (int, float) and not (keeps_given and name in given)
    }
    classes = (_FACTOR_GRAPHS if task in STRUCTURED_TASKS else (UNIT_BALL,),)
    name = entry.get("estimator") or entry["learner"]
    return Option(name=name, task=task, fixed=entry, numbers=numbers, classes=classes)


def _shape(task: Any, c: int) -> Shape:
    return Shape(task, 10, 2, c, 20, 10, False)


def _takes(learner: Any, shape: Shape) -> bool:
    try:
        learner.check(shape)
    except InputError:
        return False
    return True


def _of_classes(bound: Bound, task: Any, models: Sequence[Keys], notes: list[str]) -> Iterator[Option]:
    for name in bound.classes or (*_CLASSES, *registry.own("function_class")):
        if (name == "factor_graph") != (task in STRUCTURED_TASKS) or (
            name == "labelled" and task != "multiclass"
        ):
            continue
        option = Option(name=f"the {name} class", task=task)
        entry: Keys = {"class": name}
        if name == "factor_graph":
            yield replace(option, classes=tuple((each | _DRAWN,) for each in _FACTOR_GRAPHS))
        elif name in ("doubly_indexed", "labelled", "extended"):
            exact = [(UNIT_BALL,)] * 5 if name == "doubly_indexed" else []
            yield replace(option, classes=(*exact, *((entry | norm | _DRAWN,) for norm in _NORMS)))
        elif name in ("loss", "local") and task != "regression":
            losses = tuple(each for each in _losses(task, notes) if each["loss"] != "squared")
            entry |= _ASCENT | ({"levels": [0.1]} if name == "local" else {})
            yield replace(option, fixed=dict(_EXACT), choices=(losses, _LAMBDA), classes=((entry,),))
        elif name == "fitted":
            fitting = (_foreign(each, task, set()) for each in models)
            yield from (replace(each, classes=((entry,),)) for each in fitting if each)
        elif task in FLAT_TASKS and name not in ("loss", "local"):
            yield replace(option, classes=((entry,),))


def _certified(option: Option, names: set[str]) -> Iterator[Option]:
    """A certificate that the bound's code names gets most of the time."""
    for name in certificate_names():
        keys: Keys = {"certificate": name}
        if not _takes(learner_from(option.fixed | keys, option.task), _shape(option.task, 2)):
            continue
        if option.task in STRUCTURED_TASKS and name in ("zero_prior", "data_prior"):
            keys["draws"] = 1000
        yield replace(
            option,
            name=f"{option.name}+{name}",
            fixed=option.fixed | keys,
            weight=12 if name in names else 0.5,
            tier=1,
        )


def _losses(task: str, notes: list[str]) -> tuple[Keys, ...]:
    """Users' own come up more often, unless they break their contract."""
    losses: list[Keys] = []
    for name in loss_names():
        for base, definition in definitions(name).items():
            k = 1 if definition.takes_k else None
            if make_loss(name, base, k).on(task).task != task:
                continue
            if definition.origin and (problems := loss_problems(name, definition)):
                notes.append(
                    f"The loss {name} was left out, because it fails `boundlab check`: {problems[0]}"
                )
                continue
            keys = {key: value for key, value in {"loss": name, "base": base, "k": k}.items() if value}
            losses += [keys] * (4 if definition.origin else 1)
    return tuple(losses)


def _is_smooth(keys: Keys, task: str) -> bool:
    return make_loss(keys["loss"], keys.get("base"), keys.get("k")).on(task).definition.smoothness is not None


@cache
def loss_problems(name: str, _definition: Definition) -> list[str]:
    return check_loss(name, rounding=False)


def _names_in(function: Any) -> set[str]:
    """The strings and attributes in a function and in those of its own package that it names, but for most facts."""
    names, functions = set(), [inspect.unwrap(function)]
    package = str(functions[0].__module__).partition(".")[0]
    for each in functions:
        codes = [each.__code__]
        for code in codes:
            codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
            names |= {constant for constant in code.co_consts if isinstance(constant, str)}
            names |= set(code.co_names) - (_FACTS - {"complexities"})
            for named in (inspect.unwrap(each.__globals__.get(name, len)) for name in code.co_names):
                ours = isinstance(named, FunctionType) and str(named.__module__).partition(".")[0] == package
                if ours and named not in functions:
                    functions.append(named)
    return names


def own_learners(bound: Bound, everywhere: bool) -> list[str]:
    """The user's learners that a bound names; or else those that its file has, or with `everywhere` all in force."""
    own = registry.own("learner")
    if bound.learners:
        return [name for name in own if any(name == each.partition("+")[0] for each in bound.learners)]
    space = inspect.unwrap(bound.function).__globals__
    definitions = [registry.current().find("learner", name) for name in own]
    return [
        each.name
        for each in definitions
        if each
        and (
            everywhere
            or getattr(inspect.unwrap(each.function), "__globals__", None) is space
            or any(value is each.function for value in space.values())
        )
    ]
