"""Quantiles and mean distances of one-dimensional Gaussian mixtures.

`parts` is (3, components, rows): the weights, means and scales. The rows fill whole vectors.
"""

import math

import numpy as np

from nnstat._kernels.compiling import inline, kernel
from nnstat._kernels.elementary import exp, log, scaled_tail
from nnstat._kernels.simd import (
    Vector,
    full,
    lanes,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    total,
    where,
)

_PEAK = 1 / math.sqrt(2 * math.pi)


@inline
def _component(parts: np.ndarray, j: int, i: int) -> tuple[Vector, Vector, Vector]:
    _, count, size = parts.shape
    at = j * size + i
    return load(parts, at), load(parts, count * size + at), load(parts, 2 * count * size + at)


@kernel
def lower_quantiles(parts: np.ndarray, level: np.ndarray, z: np.ndarray, out: np.ndarray) -> None:
    """Solve F(x) = level ≤ ½, where z = Φ⁻¹(level): Newton's method on log F, kept in a bracket."""
    for i in range(0, len(out), lanes(out)):
        low, high, x, unit = full(out, np.inf), full(out, -np.inf), full(out, 0), full(out, np.inf)
        for j in range(parts.shape[1]):
            weight, mean, scale = _component(parts, j, i)
            own = mean + scale * load(z, i)
            low, high, unit = minimum(low, own), maximum(high, own), minimum(unit, scale)
            x += weight * own
        x, goal, open_ = minimum(maximum(x, low), high), log(load(level, i)), full(out, 1)
        for iteration in range(300):
            mass, density = full(out, 1e-305), full(out, 1e-305)
            for j in range(parts.shape[1]):
                weight, mean, scale = _component(parts, j, i)
                inverse = 1 / scale
                distance = (x - mean) * inverse
                bell = weight * exp(-0.5 * distance * distance)
                # Far out the tail's factor falls as 1 / distance, which `scaled_tail` leaves out.
                tail = bell * scaled_tail(abs(distance)) * minimum(12 / abs(distance), 1)
                mass += where(distance > 0, weight - tail, tail)
                density += bell * inverse * _PEAK
            excess = log(mass) - goal
            low, high = where(excess < 0, x, low), where(excess > 0, x, high)
            newton, middle = x - excess * mass / density, 0.5 * (low + high)
            proposal = where((newton >= low) & (newton <= high), newton, middle)
            if iteration > 10 and iteration % 2:
                proposal = middle
            moved = abs(proposal - x) > 1e-9 * unit + 4e-16 * abs(x)
            x, open_ = where(open_ > 0, proposal, x), where(moved, open_, 0)
            if total(open_) == 0:
                break
        store(out, i, x)


@inline
def _mean_size(mean: Vector, scale: Vector) -> Vector:
    """E|X| for X normal."""
    distance = abs(mean) / scale
    bell = exp(-0.5 * distance * distance)
    return abs(mean) + 2 * scale * bell * (_PEAK - distance * scaled_tail(distance))


@kernel
def ranked_scores(parts: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """The CRPS, E|X − y| − ½ E|X − X'|."""
    for i in range(0, len(out), lanes(out)):
        score = full(out, 0)
        for j in range(parts.shape[1]):
            weight, mean, scale = _component(parts, j, i)
            within = weight * scale / math.sqrt(math.pi)
            for m in range(j):
                other, centre, spread = _component(parts, m, i)
                within += other * _mean_size(mean - centre, sqrt(scale * scale + spread * spread))
            score += weight * (_mean_size(mean - load(y, i), scale) - within)
        store(out, i, score)
