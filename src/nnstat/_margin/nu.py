"""The ν forms of the dual, in which Σ|β| is fixed, and the margin or the tube follows from it.

The variables above 0 keep one sum, and those below 0 its negative, so SMO pairs them within a sign
(Chang and Lin, 2011). A regression's row has a variable of each sign, and one class has one sign.
The two sums' multipliers lie to each side of the intercept, by ε or by 1 less the margin.
"""

from collections.abc import Generator

import numpy as np

from nnstat._kernels.margin import smo
from nnstat._kernels.margin.smo import COEF, HIGH, LOW, RESIDUAL
from nnstat._margin.dual import DualProblem, Outcome, Settings, Solution, Solver
from nnstat._margin.gram import DOUBLE, SINGLE, Gram, Scratch

_SOLVED_ABOVE, _THINNING, _FEW = 1500, 6, 48
"""A large problem starts from the solution on every sixth row. A small one starts from a few rows,
and so does one whose ν leaves only a few at their bounds."""
_ROUGH_TOL = 0.05


class NuSolver(Solver):
    """A classifier's solution is scaled to a margin of 1, and its tolerance is in those units."""

    def __init__(
        self, gram: Gram, problem: DualProblem, settings: Settings, scratch: Scratch
    ) -> None:
        rising, falling = np.flatnonzero(problem.high), np.flatnonzero(problem.low)
        self._problem, self._rows = problem, np.concatenate([rising, falling])
        rows, is_rising = self._rows, np.arange(len(self._rows)) < len(rising)
        low, high = problem.low[rows] * ~is_rising, problem.high[rows] * is_rising
        parted = DualProblem(problem.members[rows], problem.target[rows], low, high)
        super().__init__(gram, parted, settings, scratch)
        if len(falling):
            self.sums = [slice(0, len(rising)), slice(len(rising), len(rows))]
        self._classifies = len(falling) > 0 and len(rows) == len(problem.members)
        self._thinnest = min(10 * settings.tol, 0.1) * min(1, self.bound * gram.peak)
        """A margin below this counts as none, for solving it would be slow and tell nothing."""
        self._sizes = high - low
        whole = problem.nu * np.maximum(problem.high, -problem.low).sum()
        # A fold or a sample of the rows may have less room than they all have.
        self._total = min(whole / len(self.sums), *(self._sizes[run].sum() for run in self.sums))

    def solve(self, start: Solution | None = None) -> Generator[float, None, Solution]:
        """No `start` is of use, since the sums grow with the bounds."""
        guess = yield from self._guess()
        for run, sign in zip(self.sums, (1, -1), strict=False):
            order = run.start + np.argsort(-sign * guess[run], kind="stable")
            sizes = self._sizes[order]
            self.state[COEF, order] = sign * (self._total - sizes.cumsum() + sizes).clip(0, sizes)
        self.state[RESIDUAL], size = guess, 1 + float(np.abs(guess).max())
        self._refresh(dtype := self._precision(size))
        found = yield from self._finish(max(size, np.abs(self.state[RESIDUAL]).max()), dtype)
        residual, intercepts = np.empty(len(self._problem.members)), self._intercepts(self.state)
        residual[self._rows] = found.residual
        coef, intercept = np.bincount(self._rows, found.coef), float(np.mean(intercepts))
        if len(self.sums) == 1:
            intercept = self._just_outside(intercept)
        found = found._replace(coef=coef, residual=residual, intercept=intercept)
        return self._at_unit_margin(found) if self._classifies else found

    def _guess(self) -> Generator[float, None, np.ndarray]:
        """About the residuals at the optimum. The rows in which they are extreme start as bound."""
        problem, n = self._problem, len(self._problem.members)
        is_solved, factors = n > _SOLVED_ABOVE and problem.nu * n > _FEW, np.zeros(n)
        sizes = np.maximum(problem.high, -problem.low)
        for kind in filter(len, map(np.flatnonzero, (problem.high, problem.high == 0))):
            some = kind[:: _THINNING if is_solved else len(kind) // _FEW + 1]
            factors[some] = sizes[kind].sum() / sizes[some].sum()
        some = np.flatnonzero(factors)
        members, low, high = problem.members[some], problem.low[some], problem.high[some]
        low, high = low * factors[some], high * factors[some]
        coef: np.ndarray
        if is_solved:
            smaller = DualProblem(members, problem.target[some], low, high, nu=problem.nu)
            rough = self.settings._replace(tol=max(self.settings.tol, _ROUGH_TOL), patience=0.01)
            solver = NuSolver(self.gram, smaller, rough, self.scratch)
            yield from solver.solve()
            coef = np.bincount(solver._rows, solver.state[COEF])
        else:
            coef = self._total * (high / high.sum() - low / (low.sum() or 1))
        used, dtype = np.flatnonzero(coef), SINGLE if self.gram.allows_single else DOUBLE
        sums = self.gram.times(
            problem.members, members[used], coef[used].astype(dtype), self.scratch.spares
        )
        return (problem.target - sums)[self._rows]

    def _at_unit_margin(self, found: Solution) -> Solution:
        target, outcome = self._problem.target, found.outcome
        if (margin := self._margin()) < self._thinnest:
            margin = max(margin, self._thinnest / 10)
            outcome = outcome if outcome is Outcome.MAX_ITER else Outcome.NO_MARGIN
        coef, squared_norm = found.coef / margin, found.squared_norm / margin**2
        residual = target - (target - found.residual) / margin
        objective = float(np.abs(coef).sum() - squared_norm / 2)
        return Solution(
            coef, residual, found.intercept / margin, objective, squared_norm, self.steps, outcome
        )

    def _just_outside(self, intercept: float) -> float:
        """Rows on the boundary miss it by up to `tol`. They are no outliers, as ν promises."""
        inside = self.state[RESIDUAL, self.state[COEF] < self.state[HIGH]]
        highest = min(inside.max(initial=intercept), intercept + self.settings.tol)
        return float(highest + self.settings.tol / 10)

    def _margin(self) -> float:
        above, below = self._intercepts(self.state)
        return 1 + (below - above) / 2

    def _tolerance(self) -> float:
        if not self._classifies:
            return self.settings.tol
        # The support vectors' mean y·f is a steadier guide to the margin, far from the optimum.
        mean = self._assess()[2] / (2 * self._total)
        margin = max(self._margin(), mean)
        return self._thinnest / 10 if margin < self._thinnest else self.settings.tol * margin

    def _intercepts(self, state: np.ndarray) -> list[float]:
        signs = (state[HIGH] > 0, state[LOW] < 0)[: len(self.sums)]
        parts = (state.compress(sign, axis=1) for sign in signs)
        return [smo.assess(part, 0.0, self.members, self.gram.roughness)[0] for part in parts]

    def _spread(self, moved: np.ndarray, change: np.ndarray) -> None:
        """The two variables of a row share one product."""
        members = self._problem.members
        net = np.bincount(self._rows[moved], change).astype(change.dtype)
        used = np.flatnonzero(net)
        sums = self.gram.times(members, members[used], net[used], self.scratch.spares)
        self.state[RESIDUAL] -= sums[self._rows]
        self.work += (len(used) + 20) * len(members)
