"""The fitted attributes that a script may assign, as in scikit-learn, and their effect."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_is_fitted

from nnstat._errors import InputError
from nnstat._estimators.encoder import encoding_of
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model

_passed: WeakKeyDictionary[Model, tuple[Any, ...]] = WeakKeyDictionary()
"""For a kept record, the encoding and the shapes with which its edits last passed the check."""


def sparsify(self: Any) -> Any:
    """Hold `coef_` as a sparse matrix. Predictions stay as they are."""
    check_is_fitted(self)
    self.coef_ = scipy.sparse.csr_matrix(self.coef_)
    return self


def densify(self: Any) -> Any:
    """Hold `coef_` as an array, as a fit does."""
    self.coef_ = sparsify(self).coef_.toarray()
    return self


def assignable_attributes(model: Model) -> dict[str, Any]:
    """But for `encoder_`, which is an estimator."""
    attributes = {"classes_": model.targets.classes} if model.targets.classifies else {}
    if isinstance(planes := model.predictor, PlanePredictor):
        coef = planes.coef if model.targets.classifies else planes.coef[0]
        attributes |= {"coef_": coef, "intercept_": planes.intercept}
    return attributes


def with_edits(model: Model, state: dict[str, Any]) -> Model:
    """The record itself, unless `state` has other attributes than it gave."""
    targets, planes = model.targets, model.predictor
    if "encoder_" in state and (encoding := encoding_of(state["encoder_"])) is not model.encoding:
        model = replace(model, encoding=encoding)
    if targets.classifies and state.get("classes_", targets.classes) is not targets.classes:
        model = replace(model, targets=replace(targets, classes=np.asarray(state["classes_"])))
    if not isinstance(planes, PlanePredictor):
        return model
    coef, intercept = state.get("coef_", planes.coef), state.get("intercept_", planes.intercept)
    if coef is planes.coef and intercept is planes.intercept:
        return model
    coef = coef.toarray() if scipy.sparse.issparse(coef) else coef
    coef, intercept = np.asarray(coef, float, order="C"), np.array(intercept, float, ndmin=1)
    coef = coef if targets.classifies else np.atleast_2d(coef)
    intercept = intercept.repeat(len(coef)) if intercept.size == 1 else intercept
    return replace(model, predictor=replace(planes, coef=coef, intercept=intercept))


def check_edits(edited: Model, kept: Model) -> None:
    """Compiled loops take shapes on trust. Values may change without another check."""
    parts = edited.targets.classes, *vars(edited.predictor).values()
    shapes = edited.encoding, *[part.shape for part in parts if isinstance(part, np.ndarray)]
    if _passed.get(kept) == shapes:
        return
    try:
        edited.predictor.check(edited.encoding, edited.targets)
    except ValueError as error:
        raise InputError(
            f"The attributes assigned to this {edited.name} do not suit its fit ({error}). Keep "
            "the shapes of classes_, coef_ and encoder_'s features, or fit it again.",
            kind="edited_model",
        ) from error
    _passed[kept] = shapes
