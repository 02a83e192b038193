"""Where a cell's data visibly breaks an assumption, so that claims give no number: the rows of caveats.csv."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from boundlab.analysis.copies import chance_explains_repeats
from boundlab.analysis.shift import is_shifted
from boundlab.bounds.declaration import CLAIMS
from boundlab.bounds.outcomes import Declared, Outcomes, Remarks
from boundlab.data.dataset import Dataset
from boundlab.tables.identity import CellId, Row

#: The designs that draw from the data file as a population. It is its own distribution, so nothing in it can break.
POPULATION_DESIGNS = ("population", "supersample")
#: A population is small if a sample holds this share of its rows.
_MUCH_OF_THE_POOL = 0.25
_FIXED_MAPS = (
    "use a setting that fits nothing, such as `scale: unit`, `missing: zero` or `kernel.map: random`, "
    "or `sampling: population`"
)


class Caveat(NamedTuple):
    name: str
    sentence: str
    reason: str | None = None
    """If an assumption fails: why a claim that makes it gives no number, and what would repair it."""

    @property
    def row(self) -> Row:
        return {"caveat": self.name, "breaks": self.reason is not None, "sentence": self.sentence}


class DataChecks:
    """The caveats on one prepared data set. It is opened only if its summary does not settle them."""

    def __init__(self, summary: Mapping[str, Any], open_data: Callable[[], Dataset]) -> None:
        self._summary, self._open = summary, open_data

    def caveats(self, cell: CellId) -> list[Caveat]:
        found = self._of_population(cell) if cell.sampling in POPULATION_DESIGNS else self._of_sample(cell)
        return list(found)

    def _of_population(self, cell: CellId) -> Iterator[Caveat]:
        size = self._summary["n"]
        if (seen := -math.expm1(cell.n * math.log1p(-1 / size)) if size > 1 else 1.0) >= _MUCH_OF_THE_POOL:
            yield Caveat(
                "small_pool",
                f"A sample of n = {cell.n:,} holds about {seen:.0%} of the {size:,} rows of {cell.dataset}, and the "
                "test values count those rows too. The audit is valid, but the values would be higher on new data, "
                "which `sampling: split` measures.",
            )

    def _of_sample(self, cell: CellId) -> Iterator[Caveat]:
        name, summary = cell.dataset, self._summary
        if self._may_hold_copies:
            repair = "give the data set `duplicates: drop` if they are copies, or `duplicates: chance` if not"
            yield Caveat(
                "copies",
                f"{summary['duplicate_rows']:,} of the {summary['n']:,} rows of {name} repeat the input of an earlier "
                f"row. Copies are not independent, so bounds that assume independence give no number; {repair}.",
                f"needs independent examples, and some rows repeat; {repair}",
            )
        if cell.sampling == "given" and self._is_shifted:
            yield Caveat(
                "shifted_test",
                f"The test file of {name} is shifted: its rows can be told from the training file's. Bounds that "
                "assume one distribution for both give no number.",
                "needs training and test data from one distribution, and the test file is shifted",
            )
        if settings := " and ".join(f"`{setting}`" for setting in summary["fitted"]):
            yield Caveat(
                "fitted_features",
                f"Under {settings}, the features of {name} are fitted to each training sample. Bounds that need a "
                f"fixed feature map give no number; {_FIXED_MAPS}.",
                f"needs a feature map that is fixed beforehand, and under {settings} it is fitted; {_FIXED_MAPS}",
            )
        if settings := " and ".join(f"`{setting}`" for setting in summary["fitted_columns"]):
            yield Caveat(
                "fitted_columns",
                f"The number of features of {name} is taken from the data ({settings}). "
                "That changes no inner product, but bounds that read d give no number.",
                f"needs d to be fixed beforehand, and it is taken from the data ({settings})",
            )

    @cached_property
    def _may_hold_copies(self) -> bool:
        if not self._summary["duplicate_rows"] or self._summary.get("duplicates") in ("chance", "drop"):
            return False
        return not chance_explains_repeats(self._open())

    @cached_property
    def _is_shifted(self) -> bool:
        return is_shifted(self._open())


def relevant(caveats: Sequence[Caveat], parts: Sequence[Outcomes]) -> list[Caveat]:
    """Any table with a column of words has `fitted_columns`, which is worth a word only if some claim read d."""
    read_d = any(_assumes(part.declared, each, "fitted_columns") for part in parts for each in part.remarks)
    return [caveat for caveat in caveats if caveat.name != "fitted_columns" or read_d]


def withheld(outcomes: Outcomes, caveats: Sequence[Caveat]) -> Outcomes:
    """The outcomes, with a reason in place of each number whose claim rests on an assumption that fails."""

    def unless_broken(remarks: Remarks) -> Remarks:
        for caveat in caveats:
            if caveat.reason is not None and _assumes(outcomes.declared, remarks, caveat.name):
                return Remarks(declined=caveat.reason)
        return remarks

    return replace(outcomes, remarks=tuple(map(unless_broken, outcomes.remarks)))


def _assumes(declared: Declared, remarks: Remarks, caveat: str) -> bool:
    """A claim about the optimisation error speaks of the training sample alone, however that was drawn."""
    if not remarks.spoke or declared.status not in CLAIMS or declared.target == "optimisation":
        return False
    return caveat not in declared.allows and (caveat != "fitted_columns" or remarks.basis.read_d)
