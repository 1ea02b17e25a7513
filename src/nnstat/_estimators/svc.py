"""The support vector classifier."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from nnstat._errors import InputError
from nnstat._estimators import rules
from nnstat._estimators.base import fitting
from nnstat._estimators.margin_base import CLASS_WEIGHT, SupportVectorClassifier
from nnstat._estimators.rules import Rule
from nnstat._estimators.svm_base import KernelMachine
from nnstat._files.records import require
from nnstat._margin.calibration import FEWEST_TO_HOLD_OUT, couple, fit_sigmoid, log_odds_of
from nnstat._margin.folds import FOLDS, deal, held_out_decisions
from nnstat._margin.footprint import require_pairs
from nnstat._margin.gram import Gram
from nnstat._margin.tasks import Classification, KernelFit


@dataclass(eq=False, repr=False, kw_only=True)
class SVC(SupportVectorClassifier, KernelMachine):
    """A support vector classifier, with a hard or a soft margin.

    Several classes are fitted one against one, and vote.

    Parameters
    ----------
    C : float or "cv", default=1.0
        The price of slack. ``inf`` is the hard margin, which raises ValueError if the classes are
        not separable. "cv" chooses by cross-validation, on a sample of a large table.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        A callable takes two matrices of rows and returns the matrix of their kernel values.
    degree : int, default=3
        Of the polynomial kernel.
    gamma : float, "scale", "auto" or "cv", default="scale"
        "scale" is 1 / (features · weighted variance of all entries), "auto" 1 / features.
    coef0 : float, default=0.0
        The constant of the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Has no effect: the solver always concentrates on the variables that can still move.
    probability : bool, default=False
        Calibrate probabilities on five folds. `decision_function` then gives log-odds, and
        `predict` the most probable class.
    tol : float, default=1e-3
        The largest violation of the KKT conditions that is left.
    cache_size : float, default=200
        Megabytes of kernel values that all threads together may keep.
    class_weight : dict or "balanced", optional
        A factor on C for each class.
    verbose : bool or int, default=False
        Print a summary of the fit to standard error.
    max_iter : int, default=-1
        The most steps for each pair of classes. With -1 the solver still gives up, and warns, on a
        problem that would take unreasonably long.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        One column for each class, or for each pair.
    break_ties : bool, default=False
        Break tied votes by the decision values, and not by the order of the classes.
    random_state : int or RandomState, optional
        Draws the folds of "cv" and of `probability`. The solver itself uses no randomness.
    standardize : bool, default=False
        Bring numeric columns to mean 0 and variance 1. Fitted attributes are then in those units.
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.
    n_jobs : int, optional
        Threads; None means all cores. The model does not depend on it.

    Attributes
    ----------
    classes_, class_weight_ : ndarray of shape (classes,)
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn.
    C_, gamma_ : float
        The values in use.
    margin_ : float
        The width of the margin. Two classes only, like the next two.
    slack_ : ndarray of shape (rows,)
    dual_objective_ : float
    n_iter_ : ndarray of shape (pairs,)
    fit_status_ : int
        0 if the solver converged, else 1.
    probA_, probB_ : ndarray of shape (pairs,)
        Platt's parameters; empty without `probability`.
    encoder_ : TableEncoder
    columns_ : DataFrame

    Examples
    --------
    >>> from nnstat import SVC
    >>> model = SVC(kernel="linear", C=float("inf")).fit([[0, 0], [3, 4], [6, 8]], [0, 1, 1])
    >>> round(model.margin_, 3), model.support_.tolist()
    (5.0, [0, 1])
    """

    probability: bool = False
    class_weight: Any = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False

    _rules: ClassVar[dict[str, Rule]] = KernelMachine._rules | {
        "probability": rules.BOOLEAN,
        "class_weight": CLASS_WEIGHT,
        "decision_function_shape": rules.one_of("ovr", "ovo"),
        "break_ties": rules.BOOLEAN,
    }
    _no_solution = "The classes are not separable"

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table, or to a kernel matrix. Weights are frequencies."""
        table, y, weights = self._receive(X, y, sample_weight)
        features = self._learn_features(table, weights)
        codes, full_weights, self.class_weight_ = self._learn_classes(y, weights)
        require_pairs(len(self.classes_), table.n_rows)
        task = Classification(codes, full_weights, len(self.classes_))
        is_binary = len(self.classes_) == 2
        gram, fit = self._solve(features, task, weights, is_binary or self.probability)
        self.n_iter_ = np.array([solution.steps for solution in fit.solutions])
        self._objective = fit.solutions[0].objective
        self._norm = math.sqrt(max(fit.solutions[0].squared_norm, 0))
        self._slack = self._slack_of(features, task, fit) if is_binary else None
        self._sigmoids = self._calibrate(features, gram, task, fit) if self.probability else None
        return self

    @property
    def dual_objective_(self) -> float:
        """Σα − ½ Σ α_i α_j y_i y_j k(x_i, x_j) at the solution. Two classes only."""
        self._require_one_plane("dual_objective_", AttributeError)
        return self._objective

    @property
    def probA_(self) -> np.ndarray:
        """A in Platt's 1 / (1 + exp(A·f + B)), with scikit-learn's signs."""
        self._fitted()
        return np.empty(0) if self._sigmoids is None else -self._sigmoids[:, 0]

    @property
    def probB_(self) -> np.ndarray:
        """B in Platt's 1 / (1 + exp(A·f + B)), with scikit-learn's signs."""
        sign = 1 if len(self._fitted().counts) == 2 else -1
        return np.empty(0) if self._sigmoids is None else sign * self._sigmoids[:, 1]

    def decision_function(self, X: Any) -> np.ndarray:
        """One value for two classes, positive for ``classes_[1]``; else one per class or pair.

        With ``probability=True`` the values are calibrated log-odds.
        """
        is_binary = len(self._fitted().counts) == 2
        if is_binary or self.decision_function_shape == "ovo":
            values = self._geometric_values(X) if is_binary else self._decide(X, np.transpose)
            return values if self._sigmoids is None else self._log_odds(values)
        if self._sigmoids is not None:
            return log_odds_of(self._probabilities(X))
        return self._decide(X, lambda values: self._tally(values, True))

    def predict(self, X: Any) -> np.ndarray:
        """The class with the most votes; with ``probability=True``, the most probable."""
        is_binary = len(self._fitted().counts) == 2
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        if self._sigmoids is not None:
            codes = self._probabilities(X).argmax(axis=1)
        elif is_binary:
            codes = (self._geometric_values(X) > 0).astype(int)
        else:
            codes = self._decide(X, lambda v: self._tally(v, self.break_ties).argmax(axis=1))
        return self.classes_[codes]

    def _decide(self, X: Any, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        features = self._features_of(X)
        return self._expansion.decide(features, finish, self.n_jobs)

    def _geometric_values(self, X: Any) -> np.ndarray:
        return self._decide(X, np.ravel)

    def _several_probabilities(self, X: Any) -> np.ndarray:
        return self._decide(X, lambda values: couple(self._log_odds(values.T), len(self.classes_)))

    def _tally(self, values: np.ndarray, break_ties: bool) -> np.ndarray:
        """Each class's votes, plus up to a third of a vote for its decision values."""
        n_classes, start = len(self.classes_), 0
        votes, sums = np.zeros((2, n_classes, values.shape[1]))
        for first in range(n_classes - 1):
            contests = values[start : start + n_classes - 1 - first]
            start += len(contests)
            won = contests > 0
            votes[first] += won.sum(axis=0)
            votes[first + 1 :] += ~won
            if break_ties:
                sums[first] += contests.cumsum(axis=0)[-1]  # Adds in one order for any batch.
                sums[first + 1 :] -= contests
        return (votes + sums / (3 * (np.abs(sums) + 1)) if break_ties else votes).T

    def _slack_of(self, features: Any, task: Classification, fit: KernelFit) -> np.ndarray:
        (solution,), slack = fit.solutions, np.zeros(len(task.weights))
        slack[task.rows(0)] = task.labels(0) * (solution.residual - solution.intercept)
        if len(absent := np.flatnonzero((task.weights == 0) & (task.strata >= 0))):
            values = self._expansion.decide(features[absent], np.ravel, self.n_jobs)
            slack[absent] = 1 - (2 * task.strata[absent] - 1) * values
        return np.maximum(slack, 0)

    def _calibrate(
        self, features: Any, gram: Gram, task: Classification, fit: KernelFit
    ) -> np.ndarray:
        places = deal(features, task.strata, task.weights, self._seed())
        held_out = held_out_decisions(gram, task, places % FOLDS, self.C_, self._settings())
        scarce = [places[rows].max() + 1 < FEWEST_TO_HOLD_OUT for rows in task.groups]
        sigmoids = []
        for k, solution in enumerate(fit.solutions):
            labels, values = task.labels(k), held_out[k]
            if any(scarce[group] for group in task.parts[k]):
                values = labels - solution.residual + solution.intercept
            sigmoids.append(fit_sigmoid(values, labels > 0, task.weights[task.rows(k)]))
        return np.array(sigmoids)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(len(self._expansion.counts) == len(self.classes_), "classes")
        self._check_sigmoids(len(self._expansion.intercept))
