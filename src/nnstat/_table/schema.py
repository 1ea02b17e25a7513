"""A table's columns as a whole: describing them in training, and finding them again later."""

import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nnstat._errors import InputError, listing, suggestion
from nnstat._table.columns import Column, Numbered, describe
from nnstat._table.frames import Table


def describe_columns(
    table: Table, weights: np.ndarray, categorical: Any
) -> tuple[Column, ...] | Numbered:
    """`categorical` is the estimators' `categorical_features`."""
    declared = _declared(categorical, table)
    if table.is_numeric and not declared:
        return Numbered(table.n_columns)
    present = weights > 0
    return tuple(
        Column(f"x{j}", "number")
        if table.is_numeric and j not in declared
        else describe(
            table.series(j).filter(present),
            weights[present],
            declared=j in declared,
            alone=table.n_columns == 1 or table.names is None,
        )
        for j in range(table.n_columns)
    )


def locate_columns(
    table: Table, columns: Sequence[Column], by_name: bool, owner: str
) -> Sequence[int | None]:
    """Where each training column is in `table`. Only one that is unused may be absent."""
    if table.names is None or not by_name:
        if table.n_columns != len(columns):
            raise InputError(
                f"X has {table.n_columns} features, but {owner} is expecting "
                f"{len(columns)} features as input. Without names in both, columns go "
                "by position: pass those of the training table, in its order.",
                kind="column_count",
            )
        return range(table.n_columns)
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
    items: list[Any] = [given] if isinstance(given, str | numbers.Integral) else list(given)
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
