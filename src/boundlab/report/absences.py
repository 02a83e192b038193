"""Why a bound gave no number in an experiment."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from boundlab.report import tabulation, words
from boundlab.report.experiment import Experiment
from boundlab.report.tabulation import Field, Table

UNLISTED = "the experiment's `bounds` does not list it"


def absences(experiment: Experiment) -> list[dict[str, str]]:
    """A bound, a reason, and the models or data sets for which it is the reason: blank for all of them."""
    rows, results = experiment.rows("bounds"), experiment.results
    cell = list(dict.fromkeys(["dataset", "model", "n", "c", *experiment.sweep]))
    sizes = rows.groupby("bound").size()
    found = []
    for (name, reason), group in rows[rows["value"].isna()].groupby(["bound", "skipped"], sort=False):
        where = "" if len(group) == sizes[name] else _where(group, rows[rows["bound"] == name], cell)
        found.append({"bound": name, "reason": reason, "where": where})
    datasets = experiment.settings.get("datasets") or ()
    for name, reason, some in _never_asked(experiment, rows):
        found.append(
            {"bound": name, "reason": reason, "where": words.listed(some) * (len(some) < len(datasets))}
        )
    return sorted(
        found, key=lambda row: (results.declared[row["bound"]]["built_in"], row["bound"] not in sizes)
    )


def _where(declined: pd.DataFrame, rows: pd.DataFrame, cell: list[str]) -> str:
    """The one key whose values pick out these rows, if there is such a key."""
    for key in cell:
        values = declined[key].dropna().unique()
        if rows[key].isin(values).sum() == len(declined):
            return words.listed(words.settings([(key, value)]) for value in values)
    return words.part(len(declined), len(rows), "setting")


def _never_asked(experiment: Experiment, rows: pd.DataFrame) -> Iterator[tuple[str, str, list[str]]]:
    """Bounds that have no row for some data sets, each with the reason and those data sets."""
    present = set(zip(rows["bound"], rows["dataset"], strict=True))
    trains = not experiment.rows("runs").empty
    for name, bound in experiment.results.declared.items():
        reasons = defaultdict(list)
        for dataset, about in experiment.results.datasets.items():
            if dataset in experiment.settings["datasets"] and (name, dataset) not in present:
                reasons[_reason(experiment, bound, about["summary"]["task"], trains)].append(dataset)
        yield from ((name, reason, datasets) for reason, datasets in reasons.items())


def _reason(experiment: Experiment, bound: Mapping[str, Any], task: str, trains: bool) -> str:
    listed = experiment.settings.get("bounds")
    if listed and {bound["name"], *bound["aliases"]}.isdisjoint(listed):
        return UNLISTED
    if bound["target"] == "complexity":
        classes = words.listed(name.replace("_", " ") for name in bound["classes"])
        return f"needs `complexity` to measure a class of functions that it speaks of: {classes}"
    if task not in bound["tasks"]:
        return f"speaks of {words.listed(bound['tasks'])} tasks, and this task is {task}"
    if not trains:
        return "needs a trained model"
    return (
        "needs more training, so it runs only where `bounds` lists it"
        if bound["on_request"]
        else "was not computed"
    )


def table(experiment: Experiment, found: list[dict[str, str]], entries: Mapping[str, Any]) -> Table | None:
    """Bounds that have one of the page's `entries` link to it."""
    declared = experiment.results.declared
    columns = {
        "bound": lambda row: Field(
            declared[row["bound"]]["label"], bound=row["bound"] if row["bound"] in entries else None
        ),
        "on the": lambda row: Field(declared[row["bound"]]["target"]),
        "why not": tabulation.exact("reason"),
        "where": tabulation.exact("where"),
    }
    rows = [row for row in found if row["reason"] != UNLISTED or row["bound"] in entries]
    caption = "A bound gives a reason in place of a number where one of its assumptions fails."
    title = "Bounds that gave no number, and why"
    return tabulation.tabulated(
        (experiment.name, "skipped"), title, caption, pd.DataFrame(rows), columns, len(rows)
    )
