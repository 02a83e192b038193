"""What training gave, before any bound: Figures 1 to 3 of Wu et al., and the split of the excess."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from boundlab.analysis.means import pooled
from boundlab.report import formatting as fmt
from boundlab.report.figures.chart import (
    SLOPES,
    Chart,
    Curve,
    Look,
    Panel,
    are_positive,
    credit,
    points,
    spans,
    thinning_note,
)
from boundlab.report.frames import Experiment, View, X, batches, divergence_note, drift_note, groups

_MOST_CURVES = 6
#: An objective or an error tends to a floor, so it gets no slope.
_POWER_LAWS = ("gap", "excess", "weight_norm")
_OBJECTIVE = "The objective is the mean loss plus the penalty, or the error of a model that declares no loss."
_MEANINGS = {
    "objective": [_OBJECTIVE],
    "gap": [_OBJECTIVE, "The gap is the test objective minus the training objective."],
    "excess": [_OBJECTIVE, "The excess risk is the test objective minus the least that any weights reach."],
}
_PARTS = {
    "excess": ("excess F(w) − F(w*)", Look()),
    "optimisation": ("optimisation error F(w) − F(ŵ)", Look(0, 0, "dashed")),
    "estimation": ("estimation error F(ŵ) − F(w*)", Look(1, 1, "dashdot")),
}


def charts(experiment: Experiment) -> Iterator[Chart]:
    """The first shows the training and test results themselves."""
    if experiment.means.empty:
        return
    if not experiment.axes:
        yield replace(observed(experiment, ["objective", "error"], None), name=("models",))
    for axis in experiment.axes:
        yield replace(observed(experiment, ["objective"], axis), name=("objective", axis))
        if axis != "passes":
            yield replace(observed(experiment, ["gap", "excess"], axis, slopes=True), name=("gap", axis))


def sides(experiment: Experiment, quantity: str) -> dict[str, str]:
    """The columns of runs.csv that a quantity stands for, by what a legend adds for each. None were observed: none."""
    columns = {"test": f"test_{quantity}", "training": f"train_{quantity}"}
    if quantity in experiment.observed:
        return {"": quantity}
    return {side: key for side, key in columns.items() if key in experiment.observed}


def observed(
    experiment: Experiment, quantities: Sequence[str], axis: str | None, slopes: bool = False
) -> Chart:
    """A panel for each data set and quantity, with a curve for each model."""
    found = {quantity: columns for quantity in quantities if (columns := sides(experiment, quantity))}
    rows, series, held = _series(experiment, axis)
    looks: dict[str, int] = {}
    absent: dict[str, list[str]] = {}
    panels = []
    for view in experiment.views(rows, axis, ["dataset"]):
        named, where = list(groups(view.rows, series)), view.title or fmt.listed(view.categories)
        for quantity, columns in found.items():
            fit = slopes and quantity in _POWER_LAWS
            for batch in batches(named, _MOST_CURVES // len(columns)):
                curves = []
                for (name, cells), (side, column) in product(batch, columns.items()):
                    place = looks.setdefault(name, len(looks))
                    if cells[column].isna().all() and not cells["diverged"].any():
                        absent.setdefault(column, []).append(f"{name} on {where}" if name else where)
                        continue
                    look = (
                        Look(place, place, "dashed", hollow=True)
                        if side == "training"
                        else Look(place, place)
                    )
                    label = fmt.joined([name, side]) or fmt.metric_name(quantity)
                    curves.append(_mean_curve(view, cells, column, label, look, fit))
                if curves:
                    panels.append(_panel(view, fmt.metric_name(quantity), curves, fit))
    names = [
        fmt.sentences(fmt.listed(reversed(list(columns))), fmt.metric_name(x)) for x, columns in found.items()
    ]
    meanings = [
        sentence
        for x in found
        for sentence in _MEANINGS.get(x.removeprefix("test_").removeprefix("train_"), [])
    ]
    meanings += [
        f"No {fmt.metric_name(x)} was observed for {fmt.listed(each)}." for x, each in absent.items()
    ]
    fitted = SLOPES if any(curve.slope for each in panels for curve in each.curves) else ""
    return Chart(
        name=(),
        title=fmt.opening(fmt.listed(names)) + (f" against {fmt.symbol(axis)}" if axis else ""),
        caption=fmt.sentences(*dict.fromkeys(meanings), fitted, _notes(experiment, rows, axis, held)),
        panels=panels,
    )


def scattered(experiment: Experiment, quantities: Sequence[str], x: str) -> Chart:
    """Observed quantities against another one, with a point for each run."""
    rows, panels = experiment.rows("units"), []
    looks = {name: Look(i, i) for i, (name, _) in enumerate(groups(rows, experiment.variants))}
    columns = [column for quantity in quantities for column in sides(experiment, quantity).values()]
    for title, group in groups(rows, ["dataset"]):
        for column in columns:
            models = groups(group.dropna(subset=[x, column]), experiment.variants)
            curves = [
                Curve(name or "runs", points(units[x], units[column]), looks[name]) for name, units in models
            ]
            across, up = fmt.metric_name(x), fmt.metric_name(column)
            panels.append(Panel(title=title, curves=curves, x_label=across, y_label=up, scattered=True))
    return Chart(
        name=(),
        title=f"{fmt.opening(fmt.listed(map(fmt.metric_name, columns)))} against {fmt.metric_name(x)}",
        caption=fmt.sentences(
            f"Each point is one {experiment.unit}.",
            thinning_note(panels),
            credit(experiment, rows["dataset"]),
        ),
        panels=panels,
    )


def decomposition(experiment: Experiment) -> Iterator[Chart]:
    if not sides(experiment, "optimisation"):
        return
    axis, cells = "passes" if "passes" in experiment.axes else experiment.main_axis, experiment.means
    cells = cells[cells["model"].isin(cells.loc[cells["optimisation"].notna(), "model"])]
    rows, held = experiment.held(cells, [key for key in experiment.axes if key != axis])
    panels = []
    for view in experiment.views(rows, axis, ["dataset", *experiment.variants]):
        curves = [_mean_curve(view, view.rows, column, *drawn) for column, drawn in _PARTS.items()]
        has_one_pass = axis == "passes" and view.rows[X].min() <= 1 <= view.rows[X].max()
        panels.append(
            Panel.on(view, "excess and its parts", curves, marks={"T = n": 1} if has_one_pass else {})
        )
    yield Chart(
        name=("decomposition",),
        title="Optimisation and estimation error",
        caption="The excess of the iterate w is the sum of two parts, where ŵ minimises the training objective "
        "and w* the population's. Once the optimisation error is the smaller, further passes gain little. "
        + _notes(experiment, rows, axis, held),
        panels=panels,
    )


def _series(experiment: Experiment, axis: str | None) -> tuple[pd.DataFrame, list[str], str]:
    """Other swept keys get a curve for each value while the curves stay few; the rest are held."""
    cells = experiment.means
    held: list[str] = []
    series = [key for key in experiment.variants if key != axis] if axis else []
    for key in (key for key in experiment.axes if key != axis):
        is_few = experiment.sweep[key] and len(cells.drop_duplicates([*series, key])) <= _MOST_CURVES
        (series if is_few or key in experiment.where else held).append(key)
    rows, said = experiment.held(cells, held)
    return rows, series, said


def _mean_curve(
    view: View, cells: pd.DataFrame, column: str, label: str, look: Look, fit: bool = False
) -> Curve:
    places = pooled(cells, column, X)
    mean, deviation, diverged = places["mean"], places["std"], cells.groupby(X)["diverged"].sum()
    means = points(places.index, mean, mean - deviation, mean + deviation, diverged)
    curve = Curve(label, means, look, "standard deviation")
    return curve.with_slope(view, deviation / np.sqrt(np.maximum(places["count"], 1))) if fit else curve


def _panel(view: View, y_label: str, curves: list[Curve], slopes: bool) -> Panel:
    """A power law is shown on logarithmic scales. Other scales are linear unless their values span a wide range."""
    if slopes:
        return Panel.on(view, y_label, curves, log_y=any((curve.points["y"] > 0).any() for curve in curves))
    log_x = view.is_logarithmic and spans(curves, 20 if view.axis == "passes" else 8, "x")
    return Panel.on(view, y_label, curves, log_x=log_x, log_y=are_positive(curves) and spans(curves, 20))


def _notes(experiment: Experiment, rows: pd.DataFrame, axis: str | None, held: str) -> str:
    counts = fmt.span(experiment.means["repeats"], fmt.exact)
    means = f"Curves are means over {counts} {experiment.unit}s, ± one standard deviation."
    return fmt.sentences(
        f"There is one {experiment.unit} at each place." if counts == "1" else means,
        held,
        drift_note(rows, axis),
        divergence_note(rows["diverged"].sum()),
        credit(experiment, rows["dataset"]),
    )
