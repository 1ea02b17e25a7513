"""The support vector classifiers, with C or with ν."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from nnstat._estimators import rules
from nnstat._estimators.base import fitting
from nnstat._estimators.kernel_machine import KERNEL_RULES, NU, PRICE, KernelMachine
from nnstat._estimators.margins import PROBABILITY, SupportVectorClassifier, wants_probabilities
from nnstat._estimators.rules import CLASS_WEIGHT, Rule
from nnstat._fitting.kernel import Price, fit_svc

_RULES = KERNEL_RULES | {
    "probability": PROBABILITY,
    "class_weight": CLASS_WEIGHT,
    "decision_function_shape": rules.one_of("ovr", "ovo"),
    "break_ties": rules.BOOLEAN,
}


@dataclass(eq=False, repr=False, kw_only=True)
class SVC(SupportVectorClassifier, KernelMachine):
    """A support vector classifier, with a hard or a soft margin.

    Several classes are fitted one against one, and `predict` gives the one with most votes.

    Parameters
    ----------
    C : float or "cv", default=1.0
        The price of slack. ``inf`` is the hard margin, which raises ValueError if the classes are
        not separable. "cv" chooses by cross-validation, on a sample of a large table.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        A callable takes two matrices of rows, or two lists if X is a list of objects such as
        strings, and returns the matrix of their kernel values.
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

    C: Any = 1.0
    probability: Any = False
    class_weight: Any = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False

    _rules: ClassVar[dict[str, Rule]] = {"C": PRICE} | _RULES

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table, or to a kernel matrix. Weights are frequencies."""
        options = Price(self.C), self.class_weight, wants_probabilities(self)
        return self._fit_by(fit_svc, (X, y, sample_weight), *options)

    @property
    def dual_objective_(self) -> float | None:
        """Σα − ½ Σ α_i α_j y_i y_j k(x_i, x_j) at the solution. Two classes only."""
        self._margin("dual_objective_", AttributeError)
        return self._fitted_predictor().dual_objective

    @property
    def probA_(self) -> np.ndarray:
        """A in Platt's 1 / (1 + exp(A·f + B)), with scikit-learn's signs."""
        sigmoids = self._fitted_predictor().sigmoids
        return np.empty(0) if sigmoids is None else -sigmoids[:, 0]

    @property
    def probB_(self) -> np.ndarray:
        """B in Platt's 1 / (1 + exp(A·f + B)), with scikit-learn's signs."""
        sigmoids = self._fitted_predictor().sigmoids
        if sigmoids is None:
            return np.empty(0)
        return (1 if len(sigmoids) == 1 else -1) * sigmoids[:, 1]


@dataclass(eq=False, repr=False, kw_only=True)
class NuSVC(SupportVectorClassifier, KernelMachine):
    """A support vector classifier in which ν takes the place of C.

    Parameters
    ----------
    nu : float, default=0.5
        At least this share of the rows are support vectors, and at most this share lie inside the
        margin. It can be no more than twice the smaller class's share of any pair.
    kernel, degree, gamma, coef0, shrinking, probability, tol, cache_size, verbose, max_iter
        As in `SVC`.
    class_weight : dict or "balanced", optional
        A factor on the weights of each class's rows. Under "balanced" every ν is feasible.
    decision_function_shape, break_ties, random_state, standardize, categorical_features, n_jobs
        As in `SVC`.

    Attributes
    ----------
    classes_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, margin_
        As in `SVC`, like all its others but ``C_``.

    Examples
    --------
    >>> from nnstat import NuSVC
    >>> NuSVC(kernel="linear").fit([[0], [1], [5], [6]], [0, 0, 1, 1]).predict([[4]]).tolist()
    [1]
    """

    nu: float = 0.5
    probability: Any = False
    class_weight: Any = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False

    _rules: ClassVar[dict[str, Rule]] = {"nu": NU} | _RULES

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table, or to a kernel matrix. Weights are frequencies."""
        options = Price(nu=float(self.nu)), self.class_weight, wants_probabilities(self)
        return self._fit_by(fit_svc, (X, y, sample_weight), *options)

    dual_objective_, probA_, probB_ = SVC.dual_objective_, SVC.probA_, SVC.probB_
