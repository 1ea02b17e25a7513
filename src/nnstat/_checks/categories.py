"""A column of measurements that is taken as categories."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nnstat._errors import Notice, about_column, counted
from nnstat._table.encoding import Encoding

_FEW_LEVELS = 20


def continuous_categories(encoding: Encoding, weights: np.ndarray) -> Iterator[Notice]:
    """Its levels are many and all numbers, and either mostly fractions or mostly of one row."""
    for column in encoding.categories:
        if len(column.levels) <= _FEW_LEVELS:
            continue
        levels = pl.Series(column.levels, dtype=pl.String).drop_nulls()
        values, n_rows = levels.cast(pl.Float64, strict=False), int(np.count_nonzero(weights))
        if values.has_nulls() or levels.str.contains(r"^0\d").any():
            continue
        if 2 * (values != values.round()).sum() > len(values) or len(values) > 0.75 * n_rows:
            what = (
                f"holds {len(values):,} different numbers in {counted(n_rows, 'row')}, and is used "
                "as categories, so their order is lost and a new number is an unseen level. Pass "
                "it as numbers, and leave it out of categorical_features (--categorical)."
            )
            yield Notice.of(about_column(column.name, what), kind="continuous_category")
