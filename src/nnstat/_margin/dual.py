"""The one quadratic programme behind classification and regression:

    maximise  targetᵀβ − ε‖β‖₁ − ½ βᵀKβ   subject to   low ≤ β ≤ high,  Σβ = 0.

A classifier has β = α·y, the labels ±1 as its target, ε = 0, and one of each variable's bounds at
0. A regression has β = α − α*, which folds its 2n variables into n. The ν forms, in `nu`, have
other sums.

A small problem is one working set, solved by SMO. A large one is a sequence of working sets, each
of the free variables and some violators; the other rows are left alone while a set is solved,
and brought up to date by one product afterwards. The work is done in float32 where that is enough,
and checked and finished in float64 where it may not be.
"""

import enum
import math
from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from nnstat._kernels.margin import smo
from nnstat._kernels.margin.smo import COEF, HIGH, LOW, RESIDUAL, TARGET
from nnstat._margin.gram import DOUBLE, SINGLE, STEP_WORK, Block, Gram, Scratch

WHOLE = 2560
"""A problem of up to this many rows is one working set."""

_NEWCOMERS = 1024
"""The least number of violators that join a working set."""

_CRAWLING, _FEW_NEWCOMERS = 20, 48
"""After this many steps per row, nearly all steps move the same few free variables. Working sets
then take in few others, which makes a step much cheaper."""

_TABULATED = 1024
"""The largest working set whose kernel matrix has to be computed whole."""

_BY_HAND = 12
"""So few rows are a worked example, whose digits are checked. They are solved in float64."""

_ROUNDING = float(np.finfo(np.float32).eps) / 2
_PROBES = 64

_THINNEST = 1e-12
"""A hard margin is too thin to compute below this squared share of the data's radius."""


class Outcome(enum.Enum):
    CONVERGED = enum.auto()
    MAX_ITER = enum.auto()
    STALLED = enum.auto()
    INSEPARABLE = enum.auto()
    NO_MARGIN = enum.auto()
    """Of a classifier whose ν is too small for the classes' overlap."""


class Settings(NamedTuple):
    tol: float
    max_iter: int = -1
    cache_size: float = 200.0
    threads: int = 1
    patience: float = 1.0
    """A factor on the work after which a problem without `max_iter` counts as stalled."""


class DualProblem(NamedTuple):
    members: np.ndarray
    """The rows of the kernel matrix that take part."""
    target: np.ndarray
    low: np.ndarray
    high: np.ndarray
    epsilon: float = 0.0
    nu: float = 0.0
    """If positive, Σ|β| is this share of its greatest value, and takes the place of ε."""


class Solution(NamedTuple):
    coef: np.ndarray
    residual: np.ndarray
    """target − Kβ."""
    intercept: float
    objective: float
    squared_norm: float
    """βᵀKβ."""
    steps: int
    outcome: Outcome


