"""Adding kernel members to the networks: each is tried on a few folds, and goes on if it helps."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nnstat._cluster.executors import Call, executor
from nnstat._ensemble.blend import Evidence, earning, honest_shifts, learn_blend
from nnstat._ensemble.folds import Fold
from nnstat._ensemble.groups import KernelGroup
from nnstat._ensemble.machines import (
    FinalResult,
    FoldResult,
    MachineRows,
    train_on_all,
    train_on_fold,
)
from nnstat._ensemble.recipe import MachineRecipe
from nnstat._files.checkpoint import run_resumably
from nnstat._margin.metric import Hyperparameters

_JUDGING_ROWS = 3000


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
    networks: Evidence
    """Of all rows, with no machines yet."""
    units: np.ndarray
    """Rows with the same number are one group, or copies."""
    seed: int
    n_jobs: int | None
    deadline: float
    _results: dict[MachineRecipe, list[Any]] = field(default_factory=dict)

    def run(self, folds: Sequence[Fold]) -> KernelMembers:
        try:
            return self._run(folds)
        except _OutOfTime:
            return KernelMembers(hurried=True)

    def _run(self, folds: Sequence[Fold]) -> KernelMembers:
        self._results = {recipe: [] for recipe in self.recipes}
        n_trials = 1 + int(np.searchsorted(np.cumsum([len(b) for _, b in folds]), _JUDGING_ROWS))
        for count in sorted({min(n_trials, len(folds)), len(folds)}):
            held, evidence = self._tried(folds[:count])
            kept = earning(evidence)
            evidence, results = evidence.of(kept), list(self._results.items())
            self._results = dict(results[k] for k in kept)
            if not self._results:
                return KernelMembers()
        blend, shifts = learn_blend(evidence), np.zeros(self.networks.networks.shape)
        shifts[held] = honest_shifts(evidence, self.units[held])
        means = {
            recipe: Hyperparameters.mean_of([Hyperparameters(*each[1:]) for each in results])
            for recipe, results in self._results.items()
        }
        tasks = [(r, self.rows, found, (self.seed, r.norm)) for r, found in means.items()]
        finals = self._train(train_on_all, tasks, FinalResult)
        groups = [
            KernelGroup(final.coordinates, found.metric, final.machine, final.centre, link)
            for final, found, link in zip(finals, means.values(), blend.links, strict=True)
        ]
        return KernelMembers(tuple(groups), tuple(blend.weights.tolist()), shifts)

    def _tried(self, folds: Sequence[Fold]) -> tuple[np.ndarray, Evidence]:
        """The rows that these folds hold out, and what is known of them once all are trained."""
        tasks = [
            (recipe, self.rows, folds[at], (self.seed, recipe.norm, at))
            for recipe, results in self._results.items()
            for at in range(len(results), len(folds))
        ]
        for task, result in zip(tasks, self._train(train_on_fold, tasks, FoldResult), strict=True):
            self._results[task[0]].append(result)
        held, first = np.unique(np.concatenate([rows for _, rows in folds]), return_index=True)
        held, first = (each[self.networks.weights[held] > 0] for each in (held, first))
        values = [np.vstack([r.values for r in each])[first] for each in self._results.values()]
        return held, self.networks.take(held)._replace(machines=np.array(values))

    def _train(self, job: Any, tasks: Sequence[tuple[Any, ...]], kind: type) -> list[Any]:
        seconds = (self.deadline - time.monotonic()) * executor().share_at_once(len(tasks))
        if seconds <= 0:
            raise _OutOfTime
        calls = [Call(job, *task, seconds=seconds) for task in tasks]
        results = run_resumably(calls, kind, self.n_jobs, "Training kernel machines")
        if any(part is None for result in results for part in result):
            raise _OutOfTime
        return results
