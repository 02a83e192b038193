"""Handing functions that were defined in a notebook or a script on to the jobs of a study."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import PurePath
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np

from boundlab.definitions import DECORATED, REMEMBERED, call_each
from boundlab.errors import InputError
from boundlab.study import plugins

#: For each kind and name, a call that registers the definition.
Definitions = dict[tuple[str, str], Callable[[], Any]]


def plain(value: Any, given: Definitions) -> Any:
    """A study as its file would hold it. A decorated function becomes its name, and is added to `given`."""
    if isinstance(value, Mapping):
        return {str(key): plain(inner, given) for key, inner in value.items()}
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist(), given)
    if isinstance(value, list | tuple | range):
        return [plain(inner, given) for inner in value]
    if isinstance(value, PurePath):
        return str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, FunctionType) and value in DECORATED:
        kind, name, register = DECORATED[value]
        given[kind, name] = register
        return name
    if hasattr(value, "get_params"):
        return _estimator(value, given)
    raise InputError(
        f"a study cannot hold {value!r:.60}. It takes numbers, words, lists, scikit-learn estimators, and functions "
        "under boundlab's decorators. Data in memory goes in through @boundlab.generator"
    )


def needed(study: Mapping[str, Any]) -> Definitions:
    """This process's definitions that the study names, and all its bounds if an experiment lists none.

    Losses always go along, since a learner may name one as it runs.
    """
    words, experiments = set(_words(study)), study.get("experiments")
    listing = isinstance(experiments, dict) and all(
        isinstance(each, dict) and each.get("bounds") for each in experiments.values()
    )
    every = {"loss"} if listing else {"loss", "bound"}
    return {key: register for key, register in REMEMBERED.items() if key[1] in words or key[0] in every}


def pickled(definitions: Definitions) -> bytes:
    """A plug-in that registers them. It holds users' code itself, which a job might not be able to import."""
    with ExitStack() as undo:
        for name, module in list(sys.modules.items()):
            if plugins.is_users(module) and module.__name__ == name != "__main__":
                cloudpickle.register_pickle_by_value(module)
                undo.callback(_unregister, module)
        for (kind, name), register in definitions.items():
            try:
                cloudpickle.dumps(register)
            except Exception as error:
                raise InputError(
                    f"the {kind} {name} uses something that cannot be handed to a job ({error}); "
                    "make that inside the function"
                ) from None
        return cloudpickle.dumps(partial(call_each, list(definitions.values())))


def _unregister(module: Any) -> None:
    with suppress(ValueError):
        cloudpickle.unregister_pickle_by_value(module)


def _estimator(value: Any, given: Definitions) -> Any:
    """A class becomes its path, and an object an entry with the parameters that differ from their defaults."""
    kind = value if isinstance(value, type) else type(value)
    if kind.__module__ == "__main__" or "<locals>" in kind.__qualname__:
        raise InputError(
            f"a job cannot import {kind.__name__}; fit it inside a function under @boundlab.learner"
        )
    public = ".".join(part for part in kind.__module__.split(".") if not part.startswith("_"))
    home = public if getattr(sys.modules.get(public), kind.__name__, None) is kind else kind.__module__
    if value is kind:
        return f"{home}.{kind.__name__}"
    defaults = {name: repr(each.default) for name, each in inspect.signature(kind).parameters.items()}
    params = {
        key: each for key, each in value.get_params(deep=False).items() if repr(each) != defaults.get(key)
    }
    return {"estimator": f"{home}.{kind.__name__}", "params": plain(params, given)}


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _words(inner)
