"""The one-class support vector machine."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin

from nnstat._estimators import rules
from nnstat._estimators.base import fitting
from nnstat._estimators.kernel_machine import KERNEL_RULES, NU, KernelMachine
from nnstat._estimators.rules import Rule
from nnstat._fitting.kernel import fit_one_class
from nnstat._model.record import Model
from nnstat._streaming.dataset import Dataset
from nnstat._streaming.refusal import refuse_large
from nnstat._table.frames import as_table


@dataclass(eq=False, repr=False, kw_only=True)
class OneClassSVM(OutlierMixin, KernelMachine):
    """A region that holds most training rows. `predict` gives 1 inside it, and −1 for an outlier.

    Parameters
    ----------
    nu : float, default=0.5
        At least this share of the rows are support vectors, and at most this share are outliers.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        As in `SVC`, but there is no "cv". Every kernel but "rbf" depends on where the origin lies,
        so `standardize`, which moves it into the rows, suits "rbf" alone.
    random_state : int or RandomState, optional
        Has no effect.
    standardize, categorical_features, n_jobs
        As in `SVC`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, offset_
        As in scikit-learn.
    gamma_, n_iter_, fit_status_, encoder_, columns_
        As in `SVR`.

    Examples
    --------
    >>> from nnstat import OneClassSVM
    >>> OneClassSVM(gamma=0.1).fit([[0], [1], [2], [3]]).predict([[1.5], [9]]).tolist()
    [1, -1]
    """

    nu: float = 0.5

    _rules: ClassVar[dict[str, Rule]] = KERNEL_RULES | {
        "nu": NU,
        "gamma": rules.NOT_NEGATIVE | rules.one_of("scale", "auto"),
    }

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to a table, or to a kernel matrix. y is ignored. Weights are frequencies."""
        return self._fit_by(fit_one_class, (X, y, sample_weight), float(self.nu))

    @property
    def offset_(self) -> np.ndarray:
        """`score_samples` less `decision_function`."""
        return -self.intercept_

    def decision_function(self, X: Any) -> np.ndarray:
        """Positive inside the region, and negative for an outlier."""
        return self._current_model("decision_function").decision_values(X)

    def score_samples(self, X: Any) -> np.ndarray:
        """The weighted sum of each row's kernel values. It is low for an outlier."""
        return self.decision_function(X) + self.offset_

    def _dataset_of(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        refuse_large(X, type(self).__name__)
        return super()._dataset_of(table := as_table(X), np.zeros(table.n_rows), sample_weight)

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        attributes = super()._fitted_attributes(model)
        del attributes["classes_"]
        return attributes
