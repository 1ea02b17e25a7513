"""A model's held-out predictions, and the networks behind them, which each left out a fold.

Fits that leave out the share h of the rows vary h/(1 − h) times as much among themselves as the
full fit does from sample to sample: the delete-a-group jackknife. Their random starts add to that,
so it errs on the wide side.

A kernel machine has learned from all rows, and gives no such spread. So the networks of a blend
keep their full spread about its mean, as if the machines varied as much and in step with them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array

from nnstat._checks.copies import find_copies
from nnstat._checks.rows import CheckedRows
from nnstat._ensemble.folds import Fold, make_folds
from nnstat._errors import InputError, all_silenced
from nnstat._estimators.base import fitted
from nnstat._families.categorical import both_columns
from nnstat._families.links import Link
from nnstat._fitting.network_plans import Planner
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._network.stochastic import Steps
from nnstat._network.training import train
from nnstat._schedule import run_jobs
from nnstat._scoring.refits import copy_for_refit
from nnstat._table.parsed import Parsed
from nnstat.inference._study import Origin, Study
from nnstat.inference._surface import Points, StandardErrors

Means = Callable[[Parsed], np.ndarray]

_FOLDS = 6


@dataclass
class Members:
    """A `Surface`."""

    means: Means
    """As columns: the model's, that of the fit that `held_out` belongs to, and each member's."""
    link: Link
    held_share: float
    held_out: np.ndarray
    """Each row's means, as `Study.ys` has the targets, estimated without that row or its group."""

    def read(self, points: Points, weights: csc_array, on_link: bool) -> np.ndarray:
        means = self.means(points.parsed)
        means[:, 1] = means[:, 0]
        return weights @ (self.link.inverse(means) if on_link else means)

    def spread(self, readings: np.ndarray, closely: bool = False) -> StandardErrors:
        variance = readings[:, 2:].var(axis=1) * (1 - self.held_share) / self.held_share
        return StandardErrors(np.sqrt(variance), np.full(len(readings), readings.shape[1] - 3.0))


def own_means(model: Model, position: int) -> Means:
    """Of one target, or the probabilities of one class."""

    def means(rows: Parsed) -> np.ndarray:
        with all_silenced():
            values = (model.probabilities if model.targets.classifies else model.predict)(rows)
        return values.reshape(len(values), -1)[:, position].astype(float)

    return means


def own_members(model: Model, position: int, link: Link) -> Members | None:
    """An ensemble's, if they suit the jackknife. Those of forward folds saw all rows."""
    ensemble = model.predictor_as(EnsemblePredictor)
    networks = ensemble.networks
    if not networks.held_share or len(networks.members) < 4 or ensemble.stopped_by_time:
        return None

    def means(rows: Parsed) -> np.ndarray:
        with all_silenced():
            found = ensemble.member_means(model, rows, position)
        return np.column_stack([found[:, 0], found])

    return Members(means, link, networks.held_share, np.empty(0))


def of_ensemble(model: Model, study: Study, origin: Origin) -> Members:
    """Its own members, or if they cannot serve, those of a fit like it."""
    data, known = origin.data, model.circumstances

    def members_of(each: Model) -> Members | None:
        answers = each.predictor.held_out
        found = own_members(each, study.position, study.family.link)
        if found is None or answers is None or np.isnan(answers[study.rows]).any():
            return None
        return replace(found, held_out=_as_targets(answers[study.rows], study))

    as_trained = origin.in_order and (data.groups is None or (known and known.groups))
    if as_trained and (members := members_of(model)):
        return members
    changes = {"cv": 5, "time_limit": None, "random_state": origin.seed, "verbose": False}
    copy = copy_for_refit(origin.estimator, keep_checkpoint=False, **changes)
    with all_silenced():
        copy.fit(model.own_columns(data.table), data.y, data.weights, groups=data.groups)
    twin = members_of(fitted(copy))
    if twin is None or fitted(copy).encoding.fingerprint != model.encoding.fingerprint:
        raise InputError(
            "A refit reads these rows differently. Pass the table exactly as it was passed to fit.",
            kind="not_training_rows",
        )
    own, others = own_means(model, study.position), twin.means
    return replace(twin, means=lambda rows: np.column_stack([own(rows), others(rows)[:, 1:]]))


def of_refits(model: Model, study: Study, origin: Origin) -> Members:
    """A single network, trained again from new starts with its size and decay as they are."""
    predictor = model.predictor_as(NetworkPredictor)
    encoding, targets, position = model.encoding, model.targets, study.position
    network, n_jobs, jobs = predictor.network, model.options.n_jobs, []
    shape, stops = network.architecture, bool(predictor.run and predictor.run.early_stopping)
    folds = _folds(model, study, origin)
    for seed, (training, _) in enumerate(folds, origin.seed):
        rows, stochastic = study.coded.take(training), predictor.solver != "lbfgs"
        planner = Planner(origin.estimator, encoding, targets, shape, rows, seed)
        plan = planner.plan(shape.hidden, stochastic, stops, predictor.penalties.alphas)
        if isinstance(steps := plan.settings, Steps) and predictor.run:
            batch = min(predictor.run.batch_size, plan.problem.sample.n_rows)
            plan = plan._replace(
                settings=replace(steps, epochs=predictor.run.max_iter, batch=batch)
            )
        jobs.append(train(plan, planner.first_start(plan.problem), seed))
    refits = [fit.network for fit in run_jobs(jobs, n_jobs, "Refitting on folds")]

    def means_by(networks: list[Network], rows: Parsed) -> list[np.ndarray]:
        inputs = encoding.features(rows, network.parameters.dtype, quiet=True)
        found = [shape.mean(each) for each in prediction.outputs(networks, inputs, n_jobs)]
        restored = both_columns if targets.classifies else targets.scale.restored
        return [restored(each).reshape(len(each), -1).astype(float) for each in found]

    held_out = np.empty(study.ys.shape)
    for refit, (_, testing) in zip(refits, folds, strict=True):
        held_out[testing] = _as_targets(means_by([refit], study.parsed.take(testing))[0], study)
    own, link = own_means(model, position), study.family.link

    def means(rows: Parsed) -> np.ndarray:
        each = np.column_stack([found[:, position] for found in means_by(refits, rows)])
        return np.column_stack([own(rows), each.mean(axis=1), each])

    return Members(means, link, 1 / len(folds), held_out)


def _as_targets(answers: np.ndarray, study: Study) -> np.ndarray:
    answers = answers.reshape(len(answers), -1)
    return answers if study.ys.shape[1] > 1 else answers[:, [study.position]]


def _folds(model: Model, study: Study, origin: Origin) -> list[Fold]:
    """Copies are looked for in the whole table, as in a fit."""
    data, coded = origin.data, model.coded_as_in_training(origin.data)
    rows = CheckedRows.of(data, model.encoding, coded.parsed, model.targets, coded.targets)
    found = find_copies(rows)
    is_exclusive = model.targets.classifies and not model.targets.is_multilabel
    return make_folds(
        _FOLDS,
        len(study.y),
        labels=study.coded.targets.ravel() if is_exclusive else None,
        groups=study.groups,
        copies=None if found is None else found.originals[study.rows],
        seed=origin.seed,
    )
