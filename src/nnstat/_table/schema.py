"""Deciding what each column of a training table is."""

import functools
from collections.abc import Callable, Container
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError, about_column, listing, warn
from nnstat._table.columns import COUNTS_ROWS, DAYS_IN, Column, Numbered, why_identifier
from nnstat._table.date_text import find_dates, order_shown
from nnstat._table.forks import require_polars_threads
from nnstat._table.frames import Table, as_labels
from nnstat._table.roles import ColumnRoles
from nnstat._table.spellings import find_variants
from nnstat._table.text import learn_text_basis
from nnstat._table.zones import FROM_OFFSETS, days_of, zone_of, zone_with

MAX_LEVELS = 1_000_000
_KEEP = "Name it in categorical_features (--categorical) to keep it."
_LEARN = (
    "To learn from its words, name it in the ensemble's text_features (--text). To keep its values "
    "as levels, name it in categorical_features (--categorical)."
)


def describe_columns(
    table: Table, weights: np.ndarray, categorical: Any, text: Any, roles: ColumnRoles
) -> tuple[Column, ...] | Numbered:
    """`categorical` and `text` are the estimators' `categorical_features` and `text_features`."""
    declared = declared_positions(categorical, table, "categorical_features")
    worded = declared_positions(text, table, "text_features")
    if both := declared & worded:
        what = "is in both text_features (--text) and categorical_features (--categorical)."
        raise InputError(about_column(table.text(min(both)).name, what + " Choose one."))
    if table.is_numeric and not (declared or worded or roles.positions):
        return Numbered(table.n_columns)
    require_polars_threads()
    present = weights > 0

    @functools.cache
    def order_elsewhere() -> bool | None:
        columns = map(table.series, range(table.n_columns))
        return order_shown([as_labels(cells) for cells in columns if cells.dtype == pl.String])

    @functools.cache
    def has_others() -> bool:
        return has_usable_column(table, declared | worded, present)

    def described(j: int) -> Column:
        if j in worded:
            return _describe_text(table.text(j), weights)
        if table.is_numeric and j not in declared:
            return Column(f"x{j}", "number")
        whole = table.series(j, as_levels=j in declared)
        series, name = whole.filter(present), whole.name
        if not series.count():
            return Column(name, "empty", False, "no values")
        if j in declared or series.dtype == pl.String:
            order = table.declared_order(j) if series.dtype == pl.String else None
            may_be_dates = j not in declared and order is None
            if may_be_dates and (dates := _describe_text_dates(whole, present, order_elsewhere)):
                return dates
            column = _describe_labels(as_labels(series), weights[present], j in declared)
            levels, ordered = set(column.levels) - {None}, dict.fromkeys(order or ())
            return replace(column, order=tuple(level for level in ordered if level in levels))
        if series.dtype.is_temporal():
            offsets = table.offsets(j) if zone_of(series) == FROM_OFFSETS else None
            return _describe_moments(series, None if offsets is None else offsets[present])
        reason = why_identifier(series) if table.names is not None and table.n_columns > 1 else ""
        if reason and j not in roles.positions and (reason != COUNTS_ROWS or has_others()):
            advice = "To use it, make it a float (--dtypes COL=number)."
            warn(about_column(name, f"is left out: it {reason}. {advice}"), kind="identifier")
            return Column(name, "identifier", False, reason)
        return Column(name, "boolean" if series.dtype == pl.Boolean else "number")

    return tuple(roles.given_to(described(j), j) for j in range(table.n_columns))


def has_usable_column(table: Table, declared: Container[int], present: np.ndarray) -> bool:
    """If there is none, a column that counts the rows is all there is to learn from."""
    columns = (table.series(j).filter(present) for j in range(table.n_columns))
    return any(_can_be_used(series, j in declared) for j, series in enumerate(columns))


def _can_be_used(series: pl.Series, declared: bool) -> bool:
    """Whether a column varies, and is neither an identifier nor free text. It warns of nothing."""
    if series.dtype != pl.String or declared:
        return series.n_unique() > 1 and (declared or not why_identifier(series))
    labels = as_labels(series)
    present = labels.drop_nulls()
    has_levels = not _is_crowded(present.n_unique(), len(present))
    return labels.n_unique() > 1 and (has_levels or find_dates(labels, lambda: None) is not None)


def _describe_text(cells: pl.Series, weights: np.ndarray) -> Column:
    """Texts that recur are levels too, since a few numbers cannot tell them all apart."""
    if cells.dtype != pl.String and cells.count():
        what = (
            f"holds {cells.dtype} values, and no text. Leave it out of text_features (--text), or "
            "convert it to text."
        )
        raise InputError(about_column(cells.name, what), kind="wrong_type")
    column = Column(cells.name, "text", basis=learn_text_basis(cells, weights))
    labels = as_labels(cells).filter(weights > 0)
    distinct = _distinct(labels)
    if not 1 < len(distinct) <= MAX_LEVELS or _is_crowded(len(distinct), labels.count()):
        return column
    category = _category(labels, weights[weights > 0], _levels(distinct, labels))
    return replace(column, levels=category.levels, shares=category.shares)


