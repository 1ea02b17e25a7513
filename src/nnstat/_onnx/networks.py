"""Single networks as graphs."""

from functools import partial

from nnstat._families.mixture import MixtureFamily
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._network.architecture import Network
from nnstat._onnx import mixtures
from nnstat._onnx.answers import Answer, likeliest
from nnstat._onnx.encoding import Encoded, features
from nnstat._onnx.functions import LINKS, activation
from nnstat._onnx.graph import WHOLE, Tensor, join
from nnstat._onnx.mixtures import Mixture


def outputs(network: Network, direct: Tensor, first_layer: Tensor | None = None) -> Tensor:
    """The last layer's values. `first_layer` is the inputs with their embeddings, if any."""
    architecture, (*hidden, last) = network.architecture, network.layers
    units = first_layer or direct
    for layer in hidden:
        units = activation(architecture.activation, units @ layer[:-1] + layer[-1])
    a = units @ last[:-1] + last[-1]
    edges = architecture.skip_edges(network.parameters)
    return a + direct @ edges if edges.size else a


def answer(model: Model, encoded: Encoded) -> Answer:
    predictor, targets = model.predictor_as(NetworkPredictor), model.targets
    architecture, family = predictor.network.architecture, predictor.network.architecture.family
    a = outputs(predictor.network, features(encoded, model.encoding))
    n_outputs = architecture.n_outputs
    if isinstance(family, MixtureFamily):
        parts = mixtures.components(a, family, architecture.head_shape)
        parts = parts._replace(scales=parts.scales * predictor.dispersion).restored(targets.scale)
        if model.options.point == "mean":
            point = mixtures.predicted_mean(parts, targets)
        else:
            point = mixtures.POINTS[model.options.point](mixtures.shifted(parts, targets))
        distribution = partial(mixtures.shifted, parts, targets)
        return Answer(point.clip(*targets.bounds), targets.count, mixture=distribution)
    mean = LINKS[family.activation]
    if targets.is_multilabel:
        return Answer((a > 0).cast(WHOLE), n_outputs, mean(a))
    if targets.classifies:
        return Answer(likeliest(a, n_outputs), 1, mean(join([-a, a]) if n_outputs == 1 else a))
    means = encoded.exposed(mean(a)) * targets.scale.spread + targets.scale.centre

    def normal() -> Mixture:
        centres, weights = a.with_axis(1), (0 * a.columns(0, 1) + 1).with_axis(1)
        parts = Mixture(weights, centres, 0 * centres + predictor.dispersion, 1)
        return mixtures.shifted(parts.restored(targets.scale), targets)

    mixture = normal if family.is_least_squares else None
    return Answer(targets.bounded(means), targets.count, mixture=mixture)
