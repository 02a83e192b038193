"""Everything that the page, the summary and the LaTeX files say, gathered once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from boundlab.report import paper_tables, protocol, study_tables, words
from boundlab.report.answer import Answer, answer
from boundlab.report.experiment import Experiment, experiments_of
from boundlab.report.figure_spec import FigureSpec
from boundlab.report.results_view import ResultsView
from boundlab.report.selection import Selection, select
from boundlab.report.shaped import Shaped, shape
from boundlab.report.tabulation import Table
from boundlab.report.verdicts import Verdicts

#: A table's rows, and the share of all experiments together: these keep a large study's page small.
_MOST_ROWS, _SHARED_ROWS, _LEAST_ROWS = 300, 1500, 10


@dataclass(frozen=True)
class Section:
    """One experiment, with the figures that the study shaped for it."""

    selection: Selection
    shaped: dict[str, Shaped]
    protocol: str
    tables: list[Table]

    @property
    def experiment(self) -> Experiment:
        return self.selection.experiment

    @property
    def anchor(self) -> str:
        return words.slug("experiment", self.experiment.name)

    @cached_property
    def paper_tables(self) -> dict[str, Table]:
        """A table for each figure of bounds, by the figure's name."""
        found = {}
        for name, each in self.shaped.items():
            if each.comparisons:
                curves = [panel.curves for panel in each.chart.panels]
                found[name] = paper_tables.short(name, each.comparisons, curves, each.spec.ratio)
        for comparison in self.selection.shown:
            curves = [comparison.panel(comparison.chosen()).curves]
            found[comparison.stem] = paper_tables.short(comparison.stem, [comparison], curves)
        return found


@dataclass(frozen=True)
class Contents:
    results: ResultsView
    full: bool
    verdicts: Verdicts
    answer: Answer
    protocol: str
    audit: Table | None
    data: Table | None
    sections: list[Section]


def gather(results: ResultsView, full: bool, figures: Mapping[str, FigureSpec]) -> Contents:
    experiments, verdicts = experiments_of(results), Verdicts(results)
    shaped = {name: shape(results, spec) for name, spec in figures.items()}
    most = max(_LEAST_ROWS, min(_MOST_ROWS, _SHARED_ROWS // len(experiments)))
    sections = [
        Section(
            selection=select(experiment, full),
            shaped={name: each for name, each in shaped.items() if each.spec.experiment == experiment.name},
            protocol=protocol.experiment(experiment),
            tables=study_tables.experiment_tables(experiment, most, full),
        )
        for experiment in experiments
    ]
    return Contents(
        results=results,
        full=full,
        verdicts=verdicts,
        answer=answer(verdicts, [section.selection for section in sections]),
        protocol=protocol.study(results),
        audit=study_tables.audit_table(verdicts),
        data=study_tables.data_table(results),
        sections=sections,
    )
