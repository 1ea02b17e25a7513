"""The linear support vector classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.exceptions import ConvergenceWarning

from nnstat._errors import counted, warn
from nnstat._estimators import rules
from nnstat._estimators.base import fitting
from nnstat._estimators.margin_base import CLASS_WEIGHT, PlaneClassifier, SupportVectorClassifier
from nnstat._estimators.rules import Rule
from nnstat._margin.calibration import FEWEST_TO_HOLD_OUT, fit_sigmoid, log_odds_of
from nnstat._margin.folds import FOLDS, deal
from nnstat._margin.linear import LinearSettings, LinearSolver
from nnstat._margin.rows import as_rows, scores
from nnstat._notices import listener


class LinearSVC(SupportVectorClassifier, PlaneClassifier):
    """A linear support vector classifier for many rows or sparse input.

    It minimises ``½‖w‖² + C Σ weight·loss``, as ``SVC(kernel="linear")`` does, in time that grows
    about in proportion to the non-zero entries. Several classes are fitted one against the rest.

    Parameters
    ----------
    C : float, default=1.0
        The price of slack.
    loss : {"hinge", "squared_hinge"}, default="hinge"
    tol : float, default=1e-4
        The largest violation of the KKT conditions that is left.
    max_iter : int, default=1000
        The most passes over all rows. Each is followed by passes over those near the margin.
    fit_intercept : bool, default=True
        The intercept is not penalised.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows.
    probability : bool, default=False
        Calibrate probabilities on five folds. `decision_function` then gives log-odds, and
        `predict` the most probable class.
    random_state : int or RandomState, optional
        Orders the passes, and draws the folds of `probability`.
    verbose : bool or int, default=0
        Print a summary of the fit to standard error.
    standardize : bool, default=False
        Bring numeric columns to mean 0 and variance 1. `coef_` is then in those units.
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    coef_ : ndarray of shape (planes, features)
        One plane for two classes, and otherwise one for each class.
    intercept_ : ndarray of shape (planes,)
    margin_ : float
        The width of the margin. Two classes only, like the next.
    slack_ : ndarray of shape (rows,)
    n_iter_ : int
    encoder_ : TableEncoder
    columns_ : DataFrame

    Examples
    --------
    >>> from nnstat import LinearSVC
    >>> model = LinearSVC(random_state=0).fit([[0, 0], [3, 4], [6, 8]], ["a", "b", "b"])
    >>> round(model.margin_, 2), model.predict([[1, 1]]).tolist()
    (5.0, ['a'])
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "C": rules.real("a positive number (for a hard margin use SVC)", rules.POSITIVE.allows),
        "loss": rules.one_of("hinge", "squared_hinge"),
        "tol": rules.POSITIVE,
        "max_iter": rules.whole(1),
        "fit_intercept": rules.BOOLEAN,
        "class_weight": CLASS_WEIGHT,
        "probability": rules.BOOLEAN,
        "random_state": rules.SEED,
        "verbose": rules.VERBOSITY,
        "standardize": rules.BOOLEAN,
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        loss: str = "hinge",
        tol: float = 1e-4,
        max_iter: int = 1000,
        fit_intercept: bool = True,
        class_weight: Any = None,
        probability: bool = False,
        random_state: Any = None,
        verbose: int = 0,
        standardize: bool = False,
        categorical_features: Any = None,
    ) -> None:
        self.C = C
        self.loss = loss
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.probability = probability
        self.random_state = random_state
        self.verbose = verbose
        self.standardize = standardize
        self.categorical_features = categorical_features

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table or a sparse matrix. Weights are frequencies."""
        table, y, weights = self._receive(X, y, sample_weight)
        features = self._learn_features(table, weights)
        codes, weights, _ = self._learn_classes(y, weights)
        self._require_room(features.shape[1])
        squared, seed = self.loss == "squared_hinge", self._seed()
        settings = LinearSettings(squared, bool(self.fit_intercept), self.tol, self.max_iter, seed)
        solver, planes = LinearSolver(features, weights, settings), []
        for code in (positives := self._positive_codes()):
            planes.append(solver.solve(np.where(codes == code, self.C, -self.C) * weights))
            listener().progress("Fitting", len(planes) / len(positives))
        self.coef_ = np.array([plane.weights for plane in planes])
        self.intercept_ = np.array([plane.intercept for plane in planes])
        self.n_iter_ = max(plane.iterations for plane in planes)
        iterations = counted(self.n_iter_, "iteration")
        if self.verbose:
            listener().note(f"LinearSVC with C={self.C:g}: {iterations}.")
        if not all(plane.converged for plane in planes):
            advice = self._scaling_advice(features, weights) or " Lower C, or raise max_iter."
            message = f"The solver stopped after {iterations}, short of tol={self.tol:g}.{advice}"
            warn(message, ConvergenceWarning)
        self._norm, self._slack = float(np.sqrt(np.square(self.coef_[0]).sum())), None
        if len(planes) == 1:
            margins = (2 * codes - 1) * self._plane_values(features)
            self._slack = np.maximum(1 - margins, 0) * (codes >= 0)
        self._sigmoids = None
        if self.probability:
            self._sigmoids = self._calibrate(features, solver, codes, weights)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score; for two classes one value, positive for ``classes_[1]``.

        With ``probability=True`` the values are calibrated log-odds.
        """
        if vars(self).get("_sigmoids") is None:
            return self._geometric_values(X)
        if len(self.classes_) == 2:
            return self._log_odds(self._geometric_values(X))
        return log_odds_of(self._probabilities(X))

    def _geometric_values(self, X: Any) -> np.ndarray:
        return super().decision_function(X)

    def _several_probabilities(self, X: Any) -> np.ndarray:
        return softmax(log_expit(self._log_odds(self._geometric_values(X))), axis=1)

    def _calibrate(
        self, features: Any, solver: LinearSolver, codes: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        places, sigmoids = deal(features, codes, weights, solver.settings.seed), []
        folds, present = places % FOLDS, weights > 0
        in_sample = scores(as_rows(features), self.coef_) + self.intercept_
        for code, values in zip(self._positive_codes(), in_sample.T, strict=True):
            positive = codes == code
            if min(places[positive].max(), places[~positive].max()) + 1 >= FEWEST_TO_HOLD_OUT:
                bounds = np.where(positive, self.C, -self.C) * weights
                for fold in np.unique(folds[present]):
                    plane, held = solver.solve(bounds * (folds != fold)), folds == fold
                    values[held] = scores(as_rows(features[held]), plane.weights[None])[:, 0]
                    values[held] += plane.intercept
            sigmoids.append(fit_sigmoid(values[present], positive[present], weights[present]))
        return np.array(sigmoids)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        self._check_sigmoids(len(self.coef_))
