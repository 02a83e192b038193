"""Panels as matplotlib's SVG, inside the page: in the page's type and colours, and with each bound named."""

import io
import re
from collections.abc import Sequence
from itertools import count
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from boundlab.report import formatting as fmt
from boundlab.report.figures import draw, style
from boundlab.report.figures.chart import Panel
from boundlab.report.figures.style import Theme

_THEME = Theme("sans", 11, grid=True)
#: In inches. The browser scales a panel to its room and chooses its font, so it needs no more layout than this.
_WIDTH, _HEIGHT, _LEFT, _EDGE = 3.9, 2.25, 0.58, 0.12
#: In points.
_KEY = (20, 10)
#: The page's style sheet has a light and a dark value for each.
_COLOURS = {style.INK: "ink", style.GREY: "grey", style.RULE: "rule", style.PAPER: "paper"}
_COLOURS |= {style.VACUOUS: "shade", style.ALARM: "alarm"}
_CURSOR = "cursor at "


class Pictures:
    """The pictures of one page, whose ids must all differ."""

    def __init__(self) -> None:
        self._numbers = count()
        self._keys: list[dict[str, Any]] = []

    def panel(self, panel: Panel, cursors: Sequence[float] = ()) -> Markup:
        """The axes and the curves. The page writes the labels, and shows one of the `cursors` at a time."""
        wide = _WIDTH - _LEFT - _EDGE
        lines = max((len(name.splitlines()) for name in draw.categories(panel, _THEME, wide)), default=1)
        under = 0.06 + lines * _THEME.leading
        with matplotlib.style.context(["default", _THEME.rc, {"axes.spines.left": False}]):
            height = under + _HEIGHT + _EDGE / 2
            figure = Figure((_WIDTH, height))
            ax = figure.add_axes((_LEFT / _WIDTH, under / height, wide / _WIDTH, _HEIGHT / height))
            draw.draw(ax, panel, _THEME, wide)
            ax.set(xlabel="", ylabel="")
            ax.tick_params(colors=style.GREY)
            for i, x in enumerate(cursors):
                ax.axvline(x, color=style.INK, alpha=0.07, linewidth=13, zorder=1, gid=f"{_CURSOR}{i}")
            root = self._element(figure)
        self._name_the_curves(root, panel)
        return _markup(root)

    def key(self, line: dict[str, Any]) -> Markup:
        """A sample of a curve, for a legend or a table. `keys` draws them all at once."""
        if line not in self._keys:
            self._keys.append(line)
        tag = '<svg class="key" viewBox="0 0 {} {}" aria-hidden="true"><use href="#key-{}"/></svg>'
        return Markup(tag).format(*_KEY, self._keys.index(line))

    def keys(self) -> Markup:
        with matplotlib.style.context(["default", _THEME.rc]):
            figure = Figure((_KEY[0] / 72, _KEY[1] / 72))
            for i, line in enumerate(self._keys):
                figure.add_artist(Line2D([0, 0.5, 1], [0.5] * 3, markevery=[1], gid=f"key-{i}", **line))
            return _markup(self._element(figure))

    def _element(self, figure: Figure) -> ElementTree.Element:
        text = io.StringIO()
        with matplotlib.rc_context({"svg.hashsalt": str(next(self._numbers))}):
            figure.savefig(text, format="svg", transparent=True, metadata={"Date": None})
        root = ElementTree.fromstring(text.getvalue())
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {
                key.rpartition("}")[2]: " ".join(x.split()) for key, x in element.attrib.items()
            }
            element.tail = None
            if element.tag not in ("text", "tspan"):
                element.text = None
            if "style" in element.attrib:
                element.set("style", _in_page_style(element.attrib["style"]))
        # The rest is metadata and a style sheet, which would apply to the whole page.
        root[:] = [child for child in root if child.tag == "g" or child.find("clipPath") is not None]
        root.attrib = {"viewBox": root.attrib["viewBox"]}
        for group in root.iter("g"):
            if not group.get("id", "").startswith("key-") and (name := group.attrib.pop("id", None)):
                group.set("data-name", name)
        return root

    def _name_the_curves(self, root: ElementTree.Element, panel: Panel) -> None:
        curves = {curve.bound: curve for curve in panel.curves if curve.bound}
        for group in root.iter("g"):
            name = group.attrib.pop("data-name", "")
            if name.startswith(_CURSOR):
                group.set("data-cursor", name.removeprefix(_CURSOR))
            elif name in curves:
                group.attrib |= {"id": f"curve-{next(self._numbers)}-{name}", "data-bound": name}
                values = fmt.span(curves[name].points["y"].dropna())
                ElementTree.SubElement(group, "title").text = f"{curves[name].label}: {values}"


def _in_page_style(css: str) -> str:
    def colour(found: re.Match[str]) -> str:
        if found[0] in _COLOURS:
            return f"var(--{_COLOURS[found[0]]})"
        return f"color-mix(in oklab, {found[0]}, white var(--lighten))"

    return re.sub("#[0-9a-f]{6}", colour, re.sub("font[a-z-]*: [^;]*;? ?", "", css))


def _markup(root: ElementTree.Element) -> Markup:
    return Markup(ElementTree.tostring(root, encoding="unicode"))