class Solver:
    """One problem on its way to the optimum."""

    def __init__(
        self, gram: Gram, problem: DualProblem, settings: Settings, scratch: Scratch
    ) -> None:
        self.gram, self.settings, self.scratch = gram, settings, scratch
        self.members, self.epsilon = problem.members, float(problem.epsilon)
        self.state = np.zeros((5, len(self.members)))
        self.state[RESIDUAL] = self.state[TARGET] = problem.target
        self.state[LOW], self.state[HIGH] = problem.low, problem.high
        self.bound = float(np.abs(self.state[LOW : HIGH + 1]).max())
        self.steps, self.work, self.finest = 0, 0.0, 0.0
        self.sums = [slice(0, len(self.members))]
        """The runs of variables that each keep their sum."""
        # Counted in kernel entries read. SMO needs steps in proportion to C·k(x, x), so where that
        # is huge more time would not help.
        stiffness, n = self.bound * gram.peak, len(self.members)
        allowance = 1e9 if 1e12 < stiffness < math.inf else 5e9
        self.budget = settings.patience * (allowance + (300 if stiffness < 1e6 else 10) * n * n)

    def solve(self, start: Solution | None = None) -> Generator[float, None, Solution]:
        """`start` solves the same problem within bounds that are narrower by one factor."""
        if start is not None and start.coef.any():
            self.state[COEF], self.state[RESIDUAL] = start.coef, start.residual
            used = self.state[:, start.coef != 0]
            self._stretch(np.min(np.where(used[COEF] > 0, used[HIGH], used[LOW]) / used[COEF]))
        size = 1 + float(np.abs(self.state[TARGET]).max())
        return (yield from self._finish(size, self._precision(size)))

    def _tolerance(self) -> float:
        return self.settings.tol

    def _precision(self, size: float) -> np.dtype:
        """For residuals of this size. Sets `finest`, the least violation that it can tell."""
        rounding = _ROUNDING * 30 * (size + self.bound * self.gram.peak)
        single = self.gram.allows_single and rounding < self._tolerance()
        single &= len(self.gram.diagonal) > _BY_HAND
        self.finest = rounding if single else 0.0
        return SINGLE if single else DOUBLE

    def _refresh(self, dtype: np.dtype) -> None:
        support = np.flatnonzero(self.state[COEF])
        self.state[RESIDUAL] = self.state[TARGET]
        self._spread(support, self.state[COEF, support].astype(dtype))

    def _finish(self, size: float, dtype: np.dtype) -> Generator[float, None, Solution]:
        outcome = yield from self._optimise(dtype)
        intercept, linear, quadratic, noise = self._assess()
        drift, tol = (size + abs(intercept)) * math.sqrt(self.steps), self._tolerance()
        single, is_coarse = dtype == SINGLE, tol < self.finest
        unsure = _ROUNDING * (noise + drift) > tol / 4 if single else math.isinf(self.bound)
        is_done = outcome is Outcome.CONVERGED
        if is_done and (is_coarse or (unsure and not (single and self._is_accurate(tol)))):
            self.finest = 0.0
            self._refresh(DOUBLE)
            outcome = yield from self._optimise(DOUBLE)
            intercept, linear, quadratic, _ = self._assess()
        coef, residual = self.state[:2].copy()
        objective = linear - quadratic / 2
        return Solution(coef, residual, intercept, objective, quadratic, self.steps, outcome)

    def _assess(self) -> tuple[float, float, float, float]:
        return smo.assess(self.state, self.epsilon, self.members, self.gram.roughness)

    def _intercepts(self, state: np.ndarray) -> list[float]:
        """One for each sum, from some or all of the variables."""
        return [smo.assess(state, self.epsilon, self.members, self.gram.roughness)[0]]

    def _goal(self) -> float:
        return max(self._tolerance(), self.finest)

    def _optimise(self, dtype: np.dtype) -> Generator[float, None, Outcome]:
        n, room = len(self.members), self.scratch.room(dtype)
        room = room if self.gram.is_lazy(min(n, WHOLE)) else min(room, _TABULATED)
        if n <= min(WHOLE, room):
            until = _CRAWLING * n if n > 2 * _FEW_NEWCOMERS else math.inf
            block = self.gram.block(self.members, 0, dtype, self.scratch)
            outcome, tol = Outcome.CONVERGED, math.inf
            while outcome is Outcome.CONVERGED and (goal := self._goal()) < 0.9 * tol:
                outcome = yield from self._descend(block, self.state, tol := goal, until)
            del block  # A larger scratch must not be made while this one is held.
            if outcome is not Outcome.STALLED or self.steps < until:
                return outcome
        working, intercepts = np.flatnonzero(self.state[COEF]), self._intercepts(self.state)
        while True:
            working, free, gap = self._choose(working, intercepts, room)
            if gap < (tol := self._goal()):
                return Outcome.CONVERGED
            part, before = self.state.take(working, axis=1), self.steps
            goal, most = max(0.9 * tol, 0.05 * gap), self.steps + max(30 * len(working), 20_000)
            block = self.gram.block(self.members[working], free, dtype, self.scratch)
            yield from self._descend(block, part, goal, most)
            del block
            intercepts, change = self._intercepts(part), part[COEF] - self.state[COEF, working]
            moved = np.flatnonzero(change)
            self.state[COEF, working] = part[COEF]
            self._spread(working[moved], change[moved].astype(dtype))
            if reason := self._reason_to_stop(self.steps > before):
                return reason
            yield 0.0

    def _choose(
        self, previous: np.ndarray, intercepts: Sequence[float], room: int
    ) -> tuple[np.ndarray, int, float]:
        """The next working set, the number of free variables at its head, and the violation."""
        coef, low, high = (self.state[line, previous] for line in (COEF, LOW, HIGH))
        kept = previous[(coef != 0) & (low < coef) & (coef < high)][-(2 * room // 3) :]
        least = _NEWCOMERS if self.steps < _CRAWLING * len(self.members) else _FEW_NEWCOMERS
        quota = min(max(least, 3 * len(kept) // 2), room - len(kept)) // (2 * len(self.sums)) - 1
        ranks, new = np.empty(len(self.members), np.uint16), np.empty(2 * quota + 2, np.int64)
        chosen, gaps = [kept], []
        for run, intercept in zip(self.sums, intercepts, strict=True):
            state, own = self.state[:, run], kept[(run.start <= kept) & (kept < run.stop)]
            rule = self.epsilon, intercept, quota, self.steps
            count, gap = smo.recruit(np.ascontiguousarray(state), rule, own - run.start, ranks, new)
            chosen.append(new[:count] + run.start)
            gaps.append(gap)
        return np.concatenate(chosen), len(kept), max(gaps)

    def _is_accurate(self, tol: float) -> bool:
        """Whether float32 residuals agree with float64 on the rows most prone to rounding."""
        support = np.flatnonzero(self.state[COEF])
        roughest = np.argsort(self.gram.roughness[self.members])[-_PROBES:]
        probes = np.concatenate([roughest, support[:: len(support) // _PROBES + 1]])
        sources, coef = self.members[support], self.state[COEF, support]
        exact = self.state[TARGET, probes] - self.gram.times(self.members[probes], sources, coef)
        return bool(np.abs(exact - self.state[RESIDUAL, probes]).max() < tol / 4)

    def _descend(
        self, block: Block, state: np.ndarray, goal: float, most: float
    ) -> Generator[float, None, Outcome]:
        """Run SMO on a working set, until it is within `goal` or `most` steps have been taken."""
        formula, side, slots, space = block
        flat, size = 1e-14 * self.gram.peak, state.shape[1]
        if self.settings.max_iter >= 0:
            most = min(most, self.settings.max_iter)
        while True:
            burst = min(most - self.steps, STEP_WORK // (16 * size))
            if math.isinf(self.bound):
                burst = min(burst, 100 + self.steps // 4)
            limits = self.epsilon, float(goal), flat, int(burst), len(self.sums) > 1
            steps, gap = smo.descend(formula, side, self.gram.diagonal, state, limits, slots, space)
            self.steps += steps
            self.work += steps * (size + 100)
            if gap < goal:
                return Outcome.CONVERGED
            if state is self.state and (outcome := self._reason_to_stop(steps == burst)):
                return outcome
            if steps < burst or self.steps >= most:
                return Outcome.STALLED
            yield 0.0

    def _spread(self, moved: np.ndarray, change: np.ndarray) -> None:
        """Take a change of some variables into all the residuals."""
        sources = self.members[moved]
        self.state[RESIDUAL] -= self.gram.times(self.members, sources, change, self.scratch.spares)
        self.work += (len(moved) + 20) * len(self.members)

    def _reason_to_stop(self, progressed: bool) -> Outcome | None:
        if math.isinf(self.bound) and self.steps and not self._stretch(math.inf):
            return Outcome.INSEPARABLE
        if self.settings.max_iter >= 0 and self.steps >= self.settings.max_iter:
            return Outcome.MAX_ITER
        if not progressed or (self.settings.max_iter < 0 and self.work > self.budget):
            return Outcome.STALLED
        return None

    def _stretch(self, most: float) -> bool:
        """Multiply β by the best factor up to `most`. False if the objective grows without end.

        Under a hard margin, 2√(βᵀKβ)/‖β‖₁ is a distance between the classes' convex hulls. Where
        they overlap, SMO alone shrinks it like 1/steps; with stretching it falls geometrically.
        """
        _, linear, quadratic, _ = self._assess()
        if math.isinf(most) and not quadratic > _THINNEST * self.gram.peak * linear * linear:
            return False
        factor = min(linear / quadratic, most) if quadratic > 0 else most
        if factor > 1.05:
            state = self.state
            state[COEF] = np.clip(state[COEF] * factor, state[LOW], state[HIGH])
            state[RESIDUAL] = state[TARGET] - factor * (state[TARGET] - state[RESIDUAL])
        return True
