"""The report's tables, as text for the page and for LaTeX, each with the rows of the CSV files behind it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from boundlab.analysis.audit import LEVEL
from boundlab.analysis.means import OBSERVED
from boundlab.analysis.slopes import CONFIDENCE
from boundlab.report import formatting as fmt
from boundlab.report.absences import UNLISTED
from boundlab.report.comparisons import Comparison, Reading, Row, how_measured, kinds, tightest
from boundlab.report.figures.chart import Curve
from boundlab.report.findings import Verdicts
from boundlab.report.frames import CLASS, Experiment, ResultsView, X, records
from boundlab.tables.schema import PRICE

_MOST_PLACES = 3


@dataclass(frozen=True)
class Field:
    text: str
    order: float | None = None
    """The number by which the page sorts it."""
    bound: str | None = None
    """The bound whose entry it links to."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    title: str
    caption: str
    headings: list[str]
    rows: list[list[Field]]
    data: pd.DataFrame | None = None
    """Every number behind it in full, under the names that the CSV files use."""
    naming: int = 1
    """How many columns name a row. They are repeated if LaTeX must split the table."""
    groups: dict[int, str] = field(default_factory=dict)
    """Headings that stand before the rows at these positions."""
    fits_column: bool = False
    """Whether it is made for one of a paper's two columns, and not for both."""

    @property
    def numeric(self) -> list[bool]:
        return [any(each.order is not None for each in column) for column in zip(*self.rows, strict=True)]


Column = Callable[[Row], Field]
Columns = dict[str, Column]


def _tabulated(
    name: str, title: str, caption: str, rows: pd.DataFrame, naming: Columns, columns: Columns
) -> Table | None:
    """None if there are no rows. Columns with nothing in them are left out."""
    if rows.empty:
        return None
    lines = records(rows)
    fields = {heading: list(map(make, lines)) for heading, make in (naming | columns).items()}
    fields = {key: column for key, column in fields.items() if any(x.text != fmt.MISSING for x in column)}
    cells = [list(line) for line in zip(*fields.values(), strict=True)]
    count = len(naming.keys() & fields.keys())
    return Table(name, title, caption.strip(), list(fields), cells, rows.dropna(axis=1, how="all"), count)


def _sortable(text: str, value: Any) -> Field:
    return Field(text, None if isinstance(value, str | bool) or fmt.is_blank(value) else float(value))


def _written(key: str, write: Callable[..., str] = fmt.exact, *further: str) -> Column:
    return lambda row: _sortable(write(row.get(key), *(row[each] for each in further)), row.get(key))


def _number(key: str, digits: int = 3) -> Column:
    return _written(key, lambda value: fmt.number(value, digits))


def _bound(results: ResultsView, linked: Collection[str] | None = None) -> Column:
    return lambda row: Field(
        results.label(row["bound"]), bound=row["bound"] if linked is None or row["bound"] in linked else None
    )


def _class(row: Row) -> Field:
    return Field(fmt.MISSING if fmt.is_blank(row["class"]) else fmt.function_class(row))


def _price(rows: pd.DataFrame) -> Columns:
    """The predictor, and whichever parts of the price some bound paid."""
    paid = {key.replace("_", " "): _written(key) for key in PRICE if key in rows and (rows[key] > 0).any()}
    return {"predictor": _written("predictor"), **paid}


def _naming(rows: pd.DataFrame, keys: Sequence[str]) -> Columns:
    """The columns among `keys` that vary. `_fixed` names the others."""
    varying = [key for key in keys if rows[key].nunique(dropna=False) > 1]
    return {"data set" if key == "dataset" else fmt.symbol(key): _written(key) for key in varying}


def _fixed(rows: pd.DataFrame, keys: Sequence[str] = ("dataset", "model", "n", "c")) -> str:
    said = fmt.settings((key, rows[key].iloc[0]) for key in keys if rows[key].nunique(dropna=False) == 1)
    return f"Throughout: {said}." if said else ""


