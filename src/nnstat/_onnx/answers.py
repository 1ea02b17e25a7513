"""The graph's outputs."""

from typing import NamedTuple

import numpy as np

from nnstat._onnx.graph import REAL, TEXT, TRUTH, WHOLE, Graph, Tensor

OUTPUTS = PREDICTION, PROBABILITIES = "prediction", "probabilities"

_LABEL_TYPES = {
    "b": (TRUTH, bool),
    "i": (WHOLE, np.int64),
    "u": (WHOLE, np.int64),
    "f": (REAL, float),
}


class Answer(NamedTuple):
    values: Tensor
    """A regressor's (rows, targets); a classifier's codes, (rows,), or (rows, labels) of 0 or 1."""
    width: int = 1
    """The number of targets or labels."""
    probabilities: Tensor | None = None


def declare_outputs(graph: Graph, answer: Answer, classes: np.ndarray | None) -> None:
    """They have the shapes that `predict` and `predict_proba` give."""
    each_row = [answer.width] if answer.width > 1 else []
    values = answer.values.shaped(*each_row)
    if classes is None:
        graph.output(PREDICTION, values, REAL, each_row, "The target, in its own units.")
        return
    if each_row:
        graph.output(PREDICTION, values, WHOLE, each_row, "0 or 1 for each label.")
    else:
        kind, dtype = _LABEL_TYPES.get(np.array(classes.tolist()).dtype.kind, (TEXT, str))
        labels = graph.constant(classes.astype(dtype)).take(values, axis=0)
        graph.output(PREDICTION, labels, kind, [], "The class.")
    if answer.probabilities:
        meaning = "One column for each class, in the order of the metadata entry 'classes'."
        graph.output(PROBABILITIES, answer.probabilities, REAL, [len(classes)], meaning)


def likeliest(scores: Tensor, n_columns: int) -> Tensor:
    """The code of the highest score. A single score speaks for the second of two classes."""
    return (scores > 0).cast(WHOLE) if n_columns == 1 else scores.argmax(axis=1)
