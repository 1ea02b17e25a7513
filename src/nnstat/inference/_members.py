"""Uncertainty from networks that each left out a fold: the delete-a-group jackknife.

Fits that leave out the share h of the rows vary h/(1 − h) times as much among themselves as the
full fit does from sample to sample. Their random starts add to that, so it errs on the wide side.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._ensemble.folds import make_folds
from nnstat._estimators.classes import both_columns
from nnstat._estimators.network_fitting import Fitting, Rows
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._network.training import train
from nnstat._schedule import run_for_results
from nnstat._scoring.refits import copy_for_refit
from nnstat._table.encoder import Parsed
from nnstat.inference._links import Link
from nnstat.inference._study import Given, Study
from nnstat.inference._surface import StandardErrors

Means = Callable[[Parsed], np.ndarray]
"""From rows to the model's mean and then each member's, as columns."""

_FOLDS = 6


@dataclass
class Members:
    """A `Surface`."""

    means: Means
    link: Link
    held_share: float
    held_out: np.ndarray

    def read(self, rows: Parsed, on_link: bool) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            means = self.means(rows)
        return self.link.inverse(means) if on_link else means

    def spread(self, readings: np.ndarray, closely: bool = False) -> StandardErrors:
        variance = readings[:, 1:].var(axis=1) * (1 - self.held_share) / self.held_share
        return StandardErrors(np.sqrt(variance), np.full(len(readings), readings.shape[1] - 2.0))


def has_folds(model: Any) -> bool:
    """Whether an ensemble's members suit the jackknife. Those of forward folds saw all rows."""
    held = getattr(model, "_held_share", None)
    return bool(held) and len(model._members) >= 4 and not model.stopped_by_time_


def ensemble_means(model: Any, position: int) -> Means:
    def mean(outputs: np.ndarray) -> np.ndarray:
        if hasattr(model, "classes_"):
            return np.exp(model._log_chances(outputs, model._sharpening)[:, position])
        return model._mean(outputs).reshape(outputs.shape[1], -1)[:, position]

    def digest(outputs: np.ndarray) -> list[np.ndarray]:
        return [np.column_stack([mean(outputs), *(mean(each[None]) for each in outputs)])]

    return lambda rows: model._answer(rows, digest)[0]


def of_ensemble(model: Any, study: Study, given: Given, position: int, seed: int) -> Members:
    """Its own members, or if they cannot serve, those of a fit like it."""
    twin = model
    usable = (
        given.in_order
        and has_folds(model)
        and (given.groups is None or model._circumstances.groups)
    )
    if not usable or np.isnan(model.oof_prediction_[study.rows]).any():
        twin = copy_for_refit(
            model, keep_checkpoint=False, cv=5, time_limit=None, random_state=seed, verbose=False
        )
        with warnings.catch_warnings(action="ignore"):
            twin.fit(given.table.source, given.y, given.frequencies, groups=given.groups)
    held_out = twin.oof_prediction_.reshape(given.table.n_rows, -1)[study.rows, position]
    own, others = ensemble_means(model, position), ensemble_means(twin, position)

    def both(rows: Parsed) -> np.ndarray:
        return np.column_stack([own(rows)[:, 0], others(rows)[:, 1:]])

    return Members(own if twin is model else both, study.link, twin._held_share, held_out)


def of_refits(model: Any, study: Study, position: int, seed: int) -> Members:
    """A single network, trained again from new starts with its size and decay as they are."""
    network, rows = model._network, Rows(study.parsed, study.targets, study.weights)
    labels = study.y if network.architecture.classifies else None
    folds = make_folds(_FOLDS, len(study.y), labels=labels, groups=study.groups, seed=seed)
    jobs = []
    for number, (training, _) in enumerate(folds):
        part = Rows(study.parsed.take(training), rows.targets[training], rows.weights[training])
        work = Fitting(model, network.architecture, part, None, seed + number)
        stochastic, hidden = model.solver_ != "lbfgs", network.architecture.hidden
        plan = work.plan(hidden, stochastic, model.early_stopping_, model._alphas)
        jobs.append(train(plan, work._first_start(plan.problem), seed + number))
    refits = [fit.network for fit in run_for_results(jobs, model.n_jobs, "Refitting on folds")]

    def mean(each: Network, rows: Parsed) -> np.ndarray:
        inputs = model.encoder_._features(rows, each.parameters.dtype, quiet=True)
        means = each.architecture.mean(prediction.outputs([each], inputs, model.n_jobs)[0])
        if hasattr(model, "classes_"):
            return both_columns(means)[:, position]
        return model._target_scale.restored(means).reshape(len(means), -1)[:, position]

    held_out = np.empty(len(study.y))
    for refit, (_, testing) in zip(refits, folds, strict=True):
        held_out[testing] = mean(refit, study.parsed.take(testing))

    def means(rows: Parsed) -> np.ndarray:
        return np.column_stack([mean(each, rows) for each in (network, *refits)])

    return Members(means, study.link, 1 / len(folds), held_out)
