"""Fitting a kernel machine: its kernel, the search for C and gamma, the solver and its verdict."""

import math
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nnstat._checks import check_columns
from nnstat._errors import InputError, counted, warn
from nnstat._fitting.margin_rows import Features, ScaledTarget, WeightedClasses
from nnstat._fitting.seeds import draw_seed
from nnstat._margin.calibration import FEWEST_TO_HOLD_OUT, fit_sigmoid
from nnstat._margin.dual import Outcome, Settings, Solution
from nnstat._margin.expansion import Expansion
from nnstat._margin.folds import FOLDS, deal, held_out_decisions
from nnstat._margin.footprint import require_cache, require_pairs
from nnstat._margin.gram import FormulaGram, gram_of
from nnstat._margin.kernels import Kernel, Moments, is_precomputed
from nnstat._margin.rows import require_computable
from nnstat._margin.search import search
from nnstat._margin.tasks import Classification, KernelFit, OneClass, Regression, Task, fit_task
from nnstat._model.kernel import KernelPredictor, kernel_matrix
from nnstat._model.margin import Margin
from nnstat._model.record import Model
from nnstat._progress import listener
from nnstat._schedule import thread_count
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CLASSES, Targets
from nnstat._table.encoding import Encoding

_OFFSETS_DOMINATE = 50
"""The ratio of the pooled variance to the columns' own at which gamma="scale" is called off."""


class KernelSettings(Protocol):
    """The estimator's parameters."""

    kernel: Any
    degree: int
    gamma: Any
    coef0: float
    tol: float
    cache_size: float
    verbose: int
    max_iter: int
    random_state: Any
    standardize: bool
    categorical_features: Any
    n_jobs: int | None


class Price(NamedTuple):
    """What limits the slack. With a positive ν there is no ε, and a classifier's C is 1."""

    C: Any = 1.0
    epsilon: float = 0.0
    nu: float = 0.0


def fit_svc(
    settings: KernelSettings, data: Dataset, price: Price, class_weight: Any, probability: bool
) -> Model:
    features = _features(settings, data)
    targets, codes, weights, factors = WeightedClasses.learn(data, class_weight)
    features.check(data, targets, codes)
    require_pairs(len(targets.classes), len(weights))
    task, is_binary = Classification(codes, weights, len(factors), price.nu), len(factors) == 2
    if price.nu and price.nu > (most := task.largest_nu()) * (1 + 1e-12):
        scale = 10 ** (3 - math.floor(math.log10(most)))
        raise InputError(
            f"The specified nu is infeasible: nu={price.nu:g}, but these classes' sizes allow at "
            f"most {math.floor(most * scale + 1e-9) / scale:g}. Lower nu, or pass "
            "class_weight='balanced'.",
            kind="infeasible_nu",
        )
    keep_arrays = is_binary or probability
    expansion, fit = _solve(settings, features, task, price.C, data.weights, keep_arrays)
    first = fit.solutions[0]
    slack = _slack(expansion, features.matrix, task, first, settings.n_jobs) if is_binary else None
    machine = KernelPredictor(
        expansion,
        fit.C,
        len(weights),
        fit.steps,
        fit.converged,
        dual_objective=first.objective,
        class_factors=factors,
        nu=price.nu,
        margin=Margin(math.sqrt(max(first.squared_norm, 0)), slack),
        sigmoids=_calibrate(settings, features.matrix, task, fit) if probability else None,
    )
    return Model(features.encoding, targets, machine)


def fit_svr(settings: KernelSettings, data: Dataset, price: Price) -> Model:
    features = _features(settings, data)
    target = ScaledTarget.learn(data, features, settings.standardize)
    task = Regression(target.values, data.weights, price.epsilon, price.nu)
    scaled, fit = _solve(settings, features, task, price.C, data.weights, keep_arrays=False)
    coef, intercept = scaled.coef * target.unit, scaled.intercept * target.unit + target.centre
    expansion = replace(scaled, coef=coef, intercept=intercept)
    machine = KernelPredictor(
        expansion, fit.C, len(data.weights), fit.steps, fit.converged, nu=price.nu
    )
    return Model(features.encoding, target.targets, machine)


