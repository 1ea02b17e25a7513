"""The Laplace kernel exp(−‖x − c‖) under the L1 or the L2 norm, and its gradient.

Points are rows. Centres are columns, padded to a multiple of `PANEL`, so that each has a lane to
itself and a point's result does not depend on the points that come with it. They are float32.
"""

from typing import Any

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
"""Four of the widest vectors; and how many points share them while they are in a cache."""

_NEAREST = 3e-3
"""The L2 norm has no gradient at zero, and shorter distances are lost in rounding."""


@inline
def _two_lines(x: Pointer, y: Pointer, panel: Pointer, depth: int, stride: int, norm: int) -> Any:
    """From two points to four vectors of centres. The L2 norm's distances are squared."""
    a = b = c = d = e = f = g = h = full(panel, 0)
    step = lanes(panel)
    if norm == 1:
        for j in range(depth):
            u, v, (p, q, r, s) = full(x, x[j]), full(y, y[j]), _four(panel, j * stride, step)
            a, b, c, d = a + abs(p - u), b + abs(q - u), c + abs(r - u), d + abs(s - u)
            e, f, g, h = e + abs(p - v), f + abs(q - v), g + abs(r - v), h + abs(s - v)
        return a, b, c, d, e, f, g, h
    for j in range(depth):
        u, v, (p, q, r, s) = full(x, x[j]), full(y, y[j]), _four(panel, j * stride, step)
        k, m, n, o, p, q, r, s = p - u, q - u, r - u, s - u, p - v, q - v, r - v, s - v
        a, b, c, d = a + k * k, b + m * m, c + n * n, d + o * o
        e, f, g, h = e + p * p, f + q * q, g + r * r, h + s * s
    return a, b, c, d, e, f, g, h


@inline
def _four(line: Pointer, at: int, step: int) -> Any:
    return (
        load(line, at),
        load(line, at + step),
        load(line, at + 2 * step),
        load(line, at + 3 * step),
    )


@inline
def _fill(
    points: Pointer, count: int, centres: Pointer, shape: tuple[int, int], norm: int, out: Pointer
) -> None:
    """A panel is copied together first: a wide matrix's lines compete for one place in a cache."""
    (depth, width), step = shape, lanes(out)
    packed = np.empty(depth * 4 * step + step, np.float32)
    start = -np.int64(packed.ctypes.data) // 4 % step  # where a whole vector is aligned
    for lane in range(0, width, 4 * step):
        panel, stride = shifted(centres, lane), width
        if count > 2:
            panel, stride = shifted(packed, start), 4 * step
            for j in range(depth):
                for k in range(0, stride, step):
                    store(panel, j * stride + k, load(centres, j * width + lane + k))
        for i in range(0, count, 2):
            other = min(i + 1, count - 1)
            x, y = shifted(points, i * depth), shifted(points, other * depth)
            found = _two_lines(x, y, panel, depth, stride, norm)
            for k in range(4):
                store(out, i * width + lane + k * step, found[k])
                store(out, other * width + lane + k * step, found[4 + k])
    for at in range(0, count * width, step):
        sums = load(out, at)
        store(out, at, exp(-(sums if norm == 1 else sqrt(sums))))


@inline
def _sum_lines(
    lines: Pointer, count: int, coef: Pointer, n_targets: int, width: int, out: Pointer
) -> None:
    """out = lines·coefᵀ, for four lines and two targets at a time, since widening is dear."""
    last = count - 1
    for i in range(0, count, 4):
        rows = i, min(i + 1, last), min(i + 2, last), min(i + 3, last)
        for t in range(0, n_targets, 2):
            other = min(t + 1, n_targets - 1)
            a = b = c = d = e = f = g = h = full(out, 0)
            for k in range(0, width, lanes(out)):
                u, v = load_wide(coef, t * width + k), load_wide(coef, other * width + k)
                p, q = load_wide(lines, rows[0] * width + k), load_wide(lines, rows[1] * width + k)
                r, s = load_wide(lines, rows[2] * width + k), load_wide(lines, rows[3] * width + k)
                a, b, c, d = a + p * u, b + q * u, c + r * u, d + s * u
                e, f, g, h = e + p * v, f + q * v, g + r * v, h + s * v
            found = a, b, c, d, e, f, g, h
            for k in range(8):
                out[rows[k % 4] * n_targets + (t if k < 4 else other)] = total(found[k])


def tabulate(points: np.ndarray, centres: np.ndarray, norm: int, out: np.ndarray) -> None:
    """out[i, k] = the kernel of point i and centre k."""
    leaves, no_coef = np.zeros(len(points), np.int64), np.empty((1, 0, 0), np.float32)
    expand(points, leaves, centres[None], no_coef, norm, out, np.empty((0, 0)))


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

    It is quickest if the points are sorted by leaf. `scratch` has room for `PANEL` lines, or
    with no targets it receives every point's. `out` and the sums are float64, since near centres
    have large coefficients that cancel.
    """
    mode, (_, depth, width), n_targets = flush_denormals(), centres.shape, coef.shape[1]
    first = 0
    while first < len(points):
        leaf, count = leaves[first], 1
        while count < min(PANEL, len(points) - first) and leaves[first + count] == leaf:
            count += 1
        some, own = shifted(points, first * depth), shifted(centres, leaf * depth * width)
        lines = shifted(scratch, 0 if n_targets else first * width)
        _fill(some, count, own, (depth, width), norm, lines)
        own, sums = shifted(coef, leaf * n_targets * width), shifted(out, first * n_targets)
        _sum_lines(lines, count, own, n_targets, width, sums)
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
