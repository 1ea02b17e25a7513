"""Training the kernel members: on each fold from nothing, and then on all rows.

A fold's machine learns its coordinates, its metric and its noise without the fold's rows, so its
values there are honestly held out. The last machine takes the mean of the folds' metrics.
"""

import time
from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from nnstat._ensemble.coordinates import Coordinates, learn_coordinates
from nnstat._ensemble.folds import Fold
from nnstat._ensemble.preparation import Preparation
from nnstat._ensemble.recipe import MachineRecipe
from nnstat._margin.least_squares import LeastSquaresMachine, TrainingPoints, solve
from nnstat._margin.metric import Hyperparameters, learn_metric
from nnstat._margin.screening import screened
from nnstat._schedule import spanning

T = TypeVar("T")

_LEAST_RELEVANCE = 0.01


class MachineRows(NamedTuple):
    preparation: Preparation
    inputs: np.ndarray
    targets: np.ndarray
    """(rows, targets): scaled numbers, or indicators of the classes."""
    weights: np.ndarray
    groups: np.ndarray | None
    copies: np.ndarray | None
    """Rows with the same number are learned as one, of their total weight."""

    @property
    def units(self) -> np.ndarray:
        """Rows with the same number must be held out together."""
        known = self.copies if self.groups is None else self.groups
        return np.arange(len(self.weights)) if known is None else known


class FoldMetric(NamedTuple):
    """Like the other results, it has a None if time ran out."""

    logs: np.ndarray | None = None
    turn: np.ndarray | None = None
    relevance: np.ndarray | None = None
    """(2, inputs): before and after any screening. It is about 1 for those that matter most."""


class FoldValues(NamedTuple):
    values: np.ndarray | None


class FinalMachine(NamedTuple):
    coordinates: Coordinates
    machine: LeastSquaresMachine | None
    centre: np.ndarray


def metric_on_fold(
    recipe: MachineRecipe, rows: MachineRows, fold: Fold, seed: tuple[int, ...], *, seconds: float
) -> Generator[float, None, FoldMetric]:
    generator = np.random.default_rng(seed)
    coordinates, examples, _ = _examples(recipe, rows, fold[0], generator)
    how = recipe.norm, recipe.schedule, generator

    def relevance(found: Hyperparameters) -> np.ndarray:
        lengths = coordinates.by_input(found.metric.lengths, rows.inputs.shape[1])
        squares = np.square(lengths) + 1e-30
        return np.maximum(lengths / np.sqrt(squares @ squares / squares.sum()), _LEAST_RELEVANCE)

    def job() -> Generator[float, None, FoldMetric]:
        first = last = yield from spanning(0, 0.7, learn_metric(examples, *how))
        if recipe.screens:
            last = yield from spanning(0.7, 1, screened(examples, first, *how))
        return FoldMetric(*last, np.array([relevance(first), relevance(last)]))

    return (yield from _in_time(job(), seconds)) or FoldMetric()


def values_on_fold(
    recipe: MachineRecipe,
    rows: MachineRows,
    fold: Fold,
    found: Hyperparameters,
    seed: tuple[int, ...],
    *,
    seconds: float,
) -> Generator[float, None, FoldValues]:
    def job() -> Generator[float, None, np.ndarray]:
        coordinates, examples, centre = _examples(
            recipe, rows, fold[0], np.random.default_rng(seed)
        )
        machine = yield from spanning(0, 0.9, _solved(recipe, examples, found))
        values = np.empty((len(fold[1]), len(centre)))
        points = found.metric.applied(coordinates.of(rows.inputs[fold[1]]))
        yield from spanning(0.9, 1, machine.writing(points, values))
        return values + centre

    return FoldValues((yield from _in_time(job(), seconds)))


def train_on_all(
    recipe: MachineRecipe,
    rows: MachineRows,
    found: Hyperparameters,
    seed: tuple[int, ...],
    *,
    seconds: float,
) -> Generator[float, None, FinalMachine]:
    everything, generator = np.arange(len(rows.inputs)), np.random.default_rng(seed)
    coordinates, examples, centre = _examples(recipe, rows, everything, generator)
    machine = yield from _in_time(_solved(recipe, examples, found), seconds)
    return FinalMachine(coordinates, machine, centre)


def _examples(
    recipe: MachineRecipe, rows: MachineRows, chosen: np.ndarray, generator: np.random.Generator
) -> tuple[Coordinates, TrainingPoints, np.ndarray]:
    """Of the chosen rows or a sample of them; and the targets' mean there."""
    chosen = chosen[rows.weights[chosen] > 0]
    weights = rows.weights[chosen]
    if rows.copies is not None:
        _, first, which = np.unique(rows.copies[chosen], return_index=True, return_inverse=True)
        chosen, weights = chosen[first], np.bincount(which, weights)
    if len(chosen) > recipe.most_rows:
        kept = np.sort(generator.choice(len(chosen), recipe.most_rows, replace=False))
        chosen, weights = chosen[kept], weights[kept]
    groups = None if rows.groups is None else rows.groups[chosen]
    # A weight that is all but zero would overflow the row's noise.
    weights = np.maximum(weights / weights.mean(), 1e-6)
    centre = np.average(rows.targets[chosen], axis=0, weights=weights)
    targets = (rows.targets[chosen] - centre).astype(np.float32)
    coordinates, points = learn_coordinates(rows.preparation, rows.inputs[chosen], targets, groups)
    return coordinates, TrainingPoints(points, targets, weights, groups), centre


def _solved(
    recipe: MachineRecipe, examples: TrainingPoints, found: Hyperparameters
) -> Generator[float, None, LeastSquaresMachine]:
    examples = examples._replace(points=found.metric.applied(examples.points))
    return solve(examples, recipe.norm, found.noise, recipe.leaf_rows)


def _in_time(job: Generator[float, None, T], seconds: float) -> Generator[float, None, T | None]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            yield next(job)
        except StopIteration as end:
            return end.value
    return None
