"""What each kind of experiment shows, and that it can be drawn."""

import numpy as np
import pytest

from boundlab.report.figures import draw, style, training
from boundlab.report.figures.chart import Look, credit
from boundlab.report.figures.usual import select
from boundlab.report.frames import ResultsView
from tests.report.studies import declared, diverge, experiment, single, write

pytestmark = pytest.mark.slow
SIZES = {"n": [30, 100, 300, 1000]}
CLASSES = [
    {"class": "loss", "loss": "hinge"},
    {"class": "loss", "loss": "summed"},
    {"class": "local", "loss": "softmax"},
    {"class": "cover"},
]
HINGE = "complexity/c/toy/hinge-loss-frobenius-r-1"


def charts(folder, sweep=None, full=True, **more):
    found = select(single(folder, sweep, **more), full).charts
    return {name.removeprefix("e--").replace("--", "/"): chart for name, chart in found.items()}


def curves(chart, index=0):
    return {curve.label: curve for curve in chart.panels[index].curves}


def test_by_default_only_what_says_something_is_drawn(tmp_path):
    found = charts(tmp_path, {"n": [100, 1000]}, full=False)
    assert {name: set(chart.bounds) for name, chart in found.items()} == {
        "gap/n/toy/sgd": {"mine", "tight", "loose", "mean"},
        "excess/n/toy/sgd": {"fast"},
        "error/n/toy/sgd": {"holdout"},
        "error/subset_error/n/toy/sgd": {"subset"},
    }


def test_a_model_that_no_bound_speaks_of_still_gets_a_figure(tmp_path):
    assert list(charts(tmp_path, SIZES, full=False, laws=[])) == ["objective/n"]


def test_a_second_swept_key_is_sliced_or_gets_its_own_axis(tmp_path):
    def names(noises):
        found = charts(tmp_path, {"width": [8, 64], "label_noise": noises}, full=False)
        return [name for name in found if name.startswith("gap")]

    assert names([0, 0.5]) == ["gap/width/toy/sgd/label_noise-0", "gap/width/toy/sgd/label_noise-0_5"]
    assert names([0, 0.1, 0.2, 0.3, 0.4]) == [
        "gap/width/toy/sgd",
        *(f"gap/label_noise/toy/sgd/width-{width}" for width in (8, 64)),
    ]


def test_words_null_and_truth_values_stand_side_by_side(tmp_path):
    chart = charts(tmp_path, {"params.max_depth": [2, None, True]}, full=False)["gap/toy"]
    assert [name.rpartition(" = ")[2] for name in chart.panels[0].categories] == ["2", "null", "true"]


def test_a_bound_has_one_colour_and_shares_it_with_no_other(tmp_path):
    found = charts(tmp_path, SIZES, models=["a", "b"]) | charts(
        tmp_path, SIZES, models=["a", "b"], full=False
    )
    drawn = [
        curve for chart in found.values() for each in chart.panels for curve in each.curves if curve.bound
    ]
    pairs = {(curve.bound, style.colour(curve.look)) for curve in drawn}
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) > 8
    assert len({style.colour(Look(i)) for i in range(200)}) == 200


def test_the_gap_is_a_mean_with_its_deviation_and_slope(tmp_path):
    gap = curves(charts(tmp_path, SIZES)["gap/n"])["sgd"]
    n = np.array(SIZES["n"])
    np.testing.assert_allclose([gap.points["x"], gap.points["y"]], [n, 10 / n])
    np.testing.assert_allclose(
        gap.points["upper"] - gap.points["y"], 10 / n * np.linspace(0.8, 1.2, 8).std(ddof=1)
    )
    assert gap.slope.startswith("−1.00 [−1.0")


