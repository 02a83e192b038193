"""Figures of a full report that gather several comparisons: all targets of one model, and the certificates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from boundlab.report import comparison, words
from boundlab.report.chart import Chart, Curve
from boundlab.report.charts import curves as made
from boundlab.report.experiment import Experiment, View, side_by_side

_MOST_FIGURES = 12
_CERTIFICATES = "certificates.md"


def charts(experiment: Experiment) -> Iterator[Chart]:
    bounds = experiment.rows("bounds")
    bounds = bounds[bounds["target"] != "complexity"]
    if bounds["value"].isna().all():
        return
    for axis in experiment.axes or (None,):
        rows, held = experiment.held(bounds, [key for key in experiment.axes if key != axis])
        views = list(experiment.views(rows, axis, ["dataset", *experiment.variants]))
        if len(views) > _MOST_FIGURES:
            held += f" Only the first {_MOST_FIGURES} of {len(views)} such figures are drawn; the tables have the rest."
        for view in views[:_MOST_FIGURES]:
            yield _all_targets(experiment, view, held)
    yield _certificates(experiment, bounds)


def _all_targets(experiment: Experiment, view: View, held: str) -> Chart:
    """A quantity that was not observed gets a panel only for bounds that the user wrote or listed."""
    found = [each for each in comparison.of_view(experiment, view, held) if each.readings]
    drawn = [each for each in found if each.observed or each.has_own or experiment.settings.get("bounds")]
    panels = [each.panel(each.chosen(featured=True), slopes=True) for each in drawn]
    caption = comparison.caption(drawn, panels) if drawn else ""
    if unobserved := [each.quantity for each in found if not each.observed]:
        caption += f" The {words.listed(unobserved)} is not observed here; the tables have its bounds."
    against = f" against {words.symbol(view.axis)}" if view.axis else ""
    return Chart(
        name=("bounds", *filter(None, [view.axis]), *view.name),
        title=f"Bounds and observations{against}: {view.title}",
        caption=caption,
        panels=panels,
    )


def _certificates(experiment: Experiment, bounds: pd.DataFrame) -> Chart:
    declared = experiment.results.declared
    names = [name for name, bound in declared.items() if bound["page"] == _CERTIFICATES]
    shown = bounds["bound"].isin(names) & (bounds["value"].notna() | (bounds["diverged"] > 0))
    rows, held = experiment.held(bounds[shown & (bounds["target"] == "error")], experiment.axes)
    panels = [
        replace(panel, curves=list(map(_without_holes, panel.curves)), log_y=False, print_values=True)
        for view in side_by_side(rows, ["dataset"], experiment.variants)
        for each in comparison.of_view(experiment, view, held)
        if each.readings and (panel := each.panel(names))
    ]
    diverged = rows.drop_duplicates(["dataset", "model", *experiment.sweep])["diverged"].sum()
    return Chart(
        name=("certificates",),
        title="Certificates beside hold-out",
        caption="Upper limits on the test error, each with probability at least "
        f"{1 - experiment.results.config['delta']:g}, beside the error that was observed. Means over repeats."
        f"{held}{made.divergence_note(int(diverged))}",
        panels=panels,
    )


def _without_holes(curve: Curve) -> Curve:
    """So that a model keeps no room for the certificates that it lacks."""
    known = ~np.isnan(curve.y)
    return replace(curve, x=curve.x[known], y=curve.y[known]) if curve.bound else curve
