"""The search itself: many hill climbs at once, of which the most promising get the most work."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from math import inf, log10

from boundlab.counterexamples.case import Case
from boundlab.counterexamples.moves import Moves, is_searched
from boundlab.counterexamples.outcomes import TooCostly
from boundlab.counterexamples.trial import Trial, Trials
from boundlab.counterexamples.values import Failed
from boundlab.errors import NotApplicable

_FRESH_SHARE, _BURST, _MOST_DOUBTS = 0.2, 6, 3


@dataclass
class _Niche:
    best: Trial
    spent: float = 0.0
    """The work that its climb has had, much of which is forgiven whenever it makes real progress."""


def _kind(case: Case) -> Hashable:
    """Cases of one kind compete. So a climb towards large n, say, is not crowded out before it pays."""
    freedom = round(log10(case.kappa**2 / case.lam / case.n) / 2)
    sizes = int(log10(case.n) + 0.4), min(case.m // 3, 2), case.c > 4, min(max(freedom, -1), 1)
    return case.task, case.loss, case.base, case.steps > 0, case.p < 2, *sizes


def promise(trial: Trial) -> float:
    """The ratio itself is near 1 for the risk of a model that learns nothing, so it only breaks ties."""
    return trial.lead + 1e-3 * trial.ratio


class Search:
    """Raises `score` over the cases that `admits` allows."""

    def __init__(
        self,
        trials: Trials,
        moves: Moves,
        score: Callable[[Trial], float] = promise,
        admits: Callable[[Case], bool] = lambda _: True,
        tunes_delta: bool = True,
    ) -> None:
        self.trials, self.moves = trials, moves
        self.score, self.admits, self.tunes_delta = score, admits, tunes_delta
        self.failures: Counter[str] = Counter()
        """How the bound's function failed, and how often."""
        self.reasons: Counter[str] = Counter()
        """Why the bound declined, and how often."""
        self.tested: list[Case] = []
        self.highest: Trial | None = None
        """The trial with the highest ratio, whatever its score."""
        self._niches: dict[Hashable, _Niche] = {}
        self._doubts: Counter[Hashable] = Counter()
        self._declined: dict[str, Case] = {}
        self._spent = 0.0

    @property
    def leaders(self) -> list[Trial]:
        """The best trial of each kind, best first."""
        return sorted((niche.best for niche in self._niches.values()), key=self.score, reverse=True)

    def steps(self, work: float = inf) -> Iterator[Trial | None]:
        """For this much more work, in units of `Trial.cost`.

        Each step tries one case, and gives its trial if that is the best of its kind so far.
        """
        on_fresh, until = 0.0, self._spent + work
        while self._spent < until:
            before = self._spent
            if not self._niches or on_fresh <= _FRESH_SHARE * self._spent or self._spent < min(150, work / 5):
                yield self.offer(self._fresh(), 0.0)
                on_fresh += self._spent - before
                continue
            ranked = sorted(self._niches.values(), key=lambda niche: -self.score(niche.best))
            due = [
                (niche.spent + _BURST * niche.best.cost) * rank**1.3 for rank, niche in enumerate(ranked, 1)
            ]
            niche = ranked[due.index(min(due))]
            start = self.score(niche.best)
            for _ in range(_BURST):
                yield self.offer(self.moves.changed(niche.best.case), 0.7 * niche.best.lead)
            progress = self.score(niche.best) > start + 0.02 * abs(start)
            niche.spent = (niche.spent + self._spent - before) / (2 if progress else 1)

    def offer(self, case: Case, tune_above: float = 0.0) -> Trial | None:
        self._spent += 0.2
        if not (is_searched(case) and self.admits(case)) or self._doubts[kind := _kind(case)] >= _MOST_DOUBTS:
            self.trials.budget.used += 0.3
            return None
        try:
            trial = self.trials.attempt(case, tune_above if self.tunes_delta else inf)
        except TooCostly:
            self._spent += 10
            return None
        except Failed as failure:
            self._spent += 1
            self.failures[str(failure)] += 1
            return None
        except NotApplicable as reason:
            self._spent += 1
            self.reasons[str(reason)] += 1
            self._declined[re.sub(r"[\d.e+-]*\d", "", str(reason))] = case
            return None
        self._spent += trial.cost
        self.tested.append(case)
        if self.highest is None or trial.ratio > self.highest.ratio:
            self.highest = trial
        niche = self._niches.setdefault(kind, _Niche(trial))
        old, new = self.score(niche.best), self.score(trial)
        # A dearer case must be clearly better, and a cheaper one need only be as good.
        if niche.best is trial or new >= old + 1e-3 * abs(old) * log10(trial.cost / niche.best.cost):
            niche.best = trial
            return trial
        return None

    def doubt(self, trial: Trial) -> None:
        """Forget a trial that the careful answer did not bear out. A kind that keeps doing that is given up."""
        self._doubts[_kind(trial.case)] += 1
        self._niches.pop(_kind(trial.case), None)
        if self.highest is trial:
            self.highest = max(self.leaders, key=lambda leader: leader.ratio, default=None)

    def _fresh(self) -> Case:
        """While few cases meet the assumptions, those that got past some of them are changed to pass the next."""
        if self._declined and len(self.tested) < 50 and self.moves.random.random() < 0.7:
            return self.moves.redrawn(self.moves.random.choice([*self._declined.values()][-3:]))
        return self.moves.fresh()
