"""Fitting the perceptron: until a pass is clean, or one pass at a time."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nnstat._ensemble.folds import hold_out
from nnstat._errors import InputError, counted, listing, warn
from nnstat._files.records import require
from nnstat._fitting.margin_rows import Features, WeightedClasses, require_room_for_planes
from nnstat._fitting.seeds import draw_seed
from nnstat._margin import perceptron
from nnstat._margin.rows import as_rows, require_computable, scores
from nnstat._model.margin import FLOAT
from nnstat._model.planes import PerceptronState, PlanePredictor, positive_codes
from nnstat._model.record import Model
from nnstat._progress import listener
from nnstat._schedule import Job, run_jobs
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CLASSES, Targets
from nnstat._table.targets import Labels, as_class_target, class_factors, recode


@dataclass(eq=False, repr=False, kw_only=True)
class PerceptronSettings:
    max_iter: int = 1000
    eta0: float = 1.0
    fit_intercept: bool = True
    shuffle: bool = False
    average: bool = False
    class_weight: Any = None
    warm_start: bool = False
    random_state: Any = None
    standardize: bool = False
    categorical_features: Any = None
    penalty: str | None = None
    alpha: float = 0.0001
    l1_ratio: float = 0.15
    tol: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    verbose: int = 0
    n_jobs: int | None = None


def fit_perceptron(settings: PerceptronSettings, data: Dataset, previous: Model | None) -> Model:
    """Pass over the rows until a pass is clean, on from `previous` if there is one."""
    if previous is None:
        features = Features.learn(data, settings.categorical_features, settings.standardize)
        targets, codes, _, factors = WeightedClasses.learn(data, settings.class_weight)
        start = _at_zero(features, targets)
    else:
        features, targets, start = _as_before(previous, data)
        codes, factors = _known_classes(settings, data, targets, "Fit with warm_start=False.")
    features.check(data, targets, codes)
    predictor, failed = _learn(settings, start, features, codes, data.weights, factors, True)
    if settings.verbose:
        listener().note(f"Perceptron: {counted(predictor.n_iter, 'epoch')}.")
    if failed and _tol(settings) is not None:
        message = f"The loss was still falling at max_iter={settings.max_iter}. Raise it, or tol."
        warn(message, ConvergenceWarning, kind="not_converged")
    elif failed and settings.penalty is None:
        which = f" for {listing(targets.classes[failed])} against the rest"
        kept = "mean weights" if settings.average else "best weights seen"
        warn(
            f"No separating plane was found{which * (len(targets.classes) > 2)} in "
            f"max_iter={settings.max_iter} passes, so the {kept} are kept. The classes may not be "
            "linearly separable: use LinearSVC or SVC, or raise max_iter."
            + features.scaling_advice(data.weights),
            ConvergenceWarning,
            kind="not_converged",
        )
    return Model(features.encoding, targets, predictor)


def pass_once(
    settings: PerceptronSettings, data: Dataset, previous: Model | None, classes: np.ndarray
) -> Model:
    """One pass, on from `previous` if there is one."""
    if previous is None:
        features = Features.learn(data, settings.categorical_features, settings.standardize, True)
        targets = Targets(CLASSES, data.target_names, classes)
        start = _at_zero(features, targets)
    else:
        features, targets, start = _as_before(previous, data)
    codes, factors = _known_classes(settings, data, targets, "List it in the first call's classes.")
    if previous is None:
        features.check(data, targets, codes)
    predictor, _ = _learn(settings, start, features, codes, data.weights, factors, False)
    return Model(features.encoding, targets, predictor)


def _at_zero(features: Features, targets: Targets) -> PlanePredictor:
    n_planes, width = len(positive_codes(len(targets.classes))), features.matrix.shape[1]
    require_room_for_planes(n_planes, width)
    return PlanePredictor(np.zeros((n_planes, width)), np.zeros(n_planes), 0, PerceptronState())


def _as_before(previous: Model, data: Dataset) -> tuple[Features, Targets, PlanePredictor]:
    parsed = previous.parse(data.table)
    features = Features(previous.encoding, previous.encoding.features(parsed, FLOAT, True), parsed)
    if (targets := previous.targets).names != data.target_names:
        targets = replace(targets, names=data.target_names)
    return features, targets, previous.predictor_as(PlanePredictor)


def _known_classes(
    settings: PerceptronSettings, data: Dataset, targets: Targets, advice: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class, and each class's factor."""
    codes = recode(as_class_target(data.y, len(data.weights)), targets.classes, advice)
    return codes, class_factors(settings.class_weight, Labels(targets.classes, codes), data.weights)


