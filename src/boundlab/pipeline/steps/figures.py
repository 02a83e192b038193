"""Draw the study's usual figures from the tables, or the one that an entry of `figures:` describes."""

from pathlib import Path
from typing import Any

import pandas as pd

from boundlab.pipeline.steps.tables import MEANS
from boundlab.report.build import draw_shaped, draw_usual
from boundlab.report.frames import ResultsView


def run(
    folder: Path, tables: str, full: bool = False, name: str = "", spec: dict[str, Any] | None = None
) -> None:
    results = view_of(tables)
    if spec is None:
        draw_usual(results, folder, full)
    else:
        draw_shaped(results, folder, name, spec)


def view_of(tables: str) -> ResultsView:
    """The output of a `tables` job."""
    return ResultsView.read(Path(tables), pd.read_pickle(Path(tables, MEANS)))