def audit(verdicts: Verdicts) -> Table | None:
    if not verdicts.of:
        return None
    by_bound = verdicts.claims.groupby("bound")
    predictors = by_bound["predictor"].agg(lambda names: fmt.listed(names.dropna().unique()))
    rows = pd.DataFrame(verdicts.of.values()).drop(columns="caveats")
    rows = rows.join(by_bound[list(PRICE)].max().assign(predictor=predictors), on="bound")
    columns = {
        **{key: _written(key) for key in ("verdict", "target", "status")},
        "holds in": _written("holds"),
        "settings": _written("cells"),
        **{key: _written(key) for key in ("runs", "violations")},
        "adjusted p": _number("p_adjusted", 2),
        "headroom": _number("headroom"),
        "least ratio": _number("closest"),
        **_price(rows),
        "on the learner's word": _written("promised"),
        "why not tested": _written("untested"),
    }
    caption = (
        f"A bound is refuted if an exact test's p-value, corrected for its number of settings, is at most {LEVEL:g}. "
        "Divided by anything less than its headroom, it would still pass. The ratio is bound over observed. "
        "A verdict here is the gravest that audit.csv has for the bound."
    )
    naming = {"bound": _bound(verdicts.results)}
    return _tabulated("audit", "The verdict on every bound", caption, rows, naming, columns)


def data(results: ResultsView) -> Table | None:
    summaries = [{"dataset": name} | about["summary"] for name, about in results.datasets.items()]
    rows = pd.DataFrame([{key: x for key, x in row.items() if not isinstance(x, list)} for row in summaries])
    columns = {key: _written(key) for key in ("task", "n", "d", "c")}
    caption = "A data set that a sweep varies is described at its largest."
    if results.uses_kappa:
        columns["κ"] = _number("kappa")
        caption += " κ is the largest Euclidean norm of a feature row."
    columns["density"] = _number("density")
    columns |= {
        key.replace("_", " "): _written(key) for key in ("duplicate_rows", "empty_rows", "rare_classes")
    }
    return _tabulated("data", "Data sets", caption, rows, {"data set": _written("dataset")}, columns)


def absent(experiment: Experiment, found: list[dict[str, str]], linked: Collection[str]) -> Table | None:
    """The `linked` bounds have an entry on the page."""
    results = experiment.results
    rows = pd.DataFrame([row for row in found if row["reason"] != UNLISTED or row["bound"] in linked])
    columns = {
        "name": _written("bound"),
        "on the": lambda row: Field(results.declared[row["bound"]]["target"]),
        "why not": _written("reason"),
        "where": _written("where"),
    }
    title = "Bounds that gave no number, and why"
    caption = "A bound gives a reason in place of a number where one of its assumptions fails."
    return _tabulated(
        f"{experiment.stem}--skipped", title, caption, rows, {"bound": _bound(results, linked)}, columns
    )


def overview(experiment: Experiment, comparisons: Sequence[Comparison], verdicts: Verdicts) -> Table | None:
    """A row for each comparison and kind of bound, so that every model on every data set is in view at once."""
    results, found = experiment.results, []
    for each in (each for each in comparisons if each.readings):
        x, here = list(each.at.items())[-1]
        about = {"setting": fmt.joined([each.view.title, each.view.place(x)]), "quantity": each.quantity}
        for kind, holds in kinds(here, results.config["delta"]).items():
            row = about | {"observed": each.seen(x), "holds": holds}
            if winners := tightest(here, kind, verdicts.doubted):
                first = winners[0]
                row |= {"bound": first.name, "value": first.value, "ratio": first.ratio}
                row |= {key: first.row[key] for key in ("predictor", *PRICE)} | {
                    "ties": len(winners) - 1 or None
                }
            else:
                is_vacuous = all(reading.is_vacuous for reading in here if reading.kind == kind)
                row["none"] = "all are vacuous" if is_vacuous else "all are vacuous, in doubt or too low"
            found.append(row)
    rows, named = pd.DataFrame(found), _bound(results)
    columns = {
        "observed": _number("observed"),
        "holds": _written("holds"),
        "tightest bound": lambda row: Field(row["none"]) if fmt.is_blank(row.get("bound")) else named(row),
        "value": _number("value"),
        "ratio": _written("ratio", fmt.times),
        "ties": _written("ties"),
        **_price(rows),
    }
    title, caption = (
        "The tightest bound for each model and data set",
        "Each at the last place of its axis. The ratio is bound over observed.",
    )
    naming = {key: _written(key) for key in ("setting", "quantity")}
    return _tabulated(f"{experiment.stem}--tightest", title, caption, rows, naming, columns)


def of_experiment(experiment: Experiment, full: bool) -> list[Table]:
    made = [_observed(experiment), _prediction(experiment), *(_rankings(experiment) if full else ())]
    return [table for table in [*made, _complexity(experiment)] if table]