def _tol(settings: PerceptronSettings) -> float | None:
    """Early stopping needs one."""
    return 1e-3 if settings.early_stopping and settings.tol is None else settings.tol


def _penalties(settings: PerceptronSettings) -> tuple[float, float]:
    if settings.penalty is None:
        return 0.0, 0.0
    if settings.average:
        raise InputError("average=True does not go with a penalty. Leave one of them out.")
    share = {"l2": 0.0, "l1": 1.0}.get(settings.penalty, float(settings.l1_ratio))
    return settings.alpha * (1 - share), settings.alpha * share


def _held_out(settings: PerceptronSettings, codes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    rows, seed = np.flatnonzero(sizes), draw_seed(settings.random_state)
    return rows[hold_out(len(rows), settings.validation_fraction, codes[rows], seed)[1]]


def _learn(
    settings: PerceptronSettings,
    start: PlanePredictor,
    features: Features,
    codes: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray,
    whole_fit: bool,
) -> tuple[PlanePredictor, list[int]]:
    """Also returns the classes that ran out of passes."""
    assert start.perceptron is not None
    seed, average = draw_seed(settings.random_state) if settings.shuffle else None, settings.average
    passes, tol = settings.max_iter if whole_fit else 1, _tol(settings)
    keep_best = whole_fit and not average and tol is None and settings.penalty is None
    sizes, rest = settings.eta0 * weights * (codes >= 0), factors[0] if len(factors) == 2 else 1.0
    how = passes, bool(settings.fit_intercept), bool(average), keep_best, seed, _penalties(settings)
    schedule = perceptron.PassSchedule(*how, float(settings.eta0), tol, settings.n_iter_no_change)
    held = _held_out(settings, codes, sizes) if settings.early_stopping else np.empty(0, int)
    others, sizes[held] = as_rows(features.matrix[held]), 0
    planes = np.concatenate([start.coef, start.intercept[:, None]], axis=1)
    starts = start.perceptron.averages or [(plane, 0 * plane, 0) for plane in planes]
    rows, positives = as_rows(features.matrix), positive_codes(len(factors))
    require(planes.shape == (len(positives), rows.width + 1), "coef_ and features")
    learners = [perceptron.Learner(*each, schedule) for each in starts]

    def error(code: int, plane: np.ndarray) -> float:
        is_positive = scores(others, plane[None, :-1])[:, 0] + plane[-1] > 0
        return float(np.average(is_positive != (codes[held] == code), weights=weights[held]))

    def in_turn() -> Job:
        for done, (code, learner) in enumerate(zip(positives, learners, strict=True)):
            steps = np.where(codes == code, factors[code], -rest) * sizes
            shares = learner.run(rows, steps, partial(error, code) if len(held) else None)
            yield from ((done + share) / len(learners) for share in shares)

    run_jobs([in_turn()], 1, "Fitting")
    planes = np.array([learner.answer for learner in learners])
    require_computable(np.abs(planes).max())
    failed = [code for code, one in zip(positives, learners, strict=True) if not one.has_ended]
    state = PerceptronState(
        start.perceptron.n_updates + sum(learner.updates for learner in learners),
        all(learner.converged for learner in learners),
        [learner.progress for learner in learners] if average else None,
    )
    n_iter = max(learner.passes for learner in learners)
    return PlanePredictor(planes[:, :-1].copy(), planes[:, -1].copy(), n_iter, state), failed
