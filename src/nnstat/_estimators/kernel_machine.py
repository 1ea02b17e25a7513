"""What the kernel machines share: the kernel's parameters, and the fitted attributes."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Number
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import is_classifier, is_outlier_detector, is_regressor

from nnstat._estimators import rules
from nnstat._estimators.base import TableEstimator
from nnstat._estimators.rules import Rule, one_of
from nnstat._margin.expansion import Expansion
from nnstat._margin.kernels import KERNELS, is_precomputed
from nnstat._model.kernel import KernelPredictor
from nnstat._model.record import Model

PRICE = rules.real("a positive number, inf", lambda v: v > 0) | one_of("cv")
NU = rules.real("a number above 0, up to 1", lambda v: 0 < v <= 1)
KERNEL_RULES = {
    "kernel": one_of(*KERNELS) | Rule("a function", callable),
    "degree": rules.machine_whole(0),
    "gamma": rules.NOT_NEGATIVE | one_of("scale", "auto", "cv"),
    "coef0": rules.real("a finite number", math.isfinite),
    "shrinking": rules.BOOLEAN,
    "tol": rules.POSITIVE,
    "cache_size": rules.POSITIVE,
    "verbose": rules.VERBOSITY,
    "max_iter": rules.whole(-1),
    "standardize": rules.BOOLEAN,
    "n_jobs": rules.JOBS,
    "random_state": rules.SEED,
}


@dataclass(eq=False, repr=False, kw_only=True)
class KernelMachine(TableEstimator):
    kernel: Any = "rbf"
    degree: int = 3
    gamma: Any = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    tol: float = 1e-3
    cache_size: float = 200
    verbose: int = False
    max_iter: int = -1
    random_state: Any = None
    standardize: bool = False
    categorical_features: Any = None
    n_jobs: int | None = None

    @property
    def support_(self) -> np.ndarray:
        """The positions of the support vectors in the training table."""
        return _read_only(self._expansion().support)

    @property
    def support_vectors_(self) -> Any:
        """The support vectors' features. Empty for a precomputed kernel."""
        return _read_only(self._expansion().vectors)

    @property
    def n_support_(self) -> np.ndarray:
        """The number of support vectors of each class."""
        return _read_only(self._expansion().counts.copy())  # Compiled loops take them on trust.

    @property
    def dual_coef_(self) -> Any:
        """The support vectors' coefficients, laid out as in scikit-learn."""
        return self._like_vectors(self._expansion().coef)

    @property
    def intercept_(self) -> np.ndarray:
        """The constant of each machine."""
        return self._expansion().intercept.view()

    @property
    def coef_(self) -> Any:
        """The weights of each machine. Linear kernel only."""
        if self._expansion().kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._like_vectors(self._expansion().weights)

    @property
    def gamma_(self) -> float:
        """The gamma in use: 0 for a kernel that has none."""
        return self._expansion().kernel.gamma

    _gamma = gamma_  # Scripts for scikit-learn have no other way to read it.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_precomputed(self.kernel)
        tags.input_tags.allow_nan = not tags.input_tags.pairwise
        return tags

    def _fit_by(self, fit: Callable[..., Model], given: tuple[Any, Any, Any], *rest: Any) -> Self:
        """`given` is X, y and the weights. A kernel on objects is fitted as its matrix."""
        X, y, weights = given
        if not (callable(self.kernel) and _are_objects(X)):
            return self._keep_record(fit(self, self._dataset_of(X, y, weights), *rest))
        twin, against = copy.copy(self), partial(_between, self.kernel, copy.copy(X))
        twin.kernel = "precomputed"
        model = fit(twin, self._dataset_of(against(X), y, weights), *rest)
        machine = replace(model.predictor_as(KernelPredictor), on_objects=against)
        return self._keep_record(replace(model, predictor=machine))

    def _fitted_predictor(self) -> KernelPredictor:
        return self._current_model().predictor_as(KernelPredictor)

    def _expansion(self) -> Expansion:
        return self._fitted_predictor().expansion

    def _like_vectors(self, array: np.ndarray) -> Any:
        is_sparse = scipy.sparse.issparse(self._expansion().vectors)
        return _read_only(scipy.sparse.csr_matrix(array) if is_sparse else array)

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        machine = model.predictor_as(KernelPredictor)
        some = {"C_": machine.C} if "C" in self._rules else {}
        factors = {} if machine.class_factors is None else {"class_weight_": machine.class_factors}
        return super()._fitted_attributes(model) | {
            **some,
            **factors,
            "shape_fit_": (machine.n_rows, len(model.encoding.columns)),
            "fit_status_": int(not machine.converged),
            "n_iter_": machine.steps if is_classifier(self) else int(machine.steps[0]),
        }

    def _could_have_fitted(self, model: Model) -> bool:
        if not isinstance(machine := model.predictor, KernelPredictor):
            return False
        kind = model.targets.classifies, not machine.expansion.kernel.is_balanced, machine.nu > 0
        return kind == (not is_regressor(self), is_outlier_detector(self), "nu" in self._rules)


def _are_objects(X: Any) -> bool:
    """Whether it is a flat sequence of things that are neither numbers nor rows of them."""
    is_flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_flat and not isinstance(next(iter(X), 0), Number | list | tuple | np.ndarray)


def _between(kernel: Callable[[Any, Any], Any], training: Any, X: Any) -> Any:
    return kernel(X, training)


def _read_only(array: Any) -> Any:
    """A view of a dense or CSR array, since predictions use what was derived from it earlier."""
    if scipy.sparse.issparse(array):
        view = copy.copy(array)
        view.data, view.indices, view.indptr = map(
            _read_only, (view.data, view.indices, view.indptr)
        )
    else:
        view = array.view()
        view.flags.writeable = False
    return view
