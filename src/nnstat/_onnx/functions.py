"""Functions of tensors that onnxruntime lacks in float64, and the activations."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import erfcx

from nnstat._network.tracing import value_with
from nnstat._onnx.graph import Tensor

_TAIL_DEGREE = 20


def _finite_exp(a: Tensor) -> Tensor:
    return a.clip(high=math.log(a.graph.precision.max) - 9).apply("Exp")


def logistic(a: Tensor) -> Tensor:
    """Unlike the Sigmoid operator, it keeps its relative precision near 0."""
    return 1 / (1 + _finite_exp(-a))


def bell(z: Tensor) -> Tensor:
    """The standard normal density."""
    return (z * z * -0.5).apply("Exp") / math.sqrt(2 * math.pi)


def normal_cdf(z: Tensor) -> Tensor:
    return activation("gaussian_cdf", z)


def _scaled_tail(z: Tensor) -> Tensor:
    """Φ(−z)·exp(z²/2), from t·P(2t − 1) for t = 1 / (1 + z/4), good to 1e-12 of its size."""
    t = 1 / (1 + z / 4)
    u, (first, second, *rest) = 2 * t - 1, _tail_polynomial()
    factor = functools.reduce(lambda total, c: total * u + c, rest, first * u + second)
    return t * factor / math.sqrt(2 * math.pi)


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


def activation(name: str, a: Tensor) -> Tensor:
    """Written out from the engine's own definition, unless there is a shorter form."""
    return a.graph.pruned(lambda: (_SHORTER.get(name) or value_with(_PRIMITIVES, name))(a))


def _real(value: Any) -> Any:
    return value if isinstance(value, Tensor) else float(value)


_SHORTER: dict[str, Callable[[Tensor], Tensor]] = {"tanh": lambda a: a.apply("Tanh")}
_PRIMITIVES: dict[str, Callable[..., Any]] = {
    "exp": _finite_exp,
    "expm1": lambda a: _finite_exp(a) - 1,
    "log": lambda a: a.apply("Log"),
    "scaled_tail": _scaled_tail,
    "sqrt": lambda a: a.apply("Sqrt"),
    "full": lambda _, value: float(value),
    "maximum": lambda a, b: a.apply("Max", _real(b)),
    "minimum": lambda a, b: a.apply("Min", _real(b)),
    "where": lambda test, a, b: test.choose(_real(a), _real(b)),
}

LINKS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda a: a,
    "exp": lambda a: a.apply("Exp"),
    "logistic": logistic,
    "softmax": softmax,
}
"""From the outputs to the predictions, by `Family.activation`, but for the mixtures."""
