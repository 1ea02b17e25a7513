"""A whole estimator as an ONNX model."""

import json
from collections.abc import Callable
from typing import Any

import nnstat
from nnstat._errors import InputError, listing, warn
from nnstat._estimators.rules import check_parameters
from nnstat._onnx import ensembles, margins, networks
from nnstat._onnx.answers import OUTPUTS, Answer, declare_outputs
from nnstat._onnx.encoding import Encoded, encode
from nnstat._onnx.graph import Graph
from nnstat._reading.limits import MAX_COLUMNS

_FORMS: dict[str, Callable[[Any, Encoded], Answer]] = {
    "LinearSVC": margins.planes,
    "MDNRegressor": networks.mixture,
    "MLPClassifier": networks.classifier,
    "MLPRegressor": networks.regressor,
    "Perceptron": margins.planes,
    "SVC": margins.classifier,
    "SVR": margins.regressor,
    "TabularClassifier": ensembles.classifier,
    "TabularRegressor": ensembles.regressor,
}


def serialized(model: Any) -> bytes:
    kind = type(model).__name__
    if kind not in _FORMS:
        raise InputError(f"A {kind} has no ONNX form. Export one of {listing(_FORMS, 12)}.")
    if model.n_features_in_ > MAX_COLUMNS:
        raise InputError(
            f"The model has {model.n_features_in_:,} columns, and a graph with one input for each "
            f"is limited to {MAX_COLUMNS:,}. Fit it on fewer columns."
        )
    margins.require_formula(model)
    if kind == "MDNRegressor":
        check_parameters(model, {"point": model._rules["point"]})
    names = _input_names(model.encoder_._required())
    graph, classes = Graph([*names.values(), *OUTPUTS]), getattr(model, "classes_", None)
    declare_outputs(graph, _FORMS[kind](model, encode(graph, model.encoder_, names)), classes)
    facts = {"inputs": names, "targets": list(model._target_names)}
    facts |= {} if classes is None else {"classes": classes.tolist()}
    meaning = (
        f"nnstat's {kind}, with the encoding of its table. Each input is one column, of shape "
        "(rows, 1): float64 with NaN for a gap, or text with '' for a gap."
    )
    texts = {key: json.dumps(fact, default=str) for key, fact in facts.items()}
    return graph.serialized(kind, nnstat.__version__, meaning, texts)


def _input_names(columns: list[str]) -> dict[str, str]:
    """A value in a graph cannot be nameless, nor share its name with an output."""
    names = {column: column for column in columns}
    for column in sorted(names.keys() & {"", *OUTPUTS}):
        name = f"{column}_input"
        while name in names:
            name += "_"
        names[column] = name
        warn(f"ONNX cannot have an input called {column!r} here, so that column is {name!r}.")
    return names
