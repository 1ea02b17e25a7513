"""The forward pass for one row, whose vectors run across the units instead of the rows.

Each sum takes its terms in the order of a block's, so the result has the same bits. Buffers and
weights must be `aligned`, since their last vectors run past their ends.
"""

import functools

import numpy as np

from nnstat._kernels.compiling import operation
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._kernels.network.lookups import KNOTS, N_FIELDS, OFFSET, ORDERED, SIZE
from nnstat._kernels.network.products import combine_patch
from nnstat._kernels.simd import Pointer, full, lanes, load, shifted, store


@operation
def embed(
    cursor: Pointer,
    out: Pointer,
    row: Pointer,
    n_direct: int,
    table: Pointer,
    layout: Pointer,
    n_columns: int,
) -> None:
    """The direct inputs, the embeddings' values as `lookups.look_up` finds them, and a 1."""
    for at in range(n_direct):
        out[at] = row[at]
    at = n_direct
    for column in range(n_columns):
        field, place = shifted(layout, column * N_FIELDS), row[n_direct + column]
        size, ordered = field[SIZE], field[ORDERED]
        below = max(0, min(np.int64(place), field[KNOTS] - 1 - ordered))
        knot = shifted(table, field[OFFSET] + below * size)
        share = full(out, place - np.float32(below))
        for k in range(0, size, lanes(out)):
            left, right = load(knot, k), load(knot, k + size * ordered)
            store(out, at + k, left + share * (right - left))
        at += size
    out[at] = 1


@functools.cache
def layer(name: str) -> operation:
    """The operation that writes h(weightsᵀ·source), and then a 1. `mode` is as in `combine`."""
    function = ACTIVATIONS[name].derivatives

    def units(
        cursor: Pointer,
        out: Pointer,
        weights: Pointer,
        source: Pointer,
        n_in: int,
        n_out: int,
        mode: int,
    ) -> None:
        width = (n_out + lanes(out) - 1) & -lanes(out)
        combine_patch(out, source, weights, (1, n_in, 0, 1, mode, width, n_out))
        for at in range(0, width, lanes(out)):
            store(out, at, function(load(out, at))[0])
        out[n_out] = 1

    return operation(units)
