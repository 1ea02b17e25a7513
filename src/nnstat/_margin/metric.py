"""Learning the least-squares machine's metric and noise, by Adam on small batches of rows.

The machine is the mean of a Gaussian process, whose overall variance is profiled out. A batch's
objective is the mean of that process's log marginal likelihood and the log likelihood of its
leave-one-out residuals: the first overfits less, and the second minds less that the process is
wrong. With C = 1 + K + N, both have a gradient ½·tr(F·dC), for the matrix F of `_factors`.

After the first steps a batch is the neighbourhood of one row, since it is among near rows that the
finished machine interpolates.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from nnstat._files.records import require_array, storable
from nnstat._kernels.laplace import algebra, distances
from nnstat._margin.least_squares import Noise, TrainingPoints, as_columns, factorised, gram

_RATE, _TURN_RATE, _MOMENTUM, _MEMORY = 0.2, 0.05, 0.6, 0.9
_SCALE_PRIOR, _TURN_PRIOR = 0.6, 0.1
"""The standard deviations of the log scales about their common level, and of the turn's entries."""
_FIRST_NOISE, _LEAST_NOISE = 0.1, 1e-4
_NEIGHBOURHOODS = 16
"""A neighbourhood is this small a part of the rows among which it is sought."""
_MOST_TURNED = 160
"""With more coordinates, only their scales are learned."""


class Schedule(NamedTuple):
    steps: int
    batch: int


@storable("metric")
@dataclass(frozen=True, eq=False)
class Metric:
    """Distances are taken between points times `scales`, and then times the matrix `turn`."""

    scales: np.ndarray
    turn: np.ndarray | None

    def __post_init__(self) -> None:
        require_array(self.scales, (len(self.scales),), "f", "metric")
        if self.turn is not None:
            require_array(self.turn, (len(self.scales),) * 2, "f", "metric")

    @property
    def lengths(self) -> np.ndarray:
        """Of a unit step in each coordinate."""
        return self.scales if self.turn is None else self.scales * np.linalg.norm(self.turn, axis=1)

    def applied(self, points: np.ndarray) -> np.ndarray:
        scaled = np.ascontiguousarray(points * self.scales)
        if self.turn is None:
            return scaled
        turned = np.zeros_like(scaled)
        algebra.project(scaled, np.array(self.turn), turned)
        return turned


class Hyperparameters(NamedTuple):
    logs: np.ndarray
    """Of each coordinate's own scale, then of their common level, and of the two of `Noise`."""
    turn: np.ndarray
    """Less the identity. It has no rows if there is none."""

    @classmethod
    def mean_of(cls, several: Sequence["Hyperparameters"]) -> "Hyperparameters":
        return cls(*(np.mean(parts, axis=0) for parts in zip(*several, strict=True)))

    @property
    def metric(self) -> Metric:
        scales = np.exp(self.logs[:-3] + self.logs[-3]).astype(np.float32)
        turn = (np.eye(len(self.turn)) + self.turn).astype(np.float32)
        return Metric(scales, turn if len(turn) else None)

    @property
    def noise(self) -> Noise:
        return Noise(*np.exp(self.logs[-2:]).tolist())


def learn_metric(
    examples: TrainingPoints, norm: int, schedule: Schedule, generator: np.random.Generator
) -> Generator[float, None, Hyperparameters]:
    n_rows, depth = examples.points.shape
    found = _start(examples.points, norm, generator)
    means, squares = [np.zeros_like(each) for each in found], [np.zeros(depth + 3), np.zeros(1)]
    for step in range(1, schedule.steps + 1):
        is_local = n_rows > schedule.batch and 4 * step > schedule.steps
        count = min(n_rows, schedule.batch * (_NEIGHBOURHOODS if is_local else 1))
        rows = generator.choice(n_rows, count, replace=False)
        if is_local:
            rows = rows[_nearest_the_first(examples.points[rows], found, norm)[: schedule.batch]]
        logs, turn = gradient(examples.take(rows), found, norm, n_rows / len(rows))
        fading = min(1, 2 * (1 - step / (schedule.steps + 1)))
        # The turn's entries share one step size, or each would move as far, for noise too.
        sizes = logs**2, np.square(turn).sum() / max(1, turn.size)
        rates = _RATE * fading, _TURN_RATE * fading / math.sqrt(depth)
        for values, slope, size, rate, mean, square in zip(
            found, (logs, turn), sizes, rates, means, squares, strict=True
        ):
            mean += (1 - _MOMENTUM) * (slope - mean)
            square += (1 - _MEMORY) * (size - square)
            spread = np.sqrt(square / (1 - _MEMORY**step)) + 1e-6
            values += rate * mean / (1 - _MOMENTUM**step) / spread
        found.logs[-2] = max(found.logs[-2], math.log(_LEAST_NOISE))
        yield step / schedule.steps
    return found


