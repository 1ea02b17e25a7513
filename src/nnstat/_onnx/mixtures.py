"""Gaussian mixtures, and the points that stand for them."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nnstat._families import HeadShape
from nnstat._families.mixture import STIFFNESS, TILTS, MixtureFamily
from nnstat._onnx.functions import bell, normal_cdf, softmax
from nnstat._onnx.graph import Tensor
from nnstat._table.coding import Targets, TargetScale
from nnstat.distributions._gaussian import Bounds
from nnstat.distributions._shifting import LEAST_PACE, REACH

_CLIMBS, _STARTS = 1000, 5


class Mixture(NamedTuple):
    weights: Tensor
    """(rows, components, 1)"""
    means: Tensor
    """(rows, components, targets), as are the scales."""
    scales: Tensor
    size: int

    def mix(self, values: Tensor) -> Tensor:
        """(rows, 1, targets)"""
        return (self.weights * values).reduce("Sum", 1)

    def restored(self, scale: TargetScale) -> "Mixture":
        means = self.means * scale.spread + scale.centre
        return self._replace(means=means, scales=self.scales * scale.spread)


def components(a: Tensor, family: MixtureFamily, shape: HeadShape) -> Mixture:
    n_targets, n_outputs = len(shape.floors), shape.n_outputs
    size = family.n_components(shape)
    cut = size * (1 + n_targets)
    logs = a.columns(cut, n_outputs).shaped(size, (n_outputs - cut) // size)
    return Mixture(
        softmax(a.columns(0, size)).shaped(size, 1),
        a.columns(size, cut).shaped(size, n_targets),
        logs.clip(high=30).apply("Exp") + np.array(shape.floors, float),
        size,
    )


def tilted(mixture: Mixture, shifts: Tensor) -> Mixture:
    """As `MixtureFamily.tilted`."""
    wanted, scales = mixture.mix(mixture.means), mixture.scales
    mixture = mixture._replace(means=mixture.means - shifts)
    for _ in range(TILTS):
        apart = mixture.means - (middle := mixture.mix(mixture.means))
        slopes = (wanted - middle) / mixture.mix(apart * apart + STIFFNESS * scales * scales)
        masses = mixture.weights * (slopes * apart).reduce("Mean", 2).clip(-1, 1).apply("Exp")
        mixture = mixture._replace(weights=masses / masses.reduce("Sum", 1))
    left = (wanted - mixture.mix(mixture.means)) / mixture.mix(scales)
    return mixture._replace(means=mixture.means + scales * left)


def mean(mixture: Mixture, bounds: Bounds) -> Tensor:
    """Mass beyond a bound sits on it, which moves a mean inward by σ·(φ(z) + z·Φ(z))."""
    means = mixture.means
    for side, z in _scores(mixture, bounds):
        means = means + side * mixture.scales * (bell(z) + z * normal_cdf(z))
    return mixture.mix(means.clip(*bounds))


def predicted_mean(mixture: Mixture, targets: Targets) -> Tensor:
    if targets.balance is None:
        return mean(mixture, targets.bounds)
    return targets.bounded(mixture.mix(mixture.means))


def shifted(mixture: Mixture, targets: Targets) -> Mixture:
    """As `Components.shifted`, by bisection."""
    if not targets.shifts_distributions:
        return mixture
    wanted = predicted_mean(mixture, targets)
    pulls = targets.balance.pulls if targets.balance else None
    if pulls is not None and mixture.size == 1:
        mixture = mixture._replace(scales=mixture.scales * (1 + pulls))
    elif pulls is not None:
        outward = sum(-side * normal_cdf(z) for side, z in _scores(mixture, targets.bounds))
        mixture = mixture._replace(means=mixture.means + mixture.scales * pulls * outward)
    beyond = sum(normal_cdf(z) for _, z in _scores(mixture, targets.bounds))
    paces, reach = mixture.scales * (LEAST_PACE + beyond), REACH * mixture.scales
    least = ((wanted - mixture.means - reach) / paces).reduce("Min", 1)
    most = ((wanted - mixture.means + reach) / paces).reduce("Max", 1)

    def moved(time: Tensor) -> Mixture:
        return mixture._replace(means=mixture.means + time * paces)

    return moved(bisect(lambda time: mean(moved(time), targets.bounds) < wanted, least, most))


def _scores(mixture: Mixture, bounds: Bounds) -> Iterator[tuple[int, Tensor]]:
    """For each finite bound, the way inward and the normal score of each component's tail."""
    for bound, side in zip(bounds, (1, -1), strict=True):
        if np.isfinite(bound):
            yield side, side * (bound - mixture.means) / mixture.scales