def test_a_model_with_no_excess_is_named_in_the_caption_and_not_in_the_legend(tmp_path):
    def change(run):
        return {"excess": np.nan} if run["model"] == "forest" or run["dataset"] == "b" else None

    study = single(tmp_path, SIZES, change, datasets=["a", "b"], models=["sgd", "forest"])
    chart = training.observed(study, ["gap", "excess"], "n")
    drawn = [[curve.label for curve in panel.curves] for panel in chart.panels]
    assert drawn == [["sgd", "forest"], ["sgd"], ["sgd", "forest"]]
    assert "No excess risk was observed for forest on a, sgd on b and forest on b." in chart.caption
    assert "or the error of a model that declares no loss" in chart.caption


def test_bounds_that_an_experiment_lists_are_drawn_even_if_not_featured(tmp_path):
    assert "hidden" in charts(tmp_path, SIZES, bounds=["hidden"])["gap/n/toy/sgd"].bounds


def test_diverged_runs_are_marked_and_counted(tmp_path):
    found = charts(tmp_path, SIZES, change=diverge)
    for name, label in (("gap/n", "sgd"), ("objective/n", "sgd, test"), ("gap/n/toy/sgd", "observed")):
        curve = curves(found[name])[label]
        assert list(curve.points["diverged"]) == [0, 1, 8, 0]
        assert list(np.isfinite(curve.points["y"])) == [True, True, False, True]
        assert "(9 in all)" in found[name].caption


def test_a_gap_that_is_not_positive_is_flagged(tmp_path):
    chart = charts(tmp_path, SIZES, change=lambda run: {"gap": -0.01} if run["n"] == 1000 else None)["gap/n"]
    assert any("negative" in label for label, _ in draw.entries(chart.panels[0]))
    assert "−1.00" in curves(chart)["sgd"].slope


def test_gaps_that_are_never_positive_get_a_linear_axis(tmp_path):
    assert not charts(tmp_path, SIZES, change=lambda run: {"gap": -0.01})["gap/n"].panels[0].log_y


def test_the_excess_splits_against_passes_and_the_minimiser_is_level(tmp_path):
    found = charts(tmp_path, {"passes": [0.5, 1, 4]}, models=["decomposed", "exact"])
    whole, optimisation, estimation = found["decomposition"].panels[0].curves
    np.testing.assert_allclose(optimisation.points["y"], [0.2, 0.1, 0.025])
    np.testing.assert_allclose(optimisation.points["y"] + estimation.points["y"], whole.points["y"])
    np.testing.assert_allclose(curves(found["objective/passes"])["exact, test"].points["y"], [1.0125] * 3)


def test_other_swept_keys_get_curves_or_are_held_at_their_last_value(tmp_path):
    found = charts(tmp_path, {"n": [1000, 100], "lambda": [0.1, 0.01, 1], "step": ["paper", "NA"]})
    assert len(found["gap/n"].panels[0].curves) == 6
    chart = charts(tmp_path, {"n": [5, 10, 20, 1000, 100], "lambda": [1, 2, 3, 4, 5]})["gap/lambda/toy/sgd"]
    assert "Held at n = 100." in chart.caption
    np.testing.assert_allclose(curves(chart)["observed"].points["y"], [0.1] * 5)


def test_a_swept_fraction_is_drawn_as_n(tmp_path):
    found = charts(tmp_path, {"fraction": [0.1, 0.5], "lambda": [0.1, 1]})
    assert list(curves(found["gap/n/toy/sgd/lambda-1"])["observed"].points["x"]) == [100, 500]
    np.testing.assert_allclose(curves(found["gap/lambda"])["sgd"].points["y"], 10 / 500)


def test_brackets_against_c_mark_the_crossing_and_fit_the_growth(tmp_path):
    found = charts(tmp_path, {"c": [4, 16, 256, 4096]}, models=[], train=False, complexity=CLASSES)
    assert set(found) == {
        HINGE,
        HINGE.replace("hinge", "summed"),
        "growth/c",
        "local",
        "covers",
        "convergence",
    }
    assert found[HINGE].panels[0].marks == {"logarithmic wins from c ≈ 64": pytest.approx(64)}  # where √c = 8
    slopes = {label: curve.slope[:4] for label, curve in curves(found["growth/c"]).items()}
    assert slopes == {"hinge loss": "0.10", "summed loss": "0.50"}