def fit_one_class(settings: KernelSettings, data: Dataset, nu: float) -> Model:
    """A classifier of outliers, −1, against inliers, 1. `data.y` is not read."""
    features, task = _features(settings, data), OneClass(data.weights, nu)
    if features.parsed is not None:
        check_columns(features.encoding, features.parsed.numbers, data.weights)
    expansion, fit = _solve(settings, features, task, 1.0, data.weights, keep_arrays=False)
    margin = Margin(math.sqrt(max(fit.solutions[0].squared_norm, 0)), None)
    machine = KernelPredictor(
        expansion, fit.C, len(data.weights), fit.steps, fit.converged, nu=nu, margin=margin
    )
    return Model(features.encoding, Targets(CLASSES, (), np.array([-1, 1])), machine)


def _features(settings: KernelSettings, data: Dataset) -> Features:
    if not is_precomputed(settings.kernel):
        coding = settings.categorical_features, settings.standardize
        return Features.learn(data, *coding, is_linear=settings.kernel == "linear")
    table, matrix = data.table, kernel_matrix(data.table)
    if table.n_rows != table.n_columns:
        raise InputError(
            f"A precomputed kernel must be a square matrix, with a row and a column for each "
            f"training row, but X is {table.n_rows}x{table.n_columns}. Pass K(X, X), or choose "
            "another kernel.",
            kind="bad_kernel_matrix",
        )
    if settings.standardize or settings.categorical_features is not None:
        raise InputError(
            "A precomputed kernel has no columns to standardise or to read as categories. Pass "
            "standardize=False and categorical_features=None."
        )
    return Features(Encoding.identity(table.n_columns), matrix)


def _pace(settings: KernelSettings) -> Settings:
    tol, cache_size = float(settings.tol), float(settings.cache_size)
    return Settings(tol, int(settings.max_iter), cache_size, thread_count(settings.n_jobs))


def _solve(
    settings: KernelSettings,
    features: Features,
    task: Task,
    C: Any,
    weights: np.ndarray,
    keep_arrays: bool,
) -> tuple[Expansion, KernelFit]:
    """`weights` are without the classes' factors."""
    kernel, pace, matrix = _kernel(settings, features, weights), _pace(settings), features.matrix
    kernel = replace(kernel, is_balanced=not isinstance(task, OneClass))
    require_cache(pace, max(task.sizes()))
    C = None if isinstance(C, str) else float(C)
    free_gamma = kernel.has_gamma and settings.gamma == "cv"
    if C is None or free_gamma:
        places = deal(matrix, task.strata, task.weights, draw_seed(settings.random_state))
        kernel, C = search(matrix, task, places, kernel, C, free_gamma, pace)
    gram = gram_of(matrix, kernel, task.weights.nonzero()[0])
    fit = fit_task(gram, task, C, pace, keep_arrays)
    if settings.verbose:
        spent, found = counted(fit.steps.sum(), "step"), counted(len(fit.support), "support vector")
        price = f"nu={task.nu:g}" if task.nu else f"C={C:g}"
        listener().note(f"{type(settings).__name__} with {price}: {spent}, {found}.")
    if not fit.converged:
        advice = "" if is_precomputed(settings.kernel) else features.scaling_advice(weights)
        _tell_failure(settings, task, fit, advice)
    vectors = np.empty((0, 0)) if is_precomputed(settings.kernel) else matrix[fit.support]
    support, counts = fit.support.astype(np.int32), fit.counts.astype(np.int32)
    expansion = Expansion(kernel, support, vectors, counts, fit.coef, fit.intercept)
    if isinstance(gram, FormulaGram) and kernel.name == "linear":
        moved = (expansion.weights * gram.origin).sum(axis=1)
        expansion = replace(expansion, intercept=fit.intercept - moved)
    return expansion, fit


