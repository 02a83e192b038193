"""The figure that an entry of `figures:` describes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from boundlab.report import comparison, words
from boundlab.report.chart import Chart, Curve, Maths, Panel, Sheet
from boundlab.report.charts import complexity
from boundlab.report.charts.curves import spans
from boundlab.report.comparison import Comparison
from boundlab.report.experiment import Experiment
from boundlab.report.figure_spec import OBSERVED, FigureSpec, resolved
from boundlab.report.results_view import ResultsView
from boundlab.report.selection import main_axis

MOST_PANELS = 12
_OBSERVED_IN = {"gap": "gap", "excess": "excess", "risk": "test_loss", "error": "test_error"}


@dataclass(frozen=True)
class Shaped:
    """A chart, the comparison behind each of its panels, and sentences on what it could not show."""

    spec: FigureSpec
    chart: Chart
    comparisons: list[Comparison]
    warnings: list[str]


def shape(results: ResultsView, spec: FigureSpec) -> Shaped:
    spec = resolved(spec, results.config, list(results.declared.values()))
    whole = Experiment(results, str(spec.experiment))
    experiment = replace(whole, where={whole.column(key): values for key, values in spec.where.items()})
    found = list(_comparisons(experiment, spec))
    drawn = [each for each in found if set(_names(each, spec)) & set(each.values)]
    drawn = drawn or [each for each in found if each.observed and not each.metric]
    warnings = [
        f"{results.label(name)} gave no number here, and is not drawn."
        for name in spec.bounds or ()
        if not any(name in each.values for each in drawn)
    ]
    if len(drawn) > MOST_PANELS:
        warnings.append(f"Only {MOST_PANELS} of {len(drawn)} panels are drawn; choose them with `where`.")
    drawn = drawn[:MOST_PANELS]
    panels = [_panel(each, spec, title) for each, title in zip(drawn, _titles(drawn, spec), strict=True)]
    if not drawn:
        warnings.append("Nothing was observed or bounded here, so the figure is empty.")
    quantities = words.listed(dict.fromkeys(each.quantity for each in drawn)) or words.listed(
        spec.target or ()
    )
    chart = Chart(
        name=(),
        title=f"Bounds on the {quantities}" + (", over the observed value" if spec.ratio else ""),
        caption=" ".join([comparison.caption(drawn, panels) if drawn else "", *warnings]).strip(),
        panels=panels or [Panel(title="nothing to draw", x_label="", y_label="", curves=[])],
        sheet=Sheet(**spec.model_dump(include={"width", "height", "columns", "font", "font_size", "legend"})),
    )
    return Shaped(spec, chart, drawn, warnings)


def _comparisons(experiment: Experiment, spec: FigureSpec) -> Iterator[Comparison]:
    axis, bounds = experiment.column(spec.x) if spec.x else main_axis(experiment), experiment.rows("bounds")
    for target in spec.target or ():
        if target == "complexity":
            is_number = axis not in ("dataset", *experiment.variants)
            yield from complexity.comparisons(experiment, axis if is_number else None)
            continue
        rows = pd.concat(
            [bounds[bounds["target"] == target], _observations(experiment, target)], ignore_index=True
        )
        for view, held in islice(comparison.along(experiment, rows, axis), 8 * MOST_PANELS):
            yield from comparison.of_view(experiment, view, held)


def _observations(experiment: Experiment, target: str) -> pd.DataFrame:
    """Rows like those of bounds.csv with no bound, so that the observed curve needs none."""
    runs, column = experiment.rows("runs"), _OBSERVED_IN.get(target)
    if column not in runs:
        return pd.DataFrame()
    keys = list(dict.fromkeys(["dataset", "model", "n", "c", "lambda", "passes", *experiment.sweep]))
    cells = runs.assign(seen=runs[column].mask(runs["diverged"])).groupby(keys, dropna=False, sort=False)
    summary = cells["seen"].agg(observed="mean", observed_std="std", repeats="count")
    return summary.assign(diverged=cells["diverged"].sum(), declined=0, target=target).reset_index()


def _names(each: Comparison, spec: FigureSpec) -> list[str]:
    return each.chosen() if spec.bounds is None else spec.bounds


def _titles(drawn: list[Comparison], spec: FigureSpec) -> list[str]:
    """With `title: false`, panels still say what tells them apart."""
    parts = [each.view.title.split(", ") for each in drawn]
    if spec.title is not True:
        parts = [[part for part in own if not all(part in other for other in parts)] for own in parts]
    start = [_typeset(spec.title)] if isinstance(spec.title, str) else []
    return [_joined([*start, *_renamed(own, spec.labels)]) for own in parts]


def _renamed(parts: list[str], labels: Mapping[str, str]) -> list[str]:
    return [_typeset(labels[part]) if part in labels else part for part in parts]


def _joined(parts: list[str]) -> str:
    if not any(isinstance(part, Maths) for part in parts):
        return ", ".join(parts)
    return Maths(", ".join(part if isinstance(part, Maths) else part.replace("$", r"\$") for part in parts))


def _typeset(text: str) -> str:
    return Maths(text) if text.count("$") > 1 else text


def _panel(each: Comparison, spec: FigureSpec, title: str) -> Panel:
    panel = each.panel(_names(each, spec), spec.slopes)
    if spec.ratio:
        panel = _over_observed(panel, each)
    curves = [_restyled(curve, each, spec) for curve in panel.curves]
    positive = all((curve.x > 0).all() for curve in curves) and not panel.categories
    return replace(
        panel,
        curves=curves,
        title=title,
        categories=[_joined(_renamed(name.split(", "), spec.labels)) for name in panel.categories],
        x_label=panel.x_label if spec.x_label is None else _typeset(spec.x_label),
        y_label=panel.y_label if spec.y_label is None else _typeset(spec.y_label),
        log_x=_is_log(spec.x_scale, spec.x_limits, panel.log_x) and positive,
        log_y=_is_log(spec.y_scale, spec.y_limits, panel.log_y),
        x_limits=spec.x_limits,
        y_limits=spec.y_limits,
    )


def _restyled(curve: Curve, each: Comparison, spec: FigureSpec) -> Curve:
    key = curve.bound or (OBSERVED if curve.label == each.observed[-1].label else "")
    label = _typeset(spec.labels[key]) if key in spec.labels else curve.label
    return replace(
        curve, label=label, look=replace(curve.look, colour=spec.colours.get(key, curve.look.colour))
    )


def _is_log(scale: str | None, limits: tuple[float, float] | None, usual: bool) -> bool:
    return scale == "log" if scale else usual and not (limits and limits[0] <= 0)


def _over_observed(panel: Panel, each: Comparison) -> Panel:
    """Everything divided by the observed mean. Where that is not positive, curves have a hole."""
    seen = dict(zip(each.observed[-1].x, each.observed[-1].y, strict=True)) if each.observed else {}

    def divided(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return y / np.array([seen[place] if seen.get(place, 0) > 0 else np.nan for place in x])

    curves = [
        replace(
            curve,
            y=divided(curve.x, curve.y),
            band=curve.band and (divided(curve.x, curve.band[0]), divided(curve.x, curve.band[1])),
            slope="",
        )
        for curve in panel.curves
    ]
    trivial = None
    if panel.trivial is not None and (known := np.isfinite(level := divided(*panel.trivial))).any():
        trivial = panel.trivial[0][known], level[known]
    label = f"bound / observed {words.short_target(each.target, each.metric)}"
    return replace(panel, curves=curves, trivial=trivial, y_label=label, log_y=spans(curves, 4))
