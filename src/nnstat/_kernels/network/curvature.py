"""The curvature penalty, ½·strength·Σ_i w_i Σ_k ‖H_k(x_i)‖², and its gradient.

With one hidden layer it is exact: ‖H‖² summed over outputs is h''ᵀ (T ⊙ S²) h'', where S = UᵀU
for the numeric inputs' weights U and T = VVᵀ for the output weights V.

Deeper, four streams go through the network together: the values a, their derivatives along two
directions r and s, and the mixed second derivative, which at the outputs is rᵀH_k s. A buffer of
streams holds them one after another, each of `span` elements.
"""

import functools

from nnstat._kernels.compiling import operation
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._kernels.network.counter_rng import draw, scrambled, streams
from nnstat._kernels.network.tape import START, STEP, STRIDE, WIDTH
from nnstat._kernels.simd import Pointer, full, lanes, load, store, total, where


@operation
def pair_units(
    cursor: Pointer,
    pairs: Pointer,
    incoming: Pointer,
    outgoing: Pointer,
    numeric: Pointer,
    n_inputs: int,
    n_units: int,
    n_outputs: int,
) -> None:
    """Fill the first three square matrices of `pairs` with T ⊙ S², S and T."""
    square = n_units * n_units
    for j in range(n_units):
        for m in range(n_units):
            s, t = 0.0, 0.0
            for i in range(n_inputs):
                s += numeric[i] * incoming[i * n_units + j] * incoming[i * n_units + m]
            for k in range(n_outputs):
                t += outgoing[j * n_outputs + k] * outgoing[m * n_outputs + k]
            at = j * n_units + m
            pairs[at], pairs[square + at], pairs[2 * square + at] = t * s * s, s, t


@functools.cache
def bend(name: str) -> operation:
    """The operation that replaces a by h''(a) and writes h'''(a) beside it."""
    function = ACTIVATIONS[name].derivatives

    def apply(cursor: Pointer, units: Pointer, thirds: Pointer, n_units: int) -> None:
        stride, width = cursor[STRIDE], cursor[WIDTH]
        for line in range(n_units):
            for i in range(line * stride, line * stride + width, lanes(units)):
                _, _, second, third = function(load(units, i))
                store(units, i, second)
                store(thirds, i, third)

    return operation(apply)


@operation
def charge_units(
    cursor: Pointer,
    seconds: Pointer,
    thirds: Pointer,
    mixed: Pointer,
    weights: Pointer,
    n_units: int,
    strength: Pointer,
    running: Pointer,
) -> None:
    """Given mixed = (T ⊙ S²) h'', leave ∂/∂a in `thirds` and the weighted h'' in `mixed`."""
    penalty = full(seconds, 0)
    for line in range(n_units):
        for lane in range(0, cursor[WIDTH], lanes(seconds)):
            i, charge = line * cursor[STRIDE] + lane, load(weights, lane) * strength[0]
            pull = charge * load(mixed, i)
            penalty += pull * load(seconds, i)
            store(thirds, i, pull * load(thirds, i))
            store(mixed, i, charge * load(seconds, i))
    running[0] += 0.5 * total(penalty)


@operation
def unpair_units(
    cursor: Pointer,
    pairs: Pointer,
    incoming: Pointer,
    outgoing: Pointer,
    incoming_gradient: Pointer,
    outgoing_gradient: Pointer,
    numeric: Pointer,
    n_inputs: int,
    n_units: int,
    n_outputs: int,
) -> None:
    """Add the gradient through S and T, from the fourth matrix, M = Σ charge·h''h''ᵀ; clear M."""
    square = n_units * n_units
    for j in range(n_units):
        for m in range(n_units):
            at = j * n_units + m
            s, t, moment = pairs[square + at], pairs[2 * square + at], pairs[3 * square + at]
            pairs[3 * square + at] = 0
            for i in range(n_inputs):
                change = 2 * moment * t * s * numeric[i] * incoming[i * n_units + m]
                incoming_gradient[i * n_units + j] += change
            for k in range(n_outputs):
                outgoing_gradient[j * n_outputs + k] += moment * s * s * outgoing[m * n_outputs + k]


@operation
def draw_signs(
    cursor: Pointer, out: Pointer, numeric: Pointer, n_inputs: int, seed: int, afresh: int
) -> None:
    """±1 on the numeric inputs. Unless `afresh`, every pass draws the same."""
    state = streams(out, scrambled(scrambled(seed + afresh * cursor[STEP]) + cursor[START]))
    for line in range(n_inputs):
        for lane in range(0, cursor[WIDTH], lanes(out)):
            state, uniform = draw(out, state)
            sign = where(uniform >= 0, full(out, 1), -1)
            store(out, line * cursor[STRIDE] + lane, sign * numeric[line])


@functools.cache
def carry_streams(name: str) -> operation:
    """The operation that takes the four streams through the activation."""
    function = ACTIVATIONS[name].derivatives

    def forward(cursor: Pointer, z: Pointer, a: Pointer, n_units: int, span: int) -> None:
        stride, width = cursor[STRIDE], cursor[WIDTH]
        for line in range(n_units):
            for i in range(line * stride, line * stride + width, lanes(a)):
                value, first, second, _ = function(load(a, i))
                r, s, rs = load(a, span + i), load(a, 2 * span + i), load(a, 3 * span + i)
                store(z, i, value)
                store(z, span + i, first * r)
                store(z, 2 * span + i, first * s)
                store(z, 3 * span + i, second * r * s + first * rs)

    return operation(forward)


@functools.cache
def return_streams(name: str) -> operation:
    """The operation that turns the gradient in the streams of z into that in the streams of a."""
    function = ACTIVATIONS[name].derivatives

    def backward(cursor: Pointer, d: Pointer, a: Pointer, n_units: int, span: int) -> None:
        stride, width = cursor[STRIDE], cursor[WIDTH]
        for line in range(n_units):
            for i in range(line * stride, line * stride + width, lanes(a)):
                _, first, second, third = function(load(a, i))
                r, s, rs = load(a, span + i), load(a, 2 * span + i), load(a, 3 * span + i)
                dr, ds, drs = load(d, span + i), load(d, 2 * span + i), load(d, 3 * span + i)
                through = second * (dr * r + ds * s + drs * rs) + third * drs * r * s
                store(d, i, first * load(d, i) + through)
                store(d, span + i, first * dr + second * drs * s)
                store(d, 2 * span + i, first * ds + second * drs * r)
                store(d, 3 * span + i, first * drs)

    return operation(backward)


@operation
def charge_outputs(
    cursor: Pointer,
    outputs: Pointer,
    weights: Pointer,
    n_outputs: int,
    strength: Pointer,
    running: Pointer,
) -> None:
    """Charge for the squares of rᵀH_k s, and replace them by the gradient."""
    penalty = full(outputs, 0)
    for line in range(n_outputs):
        for lane in range(0, cursor[WIDTH], lanes(outputs)):
            i = line * cursor[STRIDE] + lane
            pull = load(weights, lane) * strength[0] * load(outputs, i)
            penalty += pull * load(outputs, i)
            store(outputs, i, pull)
    running[0] += 0.5 * total(penalty)
