"""The graph's outputs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from nnstat._onnx.graph import TEXT, TRUTH, WHOLE, Graph, Tensor
from nnstat._onnx.mixtures import Mixture

OUTPUTS = PREDICTION, PROBABILITIES = "prediction", "probabilities"
BOUNDS = "lower", "upper"

_LABEL_TYPES = {
    "b": (TRUTH, bool),
    "i": (WHOLE, np.int64),
    "u": (WHOLE, np.int64),
    "f": (TensorProto.DOUBLE, float),
}


class Answer(NamedTuple):
    values: Tensor
    """A regressor's (rows, targets); a classifier's codes, (rows,), or (rows, labels) of 0 or 1."""
    width: int = 1
    """The number of targets or labels."""
    probabilities: Tensor | None = None
    mixture: Callable[[], Mixture] | None = None
    """Writes the distribution, if that is one of Gaussians."""


def declare_outputs(graph: Graph, answer: Answer, classes: np.ndarray | None) -> None:
    """They have the shapes that `predict` and `predict_proba` give."""
    each_row = [answer.width] if answer.width > 1 else []
    values = answer.values.shaped(*each_row)
    if classes is None:
        graph.output(PREDICTION, values, graph.real, each_row, "The target, in its own units.")
        return
    if each_row:
        graph.output(PREDICTION, values, WHOLE, each_row, "0 or 1 for each label.")
    else:
        kind, dtype = _LABEL_TYPES.get(np.array(classes.tolist()).dtype.kind, (TEXT, str))
        with graph.in_float64():
            labels = graph.constant(classes.astype(dtype)).take(values, axis=0)
        graph.output(PREDICTION, labels, kind, [], "The class.")
    if answer.probabilities:
        meaning = "One column for each class, in the order of the metadata entry 'classes'."
        graph.output(PROBABILITIES, answer.probabilities, graph.real, [len(classes)], meaning)


def declare_bounds(graph: Graph, bounds: Sequence[Tensor], width: int, level: float) -> None:
    each_row = [width] if width > 1 else []
    for name, values in zip(BOUNDS, bounds, strict=True):
        meaning = f"The {name} bound of the {100 * level:g}% prediction interval."
        graph.output(name, values.shaped(*each_row), graph.real, each_row, meaning)


def likeliest(scores: Tensor, n_columns: int) -> Tensor:
    """The code of the highest score. A single score speaks for the second of two classes."""
    return (scores > 0).cast(WHOLE) if n_columns == 1 else scores.argmax(axis=1)
