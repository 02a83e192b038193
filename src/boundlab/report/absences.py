"""Why a bound gave no number in an experiment."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from boundlab.report import formatting as fmt
from boundlab.report.frames import Experiment, records

UNLISTED = "the experiment's `bounds` does not list it"


def absences(experiment: Experiment) -> list[dict[str, str]]:
    """A bound, a reason, and the models or data sets for which it is the reason: blank for all of them."""
    rows = experiment.rows("bounds")
    cell = list(dict.fromkeys(["dataset", "model", "n", "c", *experiment.sweep]))
    of_bound, declined = defaultdict(list), defaultdict(list)
    for row in records(rows[[*cell, "bound", "value", "skipped"]]):
        of_bound[row["bound"]].append(row)
        if fmt.is_blank(row["value"]) and not fmt.is_blank(row["skipped"]):
            declined[row["bound"], row["skipped"]].append(row)
    found = [
        {"bound": name, "reason": reason, "where": _where(some, of_bound[name], cell)}
        for (name, reason), some in declined.items()
    ]
    for name, reason, datasets in _never_asked(experiment, rows):
        where = fmt.listed(datasets) if len(datasets) < len(experiment.settings["datasets"]) else ""
        found.append({"bound": name, "reason": reason, "where": where})
    declared = experiment.results.declared
    return sorted(found, key=lambda row: (declared[row["bound"]]["built_in"], row["bound"] not in of_bound))


def _where(declined: list[dict[str, Any]], rows: list[dict[str, Any]], cell: list[str]) -> str:
    """The one key whose values pick out these rows, if there is such a key."""
    if len(declined) == len(rows):
        return ""
    for key in cell:
        values = dict.fromkeys(row[key] for row in declined if not fmt.is_blank(row[key]))
        if sum(row[key] in values for row in rows) == len(declined):
            return fmt.listed(fmt.settings([(key, value)]) for value in values)
    return fmt.part(len(declined), len(rows), "setting")


def _never_asked(experiment: Experiment, rows: pd.DataFrame) -> Iterator[tuple[str, str, list[str]]]:
    """Bounds that have no row for some data sets, each with the reason and those data sets."""
    present = set(zip(rows["bound"], rows["dataset"], strict=True))
    for name, bound in experiment.results.declared.items():
        reasons = defaultdict(list)
        for dataset, about in experiment.results.datasets.items():
            if dataset in experiment.settings["datasets"] and (name, dataset) not in present:
                reasons[_reason(experiment, bound, about["summary"]["task"])].append(dataset)
        yield from ((name, reason, datasets) for reason, datasets in reasons.items())


def _reason(experiment: Experiment, bound: Mapping[str, Any], task: str) -> str:
    if not experiment.lists(bound):
        return UNLISTED
    if bound["target"] == "complexity":
        classes = fmt.listed(name.replace("_", " ") for name in bound["classes"] or ())
        return "needs `complexity` to measure a class of functions" + (
            f" that it speaks of: {classes}" if classes else ""
        )
    if task not in bound["tasks"]:
        return f"speaks of {fmt.listed(bound['tasks'])} tasks, and this task is {task}"
    if experiment.means.empty:
        return "needs a trained model"
    if bound["over"] == "supersample" and experiment.unit != "supersample":
        return "needs `sampling: supersample`"
    if bound["on_request"]:
        return "is costly, so it runs only where `bounds` lists it"
    return (
        f"speaks of the learner {fmt.listed(bound['learners'])} only"
        if bound["learners"]
        else "was not computed"
    )
