"""What a reader should know about a cell's data before trusting its verdicts: the rows of caveats.csv."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from boundlab.tables.identity import CellId, Row

#: Copies matter from this share of the rows.
_MANY_COPIES = 0.1
#: A population is small if a sample holds this share of its rows.
_MUCH_OF_THE_POOL = 0.25


def caveat(name: str, sentence: str, *, breaks: bool) -> Row:
    """`breaks` says that an assumption of the bounds visibly fails, and is false where none does."""
    return {"caveat": name, "breaks": breaks, "sentence": sentence}


def data_caveats(cell: CellId, summary: Mapping[str, Any], shifted: bool) -> Iterator[Row]:
    """`summary` is the prepared data's. A population is its own distribution, so nothing in it can break."""
    name, size = cell.dataset, summary["n"]
    if cell.sampling == "population":
        if (seen := -math.expm1(cell.n * math.log1p(-1 / size)) if size > 1 else 1.0) >= _MUCH_OF_THE_POOL:
            sentence = (
                f"A sample of n = {cell.n:,} holds about {seen:.0%} of the {size:,} rows of {name}, and the test "
                "values count those rows too. The audit is valid, but the values would be higher on new data, "
                "which `sampling: split` measures."
            )
            yield caveat("small_pool", sentence, breaks=False)
        return
    if (copies := summary["duplicate_rows"]) >= _MANY_COPIES * size:
        sentence = (
            f"{copies:,} of the {size:,} rows of {name} repeat the input of an earlier row. If they are copies, "
            "the examples are not independent, as every bound assumes."
        )
        yield caveat("copies", sentence, breaks=True)
    if shifted:
        sentence = (
            f"The test file of {name} is shifted: its rows can be told from the training file's. Every bound "
            "assumes that both come from one distribution."
        )
        yield caveat("shifted_test", sentence, breaks=True)
    if settings := " and ".join(f"`{setting}`" for setting in summary["fitted"]):
        sentence = (
            f"Under {settings}, the features of {name} were fitted on more rows than the training sample. "
            "So the examples are not independent, as every bound assumes."
        )
        yield caveat("fitted_features", sentence, breaks=True)
    if settings := " and ".join(f"`{setting}`" for setting in summary["fitted_columns"]):
        sentence = (
            f"The number of features of {name} was taken from all its rows, the held-out ones included ({settings}). "
            "That changes no inner product, but a bound that counts the d features needs them fixed beforehand."
        )
        yield caveat("fitted_columns", sentence, breaks=False)
