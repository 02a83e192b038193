"""Classes measured at many scales: local complexity against its level, and covers against their radius."""

from collections.abc import Iterator

import pandas as pd

from boundlab.report import words
from boundlab.report.chart import Chart, Curve, Look, Mark, Panel
from boundlab.report.charts.complexity import axes_of, estimate_curve
from boundlab.report.charts.curves import column_of, with_slope
from boundlab.report.experiment import Experiment, View, groups
from boundlab.report.results_view import CLASS


def charts(experiment: Experiment) -> Iterator[Chart]:
    measured = experiment.rows("complexity")
    for kind, chart in (("local", _local), ("cover", _covers)):
        if len(rows := measured[measured["class"] == kind]):
            yield chart(experiment, rows)


def _families(
    experiment: Experiment, rows: pd.DataFrame, moving: list[str]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each class whose columns `moving` are all that change within a cell, with its name."""
    for title, group in groups(rows, ["dataset", *experiment.variants]):
        for _, family in groups(group, [key for key in CLASS if key not in moving]):
            name = words.function_class(family.iloc[0].mask(family.columns.isin(moving)))
            yield f"{title}, {name}", family


def _plain(rows: pd.DataFrame, column: str, label: str, look: Look) -> Curve:
    return Curve(label=label, x=column_of(rows, "x"), y=column_of(rows, column), look=look)


def _local(experiment: Experiment, measured: pd.DataFrame) -> Chart:
    axes = axes_of(experiment, measured)
    panels, held = [], ""
    for title, family in _families(experiment, measured, ["level", "radius"]):
        rows, held = experiment.held(family, axes)
        view = View(title, rows.assign(x=rows["level"]).sort_values("x"), "level")
        fixed = rows["fixed_point"].dropna().iloc[:1]
        curves = [
            estimate_curve(view, view.rows, "ascent, in its bracket", Look()),
            _plain(view.rows, "level", "the level itself", Look(0, 0, "dashed", hollow=True)),
        ]
        marks = [Mark(f"fixed point at Λ = {words.number(point)}", point) for point in fixed]
        panels.append(view.panel("local complexity", curves, marks=marks))
        for axis in axes:
            rows = experiment.held(family, [key for key in axes if key != axis])[0].dropna(subset=axis)
            if rows["fixed_point"].notna().any():
                panels.append(_fixed_points(View(title, rows.assign(x=rows[axis]), axis)))
    return Chart(
        name=("local",),
        title="Local complexity and its fixed point",
        caption="The complexity of the loss class on the weights whose excess is at most Λ. Where it meets Λ "
        "is the fixed point, which sets the fast rate. "
        f"Bands reach from the lower end to the smallest proved upper end.{held}",
        panels=panels,
    )


def _fixed_points(view: View) -> Panel:
    rows = view.rows
    points = rows.assign(estimate=rows["fixed_point"], stderr=float("nan"))
    for end in ("lower", "upper"):
        points[end] = rows[f"fixed_point_{end}"].fillna(rows["fixed_point"])
    curves = [estimate_curve(view, points, "by ascent", Look())]
    if rows["fixed_point_upper"].notna().any():
        upper = _plain(
            rows.drop_duplicates("x").sort_values("x"), "fixed_point_upper", "of the upper end", Look(1, 1)
        )
        curves.insert(0, with_slope(view, upper))
    return view.panel("fixed point", curves)


def _covers(experiment: Experiment, measured: pd.DataFrame) -> Chart:
    rows, held = experiment.held(measured, axes_of(experiment, measured))
    panels = []
    for title, family in _families(experiment, rows, ["epsilon"]):
        view = View(title, family.assign(x=family["epsilon"]).sort_values("x"), "epsilon")
        formula, built = Look(0, 0), Look()
        sizes = [
            _plain(view.rows, "upper", "formula", formula),
            _plain(view.rows, "estimate", "built cover", built),
            _plain(view.rows, "lower", "packing", Look(1, 1, "dotted", hollow=True)),
        ]
        sums = [
            _plain(view.rows, "dudley", "formula", formula),
            _plain(view.rows, "dudley_built", "built cover", built),
        ]
        panels += [view.panel("log covering number", sizes), view.panel("Dudley's sum down to ε", sums)]
    return Chart(
        name=("covers",),
        title="Covering numbers",
        caption="The logarithm of the size of the constructive ℓ∞ cover, between its formula and a packing, and "
        f"Dudley's sum stopped at each scale.{held}",
        panels=panels,
    )
