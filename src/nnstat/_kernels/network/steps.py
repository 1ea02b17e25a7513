"""Stochastic steps on the flat parameter vector.

`gradient` comes in as the batch's Σ w_i ∇E_i and goes out as zeros. `decay` holds each parameter's
alpha. A step follows (n / batch rows · gradient + decay · parameters) / Σ w, the batch's estimate
of the gradient of the objective over Σ w.
"""

import math

from nnstat._kernels.compiling import inline, operation
from nnstat._kernels.network.tape import IN_BATCH, ROWS, STEP
from nnstat._kernels.simd import Pointer, full, lanes, load, maximum, minimum, sqrt, store, total

# The dials, a float64 array that Python may turn between two plays of the tape.
(
    RATE,
    PER_WEIGHT,  # 1 / Σ w
    MOMENTUM,  # Adam's β₁
    MEMORY,  # Adam's β₂
    EPSILON,
    NESTEROV,
    SHRINKAGE,  # decoupled decay per unit of rate and of `decay`
    MOMENTUM_POWER,  # β₁ to the number of steps
    MEMORY_POWER,
    PEAK_RATE,
    WARM_UP,  # the share of the schedule over which the rate climbs
    HOLD,  # the share after which it begins to fall
    ELAPSED,  # the share of the schedule that is behind
    PACE,  # the share that one step takes
    LONGEST,  # the limit on the gradient's norm
    FORGETTING,  # the newest weights' share in their running average
    N_DIALS,
) = range(17)


@inline
def _batch_share(cursor: Pointer, dials: Pointer) -> float:
    return dials[PER_WEIGHT] * cursor[ROWS] / cursor[IN_BATCH]


@operation
def anneal(cursor: Pointer, dials: Pointer) -> None:
    """A linear warm-up, times a level stretch and half a cosine wave that ends at zero."""
    elapsed = min(dials[ELAPSED], 1.0)
    dials[ELAPSED] = elapsed + dials[PACE]
    warmth = min(1.0, dials[ELAPSED] / dials[WARM_UP]) if dials[WARM_UP] > 0 else 1.0
    phase = max(elapsed - dials[HOLD], 0.0) / (1 - dials[HOLD])
    dials[RATE] = dials[PEAK_RATE] * warmth * 0.5 * (1 + math.cos(math.pi * phase))


@operation
def clip(cursor: Pointer, gradient: Pointer, size: int, dials: Pointer) -> None:
    squares = full(gradient, 0)
    for i in range(0, size, lanes(gradient)):
        squares += load(gradient, i) * load(gradient, i)
    excess = math.sqrt(total(squares)) * _batch_share(cursor, dials) / dials[LONGEST]
    if excess > 1:
        for i in range(0, size, lanes(gradient)):
            store(gradient, i, load(gradient, i) * (1 / excess))


@operation
def restrict(cursor: Pointer, gradient: Pointer, mask: Pointer, size: int) -> None:
    """Removed edges start at zero and get no gradient, so they stay there."""
    for i in range(0, size, lanes(gradient)):
        store(gradient, i, load(gradient, i) * load(mask, i))


@operation
def confine(cursor: Pointer, parameters: Pointer, low: Pointer, high: Pointer, size: int) -> None:
    for i in range(0, size, lanes(parameters)):
        store(parameters, i, minimum(maximum(load(parameters, i), load(low, i)), load(high, i)))


@operation
def sgd(
    cursor: Pointer,
    parameters: Pointer,
    gradient: Pointer,
    decay: Pointer,
    velocity: Pointer,
    size: int,
    dials: Pointer,
) -> None:
    share = full(gradient, dials[RATE] * _batch_share(cursor, dials))
    pull = full(gradient, dials[RATE] * dials[PER_WEIGHT])
    momentum, nesterov = full(gradient, dials[MOMENTUM]), dials[NESTEROV] > 0
    for i in range(0, size, lanes(gradient)):
        value = load(parameters, i)
        descent = share * load(gradient, i) + pull * load(decay, i) * value
        moving = momentum * load(velocity, i) - descent
        store(velocity, i, moving)
        store(parameters, i, value + (momentum * moving - descent if nesterov else moving))
        store(gradient, i, 0)


@operation
def adam(
    cursor: Pointer,
    parameters: Pointer,
    gradient: Pointer,
    decay: Pointer,
    first: Pointer,
    second: Pointer,
    size: int,
    dials: Pointer,
) -> None:
    dials[MOMENTUM_POWER] *= dials[MOMENTUM]
    dials[MEMORY_POWER] *= dials[MEMORY]
    correction = math.sqrt(1 - dials[MEMORY_POWER]) / (1 - dials[MOMENTUM_POWER])
    rate, epsilon = full(gradient, dials[RATE] * correction), full(gradient, dials[EPSILON])
    share = full(gradient, _batch_share(cursor, dials))
    pull = full(gradient, 0.0 if dials[SHRINKAGE] > 0 else dials[PER_WEIGHT])
    shrink = full(gradient, dials[RATE] * dials[SHRINKAGE])
    news1, news2 = full(gradient, 1 - dials[MOMENTUM]), full(gradient, 1 - dials[MEMORY])
    for i in range(0, size, lanes(gradient)):
        value, mean, square = load(parameters, i), load(first, i), load(second, i)
        decayed = load(decay, i) * value
        slope = share * load(gradient, i) + pull * decayed
        mean += news1 * (slope - mean)
        square += news2 * (slope * slope - square)
        store(first, i, mean)
        store(second, i, square)
        store(parameters, i, value - shrink * decayed - rate * mean / (sqrt(square) + epsilon))
        store(gradient, i, 0)


@operation
def average(cursor: Pointer, mean: Pointer, parameters: Pointer, size: int, dials: Pointer) -> None:
    """An exponential average of the weights, with a shorter memory at the start."""
    share = full(mean, max(dials[FORGETTING], 4 / (cursor[STEP] + 4)))
    for i in range(0, size, lanes(mean)):
        store(mean, i, load(mean, i) + share * (load(parameters, i) - load(mean, i)))


@operation
def project(
    cursor: Pointer,
    weights: Pointer,
    second: Pointer,
    shape: Pointer,
    bound: Pointer,
    dials: Pointer,
) -> None:
    """Bring each column of the (rows, columns) matrix `weights` to an absolute sum of `bound[0]`.

    The nearest such point is found in the metric of the step, 1 / (√second + ε) per weight: in any
    other, Adam would come to rest away from the constrained optimum. For SGD `second` is constant.
    The threshold comes from Michelot's iteration, which only ever drops weights.
    """
    n_rows, n_columns = shape[0], shape[1]
    for column in range(n_columns):
        threshold = 0.0
        for _ in range(n_rows + 1):
            excess, give = -bound[0], 0.0
            for i in range(column, n_rows * n_columns, n_columns):
                softness = 1 / (math.sqrt(second[i]) + dials[EPSILON])
                if abs(weights[i]) > threshold * softness:
                    excess += abs(weights[i])
                    give += softness
            if not (give > 0 and excess / give > threshold):
                break
            threshold = excess / give
        for i in range(column, n_rows * n_columns, n_columns):
            left = abs(weights[i]) - threshold / (math.sqrt(second[i]) + dials[EPSILON])
            weights[i] = 0.0 if left <= 0 else math.copysign(left, weights[i])
