"""A category as 0/1 features, one for each level."""

import numpy as np
import scipy

from nnstat._errors import about_column, warn
from nnstat._table.columns import UNSEEN, Column


def is_pooled(column: Column) -> bool:
    """Whether the rarest levels share one feature."""
    return len(column.levels) > column.most_indicators


def warn_of_pooling(column: Column) -> None:
    own = _commonest(column)
    share = 1 - np.take(column.shares, own).sum()
    what = (
        f"has {len(column.levels):,} levels, and the rarest {len(column.levels) - len(own):,} "
        f"({share:.0%} of the rows) share one feature, so the model cannot tell them apart or "
        "adjust for them. Group them, or use TabularRegressor or TabularClassifier, which learn "
        "every level."
    )
    warn(about_column(column.name, what), kind="pooled_levels")


def indicator_names(column: Column) -> list[str]:
    pooled = is_pooled(column)
    levels = [column.levels[code] for code in _commonest(column)] if pooled else column.levels
    names = [f"{column.name}_{'missing' if level is None else level}" for level in levels]
    return [*names, f"{column.name}_other"] if pooled else names


def indicator_places(column: Column) -> np.ndarray:
    """Each level's place among the column's features."""
    places = np.arange(len(column.levels))
    if is_pooled(column):
        places[:] = column.most_indicators - 1
        places[_commonest(column)] = np.arange(column.most_indicators - 1)
    return places


def write_indicators(column: Column, codes: np.ndarray, out: np.ndarray, first: int) -> int:
    """Fill the columns of `out` from `first` on, and return the next free one.

    An unseen level is the average of the levels, weighted as in training.
    """
    width = min(len(column.levels), column.most_indicators)
    places = indicator_places(column)
    out[np.arange(len(codes)), first + places[codes]] = 1
    if (unseen := codes == UNSEEN).any():
        out[unseen, first : first + width] = np.bincount(places, column.shares, width)
    return first + width


def sparse_indicators(column: Column, codes: np.ndarray) -> "scipy.sparse.csr_array":
    """The columns that `write_indicators` fills."""
    places, unseen = indicator_places(column), codes == UNSEEN
    average, csr_array = np.bincount(places, column.shares), scipy.sparse.csr_array
    own = csr_array((~unseen, places[codes], np.arange(len(codes) + 1)), (len(codes), len(average)))
    return own + csr_array(unseen[:, None]) @ csr_array(average[None])


def _commonest(column: Column) -> np.ndarray:
    by_share = np.argsort(np.negative(column.shares), kind="stable")
    return np.sort(by_share[: column.most_indicators - 1])
