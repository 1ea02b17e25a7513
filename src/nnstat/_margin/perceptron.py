"""The perceptron for one class against the rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nnstat._kernels.margin.perceptron import (
    LAGGED,
    LONGEST,
    PRESENT,
    RIVALS,
    SEEN,
    SURVIVOR,
    UPDATES,
    learn,
    learn_penalised,
)
from nnstat._kernels.margin.rows import Rows
from nnstat._schedule import Job


class PassSchedule(NamedTuple):
    passes: int
    fit_intercept: bool
    average: bool
    keep_best: bool
    seed: int | None
    """Shuffles each pass. None keeps the rows' own order."""
    penalties: tuple[float, float] = (0.0, 0.0)
    """On ½‖w‖² and on ‖w‖₁, for each row."""
    rate: float = 1.0
    tol: float | None = None
    patience: int = 5


class Learner:
    """`plane` is the weights and then the intercept; `lagged` and `seen` carry its running mean."""

    def __init__(
        self, plane: np.ndarray, lagged: np.ndarray, seen: int, schedule: PassSchedule
    ) -> None:
        self.schedule, self.passes, self.converged = schedule, 0, False
        self.has_ended = False
        """By a clean pass or by `tol`, and not for want of passes."""
        self._planes, self._counters = np.zeros((RIVALS + 2, len(plane))), np.zeros(4, np.int64)
        self._planes[PRESENT], self._planes[LAGGED], self._counters[SEEN] = plane, lagged, seen
        self._best, self._fewest = plane, np.inf

    @property
    def updates(self) -> int:
        return int(self._counters[UPDATES])

    @property
    def progress(self) -> tuple[np.ndarray, np.ndarray, int]:
        """The arguments of a learner that goes on from here."""
        return self._planes[PRESENT], self._planes[LAGGED], int(self._counters[SEEN])

    @property
    def answer(self) -> np.ndarray:
        plane, lagged, seen = self.progress
        if self.schedule.average:
            return plane - lagged / max(seen, 1)
        return self._best if self.schedule.keep_best and not self.converged else plane

    def run(
        self, rows: Rows, steps: np.ndarray, judge: Callable[[np.ndarray], float] | None = None
    ) -> Job:
        """Learn from rows whose `steps` are ±eta0·weight, until a pass is clean or the loss stalls.

        `judge` gives a plane's loss on other rows, in place of the objective of a pass.
        The candidates for the best plane are the one that ends each pass, and each that sets a
        record for rows in a row. Their errors are counted during the next pass.
        """
        schedule, planes, counters = self.schedule, self._planes, self._counters
        order, rivals = steps.nonzero()[0], 0
        seed, rule = schedule.seed, (schedule.fit_intercept, schedule.average)
        random = None if seed is None else np.random.default_rng([seed, counters[SEEN]])
        (ridge, lasso), least, stalled = schedule.penalties, np.inf, 0
        tolls = schedule.fit_intercept, ridge * schedule.rate, lasso * schedule.rate
        while self.passes < schedule.passes and not self.has_ended:
            if random is not None:
                random.shuffle(order)
            before, errors = counters.copy(), np.zeros(rivals)
            if ridge or lasso:
                missed = learn_penalised(rows, order, steps, tolls, planes, counters)
            else:
                missed = learn(rows, order, steps, rule, planes, counters, errors)
            self._judge(errors)
            self.passes += 1
            self.converged = bool(counters[UPDATES] == before[UPDATES])
            if schedule.tol is not None:
                sizes = np.abs(planes[PRESENT, :-1])
                loss = missed / max(len(order), 1) + (sizes * (ridge / 2 * sizes + lasso)).sum()
                loss = judge(self.answer) if judge else loss
                least, stalled = min(least, loss), (stalled + 1) * (loss > least - schedule.tol)
            is_still = self.converged and not (ridge or lasso)
            self.has_ended = is_still or stalled >= schedule.patience
            if schedule.keep_best:
                rivals = 1 + int(counters[LONGEST] > before[LONGEST])
                planes[RIVALS:] = planes[[PRESENT, SURVIVOR]]
            yield self.passes / schedule.passes
        if rivals and not self.converged:
            errors = np.zeros(rivals)  # One more pass, on copies, judges the last candidates.
            learn(rows, order, steps, (True, False), planes.copy(), counters.copy(), errors)
            self._judge(errors)

    def _judge(self, errors: np.ndarray) -> None:
        for r, error in enumerate(errors):
            if error <= self._fewest:
                self._best, self._fewest = self._planes[RIVALS + r].copy(), error
