"""A hidden layer: the product, the activation and any dropout, a patch at a time.

Each patch is activated while it is still in the first-level cache.
"""

import functools

from nnstat._kernels.compiling import inline, operation
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._kernels.network.chance import draw, scrambled, streams
from nnstat._kernels.network.products import REPLACE, TILE_LINES, combine_patch
from nnstat._kernels.network.tape import START, STEP, STRIDE, WIDTH
from nnstat._kernels.simd import Pointer, full, lanes, load, prefetch, shifted, store, where

PACKED_WIDTH = 16
"""The room that `hidden_layer` needs in `scratch` for each input."""

_PATCH_LANES = 64


@inline
def _pack(scratch: Pointer, weights: Pointer, n_in: int, n_out: int) -> None:
    """Bring a strip's weights together. In a wide layer they all compete for a few cache sets.

    It reads a little past the strip, where the next layer's weights lie at the worst.
    """
    for i in range(n_in):
        prefetch(weights, i * n_out + 2 * PACKED_WIDTH)
        for k in range(0, TILE_LINES, lanes(weights)):
            store(scratch, i * max(8, lanes(weights)) + k, load(weights, i * n_out + k))


@functools.cache
def hidden_layer(name: str, dropout: bool) -> operation:
    """The operation that writes z = h(weightsᵀ·source) to `units` and h' to `slopes`.

    With `dropout`, a unit is dropped with probability `rate[0]`, and the rest are scaled up.
    """
    function = ACTIVATIONS[name].derivatives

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
    ) -> None:
        stride, width = cursor[STRIDE], cursor[WIDTH]
        state = streams(units, scrambled(scrambled(seed + cursor[STEP]) + cursor[START]))
        threshold, boost = full(units, (rate[0] - 0.5) * 2.0**32), full(units, 1 / (1 - rate[0]))
        for first in range(0, n_out, TILE_LINES):
            height, strip, step = min(TILE_LINES, n_out - first), shifted(weights, first), n_out
            if n_out >= 128 and width >= 64:
                _pack(scratch, strip, n_in, n_out)
                strip, step = scratch, max(8, lanes(weights))
            for lane in range(0, width, _PATCH_LANES):
                breadth, corner = min(_PATCH_LANES, width - lane), first * stride + lane
                sizes = (height, n_in, 1, step, REPLACE, breadth, stride)
                combine_patch(shifted(units, corner), strip, shifted(source, lane), sizes)
                for start in range(corner, corner + height * stride, stride):
                    for i in range(start, start + breadth, lanes(units)):
                        value, slope, _, _ = function(load(units, i))
                        if dropout:
                            state, uniform = draw(units, state)
                            factor = where(uniform >= threshold, boost, 0)
                            value, slope = value * factor, slope * factor
                        store(units, i, value)
                        store(slopes, i, slope)
                        prefetch(slopes, i + TILE_LINES * stride)

    return operation(layer)
