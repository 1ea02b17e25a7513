"""The objective and its gradient: on a solver's tape, or by themselves."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from nnstat._kernels.network import steps
from nnstat._kernels.network.tape import AFTER_BATCH, Tape, aligned
from nnstat._network.curvature import add_curvature
from nnstat._network.passes import Dropout, add_backward, add_forward, add_loss, needs_slopes
from nnstat._network.problem import Problem


class Workspace(NamedTuple):
    """After a batch, `running` and `gradient` hold its share of all but the weight decay."""

    tape: Tape
    parameters: np.ndarray
    gradient: np.ndarray
    decay: np.ndarray
    running: np.ndarray
    outputs: np.ndarray

    def decay_term(self) -> float:
        return 0.5 * float(np.einsum("i,i,i", self.decay, self.parameters, self.parameters))


def write_objective(
    tape: Tape,
    problem: Problem,
    order: np.ndarray,
    noise: Dropout | None = None,
    backward: bool = True,
) -> Workspace:
    """`noise` makes the pass a stochastic solver's, with dropout and fresh curvature probes."""
    architecture, sample, penalties = problem.architecture, problem.sample, problem.penalties
    parameters, gradient = (aligned(architecture.size, tape.dtype) for _ in range(2))
    slopes = backward and needs_slopes(architecture, noise)
    forward = add_forward(
        tape,
        architecture,
        parameters,
        sample.inputs,
        order,
        noise,
        slopes,
        bool(penalties.curvature),
    )
    loss = add_loss(tape, architecture, forward, sample.truth, order)
    if backward:
        add_backward(tape, architecture, parameters, gradient, forward, loss.delta)
    if penalties.curvature:
        step_seed = noise.seed if noise else None
        add_curvature(tape, problem, parameters, gradient, forward.units[0], loss, step_seed)
    if penalties.masks is not None:
        free = penalties.free(architecture, tape.dtype)
        tape.add(steps.restrict, gradient, free, architecture.size, when=AFTER_BATCH)
    decay = penalties.decay(architecture, tape.dtype)
    return Workspace(tape, parameters, gradient, decay, loss.running, forward.outputs)


def full_batch(problem: Problem, backward: bool = True) -> Workspace:
    rows = problem.sample.rows
    tape = Tape(problem.sample.dtype, len(rows), len(rows))
    return write_objective(tape, problem, rows, backward=backward)


def evaluate(work: Workspace, parameters: np.ndarray) -> Generator[float, None, float]:
    """Return the objective at `parameters`, and leave its gradient in the workspace."""
    work.parameters[:], work.gradient[:], work.running[:] = parameters, 0, 0
    yield from work.tape.play()
    work.gradient[:] += work.decay * work.parameters
    return float(work.running[0]) + work.decay_term()
