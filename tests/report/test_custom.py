"""The entries of `figures:`, and plotting on a user's axes."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pydantic import ValidationError

from boundlab.errors import InputError
from boundlab.pipeline.plan import make_plan
from boundlab.report import tables
from boundlab.report.figures.custom import shape
from boundlab.report.figures.paper import plot
from boundlab.report.figures.spec import FigureSpec
from boundlab.report.formatting import Maths
from boundlab.report.frames import ResultsView
from boundlab.study.study import open_study
from tests.report.studies import single

STUDY = """
name: mine
datasets: {digits: {source: digits}}
models: {exact: {loss: softmax, lambda: 0.1, solver: exact}}
experiments:
  sizes: {datasets: digits, models: exact, sweep: {n: [20, 40]}, repeats: 2, complexity: []}
  few: {datasets: digits, models: exact, repeats: 2, complexity: [], bounds: leave_one_out}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    sweep = {"n": [100, 1000], "lambda": [0.1, 1]}
    return single(tmp_path_factory.mktemp("shaped"), sweep, models=["a", "b"]).results


def opened(folder, more):
    (folder / "study.yaml").write_text(STUDY + more)
    return open_study(folder / "study.yaml")


def test_it_draws_the_named_bounds_over_the_observed_mean(results):
    spec = FigureSpec(bounds=["tight", "hidden"], ratio=True, where={"model": "b", "lambda": 1}, title=False)
    (panel,) = shape(results, spec).chart.panels
    assert panel.title == ""
    found = {curve.label: curve.points["y"] for curve in panel.curves}
    assert list(found) == ["hidden", "tight", "observed"]
    np.testing.assert_allclose(list(found.values()), [[500, 500], [2, 2], [1, 1]])
    np.testing.assert_allclose(panel.trivial["y"], [10, 100])


def test_panels_without_a_title_still_say_what_tells_them_apart(results):
    spec = FigureSpec(where={"lambda": [0.1]}, title=False, labels={"a": "Ours"})
    assert [panel.title for panel in shape(results, spec).chart.panels] == ["Ours", "b"]


def test_models_can_be_the_axis(results):
    (panel,) = shape(results, FigureSpec(x="model", where={"n": 100, "lambda": 1}, bounds=[])).chart.panels
    assert panel.categories == ["a", "b"]
    np.testing.assert_allclose(panel.curves[0].points["y"], [0.1, 0.1])


def test_only_the_figures_own_labels_are_maths(results):
    spec = FigureSpec(bounds=["mine", "tight"], labels={"tight": "$x^2$"}, colours={"tight": "teal"})
    curves = {curve.bound: curve for curve in shape(results, spec).chart.panels[0].curves}
    assert isinstance(curves["tight"].label, Maths) and curves["tight"].look.colour == "teal"
    assert not isinstance(curves["mine"].label, Maths)


def test_a_bound_with_no_number_is_a_warning(results):
    shaped = shape(results, FigureSpec(bounds=["never", "tight"]))
    assert shaped.warnings == ["never gave no number here, and is not drawn."]
    assert shaped.chart.bounds == ["tight"]


def test_its_table_has_the_figures_numbers_with_the_kinds_apart(results):
    shaped = shape(results, FigureSpec(bounds=["mean", "loose"], where={"model": "a", "lambda": 1}))
    table = tables.of_figure("main", shaped.comparisons, [shaped.chart.panels[0].curves])
    assert [[cell.text for cell in row] for row in table.rows] == [
        ["Observed gap", "0.100", "0.0100"],
        ["loose", "†3.00", "0.949"],
        ["mean", "0.150", "0.0150"],
    ]
    assert table.groups == {1: "With probability 0.95", 2: "In expectation"}


def test_plot_draws_tables_from_memory_on_the_given_axes(results):
    ax = Figure().subplots()
    in_memory = ResultsView(results.provenance, {"bounds": results.tables["bounds"]})
    assert plot(in_memory, "gap", "n", ax, bounds=["tight"], model="b") is ax
    lines = {line.get_label(): line.get_xydata() for line in ax.lines}
    np.testing.assert_allclose(
        [lines["tight"], lines["observed"]], [[[100, 0.2], [1000, 0.02]], [[100, 0.1], [1000, 0.01]]]
    )
    assert ax.get_title() == "toy, b, λ = 0.1"
    with pytest.raises(InputError, match="did you mean 'bounds'"):
        plot(in_memory, bonds=["tight"])


