"""Signs on the weights, under which a network is monotone in some inputs, everywhere.

Each unit has a direction: it rises with every constrained input (as that input's own direction has
it), or falls with all of them, or depends on none. Under an activation that never falls, a unit
keeps its direction if each edge from a unit that has one takes the sign of the directions' product.
Rising and falling units side by side give curves that bend either way.
"""

import numpy as np

from nnstat._kernels.network.tape import aligned
from nnstat._network.architecture import Architecture

_HIDDEN_DIRECTIONS = (1, -1, 0)


def limits(
    architecture: Architecture, directions: tuple[int, ...], dtype: np.dtype
) -> tuple[np.ndarray, np.ndarray]:
    """Each parameter's least and greatest value. `directions` has one for each column of inputs."""
    signs = np.full(architecture.size, np.nan)
    direct = np.array(directions[: architecture.n_inputs])
    placed = directions[architecture.n_inputs :]
    embedded = np.repeat(placed, [each.size for each in architecture.embeddings])
    last = architecture.family.output_directions(architecture.head_shape)
    hidden = [np.resize(_HIDDEN_DIRECTIONS, width) for width in architecture.hidden]
    units = [np.concatenate([direct, embedded]), *hidden, last]
    for depth, layer in enumerate(architecture.layers(signs)):
        layer[:-1] = _edge_signs(units[depth], units[depth + 1])
    if architecture.skip:
        architecture.skip_edges(signs)[:] = _edge_signs(direct, last)
    for table, direction in zip(architecture.tables(signs), placed, strict=True):
        if direction:  # A table holds steps outward from its middle knot.
            table[: len(table) // 2], table[len(table) // 2 + 1 :] = -1, 1
    low, high = aligned(len(signs), dtype), aligned(len(signs), dtype)
    low[:], high[:] = np.where(signs >= 0, 0, -np.inf), np.where(signs <= 0, 0, np.inf)
    return low, high


def reflected(
    parameters: np.ndarray, architecture: Architecture, directions: tuple[int, ...]
) -> np.ndarray:
    """A start within the limits. Clipping a random one would leave half of its edges at zero."""
    low, high = limits(architecture, directions, parameters.dtype)
    is_outside = (parameters < low) | (parameters > high)
    return np.where(is_outside, -parameters, parameters).clip(low, high)


def _edge_signs(sources: np.ndarray, sinks: np.ndarray) -> np.ndarray:
    """NaN is any sign."""
    return np.outer(np.where(sources == 0, np.nan, sources), sinks)
