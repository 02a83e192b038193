"""What each kind of experiment shows, and that it can be drawn."""

import numpy as np
import pytest

from boundlab.report import drawing, theme
from boundlab.report.chart import Look
from boundlab.report.selection import select
from tests.report.studies import diverge, single

pytestmark = pytest.mark.slow
SIZES = {"n": [30, 100, 300, 1000]}
CLASSES = [
    {"class": "loss", "loss": "hinge"},
    {"class": "loss", "loss": "summed"},
    {"class": "local", "loss": "softmax"},
    {"class": "cover"},
]


def charts(folder, sweep=None, full=True, **more):
    selection = select(single(folder, sweep, **more), full)
    found = selection.further if full else selection.charts.values()
    return {"/".join(chart.name): chart for chart in found}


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
    pairs = {(curve.bound, theme.colour(curve.look)) for curve in drawn}
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) > 8
    assert len({theme.colour(Look(i)) for i in range(200)}) == 200


def test_the_gap_is_a_mean_with_its_deviation_and_slope(tmp_path):
    gap = curves(charts(tmp_path, SIZES)["gap/n"])["sgd"]
    n = np.array(SIZES["n"])
    np.testing.assert_allclose([gap.x, gap.y], [n, 10 / n])
    np.testing.assert_allclose(gap.band[1] - gap.y, 10 / n * np.linspace(0.8, 1.2, 8).std(ddof=1))
    assert gap.slope.startswith("slope −1.00 [−1.0")


def test_each_bound_stands_beside_its_own_observed_quantity(tmp_path):
    chart = charts(tmp_path, SIZES)["bounds/n/toy/sgd"]
    found = {each.y_label: {curve.bound: curve for curve in each.curves} for each in chart.panels}
    assert {label: set(drawn) for label, drawn in found.items()} == {
        "generalization gap": {"loose", "tight", "mean", "shape", "mine", None},
        "excess risk": {"fast", None},
        "test error": {"margin", "holdout", None},
        "subset test error": {"subset", None},
    }
    np.testing.assert_allclose(found["test error"][None].y, 0.1)
    np.testing.assert_allclose(found["subset test error"][None].y, 0.4)
    gap = found["generalization gap"]
    assert (gap["shape"].look.dash, gap["loose"].look.dash) == ("dashed", "solid")
    assert gap["loose"].slope == "slope −0.50"
    np.testing.assert_allclose(chart.panels[0].trivial[1], 1)


def test_bounds_that_an_experiment_lists_are_drawn_even_if_not_featured(tmp_path):
    assert "hidden" in charts(tmp_path, SIZES, bounds=["hidden"])["bounds/n/toy/sgd"].bounds


def test_diverged_runs_are_marked_and_counted(tmp_path):
    found = charts(tmp_path, SIZES, change=diverge)
    for name, label in (("gap/n", "sgd"), ("objective/n", "sgd, test"), ("bounds/n/toy/sgd", "observed")):
        curve = curves(found[name])[label]
        assert list(curve.diverged) == [0, 1, 8, 0]
        assert list(np.isfinite(curve.y)) == [True, True, False, True]
        assert "(9 in all)" in found[name].caption


def test_a_gap_that_is_not_positive_is_flagged(tmp_path):
    chart = charts(tmp_path, SIZES, change=lambda run: {"gap": -0.01} if run["n"] == 1000 else None)["gap/n"]
    assert any("negative" in entry.label for entry in drawing.entries(chart.panels[0]))
    assert "slope −1.00" in curves(chart)["sgd"].slope


def test_gaps_that_are_never_positive_get_a_linear_axis(tmp_path):
    assert not charts(tmp_path, SIZES, change=lambda run: {"gap": -0.01})["gap/n"].panels[0].log_y


def test_the_excess_splits_against_passes_and_the_minimiser_is_level(tmp_path):
    found = charts(tmp_path, {"passes": [0.5, 1, 4]}, models=["decomposed", "exact"])
    whole, optimisation, estimation = found["decomposition"].panels[0].curves
    np.testing.assert_allclose(optimisation.y, [0.2, 0.1, 0.025])
    np.testing.assert_allclose(optimisation.y + estimation.y, whole.y)
    np.testing.assert_allclose(curves(found["objective/passes"])["exact"].y, [1.0125] * 3)


