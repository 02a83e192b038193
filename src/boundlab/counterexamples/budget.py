"""How long a search may go on."""

import math
import time
from dataclasses import dataclass, field


class OutOfTime(Exception):
    """The deadline passed in the middle of a case."""


@dataclass
class Budget:
    """The clock decides only when to stop, never what to try, so a number of evaluations gives one result."""

    seconds: float = math.inf
    evaluations: float = math.inf
    used: int = 0
    start: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def lasts(self, share_of_time: float) -> bool:
        return self.used < self.evaluations and self.elapsed < share_of_time * self.seconds

    def check(self) -> None:
        if self.elapsed > self.seconds:
            raise OutOfTime
