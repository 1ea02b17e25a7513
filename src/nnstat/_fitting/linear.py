"""Fitting linear support vector machines: classifiers, each class against the rest, or a line."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning

from nnstat._errors import InputError, counted, warn
from nnstat._fitting.margin_rows import (
    Features,
    ScaledTarget,
    WeightedClasses,
    require_room_for_planes,
)
from nnstat._fitting.seeds import draw_seed
from nnstat._margin.calibration import FEWEST_TO_HOLD_OUT, fit_sigmoid
from nnstat._margin.folds import FOLDS, deal
from nnstat._margin.linear import DualPlanes
from nnstat._margin.planes import LinearSettings, Plane, PlaneProblem
from nnstat._margin.primal import PrimalPlanes
from nnstat._margin.rows import as_rows, scores
from nnstat._model.margin import Margin
from nnstat._model.planes import PlanePredictor, positive_codes
from nnstat._model.record import Model
from nnstat._progress import listener
from nnstat._streaming.dataset import Dataset


@dataclass(eq=False, repr=False, kw_only=True)
class PlaneSettings:
    C: float = 1.0
    loss: str = "hinge"
    tol: float = 1e-4
    max_iter: int = 1000
    fit_intercept: bool = True
    intercept_scaling: float | None = None
    dual: Any = "auto"
    random_state: Any = None
    verbose: int = 0
    standardize: bool = False
    categorical_features: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class LinearSVRSettings(PlaneSettings):
    loss: str = "epsilon_insensitive"
    intercept_scaling: float | None = 1.0
    epsilon: float = 0.0


class LinearSolver:
    """The solver that the settings call for, with a constant column if the intercept is priced."""

    def __init__(
        self, settings: PlaneSettings, matrix: Any, weights: np.ndarray, is_l1: bool = False
    ) -> None:
        self._constant = float(settings.intercept_scaling or 0) * settings.fit_intercept
        self.seed, (n_rows, width) = draw_seed(settings.random_state), matrix.shape
        if self._constant:
            blocks = [matrix, np.full((n_rows, 1), self._constant)]
            is_sparse = scipy.sparse.issparse(matrix)
            matrix = scipy.sparse.hstack(blocks, "csr") if is_sparse else np.hstack(blocks)
        squared, is_free = "squared" in settings.loss, settings.fit_intercept and not self._constant
        pace = LinearSettings(
            squared, bool(is_free), settings.tol, settings.max_iter, self.seed, is_l1
        )
        # A constant column is not centred, and then the dual is slow wherever rows are many.
        is_dual = settings.dual
        if isinstance(is_dual, str):
            is_dual = not self._constant or n_rows < width
        kind = PrimalPlanes if is_l1 or (squared and not is_dual) else DualPlanes
        self._solver = kind(matrix, weights, pace)

    def solve(self, problem: PlaneProblem) -> Plane:
        plane = self._solver.solve(problem)
        if not self._constant:
            return plane
        intercept = float(plane.weights[-1]) * self._constant
        return plane._replace(weights=plane.weights[:-1], intercept=intercept)


def fit_linear_svr(settings: LinearSVRSettings, data: Dataset) -> Model:
    features = Features.learn(data, settings.categorical_features, settings.standardize)
    targets, values, centre, unit = ScaledTarget.learn(data, features, settings.standardize)
    is_free = settings.intercept_scaling is None
    if not (settings.fit_intercept and (is_free or settings.standardize)):
        values, centre = values + centre / unit, 0.0  # Then the target's level is part of the fit.
    problem = PlaneProblem(float(settings.C) * data.weights, values, settings.epsilon)
    plane = LinearSolver(settings, features.matrix, data.weights).solve(problem)
    plane = plane._replace(weights=plane.weights * unit, intercept=plane.intercept * unit + centre)
    return Model(features.encoding, targets, _predictor(settings, [plane], features, data.weights))


def fit_linear_svc(
    settings: PlaneSettings, data: Dataset, is_l1: bool, class_weight: Any, probability: bool
) -> Model:
    if is_l1 and not isinstance(settings.dual, str) and settings.dual:
        raise InputError("The dual solver has no penalty='l1'. Pass dual=False, or leave it out.")
    features = Features.learn(data, settings.categorical_features, settings.standardize)
    targets, codes, weights, _ = classes = WeightedClasses.learn(data, class_weight)
    features.check(data, targets, codes)
    positives, C, planes = positive_codes(len(targets.classes)), float(settings.C), []
    require_room_for_planes(len(positives), features.matrix.shape[1])
    solver = LinearSolver(settings, features.matrix, weights, is_l1)
    for code in positives:
        planes.append(solver.solve(PlaneProblem(np.where(codes == code, C, -C) * weights)))
        listener().progress("Fitting", len(planes) / len(positives))
    predictor = _predictor(settings, planes, features, weights)
    slack = sigmoids = None
    if len(planes) == 1:
        margins = (2 * codes - 1) * predictor.values_at(features.matrix)
        slack = np.maximum(1 - margins, 0) * (codes >= 0)
    if probability:
        sigmoids = _calibrate(predictor, features.matrix, classes, solver, C)
    margin = Margin(float(np.sqrt(np.square(predictor.coef[0]).sum())), slack)
    return Model(features.encoding, targets, replace(predictor, margin=margin, sigmoids=sigmoids))


def _predictor(
    settings: PlaneSettings, planes: list[Plane], features: Features, weights: np.ndarray
) -> PlanePredictor:
    """Also tells how the solver fared."""
    iterations = counted(n_iter := max(plane.iterations for plane in planes), "iteration")
    if settings.verbose:
        listener().note(f"{type(settings).__name__} with C={settings.C:g}: {iterations}.")
    if not all(plane.converged for plane in planes):
        advice = features.scaling_advice(weights) or " Lower C, or raise max_iter."
        message = f"The solver stopped after {iterations}, short of tol={settings.tol:g}.{advice}"
        warn(message, ConvergenceWarning, kind="not_converged")
    coef, intercept = (np.array([plane[at] for plane in planes]) for at in range(2))
    return PlanePredictor(coef, intercept, n_iter)


def _calibrate(
    planes: PlanePredictor, features: Any, classes: WeightedClasses, solver: LinearSolver, C: float
) -> np.ndarray:
    targets, codes, weights, _ = classes
    places, sigmoids = deal(features, codes, weights, solver.seed), []
    folds, present = places % FOLDS, weights > 0
    in_sample = scores(as_rows(features), planes.coef) + planes.intercept
    for code, values in zip(positive_codes(len(targets.classes)), in_sample.T, strict=True):
        positive = codes == code
        if min(places[positive].max(), places[~positive].max()) + 1 >= FEWEST_TO_HOLD_OUT:
            bounds = np.where(positive, C, -C) * weights
            for fold in np.unique(folds[present]):
                plane, held = solver.solve(PlaneProblem(bounds * (folds != fold))), folds == fold
                values[held] = scores(as_rows(features[held]), plane.weights[None])[:, 0]
                values[held] += plane.intercept
        sigmoids.append(fit_sigmoid(values[present], positive[present], weights[present]))
    return np.array(sigmoids)
