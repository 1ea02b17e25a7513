"""One network, linearised in its weights."""

from dataclasses import replace
from typing import Any

import numpy as np

from nnstat._errors import warn
from nnstat._network import prediction
from nnstat._network.architecture import Architecture, Network
from nnstat._network.evidence import jacobian
from nnstat._network.problem import Penalties
from nnstat._table.encoder import Parsed
from nnstat.inference._linearised import Linearised, inverse_root
from nnstat.inference._links import IDENTITY
from nnstat.inference._study import Study

FLOAT = np.dtype(float)
_NEWTON_STEPS = 30


def is_linear_by_choice(model: Any) -> bool:
    """Whether the user, and not "auto", asked for a single output with no hidden layer."""
    single = hasattr(model, "_network") and model.n_outputs_ == 1
    return single and model._given_hidden() == () and not model.hidden_layer_sizes_


def can_linearise(model: Any, n_rows: int) -> bool:
    """Laplace's method needs a minimum of the plain objective, and a curvature that fits."""
    if not hasattr(model, "early_stopping_") or model.n_outputs_ > 1:
        return False
    size = model._network.architecture.size
    plain = not (model.early_stopping_ or model.curvature or model.output_bound is not None)
    return plain and model.solver_ == "lbfgs" and (n_rows + size) * size**2 <= 5e9


def penalties_of(model: Any) -> Penalties:
    return replace(model._penalties(model._network.architecture), alphas=model._alphas)


def is_bias(architecture: Architecture) -> np.ndarray:
    marks = np.zeros(architecture.size, bool)
    for layer in architecture.layers(marks):
        layer[-1] = True
    return marks


def in_double(model: Any) -> Network:
    return replace(model._network, parameters=model._network.parameters.astype(float))


def linearise(model: Any, study: Study, position: int, exactly: bool = False) -> Linearised:
    """`exactly` is for a linear model, which is first brought to the optimum of its objective."""
    network, penalties = in_double(model), penalties_of(model)
    free = penalties.free(network.architecture, FLOAT) > 0
    precision = penalties.decay(network.architecture, FLOAT)[free]
    if hasattr(model, "classes_"):
        centre, spread = 0.0, 1.0 if position else -1.0
    else:
        centre, spread = model._target_scale.centre[0], model._target_scale.spread[0]

    def expand(rows: Parsed) -> tuple[np.ndarray, np.ndarray]:
        inputs = model.encoder_._features(rows, FLOAT, quiet=True)
        seen = prediction.trace(network, inputs, np.arange(len(inputs)))
        gradient = jacobian(network, seen, np.ones((len(inputs), 1)))
        return centre + spread * seen.outputs[:, 0], gradient[:, free]

    if exactly:
        scaled = replace(study, y=study.targets.ravel())
        features = expand(study.parsed)[1]
        network.parameters[free] = _optimum(scaled, features, precision, network.parameters[free])
    elif network.architecture.hidden:
        # As in the evidence, each bias has a prior of unit variance.
        noise = float(model._noise[0]) ** 2 if study.link is IDENTITY else 1.0
        precision[is_bias(network.architecture)[free]] = noise
    return Linearised(study, expand, precision)


def _optimum(
    study: Study, features: np.ndarray, precision: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Newton's method, from where the solver's tolerance left the weights."""
    weights = start
    for _ in range(_NEWTON_STEPS):
        mean = study.link.mean(features @ weights)
        root = inverse_root(features, study.weights * study.link.slope(mean), precision)
        step = root @ (
            root.T @ (features.T @ (study.weights * (study.y - mean)) - precision * weights)
        )
        change = np.abs(features @ step).max()
        if study.link is IDENTITY or change < 1e-8:
            return weights + step
        weights = weights + step * min(1.0, 2 / change)
    warn(
        "Some rows are predicted perfectly, so the unpenalised weights have no finite optimum and "
        "their standard errors mean nothing. Fit with alpha above 0."
    )
    return start
