"""What follows from calling every row positive whose probability reaches a threshold."""

from collections.abc import Sequence

import numpy as np

from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._scoring.examples import Examples
from nnstat._scoring.forecasts import Forecast
from nnstat._scoring.metrics import Metrics
from nnstat._scoring.rates import ratio_of
from nnstat._scoring.targets import Target

COUNTS = ("true_positives", "false_positives", "false_negatives", "true_negatives")


def check_threshold(threshold: float, model: Model, targets: Sequence[Target]) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"--threshold is a probability, from 0 to 1, and not {threshold:g}.")
    if any(len(target.classes) != 2 for target in targets):
        raise InputError(
            "--threshold needs a model that gives the probabilities of two classes. Leave it out.",
            kind="unsupported_model",
        )
    if not model.predictor.has_probabilities:
        raise InputError(
            f"--threshold needs probabilities, and this {model.name} has none. Fit a network, or a "
            "support vector machine with --set probability=True.",
            kind="unsupported_model",
        )


def decision_shares(examples: Examples, answer: Forecast, threshold: float) -> Metrics:
    """The `COUNTS` as shares of the weight, which can be averaged over a table's pieces."""
    assert answer.probabilities is not None
    positive, weights = examples.targets[0].positive, examples.frequencies
    is_missed = answer.probabilities[:, positive] < threshold
    cells = 2 * is_missed + (examples.truth()[:, 0] != positive)
    return dict(zip(COUNTS, (np.bincount(cells, weights, 4) / weights.sum()).tolist(), strict=True))


def with_counts(metrics: Metrics, mass: float) -> Metrics:
    """In place of the shares, after the precision and the recall."""
    counts = [float(f"{metrics[name] * mass:.12g}") for name in COUNTS]
    hits, alarms, misses, _ = counts = [int(n) if n.is_integer() else n for n in counts]
    rates = {"precision": ratio_of(hits, hits + alarms), "recall": ratio_of(hits, hits + misses)}
    others = {name: value for name, value in metrics.items() if name not in COUNTS}
    return others | rates | dict(zip(COUNTS, counts, strict=True))
