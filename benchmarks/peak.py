"""The core's float32 peak: multiply-adds on registers, with nothing to load or store."""

import numba
import numpy as np

from nnstat._kernels.simd import lanes, load, store

_STEPS, _CHAINS = 100_000_000, 12


@numba.njit
def _spin(values, steps):
    n = lanes(values)
    x, y = load(values, 12 * n), load(values, 13 * n)
    a, b, c, d = load(values, 0), load(values, n), load(values, 2 * n), load(values, 3 * n)
    e, f, g, h = load(values, 4 * n), load(values, 5 * n), load(values, 6 * n), load(values, 7 * n)
    i, j = load(values, 8 * n), load(values, 9 * n)
    k, m = load(values, 10 * n), load(values, 11 * n)
    for _ in range(steps):
        a, b, c, d, e, f = a * x + y, b * x + y, c * x + y, d * x + y, e * x + y, f * x + y
        g, h, i, j, k, m = g * x + y, h * x + y, i * x + y, j * x + y, k * x + y, m * x + y
    store(values, 0, a + b + c + d + e + f + g + h + i + j + k + m)
    return n


def spin() -> int:
    """Keep the core at its peak for a moment, and return the operations done."""
    return 2 * _CHAINS * _STEPS * _spin(np.full(256, 0.5, np.float32), _STEPS)
