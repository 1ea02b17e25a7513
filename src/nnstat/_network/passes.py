"""Writes the forward pass, the loss and backpropagation on a tape."""

from typing import Any, NamedTuple

import numpy as np

from nnstat._files.records import require
from nnstat._kernels.network import lookups, losses, rows
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._kernels.network.layers import PACKED_WIDTH, hidden_layer
from nnstat._kernels.network.products import ADD, GATE, MULTIPLY, REPLACE, combine, correlate
from nnstat._kernels.network.sparse import combine_sparse, correlate_sparse
from nnstat._kernels.network.steps import restrict
from nnstat._kernels.network.tape import AFTER_BATCH, BEFORE_BATCH, Tape, aligned
from nnstat._network.architecture import Architecture
from nnstat._scipy import issparse


class Dropout(NamedTuple):
    rate: float = 0.0
    seed: int = 0


class Places(NamedTuple):
    """Where each row lies in each embedding."""

    shares: np.ndarray
    belows: np.ndarray
    square: np.ndarray


class Forward(NamedTuple):
    units: list[np.ndarray]
    """The inputs and each hidden layer's values. Each ends in a line of ones."""
    slopes: list[np.ndarray]
    """h'(a) of each hidden layer, which backpropagation turns into its δ; if they were kept."""
    outputs: np.ndarray
    places: Places | None
    sparse: tuple[Any, ...] = ()
    """The rows and sizes of a linear model that reads them in place, and so has no `units`."""


class Loss(NamedTuple):
    delta: np.ndarray
    weights: np.ndarray
    each: np.ndarray
    """The line of each row's weighted loss."""
    running: np.ndarray
    """One float64, to which every block's loss is added."""


def add_product(
    tape: Tape, out: np.ndarray, weights: np.ndarray, source: np.ndarray, mode: int = REPLACE
) -> None:
    """out = weightsᵀ·source."""
    n_in, n_out = weights.shape
    tape.add(combine, out, weights, source, n_out, n_in, 1, n_out, mode)


def add_back_product(
    tape: Tape, out: np.ndarray, weights: np.ndarray, delta: np.ndarray, mode: int = REPLACE
) -> None:
    """out = weights·delta."""
    n_in, n_out = weights.shape
    tape.add(combine, out, weights, delta, n_in, n_out, n_out, 1, mode)


def add_gradient(tape: Tape, out: np.ndarray, source: np.ndarray, delta: np.ndarray) -> None:
    """out += source·deltaᵀ."""
    tape.add(correlate, out, source, delta, *out.shape)


def add_gather(
    tape: Tape, out: np.ndarray, table: Any, order: np.ndarray, columns: range | None = None
) -> None:
    """Fill the first lines of `out`. Only a dense table can give part of its `columns`."""
    first, n_columns = (0, table.shape[1]) if columns is None else (columns.start, len(columns))
    require(n_columns <= len(out) and table.dtype == tape.dtype, "inputs")
    if issparse(table):
        require(columns is None, "inputs")
        tape.add(rows.gather_sparse, out, table.data, table.indices, table.indptr, order, n_columns)
    else:
        tape.add(rows.gather, out, table, order, table.shape[1], first, n_columns)


def add_collect(tape: Tape, lines: np.ndarray, n_rows: int) -> np.ndarray:
    """A (rows, lines) matrix that each pass fills."""
    table = np.empty((n_rows, len(lines)), tape.dtype)
    tape.add(rows.collect, table, lines, len(lines))
    return table


def with_ones(tape: Tape, n_lines: int) -> np.ndarray:
    lines = tape.buffer(n_lines + 1)
    lines[-1] = 1
    return lines


def needs_slopes(architecture: Architecture, dropout: Dropout | None) -> bool:
    """For backpropagation. A rectifier's slopes can be read off its values."""
    return not ACTIVATIONS[architecture.activation].rectifies or bool(dropout and dropout.rate)


def add_forward(
    tape: Tape,
    architecture: Architecture,
    parameters: np.ndarray,
    inputs: Any,
    order: np.ndarray,
    dropout: Dropout | None = None,
    keep_slopes: bool = False,
    keep_inputs: bool = False,
) -> Forward:
    *hidden, last = architecture.layers(parameters)
    is_plain = not (hidden or architecture.skip or architecture.gains or architecture.embeddings)
    if is_plain and not keep_inputs and issparse(inputs):
        require(inputs.shape[1] == architecture.n_inputs and inputs.dtype == tape.dtype, "inputs")
        skipped = -1 if architecture.offset is None else architecture.offset
        sizes = architecture.n_inputs, architecture.n_outputs, skipped
        sparse = inputs.data, inputs.indices, inputs.indptr, order, *sizes
        tape.add(combine_sparse, outputs := tape.buffer(architecture.n_outputs), last, *sparse)
        _add_offsets(tape, architecture, outputs, inputs, order)
        return Forward([], [], outputs, None, sparse)
    first, places = _add_inputs(tape, architecture, parameters, inputs, order)
    units, slopes = [first], []
    rate, seed = dropout or Dropout()
    step = hidden_layer(architecture.activation)
    product = combine.address((tape.cursor, *[first] * 3, *[0] * 5))
    for depth, layer in enumerate(hidden):
        width = layer.shape[1]
        units.append(with_ones(tape, width))
        if keep_slopes:
            slopes.append(tape.buffer(width))
        scratch = aligned(len(layer) * PACKED_WIDTH, tape.dtype)
        lines = (units[-1], (slopes or units)[-1], layer, units[-2], *layer.shape, scratch)
        tape.add(step, *lines, np.array([rate], float), seed + (depth << 44), keep_slopes, product)
    outputs = tape.buffer(architecture.n_outputs)
    add_product(tape, outputs, last, units[-1])
    if architecture.skip:
        add_product(tape, outputs, architecture.skip_edges(parameters), units[0], ADD)
    _add_offsets(tape, architecture, outputs, inputs, order)
    return Forward(units, slopes, outputs, places)


