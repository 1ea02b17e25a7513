"""Whether inference is quick enough to be done without being asked for."""

from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model

MOST_ROWS = 20_000
"""A larger table is sampled, except for a linear model's own estimates."""


def is_quick(model: Model, n_rows: int, n_variables: int) -> bool:
    """Whether `summary` takes about half a minute or less on one core."""
    if isinstance(predictor := model.predictor, EnsemblePredictor):
        size, epochs = sum(member.architecture.size for member in predictor.networks.members), 0
        size += sum(group.machine.work for group in predictor.machines)
    elif isinstance(predictor, NetworkPredictor) and predictor.run:
        size, epochs = 7 * predictor.network.architecture.size, predictor.run.n_iter
    else:
        return True  # The refusal comes at once.
    rows, passes = min(n_rows, MOST_ROWS), n_variables + model.encoding.n_features
    predictions, refits = passes * rows * size, 18 * epochs * rows * size / 7
    regressions = n_variables * (rows + 1000) * min(1200, 20 * n_variables + 5 * n_variables**2)
    return (predictions + refits) / 1.5e10 + regressions * (1 + n_variables / 30) / 1e7 < 30
