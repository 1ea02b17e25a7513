"""The bounds of `predict_interval`, as a graph."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._onnx import mixtures
from nnstat._onnx.answers import Answer
from nnstat._onnx.functions import normal_cdf
from nnstat._onnx.graph import Tensor, join
from nnstat._onnx.mixtures import Mixture
from nnstat.distributions._gaussian import LINEAR_BEYOND
from nnstat.distributions._internal import with_means
from nnstat.distributions._skewed import Counts

_KNOTS, _DECADES = 2048, 8
"""A table of bounds has so many means, which reach so far to each side of a typical one."""
_EXACT_COUNTS, _MOST_COUNT, _LARGER_COUNTS, _HALVINGS = 400, 1e6, 100, 34


def bounds(model: Model, answer: Answer, level: float) -> list[Tensor]:
    """The lower and the upper, each (rows, targets) or (rows, 1, targets)."""
    if model.conformal is None:
        model.predictor.warn_if_too_narrow()
        reach, farthest = np.full(answer.width, ndtri((1 + level) / 2)), np.inf
    elif np.isinf(reach := model.conformal.threshold(level).astype(float)).any():
        raise InputError(
            f"The model has too few calibration rows for level {level:g}. Lower the level.",
            kind="too_few_calibration_rows",
        )
    else:
        farthest = LINEAR_BEYOND
    if answer.mixture is None:
        return [_tabulated(model, answer.values, level, side) for side in (0, 1)]
    mixture = answer.mixture()
    ends = (_end(mixture, side, np.minimum(reach, farthest), reach) for side in (-1, 1))
    return [end.clip(*model.targets.bounds) for end in ends]


def _end(mixture: Mixture, side: int, score: np.ndarray, reach: np.ndarray) -> Tensor:
    """As `GaussianMixture._end`: the quantile at a normal score, and on in standard deviations."""

    def is_too_low(point: Tensor) -> Tensor:
        beyond = mixture.mix(normal_cdf(side * (mixture.means - point) / mixture.scales))
        return side * (beyond - ndtr(-score)) > 0

    point = own = mixture.means + mixture.scales * (side * score)
    if mixture.size > 1:
        point = mixtures.bisect(is_too_low, own.reduce("Min", 1), own.reduce("Max", 1))
    if (reach == score).all():
        return point
    apart = mixture.means - mixture.mix(mixture.means)
    spread = mixture.mix(apart * apart + mixture.scales * mixture.scales).apply("Sqrt")
    return point + spread * (side * (reach - score))


def _tabulated(model: Model, means: Tensor, level: float, side: int) -> Tensor:
    """A bound of a count or an amount rises with its mean, and depends on nothing else."""
    typical = model.distribution(model.encoding.typical_rows(), quiet=True)
    count, columns = model.targets.count, []

    def bound_at(values: np.ndarray) -> np.ndarray:
        return model.interval_of(with_means(typical, values), level)[..., side].reshape(-1, count)

    if are_whole := model.conformal.of_counts if model.conformal else isinstance(typical, Counts):
        larger = np.geomspace(_EXACT_COUNTS, _MOST_COUNT, _LARGER_COUNTS).round()
        values = np.append(np.arange(1, _EXACT_COUNTS), larger)[:, None].repeat(count, axis=1)
        knots = _least_means(bound_at, values)
    else:
        middle = np.median(typical.mean().reshape(-1, count), axis=0).clip(1e-30)
        values = bound_at(knots := np.logspace(-_DECADES, _DECADES, _KNOTS)[:, None] * middle)
    for k in range(count):
        table = np.append(0, knots[:, k]), np.append(0, values[:, k])
        columns.append(_interpolated(means.columns(k, k + 1), *table))
    return join(columns).apply("Floor") if are_whole else join(columns)


def _least_means(bound_at: Callable[[np.ndarray], np.ndarray], counts: np.ndarray) -> np.ndarray:
    """At which the bound reaches each count, by bisection of their logs."""
    low, high = np.log(counts) - 20, np.log(counts) + 20
    for _ in range(_HALVINGS):
        reaches = bound_at(np.exp(middle := (low + high) / 2)) >= counts
        low, high = np.where(reaches, low, middle), np.where(reaches, middle, high)
    return np.exp(high)


def _interpolated(x: Tensor, knots: np.ndarray, values: np.ndarray) -> Tensor:
    """The last piece goes on beyond the last knot."""
    slopes, place = np.diff(values) / np.diff(knots).clip(1e-30), x.place_among(knots[:-1])
    start, value, slope = (x.graph.constant(a).take(place, axis=0) for a in (knots, values, slopes))
    return value + slope * (x - start)
