"""Bounds on some of a cell's runs, beside what was observed.

The records are plain, and do not depend on how the runs or the bounds are shared out among calls.
`analysis.tabulate` makes the tables from them.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import fmean
from typing import Any, NamedTuple

from boundlab.bounds.ceilings import Ceilings
from boundlab.bounds.declaration import CLAIMS, Bound, Evaluation
from boundlab.bounds.outcomes import Basis, Declared, Number, Outcome, Outcomes, bound_rows, gathered
from boundlab.bounds.registry import selected
from boundlab.bounds.targets import (
    ROUNDING,
    Seen,
    Target,
    Trial,
    has_diverged,
    require_metric,
    seen,
    seen_together,
)
from boundlab.bounds.union import watching_margins
from boundlab.bounds.vacuity import trivial_complexity, trivial_level
from boundlab.errors import InputError, NotApplicable
from boundlab.models.posterior import paid
from boundlab.runs.complexity import IDENTITY, ClassFacts
from boundlab.runs.group import Group
from boundlab.runs.records import WHOLE_DATA, WHOLE_DATA_BY_TASK
from boundlab.runs.run import MARGIN_GRID, Run
from boundlab.tables.identity import Row

#: What a `Posterior` states of itself. A bound on one is audited together with these.
_OF_A_POSTERIOR = ("kl", "unseen", "n_unseen")


class MeasuredClass(NamedTuple):
    """One class of functions on the samples of one cell."""

    kind: Row
    """The columns that tell it from other classes."""
    summary: Row
    """The rest of its row in complexity.csv."""
    outcomes: list[Outcomes]


def evaluate(
    trials: Sequence[Trial],
    bounds: Iterable[Any] | None = None,
    groups: Mapping[int, Group] | None = None,
    fixed: Collection[str] = (),
) -> list[Outcome]:
    """An outcome for each of these runs of one cell, and each bound that speaks of their task.

    Args:
        trials: the runs. One with no `repeat` is numbered by its place.
        bounds: as for `selected`.
        groups: under a supersample design, the `Group` of each unit on which to evaluate the bounds over groups. All
            its runs must be among `trials`. Under any other design it is None, and those bounds decline.
        fixed: facts that were set before any sample was drawn, beyond those of which `Run` knows it.
    """
    if not trials:
        return []
    trials = [
        each._replace(repeat=place) if each.repeat is None else each for place, each in enumerate(trials)
    ]
    task = getattr(trials[0].facts, "task", None)
    chosen = selected(bounds, trials[0].run.known.get("learner"))
    speaking = [each for each in chosen if each.target != "complexity" and task in (None, *each.tasks)]
    evaluators = [_Evaluator(bound, fixed) for bound in speaking]
    of_runs = [each for each in evaluators if each.bound.over == "run" or groups is None]
    outcomes: list[Outcome] = []
    for trial in trials:  # run by run, since only one stored run holds its model at a time
        with naming(f"repeat {trial.repeat}: "):
            outcomes += _on_run(trial, of_runs)
    for unit, group in (groups or {}).items():
        members = [trial for trial in trials if trial.unit == unit]
        with naming(f"supersample {unit}: "):
            outcomes += [each.on_group(unit, group, members) for each in evaluators if each not in of_runs]
    return outcomes


def run_row(trial: Trial) -> Row:
    """What runs.csv says of a run, after the columns that name its cell."""
    run, observed = trial.facts, trial.observed
    row = {
        "repeat": trial.repeat,
        "unit": trial.repeat if trial.unit is None else trial.unit,
        "train_objective": run.train_objective,
        "test_objective": observed.test_objective,
        "gap": observed.test_objective - run.train_objective,
        "excess": observed.excess,
        "train_error": run.train_error,
        "test_error": observed.test_error,
        "train_loss": run.train_loss,
        "test_loss": observed.test_loss,
        "weight_norm": getattr(run, "weight_norm", None),
        "optimisation_error": getattr(run, "optimisation_error", None),
        "diverged": has_diverged(run, observed),
    } | observed.metrics
    if observed.excess is not None and "minimiser_objective" in observed.metrics:
        optimisation = observed.test_objective - observed.metrics["minimiser_objective"]
        row |= {"optimisation": optimisation, "estimation": observed.excess - optimisation}
    return row


def evaluate_classes(
    drawn: Sequence[Sequence[ClassFacts]], bounds: Iterable[Any] | None = None
) -> list[MeasuredClass]:
    """`drawn` has the same classes for each sample of one cell."""
    on_complexity = [bound for bound in selected(bounds) if bound.target == "complexity"]
    measured = []
    for samples in zip(*drawn, strict=True):
        first = samples[0]
        kind = {key: getattr(first, key) for key in IDENTITY if getattr(first, key) is not None}
        with naming(f"the {first.name} class, "):
            outcomes = [
                _on_class(bound, repeat, facts)
                for bound in on_complexity
                if bound.speaks_of_class(first.name)
                for repeat, facts in enumerate(samples)
            ]
        measured.append(
            MeasuredClass({"class": first.name} | kind, _class_summary(samples), gathered(outcomes))
        )
    return measured


def run_rows(
    runs: Sequence[tuple[Any, ...]], names: Iterable[Any] | None = None, fixed: Collection[str] = ()
) -> list[Row]:
    """`bound_rows` of all the runs of one cell, each a `Trial` or just its run and its observation."""
    return bound_rows(gathered(evaluate([Trial(*run) for run in runs], names, fixed=fixed)))


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Put where a bound failed before the message that says how."""
    try:
        yield
    except NotApplicable:
        raise
    except InputError as error:
        raise InputError(f"{place}{error}") from error.__cause__


