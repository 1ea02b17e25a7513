"""The heads' losses. Each takes one vector of rows, returns their loss and writes w·∂loss/∂a.

Line k of `a`, `delta` and `y` begins at element k·stride. `delta` has as many lines again, for
scratch. `shape` is (outputs, targets, stride, the head's own settings). A family's parameters
are the settings from the second on.
"""

import functools

from nnstat._kernels.compiling import Function, inline, operation
from nnstat._kernels.elementary import exp, expm1, log
from nnstat._kernels.network.tape import STRIDE, WIDTH
from nnstat._kernels.simd import (
    Pointer,
    Vector,
    full,
    lanes,
    load,
    maximum,
    minimum,
    shifted,
    store,
    total,
    where,
)

Shape = tuple[int, int, int, Pointer]

_TINY, _MOST_LOG = 1e-37, 60.0
"""They keep float32 finite, also in the lanes beyond the last row."""


@inline
def squared_error(a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape) -> Vector:
    n_outputs, _, stride, _ = shape
    loss = full(a, 0)
    for k in range(n_outputs):
        error = load(a, k * stride) - load(y, k * stride)
        store(delta, k * stride, w * error)
        loss += 0.5 * error * error
    return loss


@inline
def bernoulli(a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape) -> Vector:
    n_outputs, _, stride, _ = shape
    loss = full(a, 0)
    for k in range(n_outputs):
        logit, label = load(a, k * stride), load(y, k * stride)
        odds = exp(-abs(logit))
        store(delta, k * stride, w * (where(logit > 0, 1, odds) / (1 + odds) - label))
        loss += maximum(logit, 0) - label * logit + log(1 + odds)
    return loss


@inline
def softmax_into(out: Pointer, a: Pointer, n_lines: int, stride: int) -> Vector:
    """Write the softmax over the lines of `a`, which may be `out`, and return log Σ exp a."""
    top = load(a, 0)
    for k in range(1, n_lines):
        top = maximum(load(a, k * stride), top)
    mass = full(a, 0)
    for k in range(n_lines):
        term = exp(load(a, k * stride) - top)
        store(out, k * stride, term)
        mass += term
    share = 1 / mass
    for k in range(n_lines):
        store(out, k * stride, load(out, k * stride) * share)
    return top + log(mass)


@inline
def categorical(a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape) -> Vector:
    """`y` has one line, the number of each row's class."""
    n_outputs, _, stride, _ = shape
    loss, label = softmax_into(delta, a, n_outputs, stride), load(y, 0)
    for k in range(n_outputs):
        hit = where(label == k, full(a, 1), 0)
        store(delta, k * stride, w * (load(delta, k * stride) - hit))
        loss -= hit * load(a, k * stride)
    return loss


@inline
def poisson(a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape) -> Vector:
    n_outputs, _, stride, _ = shape
    loss = full(a, 0)
    for k in range(n_outputs):
        log_mean, count = load(a, k * stride), load(y, k * stride)
        mean = exp(log_mean)
        store(delta, k * stride, w * (mean - count))
        loss += mean - count * log_mean
    return loss


@inline
def negative_binomial(a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape) -> Vector:
    n_outputs, _, stride, settings = shape
    loss, theta = full(a, 0), full(a, settings[1])
    for k in range(n_outputs):
        log_mean, count = load(a, k * stride), load(y, k * stride)
        mean = exp(minimum(log_mean, _MOST_LOG))
        odds = mean / theta
        store(delta, k * stride, w * (mean - count) / (1 + odds))
        # log(1 + odds), which for a large θ must keep the digits that the sum loses.
        rounded = (1 + odds) - 1
        growth = log(1 + odds) + (odds - rounded) / (1 + odds)
        loss += (count + theta) * growth - count * minimum(log_mean, _MOST_LOG)
    return loss


@inline
def gamma(a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape) -> Vector:
    """Half the deviance, as the evidence needs of a family with a dispersion."""
    n_outputs, _, stride, _ = shape
    loss = full(a, 0)
    for k in range(n_outputs):
        log_ratio = log(maximum(load(y, k * stride), _TINY)) - load(a, k * stride)
        excess = expm1(minimum(log_ratio, _MOST_LOG))
        store(delta, k * stride, 0 - w * excess)
        loss += excess - log_ratio
    return loss


@inline
def tweedie(a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape) -> Vector:
    """Half the deviance, over the factor on the variance."""
    n_outputs, _, stride, settings = shape
    low, high = full(a, 1 - settings[1]), full(a, 2 - settings[1])
    loss, unit = full(a, 0), full(a, 1 / settings[2])
    for k in range(n_outputs):
        log_mean, amount = load(a, k * stride), load(y, k * stride)
        own = where(amount > 0, exp(high * log(maximum(amount, _TINY))), 0)
        cross = amount * exp(minimum(low * log_mean, _MOST_LOG))
        fitted = exp(minimum(high * log_mean, _MOST_LOG))
        store(delta, k * stride, w * unit * (fitted - cross))
        loss += own / (low * high) - cross / low + fitted / high
    return unit * loss


@functools.cache
def score(loss: Function) -> operation:
    """The operation that applies a loss to a block.

    `truth` has the targets' lines and then the weights'. Each row's weighted loss goes to the line
    `losses`, and their sum is added to `running[0]`.
    """

    def apply(
        cursor: Pointer,
        outputs: Pointer,
        delta: Pointer,
        truth: Pointer,
        n_outputs: int,
        n_targets: int,
        settings: Pointer,
        losses: Pointer,
        running: Pointer,
    ) -> None:
        stride = cursor[STRIDE]
        shape = (n_outputs, n_targets, stride, settings)
        block = full(outputs, 0)
        for i in range(0, cursor[WIDTH], lanes(outputs)):
            w = load(truth, n_targets * stride + i)
            each = w * loss(shifted(outputs, i), shifted(delta, i), shifted(truth, i), w, shape)
            store(losses, i, each)
            block += each
        running[0] += total(block)

    return operation(apply)
