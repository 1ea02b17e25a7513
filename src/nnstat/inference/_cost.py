"""Whether inference is quick enough to be done without being asked for."""

from typing import Any

MOST_ROWS = 20_000
"""A larger table is sampled, except for a linear model's own estimates."""


def is_quick(model: Any, n_rows: int, n_variables: int) -> bool:
    """Whether `summary` takes about half a minute or less on one core."""
    if not hasattr(model, "_network") and not hasattr(model, "_members"):
        return True  # The refusal comes at once.
    rows, networks = (
        min(n_rows, MOST_ROWS),
        getattr(model, "_members", None) or [model._network] * 7,
    )
    passes = n_variables + model.encoder_._n_features()
    predictions = passes * rows * sum(network.architecture.size for network in networks)
    regressions = n_variables * (rows + 1000) * min(1200, 20 * n_variables + 5 * n_variables**2)
    refits = 0 if hasattr(model, "_members") else 18 * model.n_iter_ * predictions / passes / 7
    return (predictions + refits) / 1.5e10 + regressions * (1 + n_variables / 30) / 1e7 < 30
