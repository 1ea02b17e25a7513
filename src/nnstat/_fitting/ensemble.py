"""Fitting the ensemble: folds, members, and calibration on the rows that they held out."""

import math
import numbers
import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nnstat._checks import check
from nnstat._checks.rows import CheckedRows
from nnstat._checks.weights import require_representable
from nnstat._cluster.executors import Call
from nnstat._ensemble import calibration
from nnstat._ensemble.calibration import gather_held_out
from nnstat._ensemble.folds import Fold, make_folds
from nnstat._ensemble.groups import NetworkGroup
from nnstat._ensemble.kernel_race import KernelMembers
from nnstat._ensemble.preparation import Preparation, learn_preparation
from nnstat._ensemble.race import Race
from nnstat._ensemble.recipe import PLAIN, Menu, menu_for
from nnstat._errors import InputError, counted, listing
from nnstat._families import Family, HeadShape
from nnstat._families.categorical import head_for_classes
from nnstat._families.floors import automatic_floor
from nnstat._families.log_link import LogLinkFamily
from nnstat._families.mixture import DIAGONAL
from nnstat._fitting.balancing import balanced
from nnstat._fitting.constraints import check_roles, suited
from nnstat._fitting.ensemble_calibration import (
    calibrated_classes,
    calibrated_numbers,
    calibrated_rates,
)
from nnstat._fitting.identity import identified
from nnstat._fitting.importances import with_importances
from nnstat._fitting.kernel_members import evidence_of, kernel_race, machine_targets
from nnstat._fitting.seeds import draw_seed
from nnstat._fitting.trends import learn_trend, series_of, with_trend
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.record import Model
from nnstat._network.architecture import Architecture
from nnstat._progress import listener
from nnstat._schedule import one_blas_thread
from nnstat._streaming.caching import RowCaches, RowEncoder
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CodedRows, Targets
from nnstat._table.encoding import Encoding, learn_encoding
from nnstat._table.parsed import Parsed
from nnstat._table.roles import ColumnRoles

_METRIC_SHARE = 0.2
"""Of a time limit, the most that weighing the columns may take."""


@dataclass(eq=False, repr=False, kw_only=True)
class EnsembleSettings:
    memory_limit: Any = None
    checkpoint: Any = None
    effort: str = "balanced"
    time_limit: float | None = None
    cv: Any = 5
    categorical_features: Any = None
    text_features: Any = None
    kernel_machine: bool = True
    n_jobs: int | None = None
    random_state: Any = None
    verbose: bool | int = False


class EnsembleTask(NamedTuple):
    """What an estimator asks for. `y` and `weights` are as `Targets.code` gives them."""

    targets: Targets
    y: np.ndarray
    weights: np.ndarray
    family: Family
    roles: ColumnRoles


