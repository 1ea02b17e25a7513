"""Adding kernel members to the networks: each is tried on a few folds, and goes on if it helps."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nnstat._cluster.executors import Call, executor
from nnstat._ensemble.blend import Evidence, earning, honest_shifts, learn_blend
from nnstat._ensemble.folds import Fold
from nnstat._ensemble.groups import KernelGroup
from nnstat._ensemble.machines import (
    FinalMachine,
    FoldMetric,
    FoldValues,
    MachineRows,
    metric_on_fold,
    train_on_all,
    values_on_fold,
)
from nnstat._ensemble.recipe import MachineRecipe
from nnstat._files.checkpoint import run_resumably
from nnstat._margin.metric import Hyperparameters
from nnstat._schedule import one_blas_thread

_JUDGING_ROWS = 3000
_GUIDED_ROWS = 4000
"""With more, networks find uses for columns that the metric's small batches do not show."""
_TASKS = {
    FoldMetric: "Weighing the columns",
    FoldValues: "Trying kernel machines",
    FinalMachine: "Training kernel machines",
}


class KernelMembers(NamedTuple):
    groups: tuple[KernelGroup, ...] = ()
    weights: tuple[float, ...] = (1.0,)
    """The networks' come first."""
    shifts: np.ndarray | None = None
    """For each row, from the networks' held-out means or logits to the blend's."""
    hurried: bool = False


class _OutOfTime(Exception):
    pass


@dataclass
class KernelRace:
    recipes: Sequence[MachineRecipe]
    rows: MachineRows
    folds: Sequence[Fold]
    seed: int
    n_jobs: int | None
    _metrics: dict[MachineRecipe, list[Any]] = field(default_factory=lambda: defaultdict(list))
    _values: dict[MachineRecipe, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def relevances(self, deadline: float) -> list[np.ndarray]:
        """Of the inputs, by the first recipe's metric on each fold; or none, if time runs out."""
        try:
            self._learn_metrics(self.recipes[:1], len(self.folds), deadline)
        except _OutOfTime:
            return []
        trust = min(1.0, _GUIDED_ROWS / np.count_nonzero(self.rows.weights))
        return [each.relevance**trust for each in self._metrics[self.recipes[0]]]

    def members(self, networks: Evidence, n_folds: int, deadline: float) -> KernelMembers:
        """`networks` has all rows, and no machines. The first `n_folds` go through them once."""
        try:
            return self._members(networks, n_folds, deadline)
        except _OutOfTime:
            return KernelMembers(hurried=True)

    def _members(self, networks: Evidence, n_folds: int, deadline: float) -> KernelMembers:
        sizes, recipes = [len(testing) for _, testing in self.folds[:n_folds]], self.recipes
        n_trials = 1 + int(np.searchsorted(np.cumsum(sizes), _JUDGING_ROWS))
        for count in sorted({min(n_trials, n_folds), n_folds}):
            held, values = self._held_out(recipes, count, deadline)
            evidence = networks.take(held)._replace(machines=values)
            if not len(kept := earning(evidence)):
                return KernelMembers()
            evidence, recipes = evidence.of(kept), [recipes[k] for k in kept]
        blend, shifts = learn_blend(evidence), np.zeros(networks.networks.shape)
        shifts[held] = honest_shifts(evidence, self.rows.units[held])
        means = [Hyperparameters.mean_of(self._found(recipe)) for recipe in recipes]
        tasks = [
            (r, self.rows, m, (self.seed, r.norm)) for r, m in zip(recipes, means, strict=True)
        ]
        finals = self._train(train_on_all, tasks, FinalMachine, deadline)
        groups = [
            KernelGroup(final.coordinates, found.metric, final.machine, final.centre, link)
            for final, found, link in zip(finals, means, blend.links, strict=True)
        ]
        return KernelMembers(tuple(groups), tuple(blend.weights.tolist()), shifts)

    def _found(self, recipe: MachineRecipe) -> list[Hyperparameters]:
        return [Hyperparameters(each.logs, each.turn) for each in self._metrics[recipe]]

    def _learn_metrics(self, recipes: Sequence[MachineRecipe], count: int, deadline: float) -> None:
        """On those of the first `count` folds that still lack them."""
        tasks = [
            (recipe, self.rows, self.folds[at], (self.seed, recipe.norm, at))
            for recipe in recipes
            for at in range(len(self._metrics[recipe]), count)
        ]
        results = self._train(metric_on_fold, tasks, FoldMetric, deadline)
        for (recipe, *_), result in zip(tasks, results, strict=True):
            self._metrics[recipe].append(result)

    def _held_out(
        self, recipes: Sequence[MachineRecipe], count: int, deadline: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that the first `count` folds hold out, and each machine's values there."""
        self._learn_metrics(recipes, count, deadline)
        tasks = [
            (recipe, self.rows, self.folds[at], found, (self.seed, recipe.norm, at))
            for recipe in recipes
            for at, found in enumerate(self._found(recipe)[:count])
            if at >= len(self._values[recipe])
        ]
        results = self._train(values_on_fold, tasks, FoldValues, deadline)
        for (recipe, *_), result in zip(tasks, results, strict=True):
            self._values[recipe].append(result.values)
        rows = np.concatenate([testing for _, testing in self.folds[:count]])
        first = np.unique(rows, return_index=True)[1]
        first = first[self.rows.weights[rows[first]] > 0]
        return rows[first], np.array([np.vstack(self._values[each])[first] for each in recipes])

    def _train(
        self, job: Any, tasks: Sequence[tuple[Any, ...]], kind: type, deadline: float
    ) -> list[Any]:
        seconds = (deadline - time.monotonic()) * executor().share_at_once(len(tasks))
        if seconds <= 0:
            raise _OutOfTime
        calls = [Call(job, *task, seconds=seconds) for task in tasks]
        with one_blas_thread():
            results = run_resumably(calls, kind, self.n_jobs, _TASKS[kind])
        if any(part is None for result in results for part in result):
            raise _OutOfTime
        return results