def test_vacuous_bounds_can_be_left_out_and_are_then_named(results):
    chart = shape(results, FigureSpec(bounds=["loose", "hidden"], vacuous=False)).chart
    assert chart.bounds == ["loose"]  # which is vacuous at the first size only
    assert "Not drawn where vacuous throughout: hidden." in chart.caption


def test_a_curve_has_the_arithmetic_mean_and_deviation_of_the_runs_on_logarithmic_axes(results):
    ax = Figure().subplots()
    ax.set(xscale="log", yscale="log")
    plot(results, ax=ax, y="gap", slopes=True, model="a", where={"lambda": 1})
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[100, 0.1], [1000, 0.01]])
    deviation = np.linspace(0.8, 1.2, 8).std(ddof=1)
    heights = np.unique(ax.collections[0].get_paths()[0].vertices[:, 1])
    np.testing.assert_allclose(heights, np.outer([0.01, 0.1], [1 - deviation, 1 + deviation]).ravel())
    assert ax.get_yscale() == "log" and ax.get_legend().get_texts()[0].get_text().startswith(
        "a, λ = 1, slope −1.00 ["
    )


def test_a_two_sided_quantity_gets_a_training_and_a_test_curve(results):
    spec = FigureSpec(y="error", where={"model": "a"}, labels={"a": "Ours"}, colours={"a": "teal"})
    curves = shape(results, spec).chart.panels[0].curves
    assert {curve.label: round(curve.points["y"][0], 9) for curve in curves} == {
        f"Ours, λ = {value}, {side}": y
        for value in (0.1, 1)
        for side, y in (("test", 0.1), ("training", 0.05))
    }
    assert {curve.look.colour for curve in curves} == {"teal"}


def test_an_observed_quantity_can_be_the_horizontal_axis(results):
    (panel,) = shape(results, FigureSpec(y="test_subset_error", x="test_error")).chart.panels
    assert len(panel.frame) == 2 * 4 * 8
    np.testing.assert_allclose(panel.frame["y"], 4 * panel.frame["x"])


def test_a_metric_can_be_the_target(results):
    assert shape(results, FigureSpec(target="subset_error")).chart.bounds == ["subset"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("main: {experiment: size}", "figures.main.experiment: .*did you mean 'sizes'"),
        ("main: {bounds: [stabilty_gap]}", "figures.main.bounds: .*did you mean 'stability_gap'"),
        ("main: {bounds: stability_gap, target: error}", "has the target gap"),
        ("main: {bounds: stability_gap, experiment: few}", "does not compute stability_gap"),
        ("main: {x: width}", "figures.main.x: unknown key 'width'"),
        ("main: {x: passes}", "figures.main.x: unknown key 'passes'"),
        ("main: {where: {n: 30}}", "figures.main.where.n: unknown value '30'"),
        ("main: {labels: {observd: a}}", "did you mean 'observed'"),
        (r"main: {title: '$\fraq{1}{2}$'}", r"figures.main.title.*cannot be typeset.*fraq"),
        ("main: {y: objectiv}", "figures.main.y: .*did you mean 'objective'"),
        ("main: {y: gap, x: test_eror}", "figures.main.x: .*did you mean 'test_error'"),
        ("main: {target: eror}", "figures.main.target: .*did you mean 'error'"),
        ("main: {y: gap, bounds: stability_gap}", "goes with no target, bounds or ratio"),
        ("main: {widht: 3}", "did you mean 'width'"),
        ("main: {colours: {stability_gap: bleu}}", "no colour"),
        ("../main: {}", "names a file"),
        ("a--b: {}", "names a file"),
        ("main: {}, Main: {}", "only in case"),
    ],
)
def test_a_wrong_entry_is_refused_when_the_study_is_opened(tmp_path, entry, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, f"figures: {{{entry}}}")


@pytest.mark.parametrize(
    "keys", [{"y_limits": [2, 1]}, {"y_limits": [0, 1], "y_scale": "log"}, {"width": 1e6}]
)
def test_impossible_axes_and_sizes_are_refused(keys):
    with pytest.raises(ValidationError):
        FigureSpec(**keys)


@pytest.mark.slow
def test_changing_an_entry_plans_that_figure_and_the_documents_only(tmp_path):
    before, after = (
        make_plan(opened(tmp_path, f"figures: {{main: {{width: {width}}}, other: {{}}}}")).jobs
        for width in (3, 4)
    )
    changed = [job.message for output, job in after.items() if output not in before]
    assert changed == ["draw the figure main", "write the report", "write results/mine"]