@one_blas_thread()
def fit_ensemble(
    settings: EnsembleSettings, data: Dataset, task: EnsembleTask
) -> tuple[Model, np.ndarray]:
    """The model, and the held-out predictions of the dataset's rows, even if they are a sample."""
    targets, y, weights, family, roles = task
    check_roles(roles, family, targets)
    began, table, seed = time.monotonic(), data.table, draw_seed(settings.random_state)
    require_representable(weights, np.float32)
    categorical, text = settings.categorical_features, settings.text_features
    encoding, parsed = learn_encoding(table, weights, categorical, True, text=text, roles=roles)
    weights = encoding.exposed(parsed, y, weights)
    n_rows = data.stream.survey.n_rows if data.stream else int(np.count_nonzero(weights))
    menu = menu_for(settings.effort, n_rows, table.n_columns)
    copies = check(CheckedRows.of(data, encoding, parsed, targets, y))
    originals = None if copies is None or data.groups is not None else copies.originals
    labels = y if targets.classifies else None
    folds = _folds(settings.cv, data, labels, originals, weights, menu.repeats, seed)
    units = data.groups if originals is None else originals
    rows = CodedRows(parsed, y, weights, data.groups)
    outline = _outline(menu, suited(family, encoding, rows), targets, encoding, rows)
    scaled = encoding.scaled(parsed.numbers, np.dtype(float), quiet=True)
    directions = encoding.directions(scaled.shape[1])
    preparation = learn_preparation(
        scaled, weights, encoding.shares, menu.most_knots, menu.most_indicators, directions
    )
    if preparation.channels:
        menu = replace(menu, recipes=(*menu.recipes, PLAIN))
    encoder = RowEncoder(encoding, targets, outline.family, Call(_inputs, encoding, preparation))
    inputs = encoding.with_offsets(preparation.inputs(scaled, parsed.codes), parsed)
    direct, limit = inputs[:, : preparation.n_direct], settings.time_limit
    series = series_of(encoding, rows, scaled, direct) if family is DIAGONAL else None
    trend = series and learn_trend(series, may_remove=not data.stream)
    offsets = trend.offsets(scaled) if trend else 0
    level = rows._replace(targets=y - offsets)
    with RowCaches(data.stream) as caches:
        sample = caches.sample(inputs, level, encoder, at_once=limit is not None)
        # Reading a streamed table cannot be hurried, and could leave no time to learn from it.
        start = time.monotonic() if data.stream else began
        deadline = math.inf if limit is None else start + 0.97 * limit
        race = Race(menu, outline, preparation, sample, units, seed, settings.n_jobs, deadline)
        race.directions = preparation.directions(directions)
        values = None if data.stream else machine_targets(outline.family, encoding, level, targets)
        machines = kernel_race(settings.effort, race, folds, level, values)
        if machines:
            race.relevances = machines.relevances(start + _METRIC_SHARE * (deadline - start))
        members, held, hurried = race.run(folds)
    networks = tuple(member.network for member in members)
    held_share = float(np.mean([len(member.rows) for member in members])) / len(sample.rows)
    group = NetworkGroup(preparation, networks, np.ones(targets.count), None, held_share)
    outputs = gather_held_out(held, weights)
    if family is DIAGONAL:
        calibration.settle_constant_targets(networks, outputs, rows)
    kernel = KernelMembers()
    # A machine can keep no constraint, and its least squares do not suit the log of a mean.
    may_blend = settings.kernel_machine and not (directions or isinstance(family, LogLinkFamily))
    if machines and may_blend:
        evidence = evidence_of(group, outputs, level)
        kernel = machines.members(evidence, len(folds) // menu.repeats, deadline)
    shifts = None if kernel.shifts is None else kernel.shifts[outputs.rows]
    if shifts is not None:
        outputs = outputs._replace(outputs=group.shifted(outputs.outputs, shifts))
    if series and trend:
        outputs = with_trend(outputs, series, trend, folds, outline.head_shape)
    tilted = group.tilted(outputs.outputs, shifts)
    outputs = outputs._replace(outputs=tilted, share=kernel.weights[0])
    if settings.verbose:
        _tell_of_members(group, kernel, sample.n_rows, time.monotonic() - began)
    if targets.classifies:
        group, conformal, answers = calibrated_classes(group, outputs, targets, rows, data.weights)
    elif isinstance(family, LogLinkFamily):
        group, conformal, answers = calibrated_rates(group, outputs, sample, y, settings.n_jobs)
    else:
        targets = balanced(targets, networks, inputs, rows, kernel, offsets)
        group, conformal, targets = calibrated_numbers(group, outputs, targets, rows)
        answers = group.mean(outputs.outputs, targets)
    held_out = outputs.scatter(answers, table.n_rows)
    predictor = EnsemblePredictor(
        (group, *kernel.groups),
        kernel.weights,
        hurried or kernel.hurried,
        None if data.stream else held_out,
        trend=trend,
    )
    predictor = with_importances(predictor, held, sample, encoding, scaled, settings.n_jobs)
    encoding, circumstances = identified(encoding, data, rows, caches)
    return Model(encoding, targets, predictor, conformal, circumstances), held_out


def _tell_of_members(
    group: NetworkGroup, kernel: KernelMembers, n_rows: int, seconds: float
) -> None:
    sizes = listing(dict.fromkeys(network.architecture.hidden for network in group.members))
    others = f" and {counted(len(kernel.groups), 'kernel machine')}" if kernel.groups else ""
    listener().note(
        f"Trained {counted(len(group.members), 'network')} with hidden layers {sizes}{others} on "
        f"{counted(n_rows, 'row')} in {seconds:.1f} s."
    )


def _folds(
    cv: Any,
    data: Dataset,
    labels: np.ndarray | None,
    originals: np.ndarray | None,
    weights: np.ndarray,
    repeats: int,
    seed: int,
) -> list[Fold]:
    """Each repeat of a count deals the rows anew; other folds just get several members each."""
    cv, present = 5 if cv is None else cv, weights > 0
    if isinstance(cv, numbers.Integral):
        rows = np.flatnonzero(present)
        labels, groups, copies = (
            None if a is None else a[rows] for a in (labels, data.groups, originals)
        )
        return [
            (rows[training], rows[testing])
            for repeat in range(repeats)
            for training, testing in make_folds(
                cv,
                len(rows),
                labels=labels,
                groups=groups,
                copies=copies,
                seed=seed * repeats + repeat,
            )
        ]
    seen = data.table.source, np.asarray(data.y) if labels is None else labels
    folds = make_folds(cv, len(present), groups=data.groups, data=seen)
    folds = [fold for fold in folds if all(present[side].any() for side in fold)]
    if not folds:
        raise InputError(
            "No fold of cv has rows of positive weight on both sides. Use a count.",
            kind="bad_folds",
        )
    return folds * repeats


def _outline(
    menu: Menu, family: Family, targets: Targets, encoding: Encoding, rows: CodedRows
) -> Architecture:
    """A network with no hidden layer that has the right head."""
    if targets.classifies:
        return Architecture.outline(1, *head_for_classes(targets))
    if family is not DIAGONAL:
        shape = HeadShape(targets.count)
        return Architecture.outline(encoding.n_features, family, shape, encoding.offset)
    # At 0.4 steps, no density exceeds that of a value that is certain but for its rounding.
    floors = tuple(automatic_floor(column, rows.weights, per_step=0.4) for column in rows.targets.T)
    outline = Architecture.outline(1, DIAGONAL, DIAGONAL.shape_for(menu.components, floors))
    return replace(outline, mean_pull=menu.mean_pull)


def _inputs(encoding: Encoding, preparation: Preparation, rows: Parsed) -> np.ndarray:
    scaled = encoding.scaled(rows.numbers, np.dtype(float), quiet=True)
    return encoding.with_offsets(preparation.inputs(scaled, rows.codes), rows)
