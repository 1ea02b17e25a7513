"""Intervals, quantiles and the scores of a regressor's whole distribution."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError
from nnstat._scoring.examples import Examples
from nnstat._scoring.metrics import Metrics, truth_of
from nnstat._scoring.targets import Target

SCORED_LEVEL = 0.9


def has_spread(model: Any) -> bool:
    return hasattr(model, "predict_distribution")


def check_spreads(model: Any, interval: float | None, quantiles: str | None) -> dict[str, float]:
    """Refuse flags that this model cannot answer, and return each quantile's column and level."""
    for name, value in (("--interval", interval), ("--quantiles", quantiles)):
        if value is not None and not has_spread(model):
            raise InputError(
                f"{name} needs the distribution of a number, which this {type(model).__name__} "
                "does not predict. Leave it out, or fit a regression with --model auto, mlp or mdn."
            )
    if interval is not None and not 0 < interval < 1:
        raise InputError(f"--interval is a level between 0 and 1, such as 0.9, not {interval:g}.")
    typed = [] if quantiles is None else [part.strip() for part in quantiles.split(",")]
    levels = pl.Series(typed, dtype=pl.String).cast(pl.Float64, strict=False).to_list()
    if not all(level is not None and 0 < level < 1 for level in levels):
        raise InputError(
            f"--quantiles takes levels between 0 and 1, such as 0.05,0.5,0.95, not {quantiles!r}."
        )
    return {f"q_{text}": level for text, level in zip(typed, levels, strict=True)}


def spread_columns(
    model: Any, inputs: pl.DataFrame, interval: float | None, quantiles: Mapping[str, float]
) -> dict[str, np.ndarray]:
    """Each column that the flags ask for, with shape (rows, targets)."""
    columns = {}
    if interval is not None:
        columns["lower"], columns["upper"] = np.moveaxis(
            model.predict_interval(inputs, interval), -1, 0
        )
    if quantiles:
        distribution = model.predict_distribution(inputs)
        columns |= {name: distribution.ppf(level) for name, level in quantiles.items()}
    return {name: values.reshape(inputs.height, -1) for name, values in columns.items()}


def spread_metrics(model: Any, examples: Examples, targets: Sequence[Target]) -> list[Metrics]:
    """For each target: `nll`, `crps`, and the `coverage` and `width` of the 90% interval."""
    weights = np.ones(len(examples)) if examples.weights is None else examples.weights
    inputs, truth = examples.inputs.filter(weights > 0), truth_of(examples, targets)[weights > 0]
    distribution = model.predict_distribution(inputs)
    lower, upper = spread_columns(model, inputs, SCORED_LEVEL, {}).values()
    results = []
    for k, y in enumerate(truth.T):
        own = distribution._marginal(k)
        each = {
            "nll": -own.logpdf(y),
            "crps": own.crps(y),
            "coverage": (lower[:, k] <= y) & (y <= upper[:, k]),
            "width": upper[:, k] - lower[:, k],
        }
        results.append(
            {name: float(np.average(v, 0, weights[weights > 0])) for name, v in each.items()}
        )
    return results
