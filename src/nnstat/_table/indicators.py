"""A category as 0/1 features, one for each level."""

import numpy as np

from nnstat._table.columns import UNSEEN, Column

MOST_INDICATORS = 256
"""Beyond this many levels the rarest share one feature, which bounds the matrix's width."""


def indicator_names(column: Column) -> list[str]:
    pooled = len(column.levels) > MOST_INDICATORS
    levels = [column.levels[code] for code in _commonest(column)] if pooled else column.levels
    names = [f"{column.name}_{'missing' if level is None else level}" for level in levels]
    return [*names, f"{column.name}_other"] if pooled else names


def indicator_places(column: Column) -> np.ndarray:
    """Each level's place among the column's features."""
    places = np.arange(len(column.levels))
    if len(places) > MOST_INDICATORS:
        places[:] = MOST_INDICATORS - 1
        places[_commonest(column)] = np.arange(MOST_INDICATORS - 1)
    return places


def write_indicators(column: Column, codes: np.ndarray, out: np.ndarray, first: int) -> int:
    """Fill the columns of `out` from `first` on, and return the next free one.

    An unseen level is the average of the levels, weighted as in training.
    """
    width = min(len(column.levels), MOST_INDICATORS)
    places = indicator_places(column)
    out[np.arange(len(codes)), first + places[codes]] = 1
    if (unseen := codes == UNSEEN).any():
        out[unseen, first : first + width] = np.bincount(places, column.shares, width)
    return first + width


def _commonest(column: Column) -> np.ndarray:
    return np.sort(np.argsort(np.negative(column.shares), kind="stable")[: MOST_INDICATORS - 1])