class _Evaluator:
    """One bound along the runs of one cell."""

    def __init__(self, bound: Bound, fixed: Collection[str]) -> None:
        self.bound, self.declared, self.target = bound, Declared.of(bound), Target.of(bound)
        self._ceilings = Ceilings(bound, fixed)
        self._needs_ceiling = bound.status in CLAIMS and bound.holds == "expectation"

    def on_run(self, trial: Trial, run: Run, observed: Seen, level: float) -> Number:
        """`run` is the trial's as a bound sees it."""
        with watching_margins() as margin:
            found = self.bound.evaluate(run)
        if (labels := found.watched.price.further_labels) and trial.without:
            observed = seen(self.target, trial.without(labels))
        found = found._replace(choice=found.choice or margin)
        number = self._number(found, [found.watched], observed, _trivial(self.bound, run, level))
        if trial.fit is not None:  # a table's columns are the user's own, whatever their names
            number = number._replace(basis=number.basis._replace(whole_data=()))
        if not self._needs_ceiling:
            return number
        ceiling = self._ceilings.of(trial._replace(run=run), found)
        return number._replace(constant=self._ceilings.constant(run, found), ceiling=ceiling)

    def on_group(self, unit: int, group: Group, trials: Sequence[Trial]) -> Outcome:
        outcome, bound = Outcome(self.declared, unit, None), self.bound
        if any(has_diverged(trial.facts, trial.observed) for trial in trials):
            return outcome
        try:
            require_metric(bound, trials[0].observed)
            found = bound.evaluate(group)
            level = fmean(_trivial(bound, trial.run, trivial_level(self.target, trial)) for trial in trials)
        except NotApplicable as reason:
            return outcome._replace(declined=_worded(reason))
        number = self._number(found, found.watched.runs, seen_together(self.target, trials), level)
        return outcome._replace(number=number._replace(ceiling=self._ceilings.declared(trials[0].run)))

    def _number(self, found: Evaluation, watched: Sequence[Run], observed: Seen, level: float) -> Number:
        reads, facts = set().union(*(run.reads for run in watched)), watched[0].known
        whole_data = WHOLE_DATA | WHOLE_DATA_BY_TASK.get(str(facts.get("task")), {})
        read = {name for name in reads if facts.get(name) is not None}
        promised = tuple(sorted(read.intersection(_entry(facts, "promised", tuple) or ())))
        if self.bound.built_in and (unchecked := [name for name in promised if name not in _OF_A_POSTERIOR]):
            observed = observed._replace(inexact=f"it takes the learner's word for {', '.join(unchecked)}")
        basis = Basis(
            price=found.watched.price,
            predictor=_entry(facts, "predictor", str),
            read_d="d" in reads,
            whole_data=tuple(sorted(read.intersection(whole_data))),
            promised=promised,
        )
        return Number(found.value, observed, level, *_choice(self.bound, found.choice), basis=basis)


def _on_run(trial: Trial, evaluators: Sequence[_Evaluator]) -> Iterator[Outcome]:
    repeat, diverged = trial.repeat or 0, has_diverged(trial.facts, trial.observed)
    run = trial.run if diverged else paid(trial.run)
    compared: dict[Target, tuple[Seen, float]] = {}
    for each in evaluators:
        number, declined = None, None
        try:
            if not diverged:
                require_metric(each.bound, trial.observed)
                if each.target not in compared:
                    compared[each.target] = seen(each.target, trial), trivial_level(each.target, trial)
                number = each.on_run(trial, run, *compared[each.target])
        except NotApplicable as reason:
            declined = _worded(reason)
        yield Outcome(each.declared, repeat, trial.unit, number, declined)


def _on_class(bound: Bound, repeat: int, facts: ClassFacts) -> Outcome:
    lower = facts.lower * (1 - ROUNDING)
    inexact = (
        "a complexity is known only up to its Monte Carlo error" if bound.holds == "expectation" else None
    )
    observed = Seen(facts.estimate, 0.0, lower, math.nan, lower, facts.delta, inexact=inexact)
    try:
        with naming(f"sample {repeat}: "):
            level = _trivial(bound, facts, trivial_complexity(facts))
            return Outcome(Declared.of(bound), repeat, None, Number(bound(facts), observed, level))
    except NotApplicable as reason:
        return Outcome(Declared.of(bound), repeat, None, declined=_worded(reason))


def _class_summary(samples: Sequence[ClassFacts]) -> Row:
    """Means over the samples."""
    keys = ("estimate", "stderr", "lower", "upper", "draws")
    row = {key: fmean(getattr(each, key) for each in samples) for key in keys}
    shared = [key for key in samples[0].details if all(key in each.details for each in samples)]
    details = {key: fmean(each.details[key] for each in samples) for key in shared}
    return row | {"kappa": samples[0].kappa, "delta": samples[0].delta, "samples": len(samples)} | details


def _trivial(bound: Bound, subject: Any, usual: float) -> float:
    return usual if bound.trivial is None else bound.checked(bound.trivial, bound.own(subject))


def _worded(reason: NotApplicable) -> str:
    return str(reason) or "an assumption fails"


def _entry(facts: Mapping[str, Any], name: str, kind: type) -> Any:
    """A fact, unless it is absent or a table's column of another meaning has its name."""
    return facts[name] if isinstance(facts.get(name), kind) else None


def _choice(bound: Bound, choice: Mapping[str, Any]) -> tuple[str, bool]:
    """A point of the grid in words, and whether a better one may lie beyond the grid."""
    words, at_edge = [], False
    for key, value in choice.items():
        words.append(f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}")
        listed = bound.grid.get(key, MARGIN_GRID)
        if len(listed) > 2 and all(isinstance(each, int | float) for each in listed):
            at_edge = at_edge or value in (min(listed), max(listed))
    return ", ".join(words), at_edge
