"""Classification and regression as lists of dual problems, and their solutions as one expansion."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnstat._margin.dual import DualProblem, Outcome, Settings, Solution
from nnstat._margin.gram import Gram
from nnstat._margin.workers import solve_all


class Task:
    """Rows of weight 0 belong to no problem."""

    weights: np.ndarray
    strata: np.ndarray
    """Each row's class, or 0."""
    groups: list[np.ndarray]
    """The rows of each stratum."""
    parts: Sequence[tuple[int, ...]]
    """The strata of each problem."""
    unit = 1.0
    """The size of the targets, which C has to match."""
    nu = 0.0
    """As `DualProblem` has it."""

    def rows(self, k: int) -> np.ndarray:
        return np.concatenate([self.groups[g] for g in self.parts[k]])

    def sizes(self) -> list[int]:
        return [sum(len(self.groups[g]) for g in part) for part in self.parts]

    def problem(self, k: int, C: float) -> DualProblem:
        raise NotImplementedError

    def loss(self, decisions: Sequence[np.ndarray]) -> float:
        """The mean loss, given each problem's decision values on its own rows."""
        raise NotImplementedError

    def sample(self, rows: np.ndarray) -> "Task":
        raise NotImplementedError


class Classification(Task):
    """One class against another. The first of a pair is positive, unless there is only one pair."""

    def __init__(
        self, codes: np.ndarray, weights: np.ndarray, n_classes: int, nu: float = 0.0
    ) -> None:
        self.nu = nu
        self.strata, self.weights, present = codes, weights, np.where(weights > 0, codes, -1)
        self.groups = [(present == c).nonzero()[0] for c in range(n_classes)]
        self.parts = list(itertools.combinations(range(n_classes), 2))

    def labels(self, k: int) -> np.ndarray:
        sizes = [len(self.groups[g]) for g in self.parts[k]]
        return np.array([-1.0, 1.0] if len(self.parts) == 1 else [1.0, -1.0]).repeat(sizes)

    def problem(self, k: int, C: float) -> DualProblem:
        rows, labels = self.rows(k), self.labels(k)
        bounds = labels * C * self.weights[rows]
        return DualProblem(rows, labels, np.minimum(bounds, 0), np.maximum(bounds, 0), nu=self.nu)

    def loss(self, decisions: Sequence[np.ndarray]) -> float:
        """The share of rows that lose one of their contests, with the hinge to break ties."""
        worst = np.ones(len(self.weights))
        for k, values in enumerate(decisions):
            rows = self.rows(k)
            worst[rows] = np.minimum(worst[rows], self.labels(k) * values)
        losses = (worst <= 0) + 0.05 * np.minimum(1 - worst, 2)
        return float(np.average(losses, weights=self.weights))

    def sample(self, rows: np.ndarray) -> Task:
        return Classification(self.strata[rows], self.weights[rows], len(self.groups), self.nu)

    def largest_nu(self) -> float:
        """Half of Σ|β| lies in each class of a pair, so the lighter one must have room for it."""
        masses = [self.weights[rows].sum() for rows in self.groups]
        return float(2 * min(masses) / (min(masses) + max(masses)))


class Regression(Task):
    def __init__(
        self, target: np.ndarray, weights: np.ndarray, epsilon: float, nu: float = 0.0
    ) -> None:
        self.target, self.weights, self.epsilon, self.nu = target, weights, epsilon, nu
        self.strata, self.groups = np.zeros(len(target), int), [np.flatnonzero(weights)]
        self.parts = [(0,)]
        values, counts = target[self.groups[0]], weights[self.groups[0]]
        self.centre = float((values * counts).sum() / (mass := counts.sum()))
        spread = math.sqrt(((values - self.centre) ** 2 * counts).sum() / mass)
        self.unit = spread if spread > 1e-14 * abs(self.centre) else 1.0

    def problem(self, k: int, C: float) -> DualProblem:
        rows = self.groups[0]
        bounds = C * self.weights[rows]
        return DualProblem(rows, self.target[rows], -bounds, bounds, self.epsilon, self.nu)

    def loss(self, decisions: Sequence[np.ndarray]) -> float:
        rows = self.groups[0]
        squares = (self.target[rows] - decisions[0]) ** 2
        return float(np.average(squares, weights=self.weights[rows]))

    def sample(self, rows: np.ndarray) -> Task:
        return Regression(self.target[rows], self.weights[rows], self.epsilon, self.nu)


class OneClass(Task):
    """The plane that parts all but the share ν of the rows from the origin of the feature space."""

    def __init__(self, weights: np.ndarray, nu: float) -> None:
        self.weights, self.nu, self.parts = weights, nu, [(0,)]
        self.strata, self.groups = np.zeros(len(weights), int), [np.flatnonzero(weights)]

    def problem(self, k: int, C: float) -> DualProblem:
        zeros = np.zeros(len(rows := self.groups[0]))
        return DualProblem(rows, zeros, zeros, C * self.weights[rows], nu=self.nu)


class KernelFit(NamedTuple):
    """Laid out as scikit-learn's `support_`, `n_support_`, `dual_coef_` and `intercept_`."""

    support: np.ndarray
    counts: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    solutions: list[Solution]
    """Without their arrays, unless these were asked for."""
    gram: Gram
    C: float

    @property
    def outcomes(self) -> set[Outcome]:
        return {solution.outcome for solution in self.solutions}

    @property
    def converged(self) -> bool:
        return self.outcomes == {Outcome.CONVERGED}

    @property
    def steps(self) -> np.ndarray:
        return np.array([solution.steps for solution in self.solutions])


def fit_task(gram: Gram, task: Task, C: float, settings: Settings, keep_arrays: bool) -> KernelFit:
    """Solve all of a task's problems, and gather their support vectors."""
    found: dict[int, tuple[np.ndarray, np.ndarray, Solution]] = {}
    nothing = np.empty(0)

    def deliver(k: int, problem: DualProblem, solution: Solution) -> None:
        used = solution.coef.nonzero()[0]
        kept = solution if keep_arrays else Solution(nothing, nothing, *solution[2:])
        found[k] = problem.members[used], solution.coef[used], kept

    solve_all(gram, task.sizes(), lambda k: task.problem(k, C), deliver, settings, task="Fitting")
    row_lists, coefs, solutions = zip(*(found[k] for k in range(len(found))), strict=True)
    rows = np.concatenate(row_lists)
    support = np.bincount(rows, minlength=1).nonzero()[0]
    support = support[task.strata[support].argsort(kind="stable")]
    places = np.zeros(len(task.strata), int)
    places[support] = np.arange(len(support))
    # A vector has one line of coefficients for each class but its own.
    own = task.strata[rows]
    other = np.array([sum(part) for part in task.parts]).repeat(list(map(len, coefs))) - own
    coef = np.zeros((max(len(task.groups) - 1, 1), len(support)))
    coef[other - (other > own), places[rows]] = np.concatenate(coefs)
    counts = np.bincount(task.strata[support], minlength=len(task.groups))
    intercept = np.array([solution.intercept for solution in solutions])
    return KernelFit(support, counts, coef, intercept, list(solutions), gram, C)
