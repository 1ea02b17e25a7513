"""Linear support vector machines by their dual, for many rows or many columns:

    minimise  ½‖w‖² + Σ bound_i · ξ_i   (or ξ_i²),   with the slack ξ of `PlaneProblem`.

An iteration is one pass over all rows, which measures the violation of the KKT conditions, and then
passes over those whose variables may still move.
"""

from typing import Any

import numpy as np

from nnstat._kernels.margin import coordinate
from nnstat._kernels.margin.coordinate import ANCHOR, BALANCE, BOUND, COEF, HIGHEST, LOWEST, sweep
from nnstat._margin.kernels import column_means
from nnstat._margin.planes import LinearSettings, Plane, PlaneProblem
from nnstat._margin.rows import (
    as_matrix,
    as_rows,
    origin_among,
    require_computable,
    rows_from,
    scores,
)

_PATIENCE = 25
"""Every so many iterations, a fit whose dual is still nowhere near its primal is given up."""


class DualPlanes:
    """Fits any number of planes to one feature matrix."""

    def __init__(self, features: Any, weights: np.ndarray, settings: LinearSettings) -> None:
        self.settings, (n_rows, width) = settings, features.shape
        self._origin = self._mean = np.zeros(width)
        if settings.fit_intercept:
            self._origin = origin_among(features, np.flatnonzero(weights))
            self._rows = rows_from(features, self._origin)
            self._mean = column_means(as_matrix(self._rows), weights / weights.sum())
        else:
            self._rows = as_rows(features)
        self._mean_square = float(np.square(self._mean).sum())
        self._ledger = np.zeros((n_rows, 4))
        coordinate.describe_rows(self._rows, self._mean, self._mean_square, self._ledger)
        require_computable(self._ledger[weights > 0, coordinate.SQUARE].max())

    def solve(self, problem: PlaneProblem) -> Plane:
        settings, ledger, bounds = self.settings, self._ledger, problem.bounds
        rows, side = self._rows, (self._rows, ledger, problem.targets)
        ledger[:, COEF], ledger[:, BOUND] = 0, bounds
        present, seed = np.flatnonzero(bounds), np.array([settings.seed], np.uint64)
        vector, totals = np.zeros(rows.width), np.zeros(5)
        # ρ acts as the square of a constant column. It is kept small beside the other columns, but
        # large enough for the intercept to get anywhere when C is tiny.
        rho = max(0.03 * ledger[present, coordinate.SQUARE].mean(), 10 / np.abs(bounds).sum())
        rho = float(rho * settings.fit_intercept)
        rule = rho, self._mean_square, settings.squared, float(problem.epsilon)
        most_visits = max(4 * len(present), 2**24 // (len(rows.values) // len(ledger) + 32))
        violation, iteration = np.inf, 0
        while iteration < settings.max_iter:
            iteration += 1
            active = present.copy()
            totals[HIGHEST], totals[LOWEST] = violation / 2, -violation / 2
            count, _, violation = sweep(*side, active, vector, totals, (*rule, 0.0, 0), seed)
            if violation <= settings.tol:
                break
            goal = 0.03 * violation
            sweep(*side, active[:count], vector, totals, (*rule, goal, most_visits), seed)
            if iteration % _PATIENCE == 0 and self._is_hopeless(problem, vector, totals):
                break
        weights, intercept = self._plane(vector, totals)
        intercept -= float((weights * self._origin).sum())
        return Plane(weights, intercept, iteration, violation <= settings.tol)

    def _plane(self, vector: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, float]:
        weights = vector - totals[BALANCE] * self._mean
        return weights, float(totals[ANCHOR] - (weights * self._mean).sum())

    def _is_hopeless(self, problem: PlaneProblem, vector: np.ndarray, totals: np.ndarray) -> bool:
        weights, intercept = self._plane(vector, totals)
        coef, half_norm = self._ledger[:, COEF], np.square(weights).sum() / 2
        decisions = scores(self._rows, weights[None])[:, 0] + intercept
        slack = np.abs(problem.shortfalls(decisions)) ** (1 + self.settings.squared)
        gain = np.abs(coef).sum()
        if len(problem.targets):
            gain = (coef * problem.targets).sum() - problem.epsilon * gain
        return not gain - half_norm > 1e-4 * (half_norm + (np.abs(problem.bounds) * slack).sum())