def test_no_crossing_is_marked_outside_the_sweep(tmp_path):
    found = charts(tmp_path, {"c": [4, 16]}, models=[], train=False, complexity=CLASSES[:1])
    assert found[HINGE].panels[0].marks == {}


def test_local_complexity_shows_its_fixed_point_and_rate(tmp_path):
    levels, points = charts(tmp_path, SIZES, models=[], train=False, complexity=CLASSES[2:3])["local"].panels
    assert list(levels.marks.values()) == pytest.approx([4 / 1000])
    assert points.curves[-1].slope.startswith("−1.00")


def test_classes_that_differ_only_in_radius_get_their_own_figures(tmp_path):
    classes = [{"class": "labelled", "radius": radius} for radius in (1, 3)]
    found = charts(tmp_path, SIZES, False, models=[], train=False, complexity=classes).values()
    assert [chart.panels[0].title for chart in found] == [
        f"toy, labelled, Frobenius, R = {r}" for r in (1, 3)
    ]


def test_classes_with_the_same_columns_are_both_drawn(tmp_path):
    found = charts(tmp_path, SIZES, False, models=[], train=False, complexity=[{"class": "labelled"}] * 2)
    assert [chart.title.endswith("no. 2") for chart in found.values()] == [False, True]


def test_each_bound_stands_beside_its_own_observed_quantity(tmp_path):
    panels = [
        chart.panels[0] for chart in charts(tmp_path, SIZES, False, bounds=["margin", "shape"]).values()
    ]
    found = {each.y_label: {curve.bound: curve for curve in each.curves} for each in panels}
    assert {label: set(drawn) for label, drawn in found.items()} == {
        "generalization gap": {"loose", "tight", "mean", "shape", "mine", None},
        "excess risk": {"fast", None},
        "test error": {"margin", "holdout", None},
        "subset test error": {"subset", None},
    }
    np.testing.assert_allclose(found["test error"][None].points["y"], 0.1)
    np.testing.assert_allclose(found["subset test error"][None].points["y"], 0.4)
    gap = found["generalization gap"]
    assert (gap["shape"].look.dash, gap["loose"].look.dash) == ("dashed", "solid")
    np.testing.assert_allclose(panels[0].trivial["y"], 1)


def test_with_no_sweep_models_stand_side_by_side(tmp_path):
    found = charts(tmp_path, models=list("abcde"), repeats=1, sampling="split")
    assert [found[name].panels[0].categories for name in ("gap/toy", "gap/toy-2")] == [
        list("abc"),
        list("de"),
    ]
    assert [curve.points["y"][0] for curve in found["error/toy"].panels[0].curves] == [0.15, 0.1]


def test_a_model_whose_runs_all_diverged_is_shown(tmp_path):
    found = charts(tmp_path, models=["a", "b"], change=lambda run: {"diverged": run["model"] == "b"})
    assert list(curves(found["error/toy"])["observed"].points["diverged"]) == [0, 8]
    assert "(8 in all)" in found["error/toy"].caption


def test_what_was_not_observed_is_drawn_only_for_ones_own_bound(tmp_path):
    own = declared("own", "excess", built_in=False), lambda n, c: 1
    assert "excess/toy" not in charts(tmp_path, sampling="split", laws=["fast"])
    assert (
        charts(tmp_path, sampling="split", laws=[own])["excess/toy"]
        .panels[0]
        .y_label.endswith("(not observed)")
    )


