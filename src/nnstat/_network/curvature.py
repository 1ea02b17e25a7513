"""Writes the curvature penalty on a tape: a pass of its own that adds to the loss and gradient."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from nnstat._kernels.network import curvature as kernels
from nnstat._kernels.network.tape import AFTER_BATCH, BEFORE_BATCH, Tape
from nnstat._network.passes import Loss, add_back_product, add_gradient, add_product
from nnstat._network.problem import Problem

EXACT_INPUTS = 4
"""Up to this many numeric inputs, a full pass visits every entry of a deep network's Hessian."""
FIXED_PROBES = 4
"""Beyond that, it averages this many pairs of ±1 vectors for each row."""


class _Pass(NamedTuple):
    tape: Tape
    activation: str
    layers: list[np.ndarray]
    gradients: list[np.ndarray]
    inputs: np.ndarray
    numeric: np.ndarray
    loss: Loss


def add_curvature(
    tape: Tape,
    problem: Problem,
    parameters: np.ndarray,
    gradient: np.ndarray,
    inputs: np.ndarray,
    loss: Loss,
    step_seed: int | None,
) -> None:
    """With a `step_seed`, a deep network draws one new probe at every step."""
    architecture, penalties = problem.architecture, problem.penalties
    if not (penalties.curvature and architecture.hidden):
        return
    numeric = np.ones(architecture.n_inputs) if penalties.numeric is None else penalties.numeric
    layers, gradients = architecture.layers(parameters), architecture.layers(gradient)
    numeric = numeric.astype(tape.dtype)
    work = _Pass(tape, architecture.activation, layers, gradients, inputs, numeric, loss)
    strength = penalties.curvature / problem.sample.mass
    if len(architecture.hidden) == 1:
        _add_one_layer(work, strength)
    elif step_seed is not None:
        _add_probe(work, _random_signs(work, step_seed, afresh=True), strength)
    elif np.count_nonzero(numeric) <= EXACT_INPUTS:
        for i, j in combinations_with_replacement(np.flatnonzero(numeric), 2):
            r, s = tape.buffer(len(numeric)), tape.buffer(len(numeric))
            r[i], s[j] = 1, 1
            _add_probe(work, [r, s], strength * (1 if i == j else 2))
    else:
        for probe in range(FIXED_PROBES):
            _add_probe(work, _random_signs(work, 2 * probe, afresh=False), strength / FIXED_PROBES)


def _add_one_layer(work: _Pass, strength: float) -> None:
    tape, (incoming, outgoing) = work.tape, work.layers
    n_units = incoming.shape[1]
    sizes = (work.numeric, len(work.numeric), n_units, outgoing.shape[1])
    pairs = np.zeros((4, n_units, n_units), tape.dtype)
    seconds, thirds, mixed = (tape.buffer(n_units) for _ in range(3))
    tape.add(kernels.pair_units, pairs, incoming, outgoing, *sizes, when=BEFORE_BATCH)
    add_product(tape, seconds, incoming, work.inputs)
    tape.add(kernels.bend(work.activation), seconds, thirds, n_units)
    add_product(tape, mixed, pairs[0], seconds)
    charge = (work.loss.weights, n_units, np.array([strength]), work.loss.running)
    tape.add(kernels.charge_units, seconds, thirds, mixed, *charge)
    add_gradient(tape, pairs[3], mixed, seconds)
    add_gradient(tape, work.gradients[0], work.inputs, thirds)
    tape.add(kernels.unpair_units, pairs, *work.layers, *work.gradients, *sizes, when=AFTER_BATCH)


def _random_signs(work: _Pass, seed: int, afresh: bool) -> list[np.ndarray]:
    signs = [work.tape.buffer(len(work.numeric)) for _ in range(2)]
    for which, lines in enumerate(signs):
        key = seed ^ (which + 2) << 52
        work.tape.add(kernels.draw_signs, lines, work.numeric, len(lines), key, afresh)
    return signs


def _add_probe(work: _Pass, directions: list[np.ndarray], strength: float) -> None:
    """Charge for (rᵀH_k s)², with r and s the two `directions`."""
    tape, (*hidden, last) = work.tape, work.layers

    def new_streams(width: int) -> np.ndarray:
        return tape.buffer(4 * (width + 1)).reshape(4, width + 1, -1)

    # Only the first stream, the values themselves, has biases. The inputs' fourth is zero.
    sources, sums = [[work.inputs, *directions]], []
    for layer in hidden:
        width = layer.shape[1]
        a, z = new_streams(width), new_streams(width)
        z[0, -1] = 1
        for stream, source in enumerate(sources[-1]):
            add_product(tape, a[stream], layer[:-1] if stream else layer, source)
        tape.add(kernels.carry_streams(work.activation), z, a, width, z[0].size)
        sources.append(list(z))
        sums.append(a)

    outputs = tape.buffer(last.shape[1])
    add_product(tape, outputs, last[:-1], sources[-1][3])
    charge = (work.loss.weights, len(outputs), np.array([strength]), work.loss.running)
    tape.add(kernels.charge_outputs, outputs, *charge)
    add_gradient(tape, work.gradients[-1][:-1], sources[-1][3], outputs)

    above = [*(tape.buffer(len(outputs)) for _ in range(3)), outputs]
    for depth in reversed(range(len(hidden))):
        width, gradient = hidden[depth].shape[1], work.gradients[depth]
        delta = new_streams(width)
        for stream in range(4):
            add_back_product(tape, delta[stream], work.layers[depth + 1][:-1], above[stream])
        tape.add(kernels.return_streams(work.activation), delta, sums[depth], width, delta[0].size)
        for stream, source in enumerate(sources[depth]):
            add_gradient(tape, gradient[:-1] if stream else gradient, source, delta[stream])
        above = list(delta)
