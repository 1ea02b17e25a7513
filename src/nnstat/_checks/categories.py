"""A column of measurements that is taken as categories."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nnstat._errors import Notice, about_column, counted
from nnstat._table.encoding import Encoding

_FEW_LEVELS = 20
_MOST_UNSEEN = 0.2
"""The share of rows alone in their level, which is the chance that a new row's level is unseen."""
_AMOUNT = r"^[-+−]?([$€£¥]?) ?[-+−]?\d+(?:[., ']\d{3})*(?:[.,]\d+)? ?([%$€£¥]|[\p{L}°/²³]{0,5})$"
"""A number as people write it, with what stands before and after it."""


def continuous_categories(encoding: Encoding, weights: np.ndarray) -> Iterator[Notice]:
    for column in encoding.categories:
        if column.basis or len(column.levels) <= _FEW_LEVELS:
            continue
        levels = pl.Series(column.levels, dtype=pl.String).drop_nulls()
        if levels.str.contains(r"^0\d").any():
            continue
        values, n_rows = levels.cast(pl.Float64, strict=False), int(np.count_nonzero(weights))
        if not values.has_nulls() and _are_measured(values, np.array(column.shares), n_rows):
            remedy = "pass it as numbers, and leave it out of categorical_features (--categorical)"
        elif example := _written_amount(levels.filter(values.is_null()), len(levels)):
            remedy = f"convert text such as {example!r} to plain numbers"
        else:
            continue
        what = (
            f"holds {len(values):,} different numbers in {counted(n_rows, 'row')}, and is used as "
            "categories, so their order is lost and a new number is an unseen level. If they are "
            f"amounts, {remedy}."
        )
        yield Notice.of(about_column(column.name, what), kind="continuous_category")


def _are_measured(values: pl.Series, shares: np.ndarray, n_rows: int) -> bool:
    """Codes are whole numbers, and recur."""
    alone = shares[shares * n_rows < 1.5].sum()
    return bool(2 * (values != values.round()).sum() > len(values) or alone > _MOST_UNSEEN)


def _written_amount(words: pl.Series, n_levels: int) -> str | None:
    """One of the levels that are no plain numbers, if they are many, and amounts of one unit."""
    amounts = words.filter(words.str.contains(_AMOUNT))
    if len(amounts) <= 0.2 * n_levels or len(amounts) < 0.9 * len(words):
        return None
    return amounts[0] if amounts.str.replace(_AMOUNT, "${1}${2}").n_unique() == 1 else None
