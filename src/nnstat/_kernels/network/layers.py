"""A hidden layer: the product, the activation and any dropout, a patch at a time.

Each patch is activated while it is still in the first-level cache.
"""

import functools

from nnstat._kernels.compiling import inline, operation
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._kernels.network.counter_rng import draw, scrambled, streams
from nnstat._kernels.network.products import RECTIFY, REPLACE, TILE_LINES
from nnstat._kernels.network.tape import START, STEP, STRIDE, WIDTH, call
from nnstat._kernels.simd import Pointer, full, lanes, load, prefetch, shifted, store, where

PACKED_WIDTH = 16
"""The room that `hidden_layer` needs in `scratch` for each input."""

_PATCH_LANES = 64


@inline
def _pack(scratch: Pointer, weights: Pointer, n_in: int, n_out: int) -> None:
    """Bring two strips' weights together. In a wide layer they all compete for a few cache sets.

    It reads a little past the strips, where the next layer's weights lie at the worst.
    """
    for i in range(n_in):
        prefetch(weights, i * n_out + 2 * PACKED_WIDTH)
        for k in range(0, 2 * TILE_LINES, lanes(weights)):
            store(scratch, i * PACKED_WIDTH + k, load(weights, i * n_out + k))


@functools.cache
def hidden_layer(name: str) -> operation:
    """The operation that writes z = h(weightsᵀ·source) to `units`, and h' to `slopes`.

    Where `wanted` is 0 it leaves the slopes out, and a rectifier then acts inside the product. A
    unit is dropped with probability `rate[0]`, and the rest are scaled up. `product` is the address
    of `combine`.
    """
    function, rectifies = ACTIVATIONS[name].derivatives, ACTIVATIONS[name].rectifies

    def layer(
        cursor: Pointer,
        units: Pointer,
        slopes: Pointer,
        weights: Pointer,
        source: Pointer,
        n_in: int,
        n_out: int,
        scratch: Pointer,
        rate: Pointer,
        seed: int,
        wanted: int,
        product: int,
    ) -> None:
        stride, width, dropout = cursor[STRIDE], cursor[WIDTH], rate[0] > 0
        state = streams(units, scrambled(scrambled(seed + cursor[STEP]) + cursor[START]))
        threshold, boost = full(units, (rate[0] - 0.5) * 2.0**32), full(units, 1 / (1 - rate[0]))
        mode = RECTIFY if rectifies and not (dropout or wanted) else REPLACE
        first, tallest = 0, TILE_LINES if width >= _PATCH_LANES else 10 * TILE_LINES
        widest = width if mode == RECTIFY else _PATCH_LANES
        while first < n_out:
            height, strip, step = min(tallest, n_out - first), shifted(weights, first), n_out
            if n_out >= 128 and width >= _PATCH_LANES:
                if first % (2 * TILE_LINES) == 0:
                    _pack(scratch, strip, n_in, n_out)
                strip, step = shifted(scratch, first % (2 * TILE_LINES)), PACKED_WIDTH
            for lane in range(0, width, widest):
                breadth, i = min(widest, width - lane), first * stride + lane
                cursor[WIDTH], patch, below = breadth, shifted(units, i), shifted(source, lane)
                call(product, (cursor, patch, strip, below, height, n_in, 1, step, mode))
                for line in range(height if mode == REPLACE else 0):
                    start, side = i + line * stride, lanes(units)
                    last = start + breadth - side
                    for at in range(start, last + 1, 4 * side):
                        # Four loads come first, so that none has to wait behind a store.
                        sums = (
                            load(units, at),
                            load(units, min(at + side, last)),
                            load(units, min(at + 2 * side, last)),
                            load(units, min(at + 3 * side, last)),
                        )
                        for k in range(4):
                            if at + k * side <= last:
                                value, slope, _, _ = function(sums[k])
                                if dropout:
                                    state, uniform = draw(units, state)
                                    factor = where(uniform >= threshold, boost, 0)
                                    value, slope = value * factor, slope * factor
                                store(units, at + k * side, value)
                                if wanted:
                                    store(slopes, at + k * side, slope)
                                    prefetch(slopes, at + k * side + TILE_LINES * stride)
            first += height
        cursor[WIDTH] = width

    return operation(layer)
