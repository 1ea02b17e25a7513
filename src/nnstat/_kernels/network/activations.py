"""Activation functions. Each gives its value and first three derivatives; unused ones cost nothing.

To add one, define it here and give it a line in `ACTIVATIONS`.
"""

import math
from typing import NamedTuple

from nnstat._kernels.compiling import Function, inline
from nnstat._kernels.elementary import exp, expm1, scaled_tail
from nnstat._kernels.simd import Vector, full, maximum, minimum, where

Derivatives = tuple[Vector, Vector, Vector, Vector]

_NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)


@inline
def identity(a: Vector) -> Derivatives:
    return a, full(a, 1), full(a, 0), full(a, 0)


@inline
def logistic(a: Vector) -> Derivatives:
    z = 1 / (1 + exp(-a))
    slope = z * (1 - z)
    return z, slope, slope * (1 - 2 * z), slope * (1 - 6 * slope)


@inline
def tanh(a: Vector) -> Derivatives:
    grown = expm1(2 * minimum(a, 20))
    z = grown / (grown + 2)
    slope = 1 - z * z
    return z, slope, -2 * z * slope, slope * (4 - 6 * slope)


@inline
def relu(a: Vector) -> Derivatives:
    return maximum(a, 0), where(a > 0, full(a, 1), 0), full(a, 0), full(a, 0)


@inline
def leaky_relu(a: Vector) -> Derivatives:
    slope = where(a > 0, full(a, 1), 0.01)
    return a * slope, slope, full(a, 0), full(a, 0)


@inline
def gaussian_cdf(a: Vector) -> Derivatives:
    bell = exp(-0.5 * a * a)
    tail, density = bell * scaled_tail(abs(a)), bell * _NORMAL_PEAK
    return where(a > 0, 1 - tail, tail), density, -a * density, (a * a - 1) * density


@inline
def silu(a: Vector) -> Derivatives:
    s, s1, s2, s3 = logistic(a)
    return a * s, s + a * s1, 2 * s1 + a * s2, 3 * s2 + a * s3


class Activation(NamedTuple):
    derivatives: Function
    smooth: bool = True
    """False where the second derivative is zero almost everywhere and still the function bends."""
    gain: float = 1.0
    """The variance of the starting weights, as a multiple of Glorot's."""
    rectifies: bool = False
    """Marks max(a, 0), which the products can apply themselves, in both directions."""
    never_falls: bool = True


ACTIVATIONS = {
    "identity": Activation(identity),
    "logistic": Activation(logistic, gain=4.0),
    "tanh": Activation(tanh),
    "relu": Activation(relu, smooth=False, rectifies=True),
    "leaky_relu": Activation(leaky_relu, smooth=False),
    "gaussian_cdf": Activation(gaussian_cdf, gain=2.0),
    "silu": Activation(silu, never_falls=False),
}
