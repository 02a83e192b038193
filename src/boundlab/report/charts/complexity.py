"""Measured Rademacher complexities against their bounds, and the convergence of the estimates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from boundlab.report import comparison, words
from boundlab.report.chart import Chart, Curve, Look, Panel, batches
from boundlab.report.charts import curves as made
from boundlab.report.charts.curves import column_of
from boundlab.report.comparison import Comparison
from boundlab.report.experiment import Experiment, View, groups, side_by_side
from boundlab.report.results_view import CLASS

_MOST_CURVES = 6


def charts(experiment: Experiment) -> Iterator[Chart]:
    """For each axis, all classes in one figure."""
    for axis in _axes(experiment):
        if found := list(comparisons(experiment, axis)):
            panels = [each.panel(each.chosen(featured=True), slopes=True) for each in found]
            yield Chart(
                name=("complexity", *filter(None, [axis])),
                title=f"Complexity and its bounds{f' against {words.symbol(axis)}' if axis else ''}",
                caption=comparison.caption(found, panels),
                panels=panels,
            )


def all_comparisons(experiment: Experiment) -> Iterator[Comparison]:
    return (each for axis in _axes(experiment) for each in comparisons(experiment, axis))


def _classes(experiment: Experiment) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The classes that are measured at one scale, and their bounds."""
    measured, bounds = experiment.rows("complexity"), experiment.rows("bounds")
    measured = measured[~measured["class"].isin(["local", "cover"])]
    if measured.empty:
        return measured.assign(name=""), bounds.iloc[:0].assign(name="")
    return _named(experiment, measured, bounds[bounds["target"] == "complexity"])


def _axes(experiment: Experiment) -> Sequence[str | None]:
    """None at all for one value of the default class that is unrelated to the sweep: the table has it."""
    axes = axes_of(experiment, experiment.rows("complexity"))
    return axes or [None] * bool(experiment.settings.get("complexity") or not experiment.axes)


def axes_of(experiment: Experiment, measured: pd.DataFrame) -> list[str]:
    """The swept keys that these complexities depend on, but for those that name the class itself."""
    return [key for key in experiment.axes if key not in CLASS and measured[key].nunique() > 1]