def gradient(
    batch: TrainingPoints, at: Hyperparameters, norm: int, times: float
) -> Hyperparameters:
    """Of `times` the batch's objective, plus the log prior."""
    metric, noise = at.metric, at.noise
    scaled = batch.points * metric.scales
    points = scaled if metric.turn is None else scaled @ metric.turn
    centres = as_columns(points)
    values = gram(points, centres, norm)
    factors = np.zeros_like(values)
    factors[:, : len(points)] = square = _factors(factorised(values, batch, noise), batch)
    of_own = noise.own * (square.diagonal() / batch.weights).sum() / 2
    of_shared = 0 if batch.groups is None else noise.shared * square[batch.same_group()].sum() / 2
    of_points, of_turn = np.empty_like(points), at.turn
    distances.pull(points, centres, values, factors, norm, of_points)
    if metric.turn is not None:
        of_turn = times * (scaled.T @ of_points) - at.turn / _TURN_PRIOR**2
        of_points = of_points @ metric.turn.T
    of_scales = (of_points * scaled).sum(axis=0, dtype=float)
    of_logs = times * np.append(of_scales, [of_scales.sum(), of_own, of_shared])
    of_logs[:-3] -= at.logs[:-3] / _SCALE_PRIOR**2
    return Hyperparameters(of_logs, of_turn)


def _factors(factor: np.ndarray, batch: TrainingPoints) -> np.ndarray:
    """Row i's leave-one-out residual is α_i / C⁻¹_ii."""
    half = scipy.linalg.lapack.spotri(factor, overwrite_c=True)[0]
    inverse, n_rows = half + half.T, len(half)
    inverse.flat[:: n_rows + 1] /= 2
    alphas = inverse @ batch.targets
    marginal = np.dot(alphas, alphas.T * _precision(n_rows, alphas * batch.targets))
    marginal -= inverse
    if batch.groups is not None:
        return marginal  # A row is too easily told from the rest of its group.
    diagonal = inverse.diagonal()[:, None]
    residuals = alphas / diagonal
    weighted = residuals * batch.weights[:, None].astype(np.float32)
    weighted *= _precision(n_rows, weighted * residuals)
    cross = np.dot(inverse @ (weighted / diagonal), alphas.T)  # `@` is slow at outer products
    root = inverse * np.sqrt((weighted * residuals / diagonal).sum(axis=1))
    return (marginal + cross + cross.T) / 2 - root @ root.T


def _precision(n_rows: int, squares: np.ndarray) -> float:
    return n_rows / max(float(squares.sum()), 1e-6 * n_rows)


def _start(points: np.ndarray, norm: int, generator: np.random.Generator) -> Hyperparameters:
    """Two rows are half a unit apart on average."""
    depth = points.shape[1]
    first, second = points[generator.integers(len(points), size=(2, 500))]
    apart = np.linalg.norm(first - second, norm, axis=1).mean() or 1.0
    logs = np.log([*[1.0] * depth, 0.5 / apart, _FIRST_NOISE, _FIRST_NOISE])
    turned = depth if norm == 2 and depth <= _MOST_TURNED else 0
    return Hyperparameters(logs, np.zeros((turned, turned)))


def _nearest_the_first(points: np.ndarray, at: Hyperparameters, norm: int) -> np.ndarray:
    metric = at.metric
    apart = (points - points[0]) * metric.scales
    apart = apart if metric.turn is None else apart @ metric.turn
    return np.argsort(np.linalg.norm(apart, norm, axis=1), kind="stable")
