"""Support vector regression, with a tube of stated width or with ν."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from sklearn.base import RegressorMixin

from nnstat._estimators import rules
from nnstat._estimators.base import fitting, scoring
from nnstat._estimators.kernel_machine import KERNEL_RULES, NU, PRICE, KernelMachine
from nnstat._estimators.rules import Rule
from nnstat._fitting.kernel import Price, fit_svr


@dataclass(eq=False, repr=False, kw_only=True)
class SVR(RegressorMixin, KernelMachine):
    """Support vector regression: errors within ``±epsilon`` are free, and others cost C a unit.

    Parameters
    ----------
    kernel, degree, gamma, coef0, tol, C, shrinking, cache_size, verbose, max_iter
        As in `SVC`. ``C=inf`` requires every row to lie within the tube.
    epsilon : float, default=0.1
        Half the width of the tube.
    random_state : int or RandomState, optional
        Draws the folds of "cv".
    standardize : bool, default=False
        Bring numeric columns and the target to mean 0 and variance 1. `C`, `epsilon` and `tol` are
        then in standard deviations of the target; `dual_coef_` and `intercept_` are in its units.
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.
    n_jobs : int, optional
        Threads; None means all cores. The model does not depend on it.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn.
    C_, gamma_ : float
        The values in use.
    n_iter_ : int
    fit_status_ : int
        0 if the solver converged, else 1.
    encoder_ : TableEncoder
    columns_ : DataFrame

    Examples
    --------
    >>> from nnstat import SVR
    >>> model = SVR(kernel="linear", C=100, epsilon=0).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[3]]).round(2).tolist()
    [7.0]
    """

    C: Any = 1.0
    epsilon: float = 0.1

    score = scoring(RegressorMixin.score)

    _rules: ClassVar[dict[str, Rule]] = {"C": PRICE, "epsilon": rules.NOT_NEGATIVE} | KERNEL_RULES

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table, or to a kernel matrix. Weights are frequencies."""
        return self._fit_by(fit_svr, (X, y, sample_weight), Price(self.C, self.epsilon))


@dataclass(eq=False, repr=False, kw_only=True)
class NuSVR(RegressorMixin, KernelMachine):
    """Support vector regression in which ν sets the width of the tube.

    Parameters
    ----------
    nu : float, default=0.5
        At least this share of the rows are support vectors, and at most this share lie outside the
        tube.
    C : float or "cv", default=1.0
        The price of slack. It must be finite.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        As in `SVC`.
    random_state, standardize, categorical_features, n_jobs
        As in `SVR`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in `SVR`, like all its others.

    Examples
    --------
    >>> from nnstat import NuSVR
    >>> model = NuSVR(kernel="linear", C=100).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[3]]).round(2).tolist()
    [7.0]
    """

    nu: float = 0.5
    C: Any = 1.0

    score = scoring(RegressorMixin.score)

    _rules: ClassVar[dict[str, Rule]] = KERNEL_RULES | {
        "nu": NU,
        "C": rules.POSITIVE | rules.one_of("cv"),
    }

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table, or to a kernel matrix. Weights are frequencies."""
        return self._fit_by(fit_svr, (X, y, sample_weight), Price(self.C, nu=float(self.nu)))
