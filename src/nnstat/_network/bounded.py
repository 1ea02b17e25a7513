"""Full-batch fitting under constraints on the weights, by SciPy's L-BFGS-B."""

import contextvars
import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from nnstat._network.monotone import limits
from nnstat._network.objective import evaluate, full_batch
from nnstat._network.problem import Problem
from nnstat._network.quasi_newton import Search, overflowed
from nnstat._network.stopping import HeldOut, Patience
from nnstat._schedule import finish, one_blas_thread


class BoxQuasiNewton:
    """As `QuasiNewton`, within the limits that keep a network monotone."""

    def __init__(
        self, problem: Problem, settings: Search, start: np.ndarray, held_out: HeldOut | None = None
    ) -> None:
        self.problem, self.settings, self.held_out = problem, settings, held_out
        self.losses: list[float] = []
        self.converged = False
        self._work = full_batch(problem)
        self.parameters = start * problem.penalties.free(problem.architecture, np.dtype(float))
        self._patience = Patience(settings.patience, 0.0)

    def run(self) -> Iterator[float]:
        # SciPy's loop cannot pause, so it runs on a thread of its own, which ends with this job.
        errors: list[BaseException] = []
        abandoned = threading.Event()

        def solve() -> None:
            try:
                self._solve(abandoned)
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=contextvars.copy_context().run, args=(solve,), daemon=True)
        thread.start()
        try:
            while thread.is_alive():
                thread.join(0.05)
                yield len(self.losses) / self.settings.iterations
        finally:
            abandoned.set()
        if errors:
            raise errors[0]

    @one_blas_thread()
    def _solve(self, abandoned: threading.Event) -> None:
        from scipy.optimize import Bounds, minimize  # slow to import, and not needed to predict

        def observe(intermediate_result: Any) -> None:
            self.losses.append(float(intermediate_result.fun))
            if self.held_out:
                loss = finish(self.held_out.look(self._unfold(intermediate_result.x), 0))
                self.converged = self._patience.runs_out_at(loss)
            if self.converged or abandoned.is_set():
                raise StopIteration

        point = self._fold(self.parameters)
        iterations, evaluations = self.settings.iterations, min(self.settings.evaluations, 1e9)
        budget = {"maxiter": iterations, "maxfun": evaluations}
        result = minimize(
            self._objective,
            point,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(*self._box(point)),
            callback=observe,
            options={**budget, "gtol": self.settings.tol, "ftol": 0, "maxcor": 20, "maxls": 40},
        )
        if not math.isfinite(result.fun):
            raise overflowed()
        self.converged |= result.status != 1
        self.losses = self.losses or [float(result.fun)]
        best = self.held_out.best if self.held_out else None
        final = self._unfold(result.x) if best is None else best
        self.parameters = final.astype(self.problem.sample.dtype)

    def _box(self, point: np.ndarray) -> tuple[Any, Any]:
        return limits(self.problem.architecture, self.problem.penalties.directions, point.dtype)

    def _fold(self, parameters: np.ndarray) -> np.ndarray:
        """The point that the solver moves."""
        return parameters.clip(*self._box(parameters))

    def _unfold(self, point: np.ndarray) -> np.ndarray:
        return point

    def _objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        mass, value = self.problem.sample.mass, finish(evaluate(self._work, self._unfold(point)))
        return value / mass, self._work.gradient.astype(float) / mass


class BoundedQuasiNewton(BoxQuasiNewton):
    """Under a bound on the absolute sum of each output's weights.

    Projecting a quasi-Newton step does not reach the constrained optimum. So each output's weights
    are written v = bound·(p − q) / (Σp + Σq + s), with p, q and the slack s not negative. That maps
    the orthant onto the ball, and the KKT points of the one problem onto those of the other, so the
    solution has exact zeros. A term ½(total − bound)² fixes the free scale, and ends at 0.
    """

    def __init__(
        self, problem: Problem, settings: Search, start: np.ndarray, held_out: HeldOut | None = None
    ) -> None:
        super().__init__(problem, settings, start, held_out)
        self._bound, places = float(problem.penalties.output_bound or 0), np.arange(len(start))
        self._last = problem.architecture.layers(places)[-1]
        self._others = np.setdiff1d(places, self._last)

    def _box(self, point: np.ndarray) -> tuple[Any, Any]:
        return np.where(np.arange(len(point)) < len(self._others), -np.inf, 0), np.inf

    def _parts(self, point: np.ndarray) -> np.ndarray:
        """A view of p above q above s, with one column for each output."""
        return point[len(self._others) :].reshape(-1, self._last.shape[1])

    def _fold(self, parameters: np.ndarray) -> np.ndarray:
        v = parameters[self._last]
        v = v * self._bound / np.maximum(np.abs(v).sum(axis=0), self._bound)
        slack = np.maximum(self._bound - np.abs(v).sum(axis=0), 0)
        parts = np.vstack([np.maximum(v, 0), np.maximum(-v, 0), slack])
        return np.concatenate([parameters[self._others], parts.ravel()])

    def _unfold(self, point: np.ndarray) -> np.ndarray:
        parts, n = self._parts(point), len(self._last)
        parameters = np.empty(self.problem.architecture.size)
        parameters[self._others] = point[: len(self._others)]
        parameters[self._last] = (parts[:n] - parts[n:-1]) * self._bound / self._totals(parts)
        return parameters

    def _objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        (value, gradient), parameters = super()._objective(point), self._unfold(point)
        totals = self._totals(self._parts(point))
        direct = gradient[self._last] * self._bound / totals
        drift = totals - self._bound
        shared = drift - (gradient[self._last] * parameters[self._last]).sum(axis=0) / totals
        parts = np.vstack([direct, -direct, np.zeros_like(totals)]) + shared
        return value + 0.5 * drift @ drift, np.concatenate([gradient[self._others], parts.ravel()])

    @staticmethod
    def _totals(parts: np.ndarray) -> np.ndarray:
        return np.maximum(parts.sum(axis=0), 1e-300)