def bisect(is_too_low: Callable[[Tensor], Tensor], low: Tensor, high: Tensor) -> Tensor:
    span = high - low

    def halve(turn: Tensor, below: Tensor) -> tuple[Tensor, bool]:
        middle = below + span * low.graph.constant(0.5).apply("Pow", turn) / 2
        return is_too_low(middle).choose(middle, below), True

    return low.graph.repeat(low.graph.precision.bits, low, halve)


def median(mixture: Mixture) -> Tensor:
    """By bisection between the least and the greatest of the components' means."""

    def is_too_low(point: Tensor) -> Tensor:
        return mixture.mix(normal_cdf((point - mixture.means) / mixture.scales)) < 0.5

    return bisect(is_too_low, mixture.means.reduce("Min", 1), mixture.means.reduce("Max", 1))


def heaviest(mixture: Mixture) -> Tensor:
    return _picked(mixture.means, mixture.weights.argmax(axis=1, keep=True))


def mode(mixture: Mixture) -> Tensor:
    """As `GaussianMixture._mode`: climb from the means of highest density."""
    graph = mixture.means.graph
    # Points are (rows, starts, targets), and meet the components on an axis before the last.
    weights, means, scales = (part.with_axis(1) for part in mixture[:3])
    level = weights.clip(low=graph.precision.tiny).apply("Log") - scales.apply("Log").reduce(
        "Sum", 3
    )

    def joint(points: Tensor) -> tuple[Tensor, Tensor]:
        """Each component's density over that of the densest, and the log of the latter."""
        z = (points.with_axis(2) - means) / scales
        logs = level - 0.5 * (z * z).reduce("Sum", 3)
        top = logs.reduce("Max", 2)
        return (logs - top).apply("Exp"), top

    def heights(points: Tensor) -> Tensor:
        shares, top = joint(points)
        return (shares.reduce("Sum", 2).apply("Log") + top).apply("Squeeze", [3])

    def climb(_: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        pulls = joint(points)[0] / (scales * scales)
        pulled = (pulls * (means - points.with_axis(2))).reduce("Sum", 2, keep=False)
        step = pulled / pulls.reduce("Sum", 2, keep=False)
        longest = (step.apply("Abs") / mixture.scales.reduce("Min", 1)).apply(
            "ReduceMax", keepdims=0
        )
        return points + step, longest > math.sqrt(graph.precision.eps)

    _top, starts = graph.nodes(
        "TopK", 2, heights(mixture.means), [min(_STARTS, mixture.size)], axis=1
    )
    summits = graph.repeat(_CLIMBS, _picked(mixture.means, starts), climb)
    return _picked(summits, heights(summits).argmax(axis=1, keep=True))


def _picked(points: Tensor, places: Tensor) -> Tensor:
    """Of each row's points, those at its (rows, any, 1) places."""
    return points.apply("GatherND", places, batch_dims=1)


POINTS: dict[str, Callable[[Mixture], Tensor]] = {
    "median": median,
    "mode": mode,
    "component": heaviest,
}
"""All but the mean. Each gives (rows, 1, targets), which is still to be clipped to the bounds."""
