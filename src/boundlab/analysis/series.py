"""Which rows of bounds.csv belong together."""

import pandas as pd

from boundlab.tables.schema import CLASS, SERIES

#: Cells that agree in these columns make one series: one model, or one class of functions, along a sweep.
SERIES_COLUMNS = (*SERIES, *CLASS)


def series_numbers(bounds: pd.DataFrame, *further: str) -> pd.Series:
    """For each row, a number that it shares with the rows of its series that agree in `further` columns."""
    return bounds.groupby([*SERIES_COLUMNS, *further], dropna=False, sort=False).ngroup()
