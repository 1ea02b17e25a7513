"""Columns that the user gives a role: an exposure, or a direction in which predictions must go."""

import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError, about_column, counted, row_number
from nnstat._table.columns import Column
from nnstat._table.frames import Table


class ColumnRoles(NamedTuple):
    """By position."""

    exposure: int | None = None
    directions: Mapping[int, int] = {}
    """1 where predictions must not fall as the column rises, and −1 where they must not rise."""

    @classmethod
    def declared(cls, table: Table, exposure: Any, monotonic_cst: Any) -> "ColumnRoles":
        """From the parameters of these names."""
        at = None if exposure is None else table.position_of(exposure, "exposure (--exposure)")
        pairs = []
        if hasattr(monotonic_cst, "items"):
            pairs = [(table.position_of(k, "monotonic_cst"), v) for k, v in monotonic_cst.items()]
        elif monotonic_cst is not None:
            pairs = list(enumerate(monotonic_cst))
            if len(pairs) != table.n_columns:
                raise InputError(
                    f"monotonic_cst has {counted(len(pairs), 'value')}, but X has "
                    f"{counted(table.n_columns, 'column')}. Pass one for each, or a dict by name.",
                    kind="wrong_shape",
                )
        for j, value in pairs:
            if not (isinstance(value, numbers.Real) and value in (-1, 0, 1)):
                what = f"has {value!r} in monotonic_cst. Pass 1 to rise, -1 to fall, or 0."
                raise InputError(about_column(table.name_of(j), what), kind="bad_constraint")
        directions = {j: int(value) for j, value in pairs if value}
        if at is not None and at in directions:
            what = "is the exposure, which multiplies the mean. Leave it out of monotonic_cst."
            raise InputError(about_column(table.name_of(at), what), kind="bad_constraint")
        return cls(at, directions)

    @property
    def positions(self) -> set[int]:
        return {*self.directions} | ({self.exposure} if self.exposure is not None else set())

    def given_to(self, column: Column, position: int) -> Column:
        """A constrained date loses its seasons, in which predictions would go both ways."""
        if position == self.exposure:
            return Column(column.name, "number", is_exposure=True)
        if position not in self.directions:
            return column
        if column.kind not in ("number", "boolean", "date", "empty"):
            kind = "a category" if column.kind == "category" else "text"
            what = (
                f"is {kind}, so predictions cannot be monotone in it. Convert it to numbers in its "
                "order, or leave it out of monotonic_cst (--increasing, --decreasing)."
            )
            raise InputError(about_column(column.name, what), kind="bad_constraint")
        return replace(column, direction=self.directions[position], cycles=())


NO_ROLES = ColumnRoles()


def read_exposures(table: Table, position: int, weights: np.ndarray) -> np.ndarray:
    column = Column(table.name_of(position), "number")
    values = checked_exposures(column.numbers(table.series(position))[0], column.name)
    if not values @ weights:
        raise _bad_exposure(
            column.name, "zero", np.flatnonzero(weights), " and all others. Check it."
        )
    return values


def checked_exposures(values: np.ndarray, name: str) -> np.ndarray:
    if len(faults := np.flatnonzero(~((values >= 0) & (values < np.inf)))):
        value = values[faults[0]]
        fault = "missing" if np.isnan(value) else "negative" if value < 0 else "infinite"
        raise _bad_exposure(name, fault, faults, ". Give every row an exposure of 0 or more.")
    return values


def exposed_weights(
    exposures: np.ndarray, y: np.ndarray, weights: np.ndarray, name: str
) -> np.ndarray:
    """A row without exposure has a mean of 0. It tells nothing, and gets no weight."""
    if len(faults := np.flatnonzero((exposures == 0) & y.any(axis=1) & (weights > 0))):
        remedy = ", where the target is not. Correct one of them, or leave such rows out."
        raise _bad_exposure(name, "zero", faults, remedy)
    return weights * (exposures > 0)


def _bad_exposure(name: str, fault: str, rows: np.ndarray, rest: str) -> InputError:
    what = f"is the exposure, and is {fault} in row " + row_number(rows[0] + 1, "d") + rest
    return InputError(about_column(name, what), kind="bad_exposure", count=len(rows))