def _named(
    experiment: Experiment, measured: pd.DataFrame, bounds: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables with the column `name`, which follows one class along the sweep even if its radius moves."""
    fixed = ["dataset", *experiment.variants, *(key for key in CLASS if key not in ("radius", "level"))]
    fixed = list(dict.fromkeys(fixed))
    cell = list(dict.fromkeys([*fixed, "n", "c", *experiment.axes]))
    rows = pd.concat(
        [measured.assign(bound="", is_bound=False), bounds.assign(is_bound=True)], ignore_index=True
    )
    rows["rank"] = rows.groupby([*cell, "bound"], dropna=False).cumcount()
    rows["name"] = ""
    taken: Counter[tuple[str, str]] = Counter()
    for _, group in groups(rows, [*fixed, "rank"]):
        first = group.iloc[0]
        steady = group["level"].nunique() == 1 or group["radius"].nunique() == 1
        model = words.settings((key, first[key]) for key in experiment.variants if key not in CLASS)
        name = ", ".join(filter(None, [model, words.function_class(first, steady)]))
        taken[first["dataset"], name] += 1
        count = taken[first["dataset"], name]
        rows.loc[group.index, "name"] = name if count == 1 else f"{name}, no. {count}"
    return rows[~rows["is_bound"]], rows[rows["is_bound"]]


def estimate_curve(view: View, rows: pd.DataFrame, label: str, look: Look) -> Curve:
    rows = rows.drop_duplicates("x").sort_values("x")
    band = (column_of(rows, "lower"), column_of(rows, "upper"))
    curve = Curve(label=label, x=column_of(rows, "x"), y=column_of(rows, "estimate"), look=look, band=band)
    return made.with_slope(view, curve, column_of(rows, "stderr"))


def comparisons(experiment: Experiment, axis: str | None) -> Iterator[Comparison]:
    """One for each class on an axis, or for a few classes side by side."""
    measured, bounds = _classes(experiment)
    if measured.empty:
        return
    others = [key for key in axes_of(experiment, measured) if key != axis]
    (measured, held), (bounds, _) = experiment.held(measured, others), experiment.held(bounds, others)
    rows = pd.concat([measured, bounds[bounds["name"].isin(measured["name"])]])
    on_axis = experiment.views(rows, axis, ["dataset", "name"])
    for view in side_by_side(rows, ["dataset"], ["name"]) if axis is None else on_axis:
        own, note = view.rows[~view.rows["is_bound"]], held + made.drift_note(measured, axis)
        if (bracketed := own["class"] == "loss").any():
            note += (
                " The supremum over a loss class is only bracketed: black is the best value that ascent found, and"
                " the band reaches the smallest proved upper end."
            )
        found = [
            estimate_curve(view, own, "ascent, in its bracket" if bracketed.all() else "measured", Look())
        ]
        if (own["class"] == "extended").any():
            ends = {"estimate": own["worst_upper"], "lower": own["worst_lower"], "upper": own["worst_upper"]}
            look = Look(None, 1, "dotted", hollow=True)
            found.insert(
                0, estimate_curve(view, own.assign(**ends, stderr=0), "worst case, in its bracket", look)
            )
        yield Comparison(experiment, view, "complexity", None, found, note)


def growth(experiment: Experiment) -> Iterator[Chart]:
    """The loss classes of one data set together, so that their growth with c can be compared."""
    axes = axes_of(experiment, experiment.rows("complexity"))
    if "c" not in axes:
        return
    measured, held = experiment.held(_classes(experiment)[0], [key for key in axes if key != "c"])
    panels: list[Panel] = []
    for view in experiment.views(measured[measured["class"] == "loss"], "c", ["dataset"]):
        classes = [rows for _, rows in groups(view.rows, ["name"])]
        parts = [rows["name"].iloc[0].split(", ") for rows in classes]
        common = [part for part in parts[0] if all(part in others for others in parts)]
        curves = [
            estimate_curve(view, rows, ", ".join(part for part in parts[i] if part not in common), Look(i, i))
            for i, rows in enumerate(classes)
        ]
        curves = [replace(curve, band=(curve.y, curve.y)) for curve in curves] if len(curves) > 1 else []
        for batch in batches(curves, _MOST_CURVES):
            panels.append(
                view.panel("complexity found by ascent", batch, title=", ".join([view.title, *common]))
            )
    yield Chart(
        name=("growth", "c"),
        title="Growth of the loss classes with c",
        caption="The lower ends of the brackets, with the fitted exponent of c and its 95% interval: 0.5 for "
        f"growth like √c, and near 0 for growth like log c. A flat lower end is evidence, not proof.{held}",
        panels=panels,
    )


def convergence(experiment: Experiment) -> Iterator[Chart]:
    """Drawn where the experiment names its classes, and so is about complexity."""
    rows = experiment.rows("convergence")
    if rows.empty or not experiment.settings.get("complexity"):
        return
    rows, held = experiment.held(rows, axes_of(experiment, rows))
    rows = rows[(rows["class"] != "local") | (rows["level"] == rows["level"].max())]
    panels = []
    for title, group in groups(rows.assign(x=rows["draws"]), ["dataset", *experiment.variants]):
        view = View(title, group, "draws")
        classes = [part.drop_duplicates("x").sort_values("x") for _, part in groups(group, CLASS)]
        classes = [part for part in classes if len(part) > 1 and part["estimate"].iloc[-1] > 0]
        curves = []
        for i, part in enumerate(classes[:_MOST_CURVES]):
            y, lower, upper = (
                part[["estimate", "lower", "upper"]].to_numpy(float).T / part["estimate"].iloc[-1]
            )
            label = words.function_class(part.iloc[0])
            curves.append(
                Curve(label=label, x=column_of(part, "x"), y=y, look=Look(i, i), band=(lower, upper))
            )
        wide = any(curve.band[1].max() > 3 for curve in curves if curve.band)
        panels.append(view.panel("relative to the final estimate", curves, log_y=wide))
    yield Chart(
        name=("convergence",),
        title="Monte Carlo convergence",
        caption=f"The running mean and its rigorous interval on one sample, for up to {_MOST_CURVES} classes.{held}",
        panels=panels,
    )
