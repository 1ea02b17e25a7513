"""Dropping the coordinates that a learned metric does better without.

A useless coordinate keeps a small scale, fitted to the noise, and a hundred of those outweigh the
few that matter. Coordinates are ranked and judged together, so those that matter only jointly stay.
"""

from collections.abc import Generator

import numpy as np
from scipy.linalg import cho_solve

from nnstat._margin.least_squares import TrainingPoints, as_columns, factorised, gram
from nnstat._margin.metric import Hyperparameters, Metric, Schedule, learn_metric

_FEWEST_COORDINATES, _JUDGING_ROWS = 16, 640
_LEAST_GAIN = 0.005
"""In log likelihood for each row. The metric has seen the rows, which favours keeping all."""
_DROPPED = -5.0
"""A log scale. It is finite so that the folds' metrics can be averaged."""


def screened(
    examples: TrainingPoints,
    found: Hyperparameters,
    norm: int,
    schedule: Schedule,
    generator: np.random.Generator,
) -> Generator[float, None, Hyperparameters]:
    """The metric learned afresh on at most half the coordinates, or else `found` itself."""
    if (depth := examples.points.shape[1]) < _FEWEST_COORDINATES:
        return found
    batch = examples.take(generator.permutation(len(examples.points))[:_JUDGING_ROWS])
    ranks = np.argsort(np.argsort(-found.metric.lengths * batch.points.std(axis=0), kind="stable"))
    counts = [depth, depth // 2]
    while counts[-1] > 5:
        counts.append(int(0.7 * counts[-1]))
    gains = np.array([_log_likelihood(batch, found, norm, ranks < count) for count in counts])
    gains -= gains[0]
    if gains.max() < _LEAST_GAIN:
        return found
    kept = ranks < counts[np.flatnonzero(gains >= 0)[-1]]
    fewer = examples._replace(points=np.ascontiguousarray(examples.points[:, kept]))
    anew = yield from learn_metric(fewer, norm, schedule, generator)
    logs, turn = np.full(depth + 3, _DROPPED), np.zeros_like(found.turn)
    logs[np.append(kept, [True] * 3)] = anew.logs
    if len(turn):
        turn[np.ix_(kept, kept)] = anew.turn
    return Hyperparameters(logs, turn)


def _log_likelihood(
    batch: TrainingPoints, found: Hyperparameters, norm: int, kept: np.ndarray
) -> float:
    """The Gaussian process's, for each row, with its variance profiled out."""
    points = Metric(found.metric.scales * kept, found.metric.turn).applied(batch.points)
    factor = factorised(gram(points, as_columns(points), norm), batch, found.noise)
    squares = np.vdot(cho_solve((factor, False), batch.targets, check_finite=False), batch.targets)
    return float(-np.log(max(squares, 1e-30)) / 2 - np.log(factor.diagonal()).mean())