def _describe_text_dates(
    series: pl.Series, present: np.ndarray, order_elsewhere: Callable[[], bool | None]
) -> Column | None:
    """None unless the rows that are `present` hold dates."""
    text = series if present.all() else series.clone().set(pl.Series(~present), None)
    if (found := find_dates(text, order_elsewhere)) is None:
        return None
    found.tell()
    column = _describe_moments(found.moments, found.offsets)
    return replace(column, is_text=True, day_first=found.day_first)


def _describe_moments(moments: pl.Series, offsets: np.ndarray | None) -> Column:
    """Its cycles are the periods that it runs through, at a finer step than the period itself."""
    days = np.unique(days_of(moments.drop_nulls()))
    span, step = np.ptp(days), np.diff(days).min(initial=np.inf)
    cycles = tuple(name for name, length in DAYS_IN.items() if step <= length / 2 < span / 1.9)
    zone = zone_of(moments) if offsets is None else zone_with(days_of(moments), offsets)
    return Column(moments.name, "date", cycles=cycles, zone=zone)


def _is_crowded(n_distinct: int, n_rows: int) -> bool:
    return n_distinct > max(20, n_rows / 2) or n_distinct == n_rows >= 10


def _describe_labels(labels: pl.Series, weights: np.ndarray, declared: bool) -> Column:
    name, n_present = labels.name, labels.count()
    distinct = _distinct(labels)
    if distinct.is_empty():
        return Column(name, "empty", False, "no values")
    hint = "" if declared else _hint_if_numbers(distinct)
    if _is_crowded(len(distinct), n_present) and not declared:
        wordy = distinct.str.contains(" ", literal=True).sum() > len(distinct) / 2
        kind, guess = ("text", "free text") if wordy else ("identifier", "an identifier")
        reason = f"looks like {guess}, with {len(distinct):,} values in {n_present:,} rows"
        what = f"is left out: it {reason}. {hint or (_LEARN if wordy else _KEEP)}"
        warn(about_column(name, what), kind="free_text" if wordy else kind)
        return Column(name, kind, False, reason)
    if hint:
        what = f"is text, so it is used as categories. {hint}"
        warn(about_column(name, what), kind="numbers_as_text")
    if len(distinct) > MAX_LEVELS:
        what = (
            f"has {len(distinct):,} levels, and the limit is {MAX_LEVELS:,}. Group the rare ones, "
            "or leave the column out (--drop)."
        )
        raise InputError(about_column(name, what), kind="too_many_levels")
    column = _category(labels, weights, _levels(distinct, labels))
    shares = zip(distinct, column.shares, strict=False)
    if declared or not (variants := find_variants(name, dict(shares))):
        return column
    kept = tuple(level for level in column.levels if level not in variants)
    return replace(_category(labels, weights, kept), variants=tuple(variants))


def _distinct(labels: pl.Series) -> pl.Series:
    return labels.unique().drop_nulls().sort()


def _levels(distinct: pl.Series, labels: pl.Series) -> tuple[str | None, ...]:
    """Missing values are the last level."""
    return (*distinct, None) if labels.has_nulls() else tuple(distinct)


def _category(labels: pl.Series, weights: np.ndarray, levels: tuple[str | None, ...]) -> Column:
    if len(levels) == 1:
        return Column(labels.name, "category", False, "constant")
    column = Column(labels.name, "category", levels=levels, shares=(0.0,) * len(levels))
    shares = np.bincount(column.codes(labels), weights, len(levels)) / weights.sum()
    return replace(column, shares=tuple(shares.tolist()))


def _hint_if_numbers(distinct: pl.Series) -> str:
    """Advice for text that is mostly numbers. Codes with leading zeros do not count."""
    is_number = distinct.cast(pl.Float64, strict=False).is_not_null()
    if len(distinct) <= 20 or is_number.sum() < 0.8 * len(distinct):
        return ""
    if distinct.str.contains(r"^0\d").any():
        return ""
    words = distinct.filter(~is_number)
    but = f" but for {listing(words, 3)}" if len(words) else ""
    return f"It holds numbers{but}: convert it to use them as numbers. {_KEEP}"


def declared_positions(given: Any, table: Table, parameter: str) -> set[int]:
    """Their positions, from names, positions or a mask."""
    if given is None:
        return set()
    items: list[Any] = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if len(items) == table.n_columns and all(isinstance(i, bool | np.bool_) for i in items):
        return {j for j, chosen in enumerate(items) if chosen}
    return {table.position_of(item, parameter) for item in items}
