"""Any scikit-learn estimator or pipeline as a learner, from its dotted path and its parameters."""

import inspect
import pkgutil
from typing import Any

import numpy as np
from pydantic import Field
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags

from boundlab.data.dataset import Shape
from boundlab.errors import InputError, unknown
from boundlab.learners.function import ForeignLearner
from boundlab.learners.registry import learner
from boundlab.models.train import Train


@learner(name="estimator")
class EstimatorLearner(ForeignLearner):
    """docs/learners.md describes the keys."""

    estimator: str
    params: dict[str, Any] = Field(default_factory=dict)

    def fit(self, train: Train, rng: np.random.Generator) -> Any:
        estimator = self.built()
        y = train.y.toarray().astype(int) if sparse.issparse(train.y) else train.y
        y = y[:, 0] if y.shape[1:] == (1,) else y
        try:
            return estimator.fit(train.X, y)
        except Exception as error:
            if (
                train.task == "multiclass" and len(np.unique(y)) == 1
            ):  # most classifiers refuse a single class
                return DummyClassifier().fit(train.X, y)
            raise InputError(
                f"{self.estimator} could not be fitted: {type(error).__name__}: {error}"
            ) from error

    def built(self) -> Any:
        """A new, unfitted estimator. Those with no `random_state` of their own draw from the seeded global one."""
        return _built({"estimator": self.estimator, "params": self.params}, "", ("fit",))

    @property
    def origin(self) -> str:
        return self.estimator

    @property
    def uses(self) -> list[tuple[str, str]]:
        return [("estimator", path) for path in _paths(self.entry)]

    def check(self, shape: Shape) -> None:
        estimator = self.built()
        if not hasattr(estimator, "predict"):
            raise InputError(
                f"estimator: {self.estimator} has no predict, so it is no classifier or regressor"
            )
        if not hasattr(estimator, "__sklearn_tags__"):
            return
        tags, wanted = get_tags(estimator), "regressor" if shape.task == "regression" else "classifier"
        if tags.estimator_type not in (wanted, None):
            raise InputError(
                f"estimator: {shape.task} data needs a {wanted}, and {self.estimator} is not one"
            )
        several = tags.target_tags.multi_output or getattr(tags.classifier_tags, "multi_label", False)
        if shape.task != "multiclass" and shape.c > 1 and not several and not _paths(self.params):
            wrapper = f"sklearn.multioutput.MultiOutput{wanted.title()}"
            raise InputError(f"estimator: {self.estimator} predicts one output; put it inside {wrapper}")
        if shape.sparse and not tags.input_tags.sparse and not _paths(self.params):
            raise InputError(f"estimator: {self.estimator} takes no sparse features, and this data has them")

    @classmethod
    def sweepable(cls, entry: dict[str, Any]) -> list[str]:
        """Each parameter, nested ones as in `svm__C`, bare or after `params.`."""
        own: dict[str, Any] = {key: entry[key] for key in ("estimator", "params") if key in entry}
        names = list(_built(own, "", ("fit",)).get_params())
        return [*super().sweepable(entry), *names, *(f"params.{name}" for name in names)]

    @classmethod
    def swept(cls, entry: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
        own = {key: value for key, value in values.items() if key in cls.key_names()}
        inner = {key.removeprefix("params."): value for key, value in values.items() if key not in own}
        return entry | own | ({"params": entry.get("params", {}) | inner} if inner else {})


def _is_entry(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("estimator"), str)
        and set(value) <= {"estimator", "params"}
    )


def _paths(value: Any) -> list[str]:
    """The dotted paths of all estimators in a value, at any depth."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    own = [value["estimator"]] if isinstance(value, dict) and isinstance(value.get("estimator"), str) else []
    return own + [path for each in inner for path in _paths(each)]


def _built(entry: dict[str, Any], where: str, methods: tuple[str, ...]) -> Any:
    """Nothing is called unless the path names a class with one of these methods."""
    path, params = entry["estimator"], entry.get("params") or {}
    try:
        kind = pkgutil.resolve_name(str(path))
    except (ImportError, AttributeError, ValueError) as error:
        example = "write its whole path, such as sklearn.ensemble.RandomForestClassifier"
        raise InputError(f"{where}estimator: cannot import {path} ({error}); {example}") from None
    usable = isinstance(kind, type) and any(hasattr(kind, method) for method in methods)
    if not (usable and (hasattr(kind, "get_params") or hasattr(kind, "get_n_splits"))):
        raise InputError(f"{where}estimator: {path} is not a scikit-learn estimator class")
    if not isinstance(params, dict):
        raise InputError(f"{where}params: should give each parameter by name")
    signature = inspect.signature(kind).parameters
    open_ended = any(each.kind is each.VAR_KEYWORD for each in signature.values())
    if wrong := [key for key in params if "__" not in key and key not in signature and not open_ended]:
        raise InputError(f"{where}params.{wrong[0]}: {unknown('parameter', wrong[0], list(signature))}")
    values = {key: _value(value, f"{where}params.{key}.") for key, value in params.items()}
    try:
        estimator = kind(**{key: value for key, value in values.items() if "__" not in key})
        if nested := {key: value for key, value in values.items() if "__" in key}:
            estimator.set_params(**nested)
        for part in [estimator, *getattr(estimator, "get_params", dict)().values()]:
            _check_parameters(part)
    except (TypeError, ValueError) as error:
        raise InputError(f"{where}params: {error}") from None
    return estimator


def _value(value: Any, where: str) -> Any:
    if _is_entry(value):
        return _built(value, where, ("fit", "get_n_splits", "diag"))  # estimators, splitters and kernels
    if isinstance(value, list):
        items = [_value(item, where) for item in value]
        named = len(items) > 1 and isinstance(items[0], str) and _is_entry(value[1])  # a pipeline's step
        return tuple(items) if named else items
    return value


def _check_parameters(estimator: Any) -> None:
    """scikit-learn checks parameters only at `fit`. YAML has no tuples, so a list is one where it must be."""
    for key, allowed in getattr(estimator, "_parameter_constraints", {}).items():
        value = getattr(estimator, key, None)
        if isinstance(value, list) and isinstance(allowed, list) and tuple in allowed and list not in allowed:
            setattr(estimator, key, tuple(value))
    if hasattr(estimator, "_parameter_constraints") and not isinstance(estimator, type):
        estimator._validate_params()
