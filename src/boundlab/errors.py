"""The exceptions that users are meant to read, and the wording that their messages share."""

import difflib
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A file, config or argument that cannot be used. The command line prints it with no traceback."""


class NotApplicable(InputError):
    """An assumption of a bound fails. The message is the reason that the tables show."""


class Lacking(NotApplicable, AttributeError):
    """A bound read something that this model does not have. `hasattr` and `getattr` treat it as usual."""


class Unfinished(InputError):
    """A batch of work failed, but its folder holds the finished `part`."""

    def __init__(self, message: str, part: range) -> None:
        super().__init__(message)
        self.part = part


def worded(error: BaseException) -> str:
    """Our own message as it is, and any other after the name of its kind."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def require(condition: object, reason: str) -> None:
    """State an assumption inside a bound: where it fails, the bound gives `reason` instead of a number."""
    if not condition:
        raise NotApplicable(reason)


def unknown(what: str, name: str, known: Collection[str], advice: str = "choose from") -> str:
    """Words for a name that is not among the known ones. If none is close, they all follow `advice`."""
    if close := difflib.get_close_matches(name.lower(), known, n=1):
        return f"unknown {what} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {what} {name!r}" + (f"; {advice} {', '.join(known)}" if known else "")


def first_problem(
    error: "ValidationError", keys_at: Callable[[tuple[int | str, ...]], Collection[str]] = lambda _: ()
) -> str:
    """One sentence that starts with the wrong key. `keys_at` lists the keys that a mapping at some location takes."""
    # A misspelt key also shows up as a missing one; the misspelling is the cause.
    first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in first["loc"] if part != "[key]")
    if first["type"] == "extra_forbidden":
        reason = unknown("key", str(first["loc"][-1]), keys_at(first["loc"][:-1]))
    elif first["type"] == "missing":
        reason = "this key is required"
    elif first["type"] == "value_error":
        reason = str(first["ctx"]["error"])
    else:
        given = f", not {first['input']!r}" if isinstance(first["input"], str | int | float) else ""
        reason = first["msg"].replace("Input should", "should") + given
    return f"{key}: {reason}" if key else reason