def test_other_swept_keys_get_curves_or_are_held_at_their_last_value(tmp_path):
    found = charts(tmp_path, {"n": [1000, 100], "lambda": [0.1, 0.01, 1], "step": ["paper", "NA"]})
    assert len(found["gap/n"].panels[0].curves) == 6
    chart = found["bounds/lambda/toy/sgd/NA"]
    assert "Held at n = 100." in chart.caption
    np.testing.assert_allclose(curves(chart)["observed"].y, [0.1] * 3)


def test_a_swept_fraction_is_drawn_as_n(tmp_path):
    found = charts(tmp_path, {"fraction": [0.1, 0.5], "lambda": [0.1, 1]})
    assert list(curves(found["bounds/n/toy/sgd"])["observed"].x) == [100, 500]
    np.testing.assert_allclose(curves(found["bounds/lambda/toy/sgd"])["observed"].y, 10 / 500)


def test_with_no_sweep_models_stand_side_by_side(tmp_path):
    found = charts(tmp_path, models=list("abcde"), repeats=1, sampling="split")
    assert [found[name].panels[0].categories for name in ("bounds/toy", "bounds/toy/2")] == [
        list("abc"),
        list("de"),
    ]
    assert [curve.y[0] for curve in found["certificates"].panels[0].curves] == [0.15, 0.1]


def test_brackets_against_c_mark_the_crossing_and_fit_the_growth(tmp_path):
    found = charts(tmp_path, {"c": [4, 16, 256, 4096]}, models=[], train=False, complexity=CLASSES)
    assert set(found) == {"complexity/c", "growth/c", "local", "covers", "convergence"}
    assert found["complexity/c"].panels[0].marks[0].x == pytest.approx(64)  # where √c = 8
    assert found["complexity/c"].panels[0].marks[0].label.lower() == "logarithmic wins from c ≈ 64"
    slopes = {label: curve.slope[:10] for label, curve in curves(found["growth/c"]).items()}
    assert slopes == {"hinge loss": "slope 0.10", "summed loss": "slope 0.50"}


def test_no_crossing_is_marked_outside_the_sweep(tmp_path):
    found = charts(tmp_path, {"c": [4, 16]}, models=[], train=False, complexity=CLASSES[:1])
    assert found["complexity/c"].panels[0].marks == []


def test_local_complexity_shows_its_fixed_point_and_rate(tmp_path):
    levels, points = charts(tmp_path, SIZES, models=[], train=False, complexity=CLASSES[2:3])["local"].panels
    assert levels.marks[0].x == pytest.approx(4 / 1000)
    assert points.curves[-1].slope.startswith("slope −1.00")


def test_classes_that_differ_only_in_radius_get_their_own_panels(tmp_path):
    classes = [{"class": "labelled", "radius": radius} for radius in (1, 3)]
    chart = charts(tmp_path, SIZES, models=[], train=False, complexity=classes)["complexity/n"]
    assert [each.title for each in chart.panels] == [f"toy, labelled, Frobenius, R = {r}" for r in (1, 3)]


def test_a_large_experiment_gets_few_figures_and_says_so(tmp_path):
    found = charts(
        tmp_path, {"n": [10, 20]}, datasets=[f"d{i}" for i in range(26)], repeats=2, laws=["tight"]
    )
    assert sum(name.startswith("bounds") for name in found) == 12
    assert "12 of 26" in found["bounds/n/d0/sgd"].caption
    assert "24 of 26" in found["objective/n/part-1"].caption
    assert max(len(chart.panels) for chart in found.values()) == 6


def test_classes_with_the_same_columns_are_both_drawn(tmp_path):
    chart = charts(tmp_path, SIZES, models=[], train=False, complexity=[{"class": "labelled"}] * 2)[
        "complexity/n"
    ]
    assert [each.title.endswith("no. 2") for each in chart.panels] == [False, True]


def test_a_certificate_whose_runs_all_diverged_is_shown(tmp_path):
    found = charts(tmp_path, models=["a", "b"], change=lambda run: {"diverged": run["model"] == "b"})
    assert list(curves(found["certificates"])["observed"].diverged) == [0, 8]
    assert "(8 in all)" in found["certificates"].caption


def test_what_was_not_observed_is_drawn_only_on_request(tmp_path):
    usual, listed = (
        charts(tmp_path, sampling="split", bounds=names)["bounds/toy"] for names in (None, ["fast"])
    )
    assert "fast" not in usual.bounds
    assert "The excess risk is not observed here" in usual.caption
    assert listed.panels[1].y_label == "excess risk (not observed)"
