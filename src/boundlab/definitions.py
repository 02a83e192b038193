"""What the decorators for bounds, learners, losses and generators share."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from boundlab.errors import InputError

#: Users' latest definitions in this process by kind and name, each as a call that registers it again.
REMEMBERED: dict[tuple[str, str], Callable[[], Any]] = {}
#: The kind, the name and that call for each decorated function, also where a later one has taken its name.
DECORATED: dict[Callable[..., Any], tuple[str, str, Callable[[], Any]]] = {}


def remember(kind: str, name: str, function: Callable[..., Any], decorator: Any, /, **options: Any) -> None:
    """Note how a user's function was registered, so that a notebook can hand it on to jobs."""
    REMEMBERED[kind, name] = partial(_decorate, decorator, options, function)
    DECORATED[function] = kind, name, REMEMBERED[kind, name]


def call_each(calls: Iterable[Callable[[], Any]]) -> None:
    for call in calls:
        call()


def _decorate(decorator: Any, options: dict[str, Any], function: Callable[..., Any]) -> None:
    decorator(**options)(function)


def check_distinct(kind: str, name: str, earlier: Callable[..., Any], later: Callable[..., Any]) -> None:
    """Refuse a name that two files give, or one file twice.

    The later definition wins when a notebook's cell or a file is run again, or a function that holds it is called.
    """
    if (kind, name) not in REMEMBERED:  # it was set aside with the study that it came from
        return
    first, second = inspect.unwrap(earlier), inspect.unwrap(later)
    if first.__code__ is second.__code__ or not (_at_top_of_file(first) and _at_top_of_file(second)):
        return
    if first.__code__.co_filename != second.__code__.co_filename or first.__globals__ is second.__globals__:
        raise InputError(f"{kind} {name}: the {kind} at {place(first)} has this name already")


def place(function: Callable[..., Any]) -> str:
    code = inspect.unwrap(function).__code__
    return f"{code.co_filename}, line {code.co_firstlineno}"


def _at_top_of_file(function: Any) -> bool:
    in_file = function.__module__ != "__main__" and Path(function.__code__.co_filename).is_file()
    return in_file and "<locals>" not in function.__qualname__
