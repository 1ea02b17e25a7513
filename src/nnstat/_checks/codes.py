"""Codes for missing values, and other values far from the rest, in a column or a target."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nnstat._errors import Notice, counted, listing, row_number
from nnstat._table.encoding import Encoding
from nnstat._table.extremes import Extremes, find_extremes, is_code
from nnstat._table.scaling import summarize_columns

_FEWEST_ROWS = 10
_MOST_TOLD = 3
"""Further columns share one message."""
_AS_MISSING = "make it a missing value (NaN, or --missing)"


def odd_targets(
    targets: np.ndarray, names: Sequence[str], weights: np.ndarray, subject: str = "The target"
) -> Iterator[Notice]:
    if len(weights) < _FEWEST_ROWS:
        return
    targets = targets.astype(float, copy=False)
    low, high = summarize_columns(targets, weights)[:2]
    for j, extremes in find_extremes(targets, weights, low, high).items():
        name = names[j]
        remedy = "It is used as it stands. If it is no true value, leave such rows out."
        told = _described(extremes, targets[:, j], weights)
        yield Notice.of(f"{subject} {name!r} " + told + remedy, column=name)


def odd_columns(encoding: Encoding, numbers: Any, weights: np.ndarray) -> Iterator[Notice]:
    if len(weights) < _FEWEST_ROWS or not isinstance(numbers, np.ndarray):
        return
    scaling = encoding.scaling
    found = list(
        find_extremes(numbers, weights, *scaling.whole_range, encoding.text_numbers).items()
    )
    for j, extremes in found[:_MOST_TOLD]:
        name = encoding.number_names[j]
        remedy = f"It is used as a number. If it is no true value, {_AS_MISSING}."
        if scaling.has_limits(j) and extremes.absurd == extremes.values:
            remedy = f"It is read as the column's mean. Correct it, or {_AS_MISSING}."
        is_date = any(c.name == name and c.kind == "date" for c in encoding.columns)
        told = _described(extremes, numbers[:, j], weights, is_date)
        yield Notice.of(f"Column {name!r} " + told + remedy, column=name)
    if rest := found[_MOST_TOLD:]:
        names = [encoding.number_names[j] for j, _ in rest]
        values = sorted({value for _, extremes in rest for value in extremes.values})
        yield Notice.of(
            f"Values far from the rest are also in {listing(names)}: {listing(values, 4)}. If one "
            f"is no true value, {_AS_MISSING}.",
            kind=_kind(values),
            column=None if names[1:] else names[0],
        )


def _described(
    extremes: Extremes, column: np.ndarray, weights: np.ndarray, is_date: bool = False
) -> Notice:
    def spelt(value: float, digits: int) -> str:
        return str(np.datetime64(int(value), "D")) if is_date else f"{value:.{digits}g}"

    places = np.flatnonzero(np.isin(column, extremes.values) & (weights > 0))
    values, kind = " or ".join(spelt(v, 10) for v in extremes.values), _kind(extremes.values)
    guess = "a code for a missing value" if kind == "missing_code" else "a slip"
    return Notice.of(
        f"has {values} in {counted(len(places), 'row')}, first in row "
        + row_number(places[0] + 1)
        + f", and otherwise runs from {spelt(extremes.low, 6)} to {spelt(extremes.high, 6)}. That "
        f"looks like {guess}. ",
        kind=kind,
        count=len(places),
    )


def _kind(values: list[float]) -> str:
    return "missing_code" if any(map(is_code, values)) else "extreme_value"
