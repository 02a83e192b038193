"""Figures as drawn: nothing runs off the page or into a neighbour, whatever the numbers and names."""

import itertools

import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from boundlab.report import canvas, selection, theme
from boundlab.report.chart import Chart, Curve, Look, Panel
from boundlab.report.figure_spec import FigureSpec
from boundlab.report.shaped import shape
from tests.report.studies import AWKWARD, single
from tests.report.test_charts import CLASSES

pytestmark = pytest.mark.filterwarnings("error")


def assert_legible(chart):
    with matplotlib.style.context(["default", canvas.lettering_of(chart).rc]):
        figure = canvas.layout(chart)
        FigureCanvasAgg(figure).draw()
        texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
        boxes = [(text.get_text(), text.get_window_extent().padded(-2)) for text in texts]
    assert min(text.get_fontsize() for text in texts) >= chart.sheet.font_size - 1.6
    for name, box in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), name
    for (first, a), (second, b) in itertools.combinations(boxes, 2):
        assert not a.overlaps(b), (first, second)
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
    charts = list(selection.select(single(tmp_path, **settings), True).charts.values())
    assert charts
    for chart in charts:
        assert_legible(chart)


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
    ],
    ids=["narrow", "maths", "large type"],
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
        curve = Curve(label="a", x=np.array([1e-7, 1, 1e7]), y=y, look=Look(0, 0), band=(y, y))
        panels.append(Panel(title="t", x_label="x", y_label="y", curves=[curve], log_x=log, log_y=log))
    assert_legible(Chart(name=("a",), title="", caption="", panels=panels))


def test_curves_differ_by_marker_as_well_as_colour():
    styles = [theme.style(look) for look in [Look(), *(Look(i, i) for i in range(8))]]
    assert len({style["marker"] for style in styles}) == len(styles)
