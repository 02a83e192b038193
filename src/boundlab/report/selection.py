"""Which comparisons and figures an experiment gets when the study asks for none in particular."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from boundlab.report import comparison, words
from boundlab.report.chart import Chart
from boundlab.report.charts import complexity, overviews, runs, scales, training
from boundlab.report.comparison import Comparison
from boundlab.report.experiment import Experiment

MOST_SHOWN = 12
_MOST_CONSIDERED = 96


@dataclass(frozen=True)
class Selection:
    """`shown` get a figure and a table each; `folded` have nothing to show but numbers."""

    experiment: Experiment
    shown: list[Comparison]
    folded: list[Comparison]
    is_complete: bool
    further: list[Chart]

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """Every figure, by the name of its files."""
        charts = [*(each.chart() for each in self.shown), *self.further]
        return {words.slug(self.experiment.name, *chart.name): chart for chart in charts}


def select(experiment: Experiment, full: bool) -> Selection:
    """A comparison is shown if it has a bound that the user wrote or listed, or one that is not vacuous."""
    found = list(islice((each for each in _comparisons(experiment) if each.readings), _MOST_CONSIDERED + 1))
    is_complete, found = len(found) <= _MOST_CONSIDERED, found[:_MOST_CONSIDERED]
    asked = [each for each in found if each.target != "complexity" or experiment.settings.get("complexity")]
    telling = [
        each for each in asked if each.observed and (each.has_useful or experiment.settings.get("bounds"))
    ]
    shown = [each for each in found if each.has_own]
    shown += [each for each in telling if each not in shown]
    # Where there are too many, those in which a bound fails are the last to go.
    kept = sorted(shown, key=lambda each: -max(reading.shortfall for reading in each.readings))[:MOST_SHOWN]
    shown = [each for each in shown if each in kept] or [each for each in asked if each.observed][:1]
    kinds = [training.decomposition, complexity.growth, scales.charts]
    if full:
        kinds = [training.charts, overviews.charts, complexity.charts, *kinds, complexity.convergence]
    further = [page for kind in [runs.charts, *kinds] for chart in kind(experiment) for page in chart.pages()]
    if not (shown or further):
        further = [page for chart in islice(training.charts(experiment), 1) for page in chart.pages()]
    folded = [each for each in found if each not in shown]
    return Selection(experiment, shown, folded, is_complete, further)


def main_axis(experiment: Experiment) -> str | None:
    return "n" if "n" in experiment.axes else next(iter(experiment.axes), None)


def _comparisons(experiment: Experiment) -> Iterator[Comparison]:
    """Along the main axis, and along each other key that has too many values to show one by one."""
    rows = experiment.rows("bounds")
    rows = rows[(rows["target"] != "complexity") & (rows["value"].notna() | (rows["diverged"] > 0))]
    first = main_axis(experiment)
    others = [key for key in experiment.axes if key != first]
    axes = [first, *(key for key in others if key not in comparison.slices(experiment, others))]
    views = (pair for axis in axes for pair in comparison.along(experiment, rows, axis))
    of_runs = (each for view, held in views for each in comparison.of_view(experiment, view, held))
    return chain(of_runs, complexity.all_comparisons(experiment))
