"""A table's columns as a whole: describing them in training, and finding them again later."""

import functools
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError, listing, suggestion, warn
from nnstat._table.columns import (
    COUNTS_ROWS,
    Column,
    Numbered,
    as_text_dates,
    can_be_used,
    describe,
    left_out_identifier,
    why_identifier,
)
from nnstat._table.date_text import order_shown
from nnstat._table.forks import require_polars_threads
from nnstat._table.frames import Table, as_labels


def describe_columns(
    table: Table, weights: np.ndarray, categorical: Any
) -> tuple[Column, ...] | Numbered:
    """`categorical` is the estimators' `categorical_features`."""
    declared = _declared(categorical, table)
    if table.is_numeric and not declared:
        return Numbered(table.n_columns)
    require_polars_threads()
    present = weights > 0

    @functools.cache
    def order_elsewhere() -> bool | None:
        columns = map(table.series, range(table.n_columns))
        return order_shown([as_labels(cells) for cells in columns if cells.dtype == pl.String])

    @functools.cache
    def has_others() -> bool:
        return has_usable_column(table, declared, present)

    def described(j: int) -> Column:
        if table.is_numeric and j not in declared:
            return Column(f"x{j}", "number")
        whole = table.series(j, as_levels=j in declared)
        series = whole.filter(present)
        order = table.declared_order(j) if series.dtype == pl.String else None
        column = None
        if j not in declared and order is None:
            column = as_text_dates(whole, present, order_elsewhere)
        if j not in declared and table.names is not None and table.n_columns > 1:
            reason = why_identifier(series)
            if reason and (reason != COUNTS_ROWS or has_others()):
                column = left_out_identifier(series.name, reason)
        return column or describe(series, weights[present], declared=j in declared, order=order)

    return tuple(map(described, range(table.n_columns)))


def has_usable_column(table: Table, declared: Container[int], present: np.ndarray) -> bool:
    """If there is none, a column that counts the rows is all there is to learn from."""
    columns = (table.series(j).filter(present) for j in range(table.n_columns))
    return any(can_be_used(series, j in declared) for j, series in enumerate(columns))


def locate_labels(table: Table, labels: tuple[str, ...], quiet: bool) -> Sequence[int] | None:
    """Where each training label is, when one table or both has whole numbers for names.

    None unless the table has them all, and its columns then go by position.
    """
    own = table.labels
    if own == labels or not own:
        return None
    found = {label: position for position, label in enumerate(own)}
    if all(label in found for label in labels):
        return [found[label] for label in labels]
    moved = [label for at, label in enumerate(labels) if found.get(label, at) != at]
    are_places = tuple(map(str, range(len(labels)))) in (own, labels)
    if moved and len(own) == len(labels) and not (quiet or are_places):
        warn(
            f"The columns are named {listing(own)}, but were {listing(labels)} in training. They "
            "were matched by position. Give them the training names, or pass an array.",
            kind="matched_by_position",
            column=moved[0],
        )
    return None


def locate_columns(
    table: Table, columns: Sequence[Column], by_name: bool, owner: str
) -> Sequence[int | None]:
    """Where each training column is in `table`. Only one that is unused may be absent."""
    if table.names is None or not by_name:
        if (width := table.n_columns) != len(columns):
            raise InputError(
                f"X has {table.n_columns} features, but {owner} is expecting "
                f"{len(columns)} features as input. Without names in both, columns go "
                "by position: pass those of the training table, in its order.",
                kind="column_count",
            )
        return range(width)
    positions = table.positions([column.name for column in columns])
    pairs = zip(columns, positions, strict=True)
    if lacking := [column.name for column, at in pairs if column.used and at is None]:
        spare = [name for j, name in enumerate(table.names) if j not in positions]
        advice = f" It also has {listing(spare)}: is one of them misnamed?" if spare else ""
        raise InputError(
            f"The table is missing {listing(lacking)}, which the model needs. Add the "
            f"column{'s' if len(lacking) > 1 else ''}, with missing values where the true ones "
            f"are unknown.{advice}",
            kind="missing_column",
            column=None if lacking[1:] else lacking[0],
        )
    return positions


def _declared(given: Any, table: Table) -> set[int]:
    """Their positions, from names, positions or a mask."""
    if given is None:
        return set()
    items: list[Any] = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if len(items) == table.n_columns and all(isinstance(i, bool | np.bool_) for i in items):
        return {j for j, chosen in enumerate(items) if chosen}
    names = table.names or tuple(f"x{j}" for j in range(table.n_columns))
    declared = set()
    for item in items:
        if isinstance(item, str):
            (position,) = replace(table, names=names).positions([item])
            advice = suggestion(item, names)
        else:
            whole = isinstance(item, int | np.integer) and not isinstance(item, bool)
            position = item % len(names) if whole and -len(names) <= item < len(names) else None
            advice = f"Positions run from 0 to {len(names) - 1}."
        if position is None:
            cause = f"categorical_features has {item!r}, no column of X. {advice}"
            raise InputError(cause, kind="unknown_column", column=str(item))
        declared.add(position)
    return declared
