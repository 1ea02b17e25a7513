"""exp, log and the normal tail on vectors, as polynomials, for LLVM has them only on scalars."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from nnstat._kernels.simd import INT32, call_llvm

# ln 2 in two parts, the first so short that its product with any exponent is exact.
_LN2_HEAD = 355 / 512
_LN2_TAIL = -2.1219444005469058e-4


class _Emitter:
    """Writes arithmetic on one LLVM vector type, taking Python numbers as constants."""

    def __init__(self, builder: Any, kind: Any) -> None:
        self.builder, self.kind = builder, kind
        self.double = isinstance(kind.element, ir.DoubleType)
        self.integers = ir.VectorType(ir.IntType(64 if self.double else 32), kind.count)
        self.mantissa, self.bias = (52, 1023) if self.double else (23, 127)
        # Adding 1.5·2^mantissa rounds to a whole number and leaves it in the lowest bits.
        self.rounder = 1.5 * 2.0**self.mantissa + self.bias

    def lift(self, value: Any) -> Any:
        return value if isinstance(value, ir.Value) else self.kind([float(value)] * self.kind.count)

    def whole(self, value: int) -> Any:
        return self.integers([value] * self.kind.count)

    def apply(self, name: str, left: Any, right: Any) -> Any:
        return getattr(self.builder, name)(self.lift(left), self.lift(right))

    def fma(self, *operands: Any) -> Any:
        return call_llvm(self.builder, "fmuladd", *map(self.lift, operands))

    def limit(self, value: Any, beyond: str, bound: float) -> Any:
        outside = self.builder.fcmp_ordered(beyond, value, self.lift(bound))
        return self.builder.select(outside, self.lift(bound), value)

    def polynomial(self, x: Any, coefficients: Sequence[float]) -> Any:
        """Σ c_k x^k, as two interleaved Horner chains to halve the latency."""
        square = self.apply("fmul", x, x)
        chains = []
        for terms in (coefficients[1::2], coefficients[0::2]):
            chain = self.lift(terms[-1])
            for term in reversed(terms[:-1]):
                chain = self.fma(chain, square, term)
            chains.append(chain)
        return self.fma(chains[0], x, chains[1])

    def exponential(self, x: Any) -> tuple[Any, Any]:
        """2^n and e^r − 1, where x = n ln 2 + r. Underflow gives 0; overflow saturates."""
        reach = self.bias * math.log(2)
        x = self.limit(self.limit(x, "<", -reach), ">", reach)
        rounded = self.fma(x, 1 / math.log(2), self.rounder)
        n = self.apply("fsub", rounded, self.rounder)
        r = self.fma(n, -_LN2_TAIL, self.fma(n, -_LN2_HEAD, x))
        series = [1 / math.factorial(k + 1) for k in range(12 if self.double else 6)]
        return self.power_of_two(rounded), self.apply("fmul", r, self.polynomial(r, series))

    def power_of_two(self, rounded: Any) -> Any:
        bits = self.builder.bitcast(rounded, self.integers)
        return self.builder.bitcast(self.builder.shl(bits, self.whole(self.mantissa)), self.kind)


def _on_vectors(define: Callable[[_Emitter, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return define(_Emitter(builder, arguments[0].type), arguments[0])

    return intrinsic(lambda typing, x: (x(x), emit))


@_on_vectors
def exp(out: _Emitter, x: Any) -> Any:
    power, rest = out.exponential(x)
    return out.fma(power, rest, power)


@_on_vectors
def exp2_below_one(out: _Emitter, x: Any) -> Any:
    """2^min(x, 0), in two thirds of the operations of `exp`."""
    x = out.limit(out.limit(x, ">", 0), "<", -out.bias)
    rounded = out.apply("fadd", x, out.rounder)
    r = out.apply("fsub", x, out.apply("fsub", rounded, out.rounder))
    taylor = np.polynomial.Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, 18)])
    series = taylor.convert([-0.5, 0.5], np.polynomial.Chebyshev).truncate(11 if out.double else 6)
    chain, *terms = series.convert(kind=np.polynomial.Polynomial).coef[::-1]
    for term in (*terms, 1):
        chain = out.fma(chain, r, term)
    return out.apply("fmul", chain, out.power_of_two(rounded))


@_on_vectors
def expm1(out: _Emitter, x: Any) -> Any:
    power, rest = out.exponential(x)
    return out.fma(power, rest, out.apply("fsub", power, 1))


@_on_vectors
def log(out: _Emitter, x: Any) -> Any:
    """For positive, normal x = 2^n m: n ln 2 + 2 artanh((m − 1) / (m + 1)), with m near 1."""
    builder, shift = out.builder, out.whole(out.mantissa)
    bits = builder.bitcast(x, out.integers)
    lowest = builder.bitcast(out.lift(math.sqrt(0.5)), out.integers)
    exponent = builder.ashr(builder.sub(bits, lowest), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), out.kind)
    n = builder.sitofp(builder.trunc(exponent, ir.VectorType(INT32, out.kind.count)), out.kind)
    s = out.apply("fdiv", out.apply("fsub", m, 1), out.apply("fadd", m, 1))
    series = [2 / (2 * k + 1) for k in range(10 if out.double else 5)]
    result = out.fma(n, math.log(2), out.fma(s, out.polynomial(out.fma(s, s, 0), series), 0))
    return out.fma(x, 0, result)  # 0·x hands on a NaN, which the bit arithmetic has lost.


@_on_vectors
def scaled_tail(out: _Emitter, x: Any) -> Any:
    """Φ(−x)·exp(x²/2) for x ≥ 0, as a polynomial in (x − 4) / (x + 4). Constant beyond 12."""

    def exact(u: float) -> float:  # u = −1 and 1 stand for x = 0 and 12
        t = 0.75 * u - 0.25
        point = 4 * (1 + t) / (1 - t)
        return 0.5 * math.erfc(point / math.sqrt(2)) * math.exp(point * point / 2)

    chebyshev = np.polynomial.chebyshev
    fitted = chebyshev.chebinterpolate(np.vectorize(exact), 19 if out.double else 9)
    x = out.limit(x, ">", 12)
    t = out.apply("fdiv", out.apply("fsub", x, 4), out.apply("fadd", x, 4))
    return out.polynomial(out.fma(t, 4 / 3, 1 / 3), list(chebyshev.cheb2poly(fitted)))
