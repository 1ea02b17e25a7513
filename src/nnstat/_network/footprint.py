"""The least memory that training takes, so that what cannot fit is refused before it starts."""

from nnstat._errors import counted
from nnstat._memory import has_room, require_memory
from nnstat._network.architecture import Architecture

_STEPS, _QUASI_NEWTON = 40, 220
"""Bytes for each parameter: its start, gradient and decay, and the solver's vectors."""
_UNIT = 1000
"""Bytes for each unit's values and slopes in a block of rows."""
_OUTPUT = 4


def has_room_to_search(architecture: Architecture, copied_cells: int = 0) -> bool:
    """For L-BFGS, and for a copy in float64 of so many cells of the table."""
    return has_room(architecture.size * _QUASI_NEWTON + 8 * copied_cells)


def require_room(
    architecture: Architecture, n_rows: int = 0, *, quasi_newton: bool = False, n_networks: int = 1
) -> None:
    """For networks of this shape that train at once, and each keep their outputs on `n_rows`."""
    weights = architecture.size * (_QUASI_NEWTON if quasi_newton else _STEPS)
    weights += _UNIT * sum(architecture.widths)
    outputs = _OUTPUT * n_rows * architecture.n_outputs
    what = f"Training {counted(n_networks, 'network')} of {architecture.size:,} parameters"
    remedy = "Lower hidden_layer_sizes or effort, or use fewer columns and levels."
    if outputs > weights:
        what = f"Training with {counted(architecture.n_outputs, 'output')} for each row"
        remedy = "Group the rare classes, or use fewer rows or targets."
    require_memory(n_networks * (weights + outputs), what, remedy)
