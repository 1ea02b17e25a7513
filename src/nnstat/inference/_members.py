"""Uncertainty from networks that each left out a fold: the delete-a-group jackknife.

Fits that leave out the share h of the rows vary h/(1 − h) times as much among themselves as the
full fit does from sample to sample. Their random starts add to that, so it errs on the wide side.

A kernel machine has learned from all rows, and gives no such spread. So the networks of a blend
keep their full spread about its mean, as if the machines varied as much and in step with them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nnstat._checks.copies import find_copies
from nnstat._checks.rows import CheckedRows
from nnstat._ensemble.folds import Fold, make_folds
from nnstat._errors import all_silenced
from nnstat._estimators.base import fitted
from nnstat._families.categorical import both_columns
from nnstat._families.links import Link
from nnstat._fitting.network_plans import Planner
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._network import prediction
from nnstat._network.architecture import Network
from nnstat._network.training import train
from nnstat._schedule import run_for_results
from nnstat._scoring.refits import copy_for_refit
from nnstat._table.parsed import Parsed
from nnstat.inference._study import Origin, Study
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
        with all_silenced():
            means = self.means(rows)
        return self.link.inverse(means) if on_link else means

    def spread(self, readings: np.ndarray, closely: bool = False) -> StandardErrors:
        variance = readings[:, 1:].var(axis=1) * (1 - self.held_share) / self.held_share
        return StandardErrors(np.sqrt(variance), np.full(len(readings), readings.shape[1] - 2.0))


def own_members(model: Model, position: int, link: Link) -> Members | None:
    """An ensemble's, if they suit the jackknife. Those of forward folds saw all rows."""
    ensemble = model.predictor_as(EnsemblePredictor)
    networks = ensemble.networks
    if not networks.held_share or len(networks.members) < 4 or ensemble.stopped_by_time:
        return None
    return Members(ensemble_means(model, position), link, networks.held_share, np.empty(0))


def ensemble_means(model: Model, position: int) -> Means:
    return lambda rows: model.predictor_as(EnsemblePredictor).member_means(model, rows, position)


def of_ensemble(model: Model, study: Study, origin: Origin) -> Members:
    """Its own members, or if they cannot serve, those of a fit like it."""
    data, known = origin.data, model.circumstances
    position, link = study.position, study.family.link

    def held_out(each: Model) -> np.ndarray:
        answers = each.predictor_as(EnsemblePredictor).held_out
        assert answers is not None
        return answers.reshape(len(answers), -1)[study.rows]

    as_trained = origin.in_order and (data.groups is None or (known and known.groups))
    members = own_members(model, position, link) if as_trained else None
    if members and not np.isnan(held_out(model)).any():
        return replace(members, held_out=held_out(model)[:, position])
    changes = {"cv": 5, "time_limit": None, "random_state": origin.seed, "verbose": False}
    copy = copy_for_refit(origin.estimator, keep_checkpoint=False, **changes)
    with all_silenced():
        refitted = fitted(copy.fit(data.table.source, data.y, data.weights, groups=data.groups))
    own, others = ensemble_means(model, position), ensemble_means(refitted, position)

    def both(rows: Parsed) -> np.ndarray:
        return np.column_stack([own(rows)[:, 0], others(rows)[:, 1:]])

    share = refitted.predictor_as(EnsemblePredictor).networks.held_share
    assert share is not None
    return Members(both, link, share, held_out(refitted)[:, position])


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
        jobs.append(train(plan, planner.first_start(plan.problem), seed))
    refits = [fit.network for fit in run_for_results(jobs, n_jobs, "Refitting on folds")]

    def mean(each: Network, rows: Parsed) -> np.ndarray:
        inputs = encoding.features(rows, each.parameters.dtype, quiet=True)
        means = each.architecture.mean(prediction.outputs([each], inputs, n_jobs)[0])
        if targets.classifies:
            return both_columns(means)[:, position]
        return targets.scale.restored(means).reshape(len(means), -1)[:, position]

    held_out = np.empty(len(study.y))
    for refit, (_, testing) in zip(refits, folds, strict=True):
        held_out[testing] = mean(refit, study.parsed.take(testing))

    def means(rows: Parsed) -> np.ndarray:
        return np.column_stack([mean(each, rows) for each in (network, *refits)])

    return Members(means, study.family.link, 1 / len(folds), held_out)


def _folds(model: Model, study: Study, origin: Origin) -> list[Fold]:
    """Copies are looked for in the whole table, as in a fit, since a sample would part them."""
    data, coded = origin.data, model.coded_as_in_training(origin.data)
    rows = CheckedRows.of(data, model.encoding, coded.parsed, model.targets, coded.targets)
    found = find_copies(rows)
    return make_folds(
        _FOLDS,
        len(study.y),
        labels=study.y if model.targets.classifies else None,
        groups=study.groups,
        copies=None if found is None else found.originals[study.rows],
        seed=origin.seed,
    )
