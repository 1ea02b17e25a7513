"""Files of format versions 1 and 2, rewritten as the JSON tree of version 3.

Those files hold an estimator's attributes by name. Version 2 only added some, so the parts that
version 1 lacks are taken with a default. No record is built here: the tree is checked as any other.
"""

import contextlib
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from nnstat._files.codec import Codec
from nnstat._files.records import require

Node = Any
State = dict[str, Node]
"""An old estimator's attributes. Each function below takes out those that it has used."""

_RENAMED = {"column": {"slips": "variants"}, "scaling": {"has_gaps": "has_missing"}}
_OWN_CHECKS = ("_rules", "_needed", "_check_loaded")
"""Those versions refused a file that had an attribute in the place of one of these."""


def from_version_2(node: Node, codec: Codec) -> dict[str, Node]:
    """An estimator's node as the content of a file. New arrays are added to the codec's.

    Attributes that are not taken out go on as they are, among the parameters.
    """
    name, state = _rewritten(node, _renamed)["estimator"]
    for check in _OWN_CHECKS:
        require(check not in state, f"attribute {check!r}")
    model = _encoding(state) if name == "TableEncoder" else _model(name, state, codec)

    def nested(part: Node) -> Node:
        return {"estimator": from_version_2(part, codec)} if "estimator" in part else None

    rest = {key: _rewritten(value, nested) for key, value in state.items()}
    return {"estimator": name, "parameters": rest, "attributes": {}, "model": model}


def _rewritten(node: Node, rewrite: Callable[[dict[str, Node]], Node]) -> Node:
    """A copy in which each object is what `rewrite` makes of it, unless that is None."""
    if isinstance(node, dict):
        return rewrite(node) or {key: _rewritten(item, rewrite) for key, item in node.items()}
    return [_rewritten(item, rewrite) for item in node] if isinstance(node, list) else node


def _renamed(node: dict[str, Node]) -> Node:
    match node:
        case {"record": [str(tag), dict(fields)]} if tag in _RENAMED:
            return {"record": [tag, {_RENAMED[tag].get(k, k): n for k, n in fields.items()}]}
    return None


def _told(state: State, name: str, default: Any) -> Node:
    """An attribute that only informs, which a user may have removed or made anything."""
    value: Any = state.get(name)
    return value if type(value) is type(default) and abs(value) < 2**63 else default


def _record(tag: str, /, **fields: Node) -> Node:
    return {"record": [tag, fields]}


def _encoding(state: State) -> Node:
    return _record(
        "encoding",
        columns=state.pop("_columns"),
        scaling=state.pop("_scaling"),
        standardize=bool(state["standardize"]),
        has_names="feature_names_in_" in state,
        from_pandas=state.pop("_from_pandas"),
        fingerprint=state.pop("_fingerprint"),
        background=state.pop("_background", None),
    )


def _model(name: str, state: State, codec: Codec) -> Node:
    encoder = dict(state["encoder_"]["estimator"][1])
    if "_sklearn_output_config" not in encoder:  # Otherwise the encoding does not say all of it.
        del state["encoder_"]
    return _record(
        "model",
        encoding=_encoding(encoder),
        predictor=_PREDICTOR_OF[name](state, codec),
        targets=_targets(name, state),
        conformal=state.pop("_conformal", None),
        circumstances=state.pop("_circumstances", None),
        provenance=state.pop("_provenance"),
    )


def _targets(name: str, state: State) -> Node:
    fields = {"kind": "numbers", "names": state.pop("_target_names")}
    if not name.endswith(("Regressor", "SVR")):
        is_multilabel = name == "MLPClassifier" and state.pop("_multilabel")
        fields |= {
            "kind": "labels" if is_multilabel else "classes",
            "classes": state.pop("classes_"),
        }
        if name in ("MLPClassifier", "TabularClassifier"):
            fields["class_weight"] = state.get("class_weight")
    elif name != "SVR":
        fields["scale"] = state.pop("_target_scale")
        if "_bounds" in state:
            fields["bounds"] = state.pop("_bounds")
    return _record("targets", **fields)


