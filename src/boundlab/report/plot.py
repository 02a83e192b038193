"""One comparison on matplotlib axes that belong to the caller."""

from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from pydantic import ValidationError

from boundlab.errors import InputError, first_problem
from boundlab.report import drawing, legend
from boundlab.report.figure_spec import FigureSpec
from boundlab.report.lettering import Lettering
from boundlab.report.results_view import ResultsView
from boundlab.report.shaped import shape


def plot(
    results: ResultsView, target: str | None = None, x: str | None = None, ax: Axes | None = None, **keys: Any
) -> Axes:
    """Draw bounds against what they bound, and return the axes.

    `keys` are those of an entry of `figures:`. If they leave several data sets or models, the first that has one of
    the user's bounds is drawn, and the title names it. `dataset=` and `model=` are short for `where`.
    """
    where = {key: keys.pop(key) for key in ("dataset", "model") if key in keys} | keys.pop("where", {})
    try:
        spec = FigureSpec.model_validate(keys | {"target": target, "x": x, "where": where})
    except ValidationError as error:
        raise InputError(first_problem(error, lambda _: FigureSpec.model_fields)) from None
    if spec.experiment is None:
        experiments = results.config["experiments"]
        sweeping = (name for name, each in experiments.items() if x in each["sweep"])
        spec = spec.model_copy(update={"experiment": next(sweeping, None)})
    shaped = shape(results, spec)
    if not shaped.comparisons:
        raise InputError(f"{shaped.spec.experiment} has no bound or observation for {shaped.spec.target}")
    panel = shaped.chart.panels[next((i for i, each in enumerate(shaped.comparisons) if each.has_own), 0)]
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    letters = Lettering("sans", rcParams["font.size"])
    drawing.draw(letters, ax, panel, ax.bbox.width / ax.figure.dpi)
    for write, text in (
        (ax.set_title, panel.title),
        (ax.set_xlabel, panel.x_label),
        (ax.set_ylabel, panel.y_label),
    ):
        write(text, **letters.keywords(text))
    if spec.legend:
        legend.inside(letters, ax, drawing.entries(panel), fontsize="small")
    return ax
