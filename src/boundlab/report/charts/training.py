"""What training gave, before any bound: Figures 1 to 3 of Wu et al., and the split of the excess."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from boundlab.report import words
from boundlab.report.chart import Chart, Curve, Look, Mark, Panel, batches
from boundlab.report.charts.curves import divergence_note, drift_note, mean_curve
from boundlab.report.experiment import Experiment, View, groups

_MOST_CURVES = 6
_OBJECTIVE = "The objective is the mean loss plus the penalty, or the error of a model that declares no loss."
_PARTS = {
    "excess": ("excess F(w) − F(w*)", Look()),
    "optimisation": ("optimisation error F(w) − F(ŵ)", Look(0, 0, "dashed")),
    "estimation": ("estimation error F(ŵ) − F(w*)", Look(1, 1, "dashdot")),
}


def charts(experiment: Experiment) -> Iterator[Chart]:
    """The first shows the training and test results themselves."""
    runs = experiment.rows("runs")
    if runs.empty:
        return
    if not experiment.axes:
        yield _unswept(experiment, runs)
    for axis in experiment.axes:
        rows, series, held = _series(experiment, runs, axis)
        note = f"{_means(experiment)}{held}{drift_note(rows, axis)}{divergence_note(rows['diverged'].sum())}"
        yield _objectives(experiment, rows, axis, series, note)
        if axis != "passes":
            yield _differences(experiment, rows, axis, series, note)


def _series(experiment: Experiment, runs: pd.DataFrame, axis: str) -> tuple[pd.DataFrame, list[str], str]:
    """Other swept keys get a curve for each value while the curves stay few; the rest are held."""
    series, held = experiment.variants, []
    for key in experiment.axes:
        if key != axis:
            if experiment.sweep[key] and len(runs.drop_duplicates([*series, key])) <= _MOST_CURVES:
                series = [*series, key]
            else:
                held.append(key)
    rows, said = experiment.held(runs, held)
    return rows, series, said


def _means(experiment: Experiment) -> str:
    repeats = experiment.settings.get("repeats")
    if repeats is None:
        return " Mean and standard deviation over the runs at each place."
    return " One repeat." if repeats == 1 else f" Mean and standard deviation over {repeats:,} repeats."


def _batches(
    experiment: Experiment, rows: pd.DataFrame, axis: str, series: list[str], most: int
) -> Iterator[tuple[View, list[tuple[int, str, pd.DataFrame]]]]:
    """For each data set, its series in batches that fit one panel, each with the number of its look."""
    looks: dict[str, int] = {}
    for view in experiment.views(rows, axis, ["dataset"]):
        found = [(looks.setdefault(name, len(looks)), name, runs) for name, runs in groups(view.rows, series)]
        for batch in batches(found, most):
            yield view, batch


def _linear(view: View, y_label: str, curves: list[Curve]) -> Panel:
    """A panel whose scales are linear unless their values span a wide range."""
    x, y = np.concatenate([curve.x for curve in curves]), np.concatenate([curve.y for curve in curves])
    log_x = view.is_logarithmic and _spans(x, 20 if view.axis == "passes" else 8)
    return view.panel(y_label, curves, log_x=log_x, log_y=_spans(y, 20))


def _spans(values: np.ndarray, factor: float) -> bool:
    values = values[np.isfinite(values)]
    return bool(len(values) and 0 < values.min() < values.max() / factor)


def _objectives(experiment: Experiment, rows: pd.DataFrame, axis: str, series: list[str], note: str) -> Chart:
    both = axis != "passes"
    panels = []
    for view, batch in _batches(experiment, rows, axis, series, _MOST_CURVES // (1 + both)):
        curves = []
        for look, name, runs in batch:
            curves.append(
                mean_curve(view, runs, "test_objective", f"{name}, test" if both else name, Look(look, look))
            )
            if both:
                hollow = Look(look, look, "dashed", hollow=True)
                curves.append(mean_curve(view, runs, "train_objective", f"{name}, training", hollow))
        panels.append(_linear(view, "objective" if both else "test objective F(w)", curves))
    what = "Training and test objective" if both else "Test objective"
    return Chart(
        name=("objective", axis),
        title=f"{what} against {words.symbol(axis)}",
        caption=f"{_OBJECTIVE}{note}",
        panels=panels,
    )


def _differences(
    experiment: Experiment, rows: pd.DataFrame, axis: str, series: list[str], note: str
) -> Chart:
    observed = [column for column in ("gap", "excess") if column == "gap" or rows[column].notna().any()]
    panels = []
    for view, batch in _batches(experiment, rows, axis, series, _MOST_CURVES):
        for column in observed:
            curves = [mean_curve(view, runs, column, name, Look(i, i), fit=True) for i, name, runs in batch]
            positive = any((curve.y > 0).any() for curve in curves)
            panels.append(view.panel(words.TARGETS[column], curves, log_y=positive))
    return Chart(
        name=("gap", axis),
        title=f"{words.listed(observed).capitalize()} against {words.symbol(axis)}",
        caption="The gap is the test less the training objective. Slopes are fitted to the logarithms "
        f"of the positive means, with 95% intervals.{note}",
        panels=panels,
    )


def _unswept(experiment: Experiment, runs: pd.DataFrame) -> Chart:
    panels = []
    for view in experiment.views(runs, None, []):
        for column, label in (("objective", "objective"), ("error", "task error")):
            curves = [
                mean_curve(view, view.rows, f"train_{column}", "training", Look(0, 0, hollow=True)),
                mean_curve(view, view.rows, f"test_{column}", "test", Look(1, 1)),
            ]
            panels.append(_linear(view, label, curves))
    return Chart(
        name=("models",),
        title="Training and test results",
        caption=f"{_OBJECTIVE}{_means(experiment)}{divergence_note(runs['diverged'].sum())}",
        panels=panels,
    )


def decomposition(experiment: Experiment) -> Iterator[Chart]:
    runs = experiment.rows("runs")
    if "optimisation" not in runs or runs["optimisation"].isna().all():
        return
    axis = "passes" if "passes" in experiment.axes else next(iter(experiment.axes), None)
    runs = runs[runs["model"].isin(runs.loc[runs["optimisation"].notna(), "model"])]
    rows, held = experiment.held(runs, [key for key in experiment.axes if key != axis])
    panels = []
    for view in experiment.views(rows, axis, ["dataset", *experiment.variants]):
        curves = [mean_curve(view, view.rows, column, *drawn) for column, drawn in _PARTS.items()]
        one_pass = axis == "passes" and view.rows["x"].min() <= 1 <= view.rows["x"].max()
        panels.append(view.panel("excess and its parts", curves, marks=[Mark("T = n", 1)] * bool(one_pass)))
    yield Chart(
        name=("decomposition",),
        title="Optimisation and estimation error",
        caption="The excess of the iterate w is the sum of two parts, where ŵ minimises the training objective "
        "and w* the population's. Once the optimisation error is the smaller, further passes gain little."
        f"{_means(experiment)}{held}{divergence_note(rows['diverged'].sum())}",
        panels=panels,
    )
