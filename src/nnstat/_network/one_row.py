"""Several networks' outputs for a single row, in one call of compiled code."""

from collections.abc import Sequence

import numpy as np

from nnstat._kernels.network import lookups, one_row
from nnstat._kernels.network.products import ADD, REPLACE
from nnstat._kernels.network.tape import Tape, aligned
from nnstat._network.architecture import Network
from nnstat._network.passes import embedding_layout

_SPARE = 16
"""Numbers of room after a layer's outputs, for its last vector."""


class RowTape:
    """For float32 networks with the same inputs and outputs. It copies their weights.

    The row's exposure, if it has one, must be 1.
    """

    def __init__(self, networks: Sequence[Network]) -> None:
        first = networks[0].architecture
        self._tape, width = Tape(np.dtype(np.float32), 1, 1), first.n_outputs + _SPARE
        self._row = aligned(first.n_inputs + len(first.embeddings), np.float32)
        outputs = aligned(len(networks) * width, np.float32).reshape(-1, 1, width)
        self._outputs = outputs[..., : first.n_outputs]
        for network, own in zip(networks, outputs, strict=True):
            self._add(network, own)

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        """(networks, 1, outputs)"""
        self._row[:] = inputs[0]
        self._tape.play_first(1)
        return self._outputs.astype(float)

    def _add(self, network: Network, outputs: np.ndarray) -> None:
        shape, tape = network.architecture, self._tape
        (parameters := aligned(shape.size, np.float32))[:] = network.parameters
        steps, count = shape.embedded(parameters), len(shape.embeddings)
        knots = aligned(len(steps), np.float32)
        layout, gains = embedding_layout(shape, tape.dtype)
        once = Tape(tape.dtype, 1, 1)
        once.add(lookups.lay_out, knots, steps, layout, gains, count)
        once.play_through()
        inputs = source = aligned(shape.widths[0] + _SPARE, np.float32)
        tape.add(one_row.embed, inputs, self._row, shape.n_inputs, knots, layout, count)
        *hidden, last = shape.layers(parameters)
        for weights in hidden:
            units = aligned(weights.shape[1] + _SPARE, np.float32)
            step = one_row.layer(shape.activation)
            tape.add(step, units, weights, source, *weights.shape, REPLACE)
            source = units
        tape.add(plain := one_row.layer("identity"), outputs, last, source, *last.shape, REPLACE)
        if (edges := shape.skip_edges(parameters)).size:
            tape.add(plain, outputs, edges, inputs, *edges.shape, ADD)
