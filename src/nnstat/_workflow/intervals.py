"""Intervals, quantiles and the scores of a regressor's whole distribution."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._scoring.examples import Examples, weights_of
from nnstat._scoring.forecasts import Forecast, forecast, from_output
from nnstat._scoring.metrics import truth_of
from nnstat._scoring.tally import Tally
from nnstat._scoring.targets import Target
from nnstat.distributions._base import Distribution
from nnstat.distributions._internal import marginal

SCORED_LEVEL = 0.9


def check_levels(model: Model, interval: float | None, quantiles: str | None) -> dict[str, float]:
    """Refuse flags that this model cannot answer, and return each quantile's column and level."""
    for name, value in (("--interval", interval), ("--quantiles", quantiles)):
        if value is not None and not model.predictor.has_distribution:
            raise InputError(
                f"{name} needs the distribution of a number, which this {model.name} "
                "does not predict. Leave it out, or fit a regression with --model auto, mlp or mdn."
            )
    if interval is not None and not 0 < interval < 1:
        raise InputError(f"--interval is a level between 0 and 1, such as 0.9, not {interval:g}.")
    typed = [] if quantiles is None else [part.strip() for part in quantiles.split(",")]
    plain = pl.Series([text if text.isascii() else None for text in typed], dtype=pl.String)
    levels = plain.cast(pl.Float64, strict=False).to_list()
    if not all(level is not None and 0 < level < 1 for level in levels):
        raise InputError(
            f"--quantiles takes levels between 0 and 1, such as 0.05,0.5,0.95, not {quantiles!r}."
        )
    return {f"q_{text}": level for text, level in zip(typed, levels, strict=True)}


def forecast_with_bounds(
    model: Model,
    inputs: pl.DataFrame,
    targets: Sequence[Target],
    interval: float | None,
    quantiles: Mapping[str, float],
) -> tuple[list[Forecast], dict[str, np.ndarray]]:
    """The predictions, and each column that the flags ask for, with shape (rows, targets)."""
    if interval is None and not quantiles:
        return forecast(model, inputs, targets), {}
    point, distribution = model.predict_with_distribution(inputs)
    return from_output(point, model, targets), _columns(model, distribution, interval, quantiles)


def tally_of(model: Model, examples: Examples, targets: Sequence[Target]) -> Tally:
    """A distribution adds `nll`, `crps`, and the `coverage` and `width` of its 90% interval."""
    weights = weights_of(examples)
    if not weights.any():
        return Tally(len(examples))
    if not model.predictor.has_distribution:
        return Tally.of(examples, targets, forecast(model, examples.inputs, targets))
    point, distribution = model.predict_with_distribution(examples.inputs)
    model.predictor.warn_if_too_narrow()
    lower, upper = _columns(model, distribution, SCORED_LEVEL, {}).values()
    more, counts = [], weights > 0
    for k, y in enumerate(truth_of(examples, targets).T):
        own = marginal(distribution, k)
        each = {
            "nll": -own.logpdf(y),
            "crps": own.crps(y),
            "coverage": (lower[:, k] <= y) & (y <= upper[:, k]),
            "width": upper[:, k] - lower[:, k],
        }
        more.append({n: float(np.average(v[counts], 0, weights[counts])) for n, v in each.items()})
    return Tally.of(examples, targets, from_output(point, model, targets), more)


def _columns(
    model: Model, distribution: Distribution, interval: float | None, quantiles: Mapping[str, float]
) -> dict[str, np.ndarray]:
    columns = {}
    if interval is not None:
        bounds = model.interval_of(distribution, interval)
        columns["lower"], columns["upper"] = np.moveaxis(bounds, -1, 0)
    if quantiles:
        model.predictor.warn_if_too_narrow()
        columns |= {name: distribution.ppf(level) for name, level in quantiles.items()}
    return {name: values.reshape(len(distribution), -1) for name, values in columns.items()}
