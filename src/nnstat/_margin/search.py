"""Choosing C and gamma by cross-validation, along warm-started paths in C."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nnstat._cluster.executors import Call, executor
from nnstat._margin.dual import Outcome, Settings, Solution
from nnstat._margin.folds import FOLDS, held_out_decisions
from nnstat._margin.gram import gram_of
from nnstat._margin.kernels import Kernel, is_precomputed
from nnstat._margin.tasks import Task
from nnstat._progress import listener

MOST_ROWS = 4000
"""About this many rows of a larger table are searched on."""

_FEWEST_PER_CLASS = 30
_C_POWERS = range(-3, 6)
_GAMMA_POWERS = range(-4, 5)
_RATIO = 4.0
_TASK = "Choosing C and gamma"
_NOTICEABLE = 0.01
"""A relative gain below this does not justify a more flexible model."""


def search(
    features: Any,
    task: Task,
    places: np.ndarray,
    kernel: Kernel,
    C: float | None,
    free_gamma: bool,
    settings: Settings,
) -> tuple[Kernel, float]:
    """The best kernel and C. `C=None` is searched; a free gamma starts from the kernel's."""
    rows = _sample(task, places)
    features = features[np.ix_(rows, rows)] if is_precomputed(kernel.name) else features[rows]
    task, folds = task.sample(rows), places[rows] % (FOLDS if len(rows) <= 1000 else 3)
    # Ranking needs less precision than the final fit, and no candidate deserves a long wait.
    settings = settings._replace(tol=max(settings.tol, 0.01 * task.unit), patience=0.01)
    if is_spread := not executor().is_local:
        settings = settings._replace(threads=1)
    powers = _GAMMA_POWERS if free_gamma else range(1)
    kernels = [replace(kernel, gamma=kernel.gamma * _RATIO**power) for power in powers]
    calls = [Call(_best_on_path, features, task, folds, each, C, settings) for each in kernels]
    # A cluster tries every gamma at once, and the walk below reads those that it would have tried.
    ready = executor().run(calls, 1, _TASK) if is_spread else []
    found: dict[int, tuple[float, float, Kernel]] = {}

    def attempt(power: int) -> float:
        listener().progress(_TASK, len(found) / len(_GAMMA_POWERS))
        at = powers.index(power)
        found[power] = ready[at] if ready else calls[at]()
        return found[power][0]

    least = attempt(0)
    for direction in (-1, 1) if free_gamma else ():
        power = direction
        while power in _GAMMA_POWERS and (loss := attempt(power)) < least * (1 - _NOTICEABLE):
            power, least = power + direction, loss
    listener().progress(_TASK, 1.0)
    _, best_C, best_kernel = next(entry for entry in found.values() if entry[0] == least)
    return best_kernel, best_C


def _best_on_path(
    features: Any,
    task: Task,
    folds: np.ndarray,
    kernel: Kernel,
    C: float | None,
    settings: Settings,
) -> tuple[float, float, Kernel]:
    """The held-out loss at this kernel's best C, that C, and the kernel."""
    gram = gram_of(features, kernel, np.arange(len(folds)))
    unit = task.unit / (float(np.abs(gram.diagonal).mean()) or 1.0)
    path = [unit * _RATIO**p for p in _C_POWERS] if C is None else [C]
    memory: list[Solution | None] = []
    losses: list[float] = []
    for value in path:
        decisions = held_out_decisions(gram, task, folds, value, settings, memory)
        if losses and any(one and one.outcome is Outcome.STALLED for one in memory):
            break  # The final fit would be slower still.
        losses.append(task.loss(decisions))
        if _has_passed_its_best(losses):
            break
    best = _first_near_least(losses)
    return losses[best], path[best], kernel


def _sample(task: Task, places: np.ndarray) -> np.ndarray:
    """The same share of each class, but enough of a rare one to learn it from."""
    share, chosen = MOST_ROWS / np.count_nonzero(places >= 0), []
    for rows in task.groups:
        most = max(_FEWEST_PER_CLASS, math.ceil(share * len(rows)))
        chosen.append(rows[np.argsort(places[rows], kind="stable")[:most]])
    return np.sort(np.concatenate(chosen))


def _first_near_least(losses: Sequence[float]) -> int:
    return int(np.argmax(np.array(losses) <= min(losses) * (1 + _NOTICEABLE)))


def _has_passed_its_best(losses: Sequence[float]) -> bool:
    """Two steps without gain end a path, but not on the plateau where C is too small to matter."""
    has_moved = max(losses) - min(losses) > 0.05 * max(losses)
    return len(losses) - _first_near_least(losses) > 2 and (has_moved or len(losses) > 6)
