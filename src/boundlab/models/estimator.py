"""A fitted scikit-learn estimator as a model."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.linear_model._base import LinearClassifierMixin
from sklearn.utils.validation import check_is_fitted

from boundlab.data.dataset import Dataset
from boundlab.errors import InputError
from boundlab.models.model import Linear, Model, as_floats


def from_estimator(estimator: Any, data: Dataset) -> Model:
    """A linear classifier with no intercept is `Linear`, so that the bounds for any weights apply to it."""
    if hasattr(estimator, "__sklearn_tags__"):
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise InputError(f"the {type(estimator).__name__} is not fitted; call its fit first") from None
    model = EstimatorModel(estimator, data)
    plain = isinstance(estimator, LinearClassifierMixin) and not np.any(estimator.intercept_)
    if plain and data.task == "multiclass" and len(estimator.classes_) == data.c:
        return Linear(model.weights[0])
    return model


class EstimatorModel(Model):
    """Scores come from `decision_function`, or else `predict_proba`, or else `predict`. Errors are `predict`'s."""

    def __init__(self, estimator: Any, data: Dataset) -> None:
        self._estimator, self._task, self._c = estimator, data.task, data.c
        self._present = np.arange(data.c)
        if data.task == "multiclass":
            self._present = _class_numbers(getattr(estimator, "classes_", self._present), data.c)
        super().__init__(weights=self._coefficients())

    def scores(self, X: Any) -> np.ndarray:
        estimator = self._estimator
        if self._task == "regression":
            return as_floats(estimator.predict(X)).astype(np.float64).reshape(X.shape[0], -1)
        pairwise = any(
            key.endswith("decision_function_shape") and value == "ovo"
            for key, value in getattr(estimator, "get_params", dict)().items()
        )
        if hasattr(estimator, "decision_function") and not pairwise and len(self._present) > 1:
            found = self._per_class(as_floats(estimator.decision_function(X)).reshape(X.shape[0], -1).T).T
            return self._widened(found, found.min(axis=1, keepdims=True) - 1)
        if not hasattr(estimator, "predict_proba") or (
            len(self._present) == 1 and self._task == "multiclass"
        ):
            return self._predicted(X)
        chances = estimator.predict_proba(X)
        if self._task == "multiclass":
            return self._widened(as_floats(chances), 0.0)
        if isinstance(chances, list):  # a table for each label, with one column if the sample shows one value
            tables = zip(chances, estimator.classes_, strict=True)
            chances = np.column_stack([table @ (np.asarray(values) == 1) for table, values in tables])
        return as_floats(chances) - 0.5

    def answers(self, X: Any) -> np.ndarray | None:
        return None if self._task == "regression" else self._predicted(X)

    def _predicted(self, X: Any) -> np.ndarray:
        predicted = self._estimator.predict(X)
        if self._task == "multilabel":
            return as_floats(predicted).reshape(X.shape[0], -1) - 0.5
        return (_class_numbers(predicted, self._c)[:, None] == np.arange(self._c)).astype(np.float64)

    def _per_class(self, rows: np.ndarray) -> np.ndarray:
        """Two classes have one row, their difference. Half of it goes to each, which keeps every margin."""
        return np.vstack([-rows, rows]) / 2 if self._task == "multiclass" and len(rows) == 1 else rows

    def _widened(self, columns: np.ndarray, absent: Any) -> np.ndarray:
        """An estimator has no column for a class that its sample lacks."""
        scores = np.zeros((len(columns), self._c)) + absent
        scores[:, self._present] = columns
        return scores

    def _coefficients(self) -> list[np.ndarray] | None:
        if layers := getattr(self._estimator, "coefs_", None):
            return [layer.T for layer in layers]
        if not hasattr(self._estimator, "coef_"):
            return None
        rows = self._per_class(np.atleast_2d(as_floats(self._estimator.coef_)))
        return [self._widened(rows.T, 0.0).T] if len(rows) == len(self._present) else None


def _class_numbers(labels: Any, c: int) -> np.ndarray:
    labels = np.asarray(labels).reshape(-1)
    if labels.dtype.kind not in "iufb" or not np.isin(labels, np.arange(c)).all():
        raise InputError(
            f"the estimator must predict the classes 0 to {c - 1}, as in train.y; is it a classifier?"
        )
    return labels.astype(np.intp)
