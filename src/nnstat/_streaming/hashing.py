"""Hashes of a table's cells. Those of polars change with its version, and these never may."""

import zlib
from collections.abc import Iterable

import numpy as np
import polars as pl


def row_hashes(columns: Iterable[pl.Series], start: np.ndarray) -> np.ndarray:
    """Each row's word of `start`, mixed with its numbers, booleans, text and times."""
    for cells in columns:
        start = scrambled(start ^ _words(cells)) + cells.is_null().to_numpy()
    return scrambled(start)


def scrambled(words: np.ndarray) -> np.ndarray:
    """SplitMix64."""
    x = words * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def _words(cells: pl.Series) -> np.ndarray:
    if cells.dtype.is_float():
        return cells.cast(pl.Float64).fill_null(0).to_numpy().view(np.uint64)
    if cells.dtype != pl.String:
        whole = cells.to_physical().cast(pl.Int64, wrap_numerical=True)
        return whole.fill_null(0).to_numpy().view(np.uint64)
    levels = (cells := cells.fill_null("")).unique()
    sums = pl.Series([zlib.crc32(level.encode()) for level in levels], dtype=pl.UInt64)
    return cells.replace_strict(levels, sums, return_dtype=pl.UInt64).to_numpy().astype(np.uint64)
