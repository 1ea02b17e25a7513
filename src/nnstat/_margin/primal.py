"""Linear machines by their primal, which also allows the penalty ‖w‖₁ in place of ½‖w‖².

Squared slack is smooth, and L-BFGS minimises it. Under ‖w‖₁ each weight is the difference of two
that are not negative, so many end at exactly 0. The plain hinge with ‖w‖₁ is a linear programme.
"""

from typing import Any

import numpy as np
import scipy.sparse
from scipy.optimize import Bounds, linprog, minimize

from nnstat._margin.kernels import Moments
from nnstat._margin.planes import LinearSettings, Plane, PlaneProblem
from nnstat._margin.rows import require_computable
from nnstat._schedule import one_blas_thread

_STEPS_AN_ITERATION = 10
"""An iteration of the dual solver is worth about as many steps of L-BFGS."""
_FINER = 0.003


class PrimalPlanes:
    """Fits any number of planes to one feature matrix."""

    def __init__(self, features: Any, weights: np.ndarray, settings: LinearSettings) -> None:
        self.settings, self._present = settings, np.flatnonzero(weights)
        self._matrix = features if weights.all() else features[self._present]
        with np.errstate(over="ignore", invalid="ignore"):
            means, variances = Moments.of(self._matrix, weights[self._present])
            self._centre = means * settings.fit_intercept
            self._squares = variances + (means - self._centre) ** 2
        require_computable(self._squares.max())

    @one_blas_thread()
    def solve(self, problem: PlaneProblem) -> Plane:
        targets = problem.targets[self._present] if len(problem.targets) else problem.targets
        problem = PlaneProblem(problem.bounds[self._present], targets, problem.epsilon)
        return self._by_descent(problem) if self.settings.squared else self._by_simplex(problem)

    def _by_descent(self, problem: PlaneProblem) -> Plane:
        """The variables are the centred columns' weights, scaled to equal curvature."""
        settings, costs, width = self.settings, np.abs(problem.bounds), len(self._centre)
        signs = np.array([[1.0], [-1.0]])[: 1 + settings.is_l1]
        scales = (2 * costs.sum() * self._squares + (1e-12 if settings.is_l1 else 1)) ** -0.5
        of_constant = settings.fit_intercept * (2 * costs.sum()) ** -0.5

        def plane_at(point: np.ndarray) -> tuple[np.ndarray, float]:
            weights = (point[:-1].reshape(-1, width) * signs).sum(axis=0) * scales
            return weights, float(point[-1] * of_constant - weights @ self._centre)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights, intercept = plane_at(point)
            short = problem.shortfalls(self._matrix @ weights + intercept)
            pulls = -2 * costs * short
            slopes = signs * (pulls @ self._matrix - pulls.sum() * self._centre)
            if settings.is_l1:
                penalty, slopes = (point[:-1].reshape(-1, width) @ scales).sum(), slopes + 1
            else:
                penalty, slopes = weights @ weights / 2, slopes + weights
            return penalty + costs @ short**2, np.append(slopes * scales, pulls.sum() * of_constant)

        start = np.zeros(len(signs) * width + 1)
        least = np.append(np.full(len(start) - 1, 0 if settings.is_l1 else -np.inf), -np.inf)
        goal = _FINER * settings.tol * np.abs(objective(start)[1]).max()
        most = min(_STEPS_AN_ITERATION * settings.max_iter, 2**29)
        options = {"gtol": goal, "ftol": 0, "maxiter": most, "maxfun": 2 * most + 50, "maxcor": 20}
        found = minimize(
            objective, start, method="L-BFGS-B", jac=True, bounds=Bounds(least), options=options
        )
        # Any end but the limit is at the goal, or where rounding hides any further gain.
        return Plane(*plane_at(found.x), -(-found.nit // _STEPS_AN_ITERATION), found.status != 1)

    def _by_simplex(self, problem: PlaneProblem) -> Plane:
        """Maximise Σ|β| with each entry of Xᵀβ in [−1, 1]. The plane is that dual's multipliers."""
        bounds, width = problem.bounds, len(self._centre)
        lines = scipy.sparse.vstack([scipy.sparse.csr_array(self._matrix.T), [1 + 0 * bounds]])
        constraints = scipy.sparse.hstack([lines, scipy.sparse.eye_array(width + 1)])
        reach = np.append(np.ones(width), 0 if self.settings.fit_intercept else np.inf)
        ends = np.append(bounds.clip(max=0), -reach), np.append(bounds.clip(min=0), reach)
        gains = np.append(-np.sign(bounds), np.zeros(width + 1))
        found = linprog(
            gains, A_eq=constraints, b_eq=np.zeros(width + 1), bounds=np.transpose(ends)
        )
        plane = -found.eqlin.marginals if found.success else np.zeros(width + 1)
        return Plane(plane[:-1] + 0.0, float(plane[-1]), 1, found.success)
