"""One network, linearised in its weights."""

from dataclasses import replace

import numpy as np

from nnstat._errors import warn
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._network import prediction
from nnstat._network.architecture import Architecture, Network
from nnstat._network.evidence import jacobian
from nnstat._table.parsed import Parsed
from nnstat.inference._linearised import Linearised, inverse_root
from nnstat.inference._study import Study

FLOAT = np.dtype(float)
MOST_DETERMINED = 1 / 3
"""A network that determines more parameters per row than this is too far from linear in them."""
_NEWTON_STEPS, _SCORING_STEPS = 30, 300


def is_linear_by_choice(model: Model) -> bool:
    """Whether the user, and not "auto", asked for a single output with no hidden layer."""
    if not isinstance(predictor := model.predictor, NetworkPredictor):
        return False
    architecture = predictor.network.architecture
    is_free = predictor.is_shape_stated and not model.encoding.roles.directions
    return is_free and architecture.n_outputs == 1 and not architecture.hidden


def can_linearise(model: Model, n_rows: int) -> bool:
    """Laplace's method needs a minimum of the plain objective, and a curvature that fits."""
    if not isinstance(predictor := model.predictor, NetworkPredictor) or predictor.run is None:
        return False
    architecture, penalties = predictor.network.architecture, predictor.penalties
    plain = not (predictor.run.early_stopping or penalties.curvature or penalties.output_bound)
    plain &= not model.encoding.roles.directions
    work = (n_rows + architecture.size) * architecture.size**2
    is_small = architecture.n_outputs == 1 and work <= 5e9
    return plain and predictor.solver == "lbfgs" and is_small


def is_bias(architecture: Architecture) -> np.ndarray:
    marks = np.zeros(architecture.size, bool)
    for layer in architecture.layers(marks):
        layer[-1] = True
    return marks


def in_double(network: Network) -> Network:
    return replace(network, parameters=network.parameters.astype(float))


def linearise(model: Model, study: Study, exactly: bool = False) -> Linearised:
    """`exactly` is for a linear model, which is first brought to the optimum of its objective."""
    predictor, scale = model.predictor_as(NetworkPredictor), model.targets.scale
    network, penalties = in_double(predictor.network), predictor.penalties
    free = penalties.free(network.architecture, FLOAT) > 0
    precision = penalties.decay(network.architecture, FLOAT)[free]
    if model.targets.classifies:
        centre, spread = 0.0, 1.0 if study.position else -1.0
    else:
        centre, spread = scale.centre[0], scale.spread[0]

    def expand(rows: Parsed) -> tuple[np.ndarray, np.ndarray]:
        inputs = model.encoding.features(rows, FLOAT, quiet=True)
        seen = prediction.trace(network, inputs, np.arange(len(inputs)))
        gradient = jacobian(network, seen, np.ones((len(inputs), 1)))
        return centre + spread * seen.outputs[:, 0], gradient[:, free]

    if exactly:
        features = expand(study.parsed)[1]
        network.parameters[free] = _optimum(study, features, precision, network.parameters[free])
    elif network.architecture.hidden:
        # As in the evidence, each bias has a prior of unit variance.
        noise = float(predictor.dispersion[0]) ** 2 if study.family.has_dispersion else 1.0
        precision[is_bias(network.architecture)[free]] = noise
    return Linearised(study, expand, precision)


def _optimum(
    study: Study, features: np.ndarray, precision: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Fisher scoring, from where the solver's tolerance left the weights.

    Under the canonical link that is Newton's method. Under another it converges only linearly.
    """
    weights, family, y = start, study.family, study.coded.targets.ravel()
    offsets = study.offsets(study.parsed)
    mean = family.link.mean(features @ weights + offsets)
    is_canonical = np.array_equal(family.link.slope(mean), family.variance(mean))
    for _ in range(_NEWTON_STEPS if is_canonical else _SCORING_STEPS):
        mean = family.link.mean(features @ weights + offsets)
        root = inverse_root(features, study.weights * family.information(mean), precision)
        gradient = features.T @ (study.weights * family.score(y, mean)) - precision * weights
        step = root @ (root.T @ gradient)
        change = np.abs(features @ step).max()
        if family.is_least_squares or change < 1e-8:
            return weights + step
        weights = weights + step * min(1.0, 2 / change)
    warn(
        "Some rows are predicted perfectly, so the unpenalised weights have no finite optimum and "
        "their standard errors mean nothing. Fit with alpha above 0.",
        kind="perfect_separation",
    )
    return start