def _add_offsets(
    tape: Tape, architecture: Architecture, outputs: np.ndarray, inputs: Any, order: np.ndarray
) -> None:
    if (at := architecture.offset) is None:
        return
    if issparse(inputs):
        inputs, at = inputs[:, [at]].toarray(), 0
    add_gather(tape, logs := tape.buffer(1), inputs, order, range(at, at + 1))
    add_product(tape, outputs, np.ones((1, architecture.n_outputs), tape.dtype), logs, ADD)


def _add_inputs(
    tape: Tape, architecture: Architecture, parameters: np.ndarray, inputs: Any, order: np.ndarray
) -> tuple[np.ndarray, Places | None]:
    """The first layer's lines, and the places."""
    n_direct, n_embedded = architecture.n_inputs, len(architecture.embeddings)
    require(inputs.shape[1] == n_direct + n_embedded, "inputs")
    lines = with_ones(tape, architecture.widths[0])
    add_gather(tape, lines, inputs, order, range(n_direct) if n_embedded else None)
    if architecture.gains:
        factors = tape.buffer(n_direct)
        factors[:] = np.array(architecture.gains)[:, None]
        tape.add(restrict, lines, factors, factors.size)
    if architecture.offset is not None:
        tape.add(restrict, lines[architecture.offset], tape.buffer(1), tape.stride)
    if not n_embedded:
        return lines, None
    shares, widest = tape.buffer(n_embedded), max(each.size for each in architecture.embeddings)
    belows = aligned(shares.size, np.int32)
    places = Places(shares, belows, aligned(16 * (2 * widest + 16), tape.dtype))
    add_gather(tape, shares, inputs, order, range(n_direct, n_direct + n_embedded))
    steps = architecture.embedded(parameters)
    layout, gains = embedding_layout(architecture, tape.dtype)
    knots = aligned(len(steps), tape.dtype)
    tape.add(lookups.lay_out, knots, steps, layout, gains, n_embedded, when=BEFORE_BATCH)
    tape.add(
        lookups.look_up, lines[n_direct:], shares, belows, knots, layout, n_embedded, places.square
    )
    return lines, places


def embedding_layout(architecture: Architecture, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    layout = np.array([(0, e.knots, e.size, e.ordered) for e in architecture.embeddings], np.int64)
    layout = layout.reshape(-1, lookups.N_FIELDS)
    layout[1:, lookups.OFFSET] = np.cumsum(layout[:, lookups.KNOTS] * layout[:, lookups.SIZE])[:-1]
    return layout, np.array([each.gain for each in architecture.embeddings], dtype)


def add_loss(
    tape: Tape, architecture: Architecture, forward: Forward, truth: np.ndarray, order: np.ndarray
) -> Loss:
    n_outputs, n_targets = architecture.n_outputs, truth.shape[1] - 1
    require(n_targets == architecture.family.n_targets(architecture.head_shape), "targets")
    lines = tape.buffer(n_targets + 1)
    add_gather(tape, lines, truth, order)
    loss = Loss(tape.buffer(2 * n_outputs), lines[-1], tape.buffer(1), aligned(1, np.float64))
    step = losses.score(architecture.family.loss)
    own = *architecture.floors, *architecture.head_parameters
    settings = np.array([architecture.mean_pull, *own], float)
    tape.add(step, forward.outputs, loss.delta, lines, n_outputs, n_targets, settings, *loss[2:])
    return loss


def add_backward(
    tape: Tape,
    architecture: Architecture,
    parameters: np.ndarray,
    gradient: np.ndarray,
    forward: Forward,
    delta: np.ndarray,
) -> None:
    if forward.sparse:
        tape.add(correlate_sparse, gradient, delta, *forward.sparse)
        return
    if architecture.skip:
        add_gradient(tape, architecture.skip_edges(gradient), forward.units[0], delta)
    layers, gradients = architecture.layers(parameters), architecture.layers(gradient)
    for depth in reversed(range(len(layers))):
        add_gradient(tape, gradients[depth], forward.units[depth], delta)
        if depth:
            below = forward.slopes[depth - 1] if forward.slopes else forward.units[depth][:-1]
            mode = MULTIPLY if forward.slopes else GATE
            add_back_product(tape, below, layers[depth][:-1], delta, mode)
            delta = below
    if forward.places:
        _add_embedding_gradient(tape, architecture, layers[0], gradient, forward.places, delta)


def _add_embedding_gradient(
    tape: Tape,
    architecture: Architecture,
    first_layer: np.ndarray,
    gradient: np.ndarray,
    places: Places,
    delta: np.ndarray,
) -> None:
    weights, steps = first_layer[architecture.n_inputs : -1], architecture.embedded(gradient)
    lines, knots = tape.buffer(len(weights)), aligned(len(steps), tape.dtype)
    layout, gains = embedding_layout(architecture, tape.dtype)
    add_back_product(tape, lines, weights, delta)
    shares, belows, square = places
    tape.add(lookups.hand_back, knots, shares, belows, lines, layout, len(layout), square)
    tape.add(lookups.gather_up, steps, knots, layout, gains, len(layout), when=AFTER_BATCH)
