"""How much work a search may do."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import TypeVar

_Step = TypeVar("_Step")
_Value = TypeVar("_Value")
#: About the CPU time of passing a call to another process.
SECONDS_OF_A_CALL = 0.003
#: And of starting one.
SECONDS_OF_A_FORK = 0.03
#: Code that waits uses no CPU time. So a second on the clock counts as at least this much.
_LEAST_SHARE = 0.05


class OutOfTime(Exception):
    """The budget ran out in the middle of a case."""


class TooCostly(Exception):
    """A case needs more work than it was allowed."""


def cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def timed(call: Callable[[], _Value]) -> tuple[_Value, float]:
    """For another process: the value, and the CPU time that it took there, with that of handing both over."""
    start = cpu_seconds()
    return call(), cpu_seconds() - start + SECONDS_OF_A_CALL


class Budget:
    """With no limit on the seconds no clock decides anything, so a number of evaluations gives one result."""

    def __init__(self, seconds: float = math.inf, evaluations: float = math.inf) -> None:
        self.seconds, self.evaluations = seconds, evaluations
        self.cases, self._until = 0.0, math.inf
        self._nominal, self._cpu, self._clock = 0.0, cpu_seconds(), time.monotonic()

    @property
    def cpu(self) -> float:
        return cpu_seconds() - self._cpu

    @property
    def spent(self) -> float:
        """CPU seconds or, if those are not limited, the sum of what `charge` was given."""
        if self.seconds == math.inf:
            return self._nominal
        return max(self.cpu, _LEAST_SHARE * (time.monotonic() - self._clock))

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def charge(self, seconds: float, elsewhere: float = 0.0) -> None:
        """Count work that takes about `seconds` on a common machine, and the CPU time that it took `elsewhere`."""
        self._nominal += seconds
        self._cpu -= elsewhere
        spent = self.spent
        if spent > self.seconds:
            raise OutOfTime
        if spent > self._until:
            raise TooCostly

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """The block ends with `TooCostly` once it has taken so long."""
        outer, self._until = self._until, min(self._until, self.spent + seconds)
        try:
            yield
        finally:
            self._until = outer

    def limited(self, steps: Iterable[_Step], share: float, seconds: float = math.inf) -> Iterator[_Step]:
        """The steps, for this share of the time that is left, but at most `seconds`, or `evaluations` cases."""
        until = self.spent + min(share * self.left, seconds)
        last = self.cases + self.evaluations
        return takewhile(lambda _: self.cases <= last and self.spent < until, steps)

    @contextmanager
    def free(self) -> Iterator[None]:
        """For work that is done once on a machine or in a process: compiling and importing."""
        kept, cpu, clock = (self.seconds, self._until, self._nominal), cpu_seconds(), time.monotonic()
        self.seconds = self._until = math.inf
        try:
            yield
        finally:
            self.seconds, self._until, self._nominal = kept
            self._cpu += cpu_seconds() - cpu
            self._clock += time.monotonic() - clock
