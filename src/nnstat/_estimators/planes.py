"""The fitted attributes of the two estimators of planes, which a script may assign."""

from dataclasses import replace
from typing import Any

import numpy as np

from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model


def plane_attributes(model: Model) -> dict[str, Any]:
    planes = model.predictor_as(PlanePredictor)
    return {"coef_": planes.coef, "intercept_": planes.intercept, "n_iter_": planes.n_iter}


def with_edited_planes(model: Model, state: dict[str, Any]) -> Model:
    planes = model.predictor_as(PlanePredictor)
    coef, intercept = state.get("coef_", planes.coef), state.get("intercept_", planes.intercept)
    if coef is planes.coef and intercept is planes.intercept:
        return model
    coef = np.require(coef, float, ["C", "W"])
    intercept = np.array(intercept, float, ndmin=1)
    intercept = intercept.repeat(len(coef)) if intercept.size == 1 else intercept
    return replace(model, predictor=replace(planes, coef=coef, intercept=intercept))
