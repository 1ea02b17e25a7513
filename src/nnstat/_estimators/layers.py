"""Weights as users give and see them: one array for each layer."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nnstat._errors import InputError


def widths_of(coefs: Sequence[Any], intercepts: Sequence[Any]) -> tuple[int, ...]:
    """The units in each layer, from the inputs to the outputs, if the shapes fit together."""
    matrices = [np.asarray(matrix, float) for matrix in coefs]
    shapes = [matrix.shape for matrix in matrices]
    chained = all(len(shape) == 2 and 0 not in shape for shape in shapes) and all(
        before[1] == after[0] for before, after in pairwise(shapes)
    )
    if not (matrices and chained):
        raise InputError(
            f"coefs has shapes {shapes}. Each must be a matrix of inputs by outputs, with as "
            "many rows as the one before has columns."
        )
    sizes, wanted = [np.size(bias) for bias in intercepts], [shape[1] for shape in shapes]
    if sizes != wanted:
        raise InputError(f"intercepts has lengths {sizes}, but these coefs need {wanted}.")
    return (shapes[0][0], *wanted)


class Layers(list[np.ndarray]):
    """Views of a network's weights. Assigning to an item writes through, as in scikit-learn."""

    def __setitem__(self, which: Any, values: Any) -> None:
        views, values = (
            (self[which], values) if isinstance(which, slice) else ([self[which]], [values])
        )
        given, wanted = [np.shape(value) for value in values], [view.shape for view in views]
        if given != wanted:
            raise InputError(
                f"The new weights have shapes {given}, but the network's are {wanted}."
            )
        for view, value in zip(views, [np.array(value) for value in values], strict=True):
            view[...] = value
