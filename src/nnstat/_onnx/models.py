"""A whole fitted model as an ONNX model."""

import json
from collections.abc import Callable

from nnstat._errors import InputError, warn
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.kernel import KernelPredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model, Predictor
from nnstat._onnx import ensembles, intervals, margins, networks
from nnstat._onnx.answers import BOUNDS, OUTPUTS, Answer, declare_bounds, declare_outputs
from nnstat._onnx.encoding import Encoded, encode
from nnstat._onnx.graph import Graph
from nnstat._reading.limits import MAX_COLUMNS
from nnstat._version import __version__

FORMS: dict[type[Predictor], Callable[[Model, Encoded], Answer]] = {
    EnsemblePredictor: ensembles.answer,
    KernelPredictor: margins.kernel_machine,
    NetworkPredictor: networks.answer,
    PlanePredictor: margins.planes,
}


def serialized(model: Model, level: float | None, dtype: str) -> bytes:
    kind, encoding, targets = model.name, model.encoding, model.targets
    if len(encoding.columns) > MAX_COLUMNS:
        raise InputError(
            f"The model has {len(encoding.columns):,} columns, and a graph with one input for each "
            f"is limited to {MAX_COLUMNS:,}. Fit it on fewer columns.",
            kind="too_many_columns",
        )
    margins.require_formula(model.predictor)
    outputs = (*OUTPUTS, *BOUNDS) if level else OUTPUTS
    names = _input_names(encoding.required, outputs)
    graph = Graph([*names.values(), *outputs], dtype)
    classes = targets.classes if targets.classifies else None
    answer = FORMS[type(model.predictor)](model, encode(graph, encoding, names))
    declare_outputs(graph, answer, classes)
    facts: dict[str, object] = {"inputs": names, "targets": list(targets.names)}
    if level:
        declare_bounds(graph, intervals.bounds(model, answer, level), answer.width, level)
        facts["level"] = level
    facts |= {} if classes is None else {"classes": classes.tolist()}
    meaning = (
        f"nnstat's {kind}, with the encoding of its table. Each input is one column, of shape "
        "(rows, 1): a number with NaN for a missing value, or text with '' for one."
    )
    texts = {key: json.dumps(fact, default=str) for key, fact in facts.items()}
    return graph.serialized(kind, __version__, meaning, texts)


def _input_names(columns: list[str], outputs: tuple[str, ...]) -> dict[str, str]:
    """A value in a graph cannot be nameless, nor share its name with an output."""
    names = {column: column for column in columns}
    for column in sorted(names.keys() & {"", *outputs}):
        name = f"{column}_input"
        while name in names:
            name += "_"
        names[column] = name
        warn(
            f"ONNX cannot have an input called {column!r} here, so that column is {name!r}.",
            kind="renamed_input",
            column=column,
        )
    return names
