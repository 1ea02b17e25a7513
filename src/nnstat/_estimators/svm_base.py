"""What SVC and SVR share: the kernel, the search, the verdict and the fitted attributes."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted

from nnstat._errors import InputError, blaming_input, counted, warn
from nnstat._estimators import rules
from nnstat._estimators.margin_base import MarginEstimator
from nnstat._estimators.rules import Rule, one_of
from nnstat._files.records import require
from nnstat._margin.dual import Outcome, Settings
from nnstat._margin.expansion import Expansion
from nnstat._margin.folds import deal
from nnstat._margin.footprint import require_cache
from nnstat._margin.gram import FormulaGram, Gram, gram_of
from nnstat._margin.kernels import KERNELS, Kernel, Moments
from nnstat._margin.search import search
from nnstat._margin.tasks import KernelFit, Task, fit_task
from nnstat._notices import listener
from nnstat._schedule import thread_count
from nnstat._table.encoder import TableEncoder
from nnstat._table.frames import Table, as_table

_OFFSETS_DOMINATE = 50
"""The ratio of the pooled variance to the columns' own at which gamma="scale" is called off."""


@dataclass(eq=False, repr=False, kw_only=True)
class KernelSettings(MarginEstimator):
    C: Any = 1.0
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

    _rules: ClassVar[dict[str, Rule]] = {
        "C": rules.real("a positive number, inf", lambda v: v > 0) | one_of("cv"),
        "kernel": one_of(*KERNELS) | Rule("a function", callable),
        "degree": rules.whole(0),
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


class KernelMachine(KernelSettings):
    _no_solution: ClassVar[str]
    """Says what it means that C=inf has no solution."""

    _expansion: Expansion

    @property
    def support_(self) -> np.ndarray:
        """The positions of the support vectors in the training table."""
        return self._fitted().support

    @property
    def support_vectors_(self) -> Any:
        """The support vectors' features. Empty for a precomputed kernel."""
        return self._fitted().vectors

    @property
    def n_support_(self) -> np.ndarray:
        """The number of support vectors of each class."""
        return self._fitted().counts

    @property
    def dual_coef_(self) -> Any:
        """The support vectors' coefficients, laid out as in scikit-learn."""
        return self._like_vectors(self._fitted().coef)

    @property
    def intercept_(self) -> np.ndarray:
        """The constant of each machine."""
        return self._fitted().intercept

    @property
    def coef_(self) -> Any:
        """The weights of each machine. Linear kernel only."""
        if self._fitted().kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = self._expansion.weights.view()
        weights.flags.writeable = False
        return self._like_vectors(weights)

    @property
    def gamma_(self) -> float:
        """The gamma in use: 0 for a kernel that has none."""
        return self._fitted().kernel.gamma

    _gamma = gamma_  # Scripts for scikit-learn have no other way to read it.

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._takes_kernel_matrix()
        tags.input_tags.allow_nan = tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _fitted(self) -> Expansion:
        check_is_fitted(self)
        return self._expansion

    def _like_vectors(self, array: np.ndarray) -> Any:
        is_sparse = scipy.sparse.issparse(self._expansion.vectors)
        return scipy.sparse.csr_matrix(array) if is_sparse else array

    def _takes_kernel_matrix(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _learn_features(self, table: Table, weights: np.ndarray, first_batch: bool = False) -> Any:
        if not self._takes_kernel_matrix():
            return super()._learn_features(table, weights)
        matrix = _kernel_matrix(table)
        if table.n_rows != table.n_columns:
            raise InputError(
                f"A precomputed kernel must be a square matrix, with a row and a column for each "
                f"training row, but X is {table.n_rows}x{table.n_columns}. Pass K(X, X), or choose "
                "another kernel."
            )
        if self.standardize or self.categorical_features is not None:
            raise InputError(
                "A precomputed kernel has no columns to standardise or to read as categories. Pass "
                "standardize=False and categorical_features=None."
            )
        self._adopt_encoder(TableEncoder._passing(table.n_columns))
        return matrix

    def _features_of(self, X: Any) -> Any:
        if not self._fitted().is_precomputed:
            return super()._features_of(X)
        matrix = _kernel_matrix(as_table(X))
        if matrix.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {matrix.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: a precomputed kernel needs a column for "
                "each training row."
            )
        return matrix

    def _settings(self) -> Settings:
        threads = thread_count(self.n_jobs)
        return Settings(float(self.tol), int(self.max_iter), float(self.cache_size), threads)

    def _solve(
        self, features: Any, task: Task, weights: np.ndarray, keep_arrays: bool = False
    ) -> tuple[Gram, KernelFit]:
        """Set the fitted attributes. `weights` are without the classes' factors."""
        kernel, settings = self._kernel_for(features, weights), self._settings()
        require_cache(settings, max(task.sizes()))
        C = None if isinstance(self.C, str) else float(self.C)
        free_gamma = kernel.has_gamma and self.gamma == "cv"
        if C is None or free_gamma:
            places = deal(features, task.strata, task.weights, self._seed())
            kernel, C = search(features, task, places, kernel, C, free_gamma, settings)
        gram = gram_of(features, kernel, np.flatnonzero(task.weights))
        fit = fit_task(gram, task, C, settings, keep_arrays)
        self._report(fit, C, features, weights)
        vectors = np.empty((0, 0)) if self._takes_kernel_matrix() else features[fit.support]
        support, counts = fit.support.astype(np.int32), fit.counts.astype(np.int32)
        expansion = Expansion(kernel, support, vectors, counts, fit.coef, fit.intercept)
        if isinstance(gram, FormulaGram) and kernel.name == "linear":
            moved = (expansion.weights * gram.origin).sum(axis=1)
            expansion = replace(expansion, intercept=fit.intercept - moved)
        self._expansion, self.C_, self.shape_fit_ = (
            expansion,
            C,
            (len(weights), self.n_features_in_),
        )
        self.fit_status_ = int(fit.outcomes != {Outcome.CONVERGED})
        return gram, fit

    def _kernel_for(self, features: Any, weights: np.ndarray) -> Kernel:
        kernel = Kernel(self.kernel, 0.0, float(self.coef0), int(self.degree))
        if not kernel.has_gamma:
            return kernel
        if not isinstance(self.gamma, str):
            return replace(kernel, gamma=float(self.gamma))
        variance = 1.0
        if self.gamma != "auto":
            with np.errstate(over="ignore", invalid="ignore"):
                moments = Moments.of(features, weights)
                own = self.gamma == "cv" and kernel.ignores_origin
                variance = moments.within if own else moments.pooled
            if not variance < 1e300:
                raise InputError("X has values too large to compute with. Pass standardize=True.")
            if self.gamma == "scale" and variance > _OFFSETS_DOMINATE * moments.within > 0:
                name = self.encoder_.get_feature_names_out()[np.abs(moments.means).argmax()]
                warn(
                    f"gamma='scale' pools all columns, and their offsets (above all {name!r}) "
                    f"make it {variance / moments.within:.3g} times smaller than their spreads "
                    "would. Pass standardize=True, or set gamma."
                )
        return replace(
            kernel, gamma=1 / (features.shape[1] * variance) if variance > 1e-300 else 1.0
        )

    def _report(self, fit: KernelFit, C: float, features: Any, weights: np.ndarray) -> None:
        steps = counted(sum(solution.steps for solution in fit.solutions), "step")
        if self.verbose:
            vectors = counted(len(fit.support), "support vector")
            listener().note(f"{type(self).__name__} with C={C:g}: {steps}, {vectors}.")
        if fit.outcomes == {Outcome.CONVERGED}:
            return
        advice = "" if self._takes_kernel_matrix() else self._scaling_advice(features, weights)
        stalled = Outcome.STALLED in fit.outcomes
        if Outcome.INSEPARABLE in fit.outcomes or (stalled and math.isinf(C)):
            raise InputError(
                f"{self._no_solution} with this kernel, or so narrowly that it cannot be computed, "
                f"so C=inf has no solution. Use a finite C.{advice}"
            )
        if stalled:
            cause = f"The solver gave up after {steps}, short of tol={self.tol:g}."
            remedy = " Lower C, raise tol, or set max_iter to allow more steps."
        else:
            cause = f"Solver terminated early (max_iter={self.max_iter})."
            remedy = " Raise max_iter, or lower C."
        warn(cause + (advice or remedy), ConvergenceWarning)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        expansion = self._expansion
        require(isinstance(expansion, Expansion), "support vectors")
        if expansion.is_precomputed:
            inside = (expansion.support >= 0) & (expansion.support < self.n_features_in_)
            require(inside.all(), "support")
        else:
            require(expansion.vectors.shape[1] == self._n_encoded(), "support vectors")


def _kernel_matrix(table: Table) -> np.ndarray:
    if table.is_sparse:
        raise InputError("Sparse precomputed kernels are not supported. Pass X.toarray().")
    with blaming_input("bad_kernel_matrix"):
        return check_array(table.source, dtype=[np.float64, np.float32], input_name="X")
