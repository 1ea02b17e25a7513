"""Which column of a regression is time, and the trend along it: see `_ensemble/trend.py`."""

from collections.abc import Sequence

import numpy as np

from nnstat._ensemble.calibration import HeldOutOutputs
from nnstat._ensemble.folds import Fold
from nnstat._ensemble.trend import LEAST_TIMES, Series, Trend
from nnstat._families.base import HeadShape
from nnstat._table.coding import CodedRows
from nnstat._table.columns import DAYS_IN
from nnstat._table.encoding import Encoding

_KINDS = "date", "number"
_YEARS = 1800, 2200
_HEAP = 0.1
"""A line is not taken off a target that has one value in this share of the rows."""


def series_of(
    encoding: Encoding, rows: CodedRows, scaled: np.ndarray, direct: np.ndarray
) -> Series | None:
    """Along the date that goes most with the target; without dates, along a year or a counter."""
    present, y = rows.weights > 0, rows.targets
    pairs = zip(encoding.columns, encoding.first_numbers, strict=True)
    columns = {at: column for column, at in pairs if column.used and column.kind in _KINDS}
    times = [at for at, column in columns.items() if column.kind == "date"]
    times = times or [at for at in columns if _counts_time(rows.parsed.numbers, at, present)]
    if not times:
        return None
    at = times[int(np.abs(scaled[present][:, times].T @ y[present]).sum(axis=1).argmax())]
    if columns[at].direction:  # A trend could run against it.
        return None
    is_yearly = "year" in columns[at].cycles
    season = DAYS_IN["year"] * float(encoding.scaling.factor[at]) if is_yearly else None
    return Series(scaled, at, season, np.delete(direct, at, axis=1), y, rows.weights)


def _counts_time(numbers: np.ndarray, at: int, present: np.ndarray) -> bool:
    """Whether whole numbers are years, or never fall from one row to the next."""
    values = numbers[present, at] if isinstance(numbers, np.ndarray) else np.full(1, np.nan)
    are_years = _YEARS[0] <= values.min() and values.max() <= _YEARS[1]
    rises = are_years or bool((values[1:] >= values[:-1]).all())
    return rises and not (values % 1).any() and len(np.unique(values)) >= LEAST_TIMES


def learn_trend(series: Series, may_remove: bool) -> Trend:
    """A member could mistake a rise for a season, so a clear one is taken off before it learns."""
    rows = np.flatnonzero(series.weights > 0)
    trend = series.trend(rows, np.zeros(series.y.shape[1]))
    if may_remove and series.season:
        heaps = np.array([np.unique(y, return_counts=True)[1].max() for y in series.y[rows].T])
        is_clear = (trend.slope**2 > 4 * trend.variance[2]) & (heaps < _HEAP * len(rows))
        trend.removed[is_clear] = series.line(rows)[is_clear]
    return trend


def with_trend(
    held_out: HeldOutOutputs, series: Series, trend: Trend, folds: Sequence[Fold], shape: HeadShape
) -> HeldOutOutputs:
    """Rows that come after all of their fold's training get a trend that did not see them."""
    numbers = series.numbers[held_out.rows]
    outputs = trend.applied(held_out.outputs, numbers, shape).astype(float)
    for training, testing in folds:
        training = training[series.weights[training] > 0]
        is_later = numbers[:, trend.position] > series.numbers[training, trend.position].max()
        is_later &= np.isin(held_out.rows, testing)
        if 2 * np.count_nonzero(is_later) > len(testing):
            own = series.trend(training, trend.removed)
            outputs[:, is_later] = own.applied(
                held_out.outputs[:, is_later], numbers[is_later], shape
            )
    return held_out._replace(outputs=outputs)
