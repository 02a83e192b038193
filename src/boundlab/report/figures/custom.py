"""The figure that an entry of `figures:` describes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from boundlab.report import comparisons
from boundlab.report import formatting as fmt
from boundlab.report.comparisons import Comparison
from boundlab.report.figures import bounds, training
from boundlab.report.figures.chart import Chart, Curve, Panel, Sheet, are_positive, spans
from boundlab.report.figures.spec import OBSERVED, FigureSpec, resolved
from boundlab.report.frames import Experiment, ResultsView

MOST_PANELS = 12
_OBSERVED_IN = {"gap": "gap", "excess": "excess", "risk": "test_loss", "error": "test_error"}


@dataclass(frozen=True)
class Shaped:
    """A chart, the comparison behind each of its panels if it draws bounds, and sentences on what it cannot show."""

    spec: FigureSpec
    chart: Chart
    comparisons: list[Comparison]
    warnings: list[str]


def shape(results: ResultsView, spec: FigureSpec, metrics: Sequence[str] | None = None) -> Shaped:
    """Given the names of the `metrics`, a quantity that is not known is refused; otherwise it gets a warning."""
    spec = resolved(spec, results.config, list(results.declared.values()), metrics)
    experiment = results.experiment(str(spec.experiment))
    if spec.where:
        experiment = replace(experiment, where={experiment.column(key): xs for key, xs in spec.where.items()})
    axis = experiment.column(spec.x) if spec.x else experiment.main_axis
    if spec.y:
        chart, drawn, warnings = _of_runs(experiment, spec, axis)
    else:
        chart, drawn, warnings = _of_bounds(experiment, spec, axis)
    if len(chart.panels) > MOST_PANELS:
        warnings.append(
            f"Only {MOST_PANELS} of {len(chart.panels)} panels are drawn; choose them with `where`."
        )
    if not (panels := chart.panels[:MOST_PANELS]):
        warnings.append("Nothing was observed or bounded here, so the figure is empty.")
    sheet = spec.model_dump(include={"width", "height", "columns", "font", "font_size", "legend"})
    panels = [_restyled(*pair, spec) for pair in zip(panels, _titles(panels, spec), strict=True)]
    chart = replace(
        chart,
        caption=fmt.sentences(spec.caption, chart.caption, *warnings),
        panels=panels or [Panel(title="nothing to draw", x_label="", y_label="", curves=[])],
        sheet=Sheet(**sheet, note=fmt.as_asked(spec.note)),
    )
    return Shaped(spec, chart, drawn[:MOST_PANELS], warnings)


def _of_runs(
    experiment: Experiment, spec: FigureSpec, axis: str | None
) -> tuple[Chart, list[Comparison], list[str]]:
    quantities = spec.y or []
    warnings = [f"{y} was not observed here." for y in quantities if not training.sides(experiment, y)]
    if axis is None or axis in (
        *experiment.cell_keys,
        *experiment.results.provenance["swept"][experiment.name],
    ):
        return training.observed(experiment, quantities, axis, spec.slopes), [], warnings
    if axis in experiment.observed:
        return training.scattered(experiment, quantities, axis), [], warnings
    return Chart(name=(), title="", caption="", panels=[]), [], [*warnings, f"{axis} was not observed here."]


def _of_bounds(
    experiment: Experiment, spec: FigureSpec, axis: str | None
) -> tuple[Chart, list[Comparison], list[str]]:
    label = experiment.results.label
    found = {each: _names(each, spec) for each in _comparisons(experiment, spec, axis)}
    drawn = [each for each, names in found.items() if names]
    drawn = drawn or [each for each in found if each.observed and each.metric in (None, *(spec.target or ()))]
    absent = [name for name in spec.bounds or () if not any(name in each.values for each in drawn)]
    warnings = [f"{label(name)} gave no number here, and is not drawn." for name in absent]
    panels = []
    hidden: dict[str, None] = {}
    for each in drawn:
        vacuous = [] if spec.vacuous else [name for name in found[each] if each.is_vacuous(name)]
        hidden |= dict.fromkeys(map(label, vacuous))
        panel = bounds.panel(each, [name for name in found[each] if name not in vacuous], spec.slopes)
        panels.append(_over_observed(panel, each) if spec.ratio else panel)
    quantities = fmt.listed(dict.fromkeys(each.quantity for each in drawn) or spec.target or ())
    has_bounds = any(curve.bound for panel in panels for curve in panel.curves)
    title = f"Bounds on the {quantities}" if has_bounds else f"The {quantities}"
    title += f" against {fmt.symbol(axis)}" if axis else ""
    caption = fmt.sentences(
        bounds.caption(drawn[:MOST_PANELS], panels[:MOST_PANELS]) if drawn else "",
        bounds.left_out(drawn) if spec.bounds is None else "",
        f"Not drawn where vacuous throughout: {fmt.listed(hidden, 20)}." if hidden else "",
    )
    title += ", over the observed value" if spec.ratio else ""
    return Chart(name=(), title=title, caption=caption, panels=panels), drawn, warnings


def _comparisons(experiment: Experiment, spec: FigureSpec, axis: str | None) -> Iterator[Comparison]:
    """A metric's name, as a target, stands for every target under that metric."""
    rows = experiment.rows("bounds")
    for target in spec.target or ():
        if target == "complexity":
            is_number = axis not in ("dataset", *experiment.variants)
            yield from comparisons.of_classes(experiment, axis if is_number else None)
            continue
        is_metric = target not in fmt.TARGETS
        own = rows[rows["metric" if is_metric else "target"] == target]
        column = f"test_{target}" if is_metric else _OBSERVED_IN.get(target)
        if column in experiment.observed and not (is_metric and len(own)):
            # Rows with no bound, so that the observed curve needs none.
            means = experiment.means
            seen = means[[*experiment.cell_keys, "repeats", "diverged"]]
            seen = seen.assign(observed=means[column], observed_std=means[f"{column}_std"])
            seen = seen.assign(target="risk", metric=target) if is_metric else seen.assign(target=target)
            own = pd.concat([own, seen], ignore_index=True)
        yield from comparisons.of_runs(experiment, own, axis)


