"""Which learner an entry under `models:` describes."""

from collections.abc import Mapping
from typing import Any

from boundlab import registry
from boundlab.data.dataset import STRUCTURED_TASKS
from boundlab.errors import InputError, unknown
from boundlab.learners.base import Learner
from boundlab.learners.certificates import priors, sequential, votes  # noqa: F401 (they define certificates)
from boundlab.learners.certificates.wrapper import certified
from boundlab.learners.constrained import ConstrainedLearner
from boundlab.learners.declaration import learner as learner
from boundlab.learners.estimator import EstimatorLearner
from boundlab.learners.structured import StructuredLearner
from boundlab.learners.vector import VectorLearner

#: The keys that choose a learner, or wrap one.
_CHOOSING = ("learner", "estimator", "certificate", "constraint")


def learner_class(entry: Mapping[str, Any], task: str) -> type[Learner]:
    """A key such as `learner` or `estimator` chooses it, and otherwise the task does."""
    chosen: type[Learner]
    if "learner" in entry:
        chosen = _named(str(entry["learner"]))
    elif "estimator" in entry:
        chosen = EstimatorLearner
    elif task in STRUCTURED_TASKS:
        chosen = StructuredLearner
    else:
        chosen = ConstrainedLearner if "constraint" in entry else VectorLearner
    return certified(chosen, entry["certificate"]) if "certificate" in entry else chosen


def learner_from(entry: Mapping[str, Any], task: str) -> Learner:
    return learner_class(entry, task).model_validate(entry)


def check_keys(entry: Mapping[str, Any]) -> None:
    """Refuse a key that this entry takes for no task, before any data is read."""
    known = [key for task in ("multiclass", "sequence") for key in learner_class(entry, task).key_names()]
    if wrong := [key for key in entry if key not in (*known, "learner")]:
        raise InputError(
            f"{wrong[0]}: {unknown('key', str(wrong[0]), list(dict.fromkeys([*known, *_CHOOSING])))}"
        )


def learner_names() -> list[str]:
    """The built-in learners, and then the users'."""
    return list(registry.entries("learner"))


def _named(name: str) -> type[Learner]:
    if found := registry.find("learner", name):
        return found
    hint = "" if registry.own("learner") else "; define it with @boundlab.learner in a plug-in"
    raise InputError(f"learner: {unknown('learner', name, learner_names())}{hint}")
