"""The fitted attributes that a script may assign, as in scikit-learn, to change the model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nnstat._errors import InputError
from nnstat._estimators.base import TableEstimator, fitted, keep
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model


def _assignable(
    name: str,
    meaning: str,
    read: Callable[[Model], np.ndarray],
    write: Callable[[Model, Any], Model],
) -> Any:
    """A value that is assigned before any fit is kept aside, and has no effect."""

    def get(estimator: TableEstimator) -> np.ndarray:
        return vars(estimator)[name] if name in vars(estimator) else read(fitted(estimator))

    def assign(estimator: TableEstimator, values: Any) -> None:
        if not estimator.__sklearn_is_fitted__():
            estimator.__dict__[name] = values
            return
        model = fitted(estimator)
        wanted = read(model).shape
        values = np.broadcast_to(values, wanted) if np.ndim(values) == 0 else np.asarray(values)
        if values.shape != wanted:
            raise InputError(f"The new {name} has shape {values.shape}, but it must have {wanted}.")
        keep(estimator, write(model, values))

    return property(get, assign, doc=meaning)


def _with_planes(model: Model, **arrays: Any) -> Model:
    arrays = {name: np.require(values, float, ["C", "W"]) for name, values in arrays.items()}
    return replace(model, predictor=replace(model.predictor_as(PlanePredictor), **arrays))


CLASS_LABELS = _assignable(
    "classes_",
    "The classes, in the order of the columns of probabilities and decision values.",
    lambda model: model.targets.classes,
    lambda model, values: replace(model, targets=replace(model.targets, classes=values)),
)
PLANE_WEIGHTS = _assignable(
    "coef_",
    "The weights: one plane for two classes, and otherwise one for each class.",
    lambda model: model.predictor_as(PlanePredictor).coef,
    lambda model, values: _with_planes(model, coef=values),
)
PLANE_INTERCEPTS = _assignable(
    "intercept_",
    "The constant of each plane.",
    lambda model: model.predictor_as(PlanePredictor).intercept,
    lambda model, values: _with_planes(model, intercept=values),
)