def _kernel(settings: KernelSettings, features: Features, weights: np.ndarray) -> Kernel:
    kernel = Kernel(settings.kernel, 0.0, float(settings.coef0), int(settings.degree))
    if not kernel.has_gamma:
        return kernel
    if not isinstance(settings.gamma, str):
        return replace(kernel, gamma=float(settings.gamma))
    variance = 1.0
    if settings.gamma != "auto":
        with np.errstate(over="ignore", invalid="ignore"):
            moments = Moments.of(features.matrix, weights)
            within, pooled = moments.within_and_pooled()
        variance = within if settings.gamma == "cv" and kernel.ignores_origin else pooled
        require_computable(variance, 1e300)
        if settings.gamma == "scale" and variance > _OFFSETS_DOMINATE * within > 0:
            name = features.encoding.feature_names()[np.abs(moments.means).argmax()]
            warn(
                f"gamma='scale' pools all columns, and their offsets (above all {name!r}) "
                f"make it {variance / within:.3g} times smaller than their spreads "
                "would. Pass standardize=True, or set gamma.",
                kind="dominant_offsets",
                column=name,
            )
    width = features.matrix.shape[1]
    return replace(kernel, gamma=1 / (width * variance) if variance > 1e-300 else 1.0)


def _tell_failure(settings: KernelSettings, task: Task, fit: KernelFit, advice: str) -> None:
    stalled = Outcome.STALLED in fit.outcomes
    if Outcome.INSEPARABLE in fit.outcomes or (stalled and math.isinf(fit.C)):
        cause = "The classes are not separable"
        if isinstance(task, Regression):
            cause = "No function comes within epsilon of every row"
        raise InputError(
            f"{cause} with this kernel, or so narrowly that it cannot be computed, so C=inf has no "
            f"solution. Use a finite C.{advice}",
            kind="not_separable",
        )
    ease = "raise nu" if task.nu else "lower C"
    if stalled:
        steps = counted(fit.steps.sum(), "step")
        cause = f"The solver gave up after {steps}, short of tol={settings.tol:g}."
        remedy = f" {ease[0].upper()}{ease[1:]}, raise tol, or set max_iter to allow more steps."
    elif Outcome.MAX_ITER in fit.outcomes:
        cause = f"Solver terminated early (max_iter={settings.max_iter})."
        remedy = f" Raise max_iter, or {ease}."
    else:
        cause = f"The classes overlap by more than nu={task.nu:g}, so the margin vanishes."
        remedy, advice = " The predictions may mean little. Raise nu.", ""
    warn(cause + (advice or remedy), ConvergenceWarning, kind="not_converged")


def _slack(
    expansion: Expansion, matrix: Any, task: Classification, solution: Solution, n_jobs: int | None
) -> np.ndarray:
    slack = np.zeros(len(task.weights))
    slack[task.rows(0)] = task.labels(0) * (solution.residual - solution.intercept)
    if len(absent := ((task.weights == 0) & (task.strata >= 0)).nonzero()[0]):
        values = expansion.decide(matrix[absent], np.ravel, n_jobs)
        slack[absent] = 1 - (2 * task.strata[absent] - 1) * values
    return np.maximum(slack, 0)


def _calibrate(
    settings: KernelSettings, matrix: Any, task: Classification, fit: KernelFit
) -> np.ndarray:
    places = deal(matrix, task.strata, task.weights, draw_seed(settings.random_state))
    held_out = held_out_decisions(fit.gram, task, places % FOLDS, fit.C, _pace(settings))
    scarce = [places[rows].max() + 1 < FEWEST_TO_HOLD_OUT for rows in task.groups]
    sigmoids = []
    for k, solution in enumerate(fit.solutions):
        labels, values = task.labels(k), held_out[k]
        if any(scarce[group] for group in task.parts[k]):
            values = labels - solution.residual + solution.intercept
        sigmoids.append(fit_sigmoid(values, labels > 0, task.weights[task.rows(k)]))
    return np.array(sigmoids)
