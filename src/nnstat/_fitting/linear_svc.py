"""Fitting linear support vector classifiers, each class against the rest."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nnstat._errors import counted, warn
from nnstat._fitting.margin_rows import Features, WeightedClasses, require_room_for_planes
from nnstat._fitting.seeds import draw_seed
from nnstat._margin.calibration import FEWEST_TO_HOLD_OUT, fit_sigmoid
from nnstat._margin.folds import FOLDS, deal
from nnstat._margin.linear import LinearSettings, LinearSolver
from nnstat._margin.rows import as_rows, scores
from nnstat._model.margin import Margin
from nnstat._model.planes import PlanePredictor, positive_codes
from nnstat._model.record import Model
from nnstat._progress import listener
from nnstat._streaming.dataset import Dataset


@dataclass(eq=False, repr=False, kw_only=True)
class LinearSVCSettings:
    C: float = 1.0
    loss: str = "hinge"
    tol: float = 1e-4
    max_iter: int = 1000
    fit_intercept: bool = True
    class_weight: Any = None
    probability: bool = False
    random_state: Any = None
    verbose: int = 0
    standardize: bool = False
    categorical_features: Any = None


def fit_linear_svc(settings: LinearSVCSettings, data: Dataset) -> Model:
    features = Features.learn(data, settings.categorical_features, settings.standardize)
    targets, codes, weights, _ = classes = WeightedClasses.learn(data, settings.class_weight)
    features.check(data, targets, codes)
    positives, C, tol = positive_codes(len(targets.classes)), float(settings.C), settings.tol
    require_room_for_planes(len(positives), features.matrix.shape[1])
    squared, seed = settings.loss == "squared_hinge", draw_seed(settings.random_state)
    pace = LinearSettings(squared, bool(settings.fit_intercept), tol, settings.max_iter, seed)
    solver, planes = LinearSolver(features.matrix, weights, pace), []
    for code in positives:
        planes.append(solver.solve(np.where(codes == code, C, -C) * weights))
        listener().progress("Fitting", len(planes) / len(positives))
    predictor = PlanePredictor(
        np.array([plane.weights for plane in planes]),
        np.array([plane.intercept for plane in planes]),
        max(plane.iterations for plane in planes),
    )
    iterations = counted(predictor.n_iter, "iteration")
    if settings.verbose:
        listener().note(f"LinearSVC with C={C:g}: {iterations}.")
    if not all(plane.converged for plane in planes):
        advice = features.scaling_advice(weights) or " Lower C, or raise max_iter."
        message = f"The solver stopped after {iterations}, short of tol={tol:g}.{advice}"
        warn(message, ConvergenceWarning, kind="not_converged")
    slack = sigmoids = None
    if len(planes) == 1:
        margins = (2 * codes - 1) * predictor.values_at(features.matrix)
        slack = np.maximum(1 - margins, 0) * (codes >= 0)
    if settings.probability:
        sigmoids = _calibrate(predictor, features.matrix, classes, solver, C)
    margin = Margin(float(np.sqrt(np.square(predictor.coef[0]).sum())), slack)
    return Model(features.encoding, targets, replace(predictor, margin=margin, sigmoids=sigmoids))


def _calibrate(
    planes: PlanePredictor, features: Any, classes: WeightedClasses, solver: LinearSolver, C: float
) -> np.ndarray:
    targets, codes, weights, _ = classes
    places, sigmoids = deal(features, codes, weights, solver.settings.seed), []
    folds, present = places % FOLDS, weights > 0
    in_sample = scores(as_rows(features), planes.coef) + planes.intercept
    for code, values in zip(positive_codes(len(targets.classes)), in_sample.T, strict=True):
        positive = codes == code
        if min(places[positive].max(), places[~positive].max()) + 1 >= FEWEST_TO_HOLD_OUT:
            bounds = np.where(positive, C, -C) * weights
            for fold in np.unique(folds[present]):
                plane, held = solver.solve(bounds * (folds != fold)), folds == fold
                values[held] = scores(as_rows(features[held]), plane.weights[None])[:, 0]
                values[held] += plane.intercept
        sigmoids.append(fit_sigmoid(values[present], positive[present], weights[present]))
    return np.array(sigmoids)