def test_every_model_on_every_data_set_gets_a_figure_and_the_rest_a_table(tmp_path):
    names = {"datasets": ["x", "y", "z"], "models": list("abcde")}
    selection = select(single(tmp_path, {"n": [100, 1000]}, repeats=2, **names), False)
    assert len({each.view.title for each in selection.shown}) == len(selection.shown) == 15
    assert [each.datasets for each in selection.foremost] == [("x",), ("y",), ("z",)]
    assert len(selection.folded) == 15 * 3 + 3  # three further targets, and the complexity of each data set


def test_a_data_set_on_which_every_bound_is_vacuous_still_gets_a_figure(tmp_path):
    folder = write(tmp_path, {"e": experiment({"n": [100, 1000]}, datasets=["x", "y"])}, laws=["tight"])
    results = ResultsView.read(folder)
    results.given["bounds"]["vacuous"] = results.given["bounds"]["dataset"] == "y"
    assert [each.datasets for each in select(results.experiment("e"), False).shown] == [("x",), ("y",)]


def test_a_large_experiment_gets_few_figures_and_says_so(tmp_path):
    datasets = [f"d{i}" for i in range(40)]
    found = charts(tmp_path, {"n": [10, 20]}, datasets=datasets, repeats=2, laws=["tight"])
    assert sum(name.endswith("/sgd") for name in found) == 36
    assert "24 of 40" in found["objective/n/part-1"].caption
    assert max(len(chart.panels) for chart in found.values()) == 6


@pytest.mark.parametrize("count", [10, 18])
def test_all_panels_draw_the_same_measures_and_name_any_that_find_no_room(tmp_path, count):
    names = [f"m{i:02}" for i in range(count)]
    laws = [
        (declared(name, "gap", "estimate", built_in=False), lambda n, c, i=i: i % c)
        for i, name in enumerate(names)
    ]
    found = charts(tmp_path, {"n": [10, 20], "c": [3, 7]}, False, repeats=2, laws=laws).values()
    assert [sorted(chart.bounds) for chart in found] == [names[:16]] * 2
    assert [("no room to draw m16 and m17" in chart.caption) for chart in found] == [count > 16] * 2


def test_the_only_band_of_a_complexity_is_the_interval_whose_level_is_stated(tmp_path):
    (chart,) = charts(
        tmp_path, SIZES, False, models=[], train=False, complexity=[{"class": "extended"}]
    ).values()
    (banded,) = (curve for curve in chart.panels[0].curves if curve.band)
    np.testing.assert_allclose(banded.points["upper"] / banded.points["lower"], 1.5 / 0.9)
    assert banded.band == "99% interval" and "its interval has the level 99%" in chart.caption
    assert {"worst case, lower end", "worst case, upper end"} < set(curves(chart))


def test_a_caption_says_which_copy_of_the_data_was_read(tmp_path):
    for chart in charts(tmp_path, SIZES, laws=["tight"]).values():
        assert "Data: toy (Made up & free; copy.svm, SHA-256 0f)." in chart.caption


@pytest.mark.parametrize("said", ["The file copy.svm", "Downloaded from http://127.0.0.1/copy.svm"])
def test_a_caption_names_a_file_once(tmp_path, said):
    made = single(tmp_path, SIZES)
    made.results.datasets["toy"]["credit"] = said
    assert credit(made, ["toy"]) == f"Data: toy ({said}, SHA-256 0f)."


def test_each_of_the_users_bounds_is_drawn_on_each_data_set(tmp_path):
    laws = [
        (declared("claim", "error", built_in=False), lambda n, c: 0.5),
        (declared("measure", "gap", "estimate", built_in=False), lambda n, c: n),
    ]
    names = {"datasets": ["x", "y", "z"], "models": list("abcd")}
    selection = select(single(tmp_path, {"n": [10, 20]}, repeats=2, laws=laws, **names), False)
    assert len(selection.shown) == 12 + 3
    assert [each.datasets for each in selection.shown if "measure" in each.values] == [("x",), ("y",), ("z",)]