def _network(state: State, codec: Codec) -> Node:
    network, dispersion = state.pop("_network"), codec.pack(np.empty(0))
    if "_widening" in state:
        dispersion = codec.pack(np.full(len(state["_floors"]["tuple"]), state.pop("_widening")))
    penalties = _record(
        "penalties",
        alphas=state.pop("_alphas"),
        curvature=state["curvature"],
        masks=_masks(state["masks"], network, codec),
        output_bound=state["output_bound"],
    )
    for repeated in ("_head", "_floors"):  # The architecture has them too.
        state.pop(repeated, None)
    was_trained = bool(state["_history"]["record"][1]["losses"]["tuple"])
    return _record(
        "network_predictor",
        network=network,
        penalties=penalties,
        dispersion=state.pop("_noise", dispersion),
        may_be_too_narrow=bool(state.pop("_spread_is_doubtful", False)),
        is_shape_stated=state["hidden_layer_sizes"] != "auto" or state["masks"] is not None,
        solver=state.pop("solver_"),
        run=_run(state, codec) if was_trained else None,
        history=state.pop("_history"),
        momentum=state.pop("_momentum"),
        candidates=state.pop("_candidates"),
    )


def _run(state: State, codec: Codec) -> Node:
    """Its fields stay among the attributes too, as they were written."""
    return _record(
        "run",
        objective=_told(state, "objective_", 0.0),
        init_objectives=codec.pack(np.empty(0)),
        batch_size=_told(state, "batch_size_", 0),
        max_iter=_told(state, "max_iter_", 0),
        early_stopping=_told(state, "early_stopping_", False),
        n_iter=_told(state, "n_iter_", 0),
        rows_seen=_told(state, "t_", 0),
        best_loss=None,
        best_validation_score=None,
    )


def _masks(parameter: Node, network: Node, codec: Codec) -> Node:
    """The parameter as one array for each layer, unless it has been changed since the fit."""
    if parameter is None:
        return None
    shape = network["record"][1]["architecture"]["record"][1]
    layers = list(pairwise([shape["n_inputs"], *shape["hidden"]["tuple"], shape["n_outputs"]]))
    given = codec.unpack(parameter)
    pairs = zip(given, layers, strict=False)
    with contextlib.suppress(ValueError):  # if one is ragged
        masks = tuple(np.ones(layer) if mask is None else np.asarray(mask) for mask, layer in pairs)
        return codec.pack(masks) if [mask.shape for mask in masks] == layers else None
    return None


def _ensemble(state: State, codec: Codec) -> Node:
    group = _record(
        "network_group",
        preparation=state.pop("_preparation"),
        members=state.pop("_members"),
        sharpening=codec.pack(np.array(codec.unpack(state.pop("_sharpening")), ndmin=1)),
        prior=state.pop("_prior", None),
        held_share=state.pop("_held_share", None),
    )
    return _record(
        "ensemble_predictor",
        groups={"tuple": [group]},
        weights={"tuple": [1.0]},
        stopped_by_time=_told(state, "stopped_by_time_", False),
        held_out=state.pop("oof_prediction_")
        if "array" in (state.get("oof_prediction_") or ())
        else None,
    )


def _margin(state: State) -> State:
    """A support vector classifier's fields, and none for another model."""
    if "_norm" not in state:
        return {}
    margin = _record("margin", norm=state.pop("_norm"), slack=state.pop("_slack"))
    return {"margin": margin, "sigmoids": state.pop("_sigmoids")}


def _planes(state: State, codec: Codec) -> Node:
    fields = _margin(state) or {
        "perceptron": _record(
            "perceptron_state",
            n_updates=state.pop("n_updates_"),
            converged=_told(state, "converged_", False),
            averages=state.pop("_averaging"),
        )
    }
    coef, intercept = state.pop("coef_"), state.pop("intercept_")
    n_iter = _told(state, "n_iter_", 0)
    return _record("plane_predictor", coef=coef, intercept=intercept, n_iter=n_iter, **fields)


def _kernel_machine(state: State, codec: Codec) -> Node:
    return _record(
        "kernel_predictor",
        expansion=state.pop("_expansion"),
        C=state.pop("C_"),
        n_rows=state.pop("shape_fit_")["tuple"][0],
        steps=codec.pack(np.atleast_1d(codec.unpack(state.pop("n_iter_")))),
        converged=not state.pop("fit_status_"),
        dual_objective=state.pop("_objective", None),
        class_factors=state.pop("class_weight_", None),
        **_margin(state),
    )


_PREDICTOR_OF = {
    "LinearSVC": _planes,
    "MDNRegressor": _network,
    "MLPClassifier": _network,
    "MLPRegressor": _network,
    "Perceptron": _planes,
    "SVC": _kernel_machine,
    "SVR": _kernel_machine,
    "TabularClassifier": _ensemble,
    "TabularRegressor": _ensemble,
}
