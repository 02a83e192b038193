"""Figures as drawn: nothing runs off the page or into a neighbour, whatever the numbers and names."""

import itertools

import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.legend import Legend
from matplotlib.text import Text

from boundlab.report.figures import paper, style
from boundlab.report.figures.chart import Chart, Curve, Look, Panel, points
from boundlab.report.figures.custom import shape
from boundlab.report.figures.spec import FigureSpec
from boundlab.report.figures.style import Theme
from boundlab.report.figures.usual import select
from tests.report.studies import AWKWARD, single
from tests.report.test_figures import CLASSES

pytestmark = pytest.mark.filterwarnings("error")


def off_the_axis(axis):
    """Matplotlib keeps labels for ticks beyond an axis's ends, and does not draw them."""
    low, high = axis.get_view_interval()
    places = axis.get_majorticklocs()
    ticks = axis.get_major_ticks(len(places))
    drawn = [tick for tick, place in zip(ticks, places, strict=True) if low <= place <= high]
    return [tick.label1 for tick in axis.majorTicks if tick not in drawn]


def assert_legible(chart):
    with matplotlib.style.context(["default", paper.theme_of(chart).rc]):
        figure = paper.laid_out(chart)
        FigureCanvasAgg(figure).draw()
        unused = {
            label for ax in figure.axes for axis in (ax.xaxis, ax.yaxis) for label in off_the_axis(axis)
        }
        texts = [x for x in figure.findobj(Text) if x.get_visible() and x.get_text() and x not in unused]
        frames = [ax.get_window_extent() for ax in figure.axes]
        legends = [legend.get_window_extent() for legend in figure.findobj(Legend)]
        boxes = [(text.get_text(), text.get_window_extent().padded(-2)) for text in texts]
    assert min(text.get_fontsize() for text in texts) >= chart.sheet.font_size - 1.6
    for name, box in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), name
    for (first, a), (second, b) in itertools.combinations(boxes, 2):
        assert not a.overlaps(b), (first, second)
    assert min(frame.height for frame in frames) >= 0.55 * figure.dpi
    if chart.sheet.legend == "below":
        assert not any(legend.overlaps(frame) for legend in legends for frame in frames)
    return figure


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"sweep": {"n": [10, 1000]}, "datasets": [AWKWARD[2] * 6], "models": ["W" * 90, "line\nbreak\0"]},
        {"sweep": {"c": [2**k for k in range(2, 14)]}, "models": [], "train": False, "complexity": CLASSES},
        {"sweep": {"n": [10, 20]}, "change": lambda run: {"diverged": True}},
    ],
    ids=["long names", "complexities", "all diverged"],
)
def test_text_stays_on_the_page_and_apart(tmp_path, settings):
    charts = list(select(single(tmp_path, **settings), True).charts.values())
    assert charts
    for chart in charts:
        assert_legible(chart)


@pytest.mark.slow
def test_six_panels_with_their_own_legends_leave_room_for_a_caption_on_a_page(tmp_path):
    def change(run):
        return {"gap": run["n"] ** (-1 / len(run["dataset"]))}

    datasets, models = ["a", "bb", "ccc"], list("defghi")
    found = select(single(tmp_path, {"n": [10, 100, 1000]}, change, datasets=datasets, models=models), True)
    figure = assert_legible(found.charts["e--gap--n"])
    assert len(figure.axes) == len(figure.findobj(Legend)) == 6
    assert figure.get_figheight() <= 7.5


@pytest.mark.parametrize(
    "keys",
    [
        {"width": 1.5, "font_size": 7, "bounds": ["tight"]},
        {
            "width": 3.25,
            "height": 2.2,
            "font": "cm",
            "labels": {"tight": r"$\sqrt{c}/n^2$", "loose": "√c √n"},
        },
        {"width": 5.5, "font": "sans", "font_size": 12, "target": ["gap", "error"], "ratio": True},
        {
            "width": 6.75,
            "target": ["gap", "excess", "error"],
            "slopes": True,
            "note": "A copy of the data. " * 9,
        },
        {"width": 3.25, "height": 4.5, "y": ["objective", "gap"], "legend": "inside", "note": "$x^2$"},
    ],
    ids=["narrow", "maths", "large type", "own legends and a note", "runs"],
)
def test_a_shaped_figure_is_legible_at_its_exact_size(tmp_path, keys):
    chart = shape(single(tmp_path, {"n": [30, 1000]}).results, FigureSpec(**keys)).chart
    figure = assert_legible(chart)
    assert figure.get_figwidth() == keys["width"]
    assert figure.get_figheight() == keys.get("height", figure.get_figheight())


@pytest.mark.parametrize("log", [True, False])
def test_extreme_values_can_be_drawn(log):
    columns = [
        [0, 0, 0],
        [np.inf, 1e300, 1],
        [-1, np.nan, 1e-300],
        [1e-30, 1, 1e30],
        [1, 1 + 1e-12, 1],
        [np.nan] * 3,
    ]
    panels = []
    for y in map(np.array, columns):
        curve = Curve(label="a", points=points([1e-7, 1, 1e7], y, y, y), look=Look(0, 0), band="interval")
        panels.append(Panel(title="t", x_label="x", y_label="y", curves=[curve], log_x=log, log_y=log))
    assert_legible(Chart(name=("a",), title="", caption="", panels=panels))


def test_curves_differ_by_marker_as_well_as_colour():
    styles = [style.line(look) for look in [Look(), *(Look(i, i) for i in range(8))]]
    assert len({style["marker"] for style in styles}) == len(styles)


def test_a_long_name_breaks_between_its_words():
    theme = Theme()
    room = theme.width("regression_x", 8)
    assert theme.fitted("logistic_regression_wide", room, 8, 4).split("\n") == [
        "logistic_",
        "regression_",
        "wide",
    ]
