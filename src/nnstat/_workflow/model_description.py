"""A fitted estimator described as plain data: what --json prints, and the text is made from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nnstat._estimators.base import TableEstimator, fitted
from nnstat._families.mixture import MixtureFamily
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.kernel import KernelPredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model, Predictor
from nnstat._scoring.targets import Target, task_of
from nnstat._workflow.provenance import Provenance


def _describe_columns(model: Model, set_aside: Mapping[str, str]) -> list[dict[str, Any]]:
    """The model's columns, and after them those that flags kept from it."""
    fields = ("variable", "kind", "used", "reason")
    rows = [(c.name, c.shown_kind, c.used, c.reason) for c in model.encoding.columns]
    aside = [(name, None, False, flag) for name, flag in set_aside.items()]
    return [dict(zip(fields, row, strict=True)) for row in (*rows, *aside)]


def _choices(predictor: Predictor) -> dict[str, Any]:
    """The fitted value of each parameter that may be left open."""
    if isinstance(predictor, KernelPredictor):
        return {"C": predictor.C, "gamma": predictor.expansion.kernel.gamma}
    if not isinstance(predictor, NetworkPredictor):
        return {}
    shape, alphas = predictor.network.architecture, predictor.penalties.alphas
    found: dict[str, Any] = {"hidden_layer_sizes": shape.hidden, "activation": shape.activation}
    found["solver"] = predictor.solver
    if predictor.run is not None:
        found["alpha"] = alphas[0] if len(set(alphas)) == 1 else alphas
    if isinstance(shape.family, MixtureFamily):
        found["n_components"] = shape.family.n_components(shape.head_shape)
    return found


def _describe_choices(estimator: TableEstimator) -> dict[str, Any]:
    """What "auto" and "cv" stood for, and the networks that were compared."""
    predictor, parameters = fitted(estimator).predictor, estimator.get_params()
    open_ = [k for k, v in parameters.items() if isinstance(v, str) and v in ("auto", "cv")]
    chosen = {k: np.asarray(v).tolist() for k, v in _choices(predictor).items() if k in open_}
    candidates = predictor.candidates if isinstance(predictor, NetworkPredictor) else ()
    compared = [candidate.as_row() for candidate in candidates]
    return ({"chosen": chosen} if chosen else {}) | ({"candidates": compared} if compared else {})


def _describe_contents(predictor: Predictor) -> dict[str, Any]:
    members = {"members": predictor.members} if isinstance(predictor, EnsemblePredictor) else {}
    return members | {"holds_training_rows": predictor.holds_training_rows}


def describe_model(estimator: TableEstimator) -> dict[str, Any]:
    provenance = Provenance.of_model(fitted(estimator))
    defaults = type(estimator)().get_params()
    changed = {k: v for k, v in estimator.get_params().items() if repr(v) != repr(defaults[k])}
    return {
        "model": type(estimator).__name__,
        "task": task_of(provenance.targets),
        "targets": _describe_targets(provenance.targets),
        "parameters": changed,
        "columns": _describe_columns(fitted(estimator), {}),
        **_describe_choices(estimator),
        **_describe_contents(fitted(estimator).predictor),
        **provenance.summary,
    }


def describe_fit(
    estimator: TableEstimator, targets: Sequence[Target], set_aside: Mapping[str, str]
) -> dict[str, Any]:
    return {
        "model": type(estimator).__name__,
        "targets": _describe_targets(targets),
        "columns": _describe_columns(fitted(estimator), set_aside),
        **_describe_choices(estimator),
    }


def _describe_targets(targets: Sequence[Target]) -> list[dict[str, Any]]:
    return [
        {
            "name": target.name,
            **({"classes": list(target.labels)} if target.classes else {}),
            **({"positive": target.labels[target.positive]} if len(target.classes) == 2 else {}),
        }
        for target in targets
    ]
