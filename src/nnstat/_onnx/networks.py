"""Single networks as graphs."""

from typing import Any

from nnstat._network.architecture import Network
from nnstat._network.heads import HEADS
from nnstat._onnx import mixtures
from nnstat._onnx.answers import Answer, likeliest
from nnstat._onnx.encoding import Encoded, features
from nnstat._onnx.functions import LINKS, activation
from nnstat._onnx.graph import WHOLE, Tensor, join


def outputs(network: Network, direct: Tensor, first_layer: Tensor | None = None) -> Tensor:
    """The last layer's values. `first_layer` is the inputs with their embeddings, if any."""
    architecture, (*hidden, last) = network.architecture, network.layers
    units = first_layer or direct
    for layer in hidden:
        units = activation(architecture.activation, units @ layer[:-1] + layer[-1])
    a = units @ last[:-1] + last[-1]
    edges = architecture.skip_edges(network.parameters)
    return a + direct @ edges if edges.size else a


def regressor(model: Any, encoded: Encoded) -> Answer:
    a, scale = outputs(model._network, features(encoded, model.encoder_)), model._target_scale
    means = LINKS[HEADS[model._network.architecture.head].link](a)
    return Answer((means * scale.spread + scale.centre).clip(*model._bounds), len(scale.centre))


def mixture(model: Any, encoded: Encoded) -> Answer:
    a, scale = outputs(model._network, features(encoded, model.encoder_)), model._target_scale
    parts = mixtures.components(a, model._network.architecture)
    parts = parts._replace(scales=parts.scales * model._widening).restored(scale)
    point = mixtures.POINTS[model.point](parts, model._bounds)
    return Answer(point.clip(*model._bounds), len(scale.centre))


def classifier(model: Any, encoded: Encoded) -> Answer:
    a, architecture = (
        outputs(model._network, features(encoded, model.encoder_)),
        model._network.architecture,
    )
    link, n_outputs = LINKS[HEADS[architecture.head].link], architecture.n_outputs
    if model._multilabel:
        return Answer((a > 0).cast(WHOLE), n_outputs, link(a))
    return Answer(likeliest(a, n_outputs), 1, link(join([-a, a]) if n_outputs == 1 else a))