def _observed(experiment: Experiment) -> Table | None:
    if (cells := experiment.means).empty:
        return None
    shown = [
        *OBSERVED,
        *(key for key in experiment.observed if key.startswith("test_") and key != "test_loss"),
    ]
    columns = {
        fmt.metric_name(key).removeprefix("generalization "): _written(key, fmt.mean, f"{key}_std")
        for key in shown
    }
    counts = fmt.span(cells["repeats"], fmt.exact)
    said = [f"Mean ± standard deviation over {counts} {experiment.unit}{'' if counts == '1' else 's'}."]
    if cells["diverged"].any():
        columns["diverged"] = _written("diverged")
        said.append("Runs that diverged are counted in the last column and left out of the means.")
    caption, naming = fmt.sentences(*said, _fixed(cells)), _naming(cells, experiment.cell_keys)
    return _tabulated(f"{experiment.stem}--observed", "What was observed", caption, cells, naming, columns)


def _prediction(experiment: Experiment) -> Table | None:
    rows = experiment.rows("ranking")
    rows = rows[rows["kendall"].notna() & (rows["target"] != "complexity")]
    columns = {
        "target": _written("target"),
        "metric": _written("metric"),
        "τ": _written("kendall", fmt.slope),
        "τ, one key at a time": _written("granulated_kendall", fmt.slope),
        "worst sign error": _number("sign_error", 2),
    }
    caption = (
        "Kendall's τ is 1 if a bound puts the runs in the order of their observed values, and 0 if the two are "
        "unrelated. The second τ compares only runs that differ in one swept key. The sign error is the share of "
        "pairs that the bound orders wrongly, under the change of one key that suits it least."
    )
    naming = {"bound": _bound(experiment.results), **_naming(rows, ["dataset", "model"])}
    rows = rows.sort_values("kendall", ascending=False, kind="stable")
    rows = rows[
        ["dataset", "model", "bound", "target", "metric", "kendall", "granulated_kendall", "sign_error"]
    ]
    title = "Do the bounds rise and fall with what is observed?"
    return _tabulated(f"{experiment.stem}--prediction", title, caption, rows, naming, columns)


def _rankings(experiment: Experiment) -> Iterator[Table | None]:
    ranking, axes = experiment.rows("ranking"), [axis for axis in "nc" if axis in experiment.sweep]
    for target in (target for target in fmt.TARGETS if (ranking["target"] == target).any()):
        rows = ranking[ranking["target"] == target]
        naming = {
            "bound": _bound(experiment.results),
            **_naming(rows, ["dataset", "model", *(key for key in experiment.sweep if key in CLASS)]),
            "class": _class,
            "metric": _written("metric"),
        }
        columns = {
            "holds in": _written("holds"),
            "rank": _written("rank"),
            "no rank, as": _written("unranked"),
            "status": _written("status"),
            "ratio": lambda row: _number("ratio")(row if row["scaled"] else {}),
            "vacuous": _written("vacuous_share", fmt.share),
            **_price(rows),
        }
        said = [
            "Bounds in expectation are ranked apart, and so are those that used further labels. The ratio is the "
            "geometric mean of bound over observed, and vacuous is a share of settings."
        ]
        if "n" in axes:
            columns["useful from n"] = _nonvacuous
            said.append(
                "A bound is useful from the n at which it stops being vacuous; ~ marks an extrapolation."
            )
        for axis in axes:
            seen = f"observed_slope_{axis}"
            ends = [] if target == "complexity" else [f"{seen}_low", f"{seen}_high"]
            columns[f"slope in {axis}"] = _written(f"slope_{axis}", fmt.slope)
            columns[f"claimed in {axis}"] = _written(f"claimed_slope_{axis}")
            columns[f"observed in {axis}"] = _written(seen, fmt.slope, *ends)
        if axes and target != "complexity":
            said.append(f"Intervals have the level {CONFIDENCE:.0%}.")
        if axes and target in ("risk", "error"):
            said.append("Slopes are of the part above the training value.")
        columns["rank correlation"] = _number("rank_correlation", 2)
        caption, title = (
            fmt.sentences(*said, _fixed(rows, ["dataset", "model"])),
            f"Bounds on the {fmt.target(target)}",
        )
        yield _tabulated(f"{experiment.stem}--ranking--{target}", title, caption, rows, naming, columns)


def _nonvacuous(row: Row) -> Field:
    sign = {"at most": "≤ ", "extrapolated": "~"}.get(row["nonvacuous_from"], "")
    return _sortable(sign + fmt.exact(row["nonvacuous_n"]), row["nonvacuous_n"])