def _names(each: Comparison, spec: FigureSpec) -> list[str]:
    return (
        bounds.chosen(each) if spec.bounds is None else [name for name in spec.bounds if name in each.values]
    )


def _titles(panels: list[Panel], spec: FigureSpec) -> list[str]:
    """With `title: false`, panels still say what tells them apart."""
    parts = [panel.title.split(", ") for panel in panels]
    if spec.title is not True:
        parts = [[part for part in own if not all(part in other for other in parts)] for own in parts]
    start = fmt.as_asked(spec.title) if isinstance(spec.title, str) else ""
    return [fmt.joined([start, _renamed(", ".join(own), spec.labels)]) for own in parts]


def _renamed(text: str, labels: Mapping[str, str]) -> str:
    return fmt.joined(fmt.as_asked(labels[part]) if part in labels else part for part in text.split(", "))


def _restyled(panel: Panel, title: str, spec: FigureSpec) -> Panel:
    can_be_log = are_positive(panel.curves, "x") and not panel.categories
    return replace(
        panel,
        curves=[_relabelled(curve, spec) for curve in panel.curves],
        title=title,
        categories=[_renamed(name, spec.labels) for name in panel.categories],
        x_label=panel.x_label if spec.x_label is None else fmt.as_asked(spec.x_label),
        y_label=panel.y_label if spec.y_label is None else fmt.as_asked(spec.y_label),
        log_x=_is_log(spec.x_scale, spec.x_limits, panel.log_x) and can_be_log,
        log_y=_is_log(spec.y_scale, spec.y_limits, panel.log_y),
        x_limits=spec.x_limits,
        y_limits=spec.y_limits,
    )


def _relabelled(curve: Curve, spec: FigureSpec) -> Curve:
    """A curve is known by its bound, or else by the words of its label, of which a model's name is the first."""
    key = curve.bound or (OBSERVED if curve.label.startswith("measured") else curve.label)
    if key in spec.labels:
        label = fmt.as_asked(spec.labels[key])
    else:
        label = curve.label if curve.bound else _renamed(curve.label, spec.labels)
    colour = spec.colours.get(key.partition(", ")[0], curve.look.colour)
    return replace(curve, label=label, look=replace(curve.look, colour=colour))


def _is_log(scale: str | None, limits: tuple[float, float] | None, usual: bool) -> bool:
    return scale == "log" if scale else usual and not (limits and limits[0] <= 0)


def _over_observed(panel: Panel, each: Comparison) -> Panel:
    """Everything divided by the observed mean. Where that is not positive, curves have a hole."""
    seen = each.observed[-1].points.set_index("x")["y"] if each.observed else pd.Series(dtype=float)

    def divided(points: pd.DataFrame) -> pd.DataFrame:
        by = points["x"].map(seen.where(seen > 0))
        return points.assign(**{column: points[column] / by for column in ("y", "lower", "upper")})

    curves = [replace(curve, points=divided(curve.points), slope="") for curve in panel.curves]
    trivial = None if panel.trivial is None else divided(panel.trivial).dropna(subset="y")
    return replace(
        panel,
        curves=curves,
        trivial=None if trivial is None or trivial.empty else trivial,
        y_label=f"bound / observed {fmt.short_target(each.target, each.metric)}",
        log_y=spans(curves, 4),
    )
