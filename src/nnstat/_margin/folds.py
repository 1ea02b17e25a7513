"""Decision values on held-out rows, each from a machine that was fitted to the other folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nnstat._margin.dual import DualProblem, Settings, Solution
from nnstat._margin.gram import Gram
from nnstat._margin.rows import as_rows, scores
from nnstat._margin.tasks import Task
from nnstat._margin.workers import solve_all

FOLDS = 5


def deal(features: Any, strata: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
    """Each row's place in a random order of its stratum's distinct rows; −1 if it has no weight.

    Folds are places modulo their number. Copies of a row share a place, for a copy in the training
    rows would make a machine that only memorises look good.
    """
    random = np.random.default_rng(seed)
    keys = scores(as_rows(features), random.normal(size=(1, features.shape[1])))[:, 0]
    places = np.full(len(strata), -1)
    for stratum in np.unique(strata[weights > 0]):
        rows = np.flatnonzero((strata == stratum) & (weights > 0))
        distinct, which = np.unique(keys[rows], return_inverse=True)
        places[rows] = random.permutation(len(distinct))[which]
    return places


def held_out_decisions(
    gram: Gram,
    task: Task,
    folds: np.ndarray,
    C: float,
    settings: Settings,
    memory: list[Solution | None] | None = None,
) -> Sequence[np.ndarray]:
    """For each problem, a value for each of its rows from the machine of the other folds.

    `memory`, a list that is empty at first, carries warm starts from one C to a larger one.
    """
    decisions = [np.zeros(size) for size in task.sizes()]
    count = int(folds.max()) + 1
    masses = [np.bincount(folds[rows], minlength=count) for rows in task.groups]
    cases, sizes = [], []
    for k, part in enumerate(task.parts):
        for fold in np.flatnonzero(sum(masses[g] for g in part)):
            left = [len(task.groups[g]) - int(masses[g][fold]) for g in part]
            if all(left):
                cases.append((k, fold))
                sizes.append(sum(left))
            elif any(left):  # With one class left there is no plane, and that class wins.
                whole = task.problem(k, C)
                held = folds[whole.members] == fold
                decisions[k][held] = whole.target[~held][0]
    if memory is not None and not memory:
        memory.extend([None] * len(cases))

    def problem_at(case: int) -> DualProblem:
        k, fold = cases[case]
        whole = task.problem(k, C)
        kept = folds[whole.members] != fold
        members, target, low, high = (array[kept] for array in whole[:4])
        return DualProblem(members, target, low, high, whole.epsilon, whole.nu)

    def deliver(case: int, problem: DualProblem, solution: Solution) -> None:
        k, fold = cases[case]
        rows, used = task.rows(k), np.flatnonzero(solution.coef)
        held = folds[rows] == fold
        sums = gram.times(rows[held], problem.members[used], solution.coef[used])
        decisions[k][held] = sums + solution.intercept
        if memory is not None:
            memory[case] = solution

    solve_all(gram, sizes, problem_at, deliver, settings, memory)
    return decisions