def _complexity(experiment: Experiment) -> Table | None:
    if (rows := experiment.rows("complexity")).empty:
        return None
    columns = {
        **{key: _number(key) for key in ("estimate", "lower", "upper")},
        "standard error": _number("stderr", 2),
        "fixed point": _number("fixed_point"),
        "draws": _written("draws"),
    }
    is_cover = rows["class"] == "cover"
    caption = fmt.sentences(
        "" if is_cover.all() else how_measured(rows[~is_cover]),
        "A cover's numbers are logarithms of sizes: the built cover, a packing and the formula."
        if is_cover.any()
        else "",
        _fixed(rows),
    )
    naming = {**_naming(rows, experiment.cell_keys), "class": _class}
    return _tabulated(f"{experiment.stem}--complexity", "Measured complexity", caption, rows, naming, columns)


def of_figure(
    name: str, comparisons: Sequence[Comparison], curves: Sequence[Sequence[Curve]], ratio: bool = False
) -> Table:
    """For a paper's column: the bounds that each panel draws, under their labels there, at a few places."""
    first = comparisons[0]
    delta, axis = first.experiment.results.config["delta"], first.view.axis
    rows: list[list[Field]] = []
    groups: dict[int, str] = {}
    columns = [_places(each) for each in comparisons]
    for each, drawn, places in zip(comparisons, curves, columns, strict=True):
        if comparisons[1:]:
            groups[len(rows)] = each.view.title
        if places != columns[0]:
            rows.append([Field(fmt.symbol(each.view.axis or "")), *map(Field, places.values())])
        if each.observed:
            label = f"Observed {fmt.short_target(each.target, each.metric)}"
            rows.append([Field(label), *(_sortable(fmt.number(each.seen(x)), each.seen(x)) for x in places)])
        bounds = [(curve, each.values[curve.bound]) for curve in reversed(drawn) if curve.bound]
        last = {curve: next(iter(values.values())) for curve, values in bounds}
        for kind, heading in (kinds(last.values(), delta) | {None: "not bounds"}).items():
            if members := [(curve, values) for curve, values in bounds if last[curve].kind == kind]:
                groups[len(rows)] = fmt.joined([groups.get(len(rows), ""), fmt.opening(heading)])
            for curve, values in members:
                price = fmt.price(reading.row for reading in values.values())
                promised = fmt.promised(reading.row for reading in values.values())
                label = fmt.joined([curve.label, price and f"with {price}", promised])
                rows.append([Field(label), *(_value(values.get(x), ratio) for x in places)])
    width = 1 + max(map(len, columns))
    headings = [fmt.symbol(axis or ""), *columns[0].values(), *[""] * width][:width]
    rows = [[*row, *[Field("")] * width][:width] for row in rows]
    predictors = dict.fromkeys(x.kind.predictor for each in comparisons for x in each.readings if x.kind)
    caption = fmt.sentences(
        "Bounds are given as multiples of the observed mean." if ratio else "",
        "" if ratio or first.target == "complexity" else f"Means over {first.experiment.unit}s.",
        "† marks a vacuous value." if any("†" in cell.text for row in rows for cell in row[1:]) else "",
        f"Predictor: {fmt.listed(filter(None, predictors))}." if any(predictors) else "",
        first.note,
    )
    title = f"Bounds on the {fmt.listed(dict.fromkeys(each.quantity for each in comparisons))}"
    title += f": {first.view.title}" if first.view.title and not comparisons[1:] else ""
    return Table(name, title, caption, headings, rows, groups=groups, fits_column=True)


def _places(comparison: Comparison) -> dict[float, str]:
    """Every category, or the first, the middle and the last value of a swept key."""
    if comparison.view.axis is None:
        return {x: comparison.view.place(x) for x in comparison.places}
    return {x: fmt.exact(x) for x in fmt.spread_out(comparison.places, _MOST_PLACES)}


def _value(reading: Reading | None, ratio: bool) -> Field:
    if reading is None:
        return Field(fmt.MISSING)
    text = fmt.times(reading.ratio) if ratio else fmt.number(reading.value)
    return _sortable(f"†{text}" if reading.is_vacuous else text, reading.ratio if ratio else reading.value)


def numbers_of(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """The comparisons' rows of bounds.csv, with each bound's label and ratio, and the interval of a complexity."""
    rows = []
    for each in comparisons:
        seen = (
            each.observed[-1].points.set_index("x") if each.observed and each.target == "complexity" else None
        )
        for reading in (reading for here in each.at.values() for reading in here):
            row = {key: reading.row[key] for key in each.experiment.rows("bounds")}
            row |= {"label": reading.label, "ratio": reading.ratio}
            if seen is not None:
                row |= {f"observed_{end}": seen[end].get(reading.row[X]) for end in ("lower", "upper")}
                row["interval"] = each.observed[-1].band
            rows.append(row)
    return pd.DataFrame(rows).dropna(axis=1, how="all")
