"""Whether inference is quick enough to be done without being asked for."""

from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model


def is_quick(model: Model, n_rows: int, n_variables: int) -> bool:
    """Whether `summary` takes about half a minute or less on one core."""
    if isinstance(predictor := model.predictor, EnsemblePredictor):
        size, epochs = sum(member.architecture.size for member in predictor.networks.members), 0
        size += sum(group.machine.work for group in predictor.machines)
    elif isinstance(predictor, NetworkPredictor) and predictor.run:
        size, epochs = 7 * predictor.network.architecture.size, predictor.run.n_iter
    else:
        return True  # The refusal comes at once.
    points = n_rows * min(n_variables + model.encoding.n_features, 12 * n_variables)
    by_the_model = (points + 18 * epochs * n_rows / 7) * size / 1.5e10
    return by_the_model + 1.5e-5 * points + 1.5e-3 * n_variables**2 < 30
