"""Results of format 1, as today's code reads them. The files stay as they are."""

from typing import Any

import pandas as pd

from boundlab.tables.schema import CLASS, SERIES

#: The tables that it did not have.
ABSENT = ("values", "caveats", "prediction")
#: Columns that today's code computes in another way from the same runs, as it does all of `audit` and `ranking`.
REDEFINED = {"bounds": ("trivial", "vacuous", "violations")}


def provenance(stored: dict[str, Any]) -> dict[str, Any]:
    """Every swept key was its own column."""
    swept = {
        name: {key: {"fraction": "n", "params.c": "c"}.get(key, key) for key in experiment["sweep"]}
        for name, experiment in stored["config"]["experiments"].items()
    }
    return {"swept": swept} | stored


def table(name: str, stored: pd.DataFrame) -> pd.DataFrame:
    """Every number stays. Only the conclusions that today's rules would not draw are withdrawn."""
    if name == "audit":
        exact = stored["test"] != "mean"
        verdict = stored["verdict"].mask(~exact & (stored["verdict"] == "refuted"), "suspect")
        return stored.assign(exact=exact, verdict=verdict, p_approximate=stored["p_adjusted"].mask(exact))
    if name == "ranking":
        return _ranked_apart(stored)
    return stored


def _ranked_apart(ranking: pd.DataFrame) -> pd.DataFrame:
    """Bounds in expectation were ranked with the others, and ties and vacuous bounds had a rank."""
    contest = ranking.groupby([*SERIES, *CLASS, "target", "metric", "holds"], dropna=False).ngroup()
    ranked, vacuous = ranking["rank"].notna(), ranking["vacuous_share"] == 1
    places = ranking["rank"].mask(vacuous).groupby(contest).rank(method="min")
    tied = places.notna() & pd.concat([contest, places], axis=1).duplicated(keep=False)
    reason = ranking["unranked"].mask(tied, "tied").mask(vacuous, "vacuous")
    rivals = ranked.groupby(contest).transform("sum").where(ranked) - 1
    return ranking.assign(rank=places.mask(tied), unranked=reason, rivals=rivals)
