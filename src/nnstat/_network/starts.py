"""The weights from which training sets out."""

from typing import NamedTuple

import numpy as np
import scipy

from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._network.monotone import reflected
from nnstat._network.problem import Problem


class Start(NamedTuple):
    kind: str = "auto"
    """auto, normal, uniform or constant."""
    scale: float | None = None
    """The standard deviation, half-width or value. None follows Glorot's rule for each layer."""


def starting_point(problem: Problem, start: Start, generator: np.random.Generator) -> np.ndarray:
    """Under "auto" the output biases begin at the best constant prediction."""
    architecture, sample = problem.architecture, problem.sample
    flat = np.zeros(architecture.size)
    layers = architecture.layers(flat)
    for layer in layers:
        gain = 1.0 if layer is layers[-1] else ACTIVATIONS[architecture.activation].gain
        deviation = np.sqrt(2 * gain / (sum(layer.shape) - 1))
        if start.kind == "constant":
            layer[:] = 0.1 if start.scale is None else start.scale
        elif start.kind == "normal":
            scale = deviation if start.scale is None else start.scale
            layer[:] = generator.normal(0, scale, layer.shape)
        else:
            reach = np.sqrt(3) * deviation if start.scale is None else start.scale
            layer[:] = generator.uniform(-reach, reach, layer.shape)
    if start.kind == "auto":
        resting = architecture.family.resting
        layers[-1][-1] = resting(sample.targets, sample.weights, architecture.head_shape)
        is_constant = len(sample.targets) > 2 and not np.ptp(sample.targets, axis=0).any()
        if is_constant and architecture.family.is_least_squares:
            layers[-1][:-1] = 0  # The biases are then the whole answer.
    if (offset := architecture.offset) is not None:
        logs = scipy.sparse.csr_array(sample.inputs[sample.rows[:, None], [offset]])
        exposures = np.exp(logs.toarray()[:, 0], dtype=float)
        layers[0][offset] = 0
        layers[-1][-1] -= np.log(np.average(exposures, weights=sample.weights))
    if directions := problem.penalties.directions:
        return reflected(flat, architecture, directions)
    return flat
