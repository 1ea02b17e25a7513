"""The Laplace kernel exp(−‖x − c‖) under the L1 or the L2 norm, and its gradient.

Points are rows. Centres are columns, padded to a multiple of `PANEL`, so that each has a lane to
itself and a point's result does not depend on the points that come with it. They are float32.
"""

import numpy as np

from nnstat._kernels.compiling import inline, kernel
from nnstat._kernels.elementary import exp, log
from nnstat._kernels.simd import (
    Pointer,
    flush_denormals,
    full,
    lanes,
    load,
    load_wide,
    restore_denormals,
    shifted,
    sqrt,
    store,
    total,
    where,
)

PANEL = 64
"""Four of the widest vectors."""

_POINTS = 16
"""How many share a panel of centres while it is in the nearest cache."""
_NEAREST = 3e-3
"""The L2 norm has no gradient at zero, and shorter distances are lost in rounding."""


@inline
def _fill(
    points: Pointer, count: int, centres: Pointer, shape: tuple[int, int], norm: int, out: Pointer
) -> None:
    (depth, width), step = shape, lanes(out)
    for lane in range(0, width, 4 * step):
        for i in range(count):
            a = b = c = d = full(out, 0)
            for j in range(depth):
                x, at = full(out, points[i * depth + j]), j * width + lane
                p, q = load(centres, at) - x, load(centres, at + step) - x
                r, s = load(centres, at + 2 * step) - x, load(centres, at + 3 * step) - x
                if norm == 1:
                    a, b, c, d = a + abs(p), b + abs(q), c + abs(r), d + abs(s)
                else:
                    a, b, c, d = a + p * p, b + q * q, c + r * r, d + s * s
            if norm == 2:
                a, b, c, d = sqrt(a), sqrt(b), sqrt(c), sqrt(d)
            at = i * width + lane
            store(out, at, exp(-a))
            store(out, at + step, exp(-b))
            store(out, at + 2 * step, exp(-c))
            store(out, at + 3 * step, exp(-d))


@kernel
def tabulate(points: np.ndarray, centres: np.ndarray, norm: int, out: np.ndarray) -> None:
    """out[i, k] = the kernel of point i and centre k."""
    mode, (depth, width) = flush_denormals(), centres.shape
    for first in range(0, len(points), _POINTS):
        some, lines = shifted(points, first * depth), shifted(out, first * width)
        count = min(_POINTS, len(points) - first)
        _fill(some, count, shifted(centres, 0), centres.shape, norm, lines)
    restore_denormals(mode)


@kernel
def expand(
    points: np.ndarray,
    leaves: np.ndarray,
    centres: np.ndarray,
    coef: np.ndarray,
    norm: int,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[i, t] = Σ_k coef[leaf, t, k]·kernel(point i, centres[leaf, :, k]), in point i's leaf.

    It is quickest if the points are sorted by leaf. `scratch` has room for `PANEL` lines.
    `out` and the sums are float64, since near centres have large coefficients that cancel.
    """
    mode, (_, depth, width), n_targets = flush_denormals(), centres.shape, coef.shape[1]
    first = 0
    while first < len(points):
        leaf, count = leaves[first], 1
        while count < min(_POINTS, len(points) - first) and leaves[first + count] == leaf:
            count += 1
        some, own = shifted(points, first * depth), shifted(centres, leaf * depth * width)
        _fill(some, count, own, (depth, width), norm, shifted(scratch, 0))
        for i in range(count):
            for t in range(n_targets):
                factors = shifted(coef, (leaf * n_targets + t) * width)
                line, step = shifted(scratch, i * width), lanes(out)
                a = b = c = d = full(out, 0)
                for k in range(0, width, 4 * step):
                    a += load_wide(line, k) * load_wide(factors, k)
                    b += load_wide(line, k + step) * load_wide(factors, k + step)
                    c += load_wide(line, k + 2 * step) * load_wide(factors, k + 2 * step)
                    d += load_wide(line, k + 3 * step) * load_wide(factors, k + 3 * step)
                out[first + i, t] = total((a + b) + (c + d))
        first += count
    restore_denormals(mode)


@kernel
def pull(
    points: np.ndarray,
    centres: np.ndarray,
    values: np.ndarray,
    factors: np.ndarray,
    norm: int,
    out: np.ndarray,
) -> None:
    """out[i] = Σ_k factors[i, k]·∂values[i, k]/∂(point i). It overwrites `factors`."""
    mode, (depth, width), step = flush_denormals(), centres.shape, lanes(out)
    for i in range(len(points)):
        for at in range(i * width, (i + 1) * width, step):
            value = load(values, at)
            force = load(factors, at) * value
            if norm == 2:
                distance = -log(value + 1e-30)
                force = where(distance > _NEAREST, force / distance, 0)
            store(factors, at, force)
        for j in range(depth):
            x, sums = full(out, points[i, j]), full(out, 0)
            for k in range(0, width, step):
                force, away = load(factors, i * width + k), load(centres, j * width + k) - x
                if norm == 1:
                    sums += where(away > 0, force, where(away < 0, -force, 0))
                else:
                    sums += force * away
            out[i, j] = total(sums)
    restore_denormals(mode)
