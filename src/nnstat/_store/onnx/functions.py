"""Functions of tensors that onnxruntime lacks in float64, and the activations."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import erfcx

from nnstat._store.onnx.graph import Tensor

_TAIL_DEGREE = 20


def logistic(a: Tensor) -> Tensor:
    """Unlike the Sigmoid operator, it keeps its relative precision near 0."""
    return 1 / (1 + (-a).clip(high=700).apply("Exp"))


def bell(z: Tensor) -> Tensor:
    """The standard normal density."""
    return (z * z * -0.5).apply("Exp") / math.sqrt(2 * math.pi)


def normal_cdf(z: Tensor) -> Tensor:
    """With a tail of φ(z)·t·P(2t − 1) for t = 1 / (1 + |z|/4), good to 1e-12 of its size."""
    t = 1 / (1 + z.apply("Abs") / 4)
    u, (first, second, *rest) = 2 * t - 1, _tail_polynomial()
    factor = functools.reduce(lambda total, c: total * u + c, rest, first * u + second)
    tail = bell(z) * t * factor
    return (z > 0).choose(1 - tail, tail)


@functools.cache
def _tail_polynomial() -> list[float]:
    """P's coefficients, from the highest power down."""

    def factor(u: Any) -> Any:
        t = (u + 1) / 2
        return erfcx(4 * (1 / t - 1) / math.sqrt(2)) * math.sqrt(math.pi / 2) / t

    chebyshev = np.polynomial.chebyshev
    return chebyshev.cheb2poly(chebyshev.chebinterpolate(factor, _TAIL_DEGREE))[::-1].tolist()


def softmax(a: Tensor) -> Tensor:
    return a.apply("Softmax", axis=1)


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda a: a,
    "logistic": logistic,
    "tanh": lambda a: a.apply("Tanh"),
    "relu": lambda a: a.clip(low=0),
    "leaky_relu": lambda a: a.apply("Max", 0.01 * a),
    "gaussian_cdf": normal_cdf,
    "silu": lambda a: a * logistic(a),
}
"""The engine's activations, by the same names."""

LINKS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda a: a,
    "exp": lambda a: a.apply("Exp"),
    "logistic": logistic,
    "softmax": softmax,
}
"""From the outputs to the predictions, for each head but the mixtures."""
