"""What a linear machine's solver is asked, and what it answers."""

from typing import NamedTuple

import numpy as np


class LinearSettings(NamedTuple):
    squared: bool
    fit_intercept: bool
    """A free one. One that is penalised is the weight of a constant column."""
    tol: float
    max_iter: int
    seed: int
    is_l1: bool = False


class PlaneProblem(NamedTuple):
    bounds: np.ndarray
    """C times each row's weight, and for a classifier times its label, ±1."""
    targets: np.ndarray = np.empty(0)
    """A classifier has none."""
    epsilon: float = 0.0

    def shortfalls(self, decisions: np.ndarray) -> np.ndarray:
        """The least change of each decision value that would leave its row no slack."""
        if len(self.targets):
            errors = self.targets - decisions
            return errors - errors.clip(-self.epsilon, self.epsilon)
        labels = np.sign(self.bounds)
        return labels * np.maximum(1 - labels * decisions, 0)


class Plane(NamedTuple):
    weights: np.ndarray
    intercept: float
    iterations: int
    converged: bool
