"""How long a search may go on."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TypeVar

_Step = TypeVar("_Step")


class OutOfTime(Exception):
    """The deadline passed in the middle of a case."""


@dataclass
class Budget:
    """With no limit of time the clock decides nothing, so a number of evaluations gives one result."""

    seconds: float = math.inf
    evaluations: float = math.inf
    used: float = 0
    start: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def limited(self, steps: Iterable[_Step], share: float) -> Iterator[_Step]:
        """The steps, until they have taken this share of the time that is left, or `evaluations` more."""
        until = self.elapsed + share * (self.seconds - self.elapsed)
        last = self.used + self.evaluations
        return takewhile(lambda _: self.used <= last and self.elapsed < until, steps)

    def check(self) -> None:
        if self.elapsed > self.seconds:
            raise OutOfTime
