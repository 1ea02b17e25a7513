"""Categorical columns, whose parts may each declare other levels. As text, any parts join."""

import graphlib
import itertools
from collections.abc import Iterable

import polars as pl

Orders = set[tuple[str, tuple[str, ...]]]
"""A column's name and its levels in order, as each part declares them. No levels if unordered."""


def as_text(table: pl.DataFrame) -> tuple[pl.DataFrame, Orders]:
    coded = [cells for cells in table if cells.dtype in (pl.Categorical, pl.Enum)]
    orders = {
        (cells.name, tuple(cells.dtype.categories) if isinstance(cells.dtype, pl.Enum) else ())
        for cells in coded
    }
    return table.with_columns(cells.cast(pl.String) for cells in coded) if coded else table, orders


def as_categories(table: pl.DataFrame, orders: Orders) -> pl.DataFrame:
    """The inverse of `as_text`, since text has no order and might be taken for dates."""
    columns = [
        as_category(table[name], [levels for _, levels in own])
        for name, own in itertools.groupby(sorted(orders), lambda pair: pair[0])
        if table[name].dtype == pl.String
    ]
    return table.with_columns(columns)


def as_category(text: pl.Series, orders: Iterable[Iterable[str]]) -> pl.Series:
    """Ordered, if the orders agree and have every level between them."""
    graph = graphlib.TopologicalSorter[str]()
    for order in orders:
        before: tuple[str, ...] = ()
        for level in order:
            graph.add(level, *before)
            before = (level,)
    try:
        levels = list(graph.static_order())
    except graphlib.CycleError:
        levels = []
    if levels and (ordered := text.cast(pl.Enum(levels), strict=False)).count() == text.count():
        return ordered
    return text.cast(pl.Categorical)
