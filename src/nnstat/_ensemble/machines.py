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
from nnstat._margin.least_squares import Examples, LeastSquaresMachine, solve
from nnstat._margin.metric import Hyperparameters, learn_metric
from nnstat._schedule import spanning

T = TypeVar("T")


class MachineRows(NamedTuple):
    preparation: Preparation
    inputs: np.ndarray
    targets: np.ndarray
    """(rows, targets): scaled numbers, or indicators of the classes."""
    weights: np.ndarray
    groups: np.ndarray | None
    copies: np.ndarray | None
    """Rows with the same number are learned as one, of their total weight."""


class FoldResult(NamedTuple):
    """All are None if time ran out."""

    values: np.ndarray | None = None
    logs: np.ndarray | None = None
    turn: np.ndarray | None = None


class FinalResult(NamedTuple):
    coordinates: Coordinates | None = None
    machine: LeastSquaresMachine | None = None
    centre: np.ndarray | None = None


def train_on_fold(
    recipe: MachineRecipe, rows: MachineRows, fold: Fold, seed: tuple[int, ...], *, seconds: float
) -> Generator[float, None, FoldResult]:
    def job() -> Generator[float, None, FoldResult]:
        generator, (training, testing) = np.random.default_rng(seed), fold
        coordinates, examples, centre = _examples(recipe, rows, training, generator)
        learning = learn_metric(examples, recipe.norm, recipe.schedule, generator)
        found = yield from spanning(0, 0.4, learning)
        machine = yield from spanning(0.4, 0.9, _solved(recipe, examples, found))
        values = np.empty((len(testing), len(centre)))
        points = found.metric.applied(coordinates.of(rows.inputs[testing]))
        yield from spanning(0.9, 1, machine.writing(points, values))
        return FoldResult(values + centre, *found)

    return (yield from _in_time(job(), seconds)) or FoldResult()


def train_on_all(
    recipe: MachineRecipe,
    rows: MachineRows,
    found: Hyperparameters,
    seed: tuple[int, ...],
    *,
    seconds: float,
) -> Generator[float, None, FinalResult]:
    everything, generator = np.arange(len(rows.inputs)), np.random.default_rng(seed)
    coordinates, examples, centre = _examples(recipe, rows, everything, generator)
    machine = yield from _in_time(_solved(recipe, examples, found), seconds)
    return FinalResult(coordinates, machine, centre)


def _examples(
    recipe: MachineRecipe, rows: MachineRows, chosen: np.ndarray, generator: np.random.Generator
) -> tuple[Coordinates, Examples, np.ndarray]:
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
    return coordinates, Examples(points, targets, weights, groups), centre


def _solved(
    recipe: MachineRecipe, examples: Examples, found: Hyperparameters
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
