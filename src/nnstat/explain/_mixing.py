"""Choosing rows, and making new ones from the variables of two."""

from collections.abc import Sequence

import numpy as np

from nnstat._table.background import evenly_by_weight
from nnstat._table.parsed import Parsed
from nnstat._table.variables import Variable


def sampled(weights: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` of the rows that have weight, and weights by which they stand for all."""
    rows = np.flatnonzero(weights)
    if len(rows) <= most:
        return rows, weights[rows]
    rows = np.random.default_rng(0).permutation(rows)
    rows, counts = np.unique(rows[evenly_by_weight(weights[rows], most)], return_counts=True)
    return rows, counts * min(1.0, weights.sum() / most)


def shuffled_by_weight(
    weights: np.ndarray, count: int, generator: np.random.Generator
) -> np.ndarray:
    """`count` rows, each about as often as its weight asks: for equal weights, a permutation."""
    return generator.permutation(evenly_by_weight(weights, count, generator.uniform(0.01, 0.99)))


def swapped(
    rows: Parsed, own: np.ndarray, donors: np.ndarray, variables: Sequence[Variable]
) -> Parsed:
    """The rows `own`, with `variables` as they are in the rows `donors`."""
    mixed = rows.take(own)
    for variable in variables:
        if variable.code is not None:
            mixed.codes[:, variable.code] = rows.codes[donors, variable.code]
        for at in variable.numbers:
            mixed.numbers[:, at] = rows.numbers[donors, at]
    return mixed


def differing(rows: Parsed, own: np.ndarray, donors: np.ndarray, variable: Variable) -> np.ndarray:
    """The places at which a swap of `variable` would change anything."""
    values = np.column_stack([variable.values(rows), rows.numbers[:, variable.numbers]])
    ours, theirs = values[own], values[donors]
    return np.flatnonzero(((ours != theirs) & ((ours == ours) | (theirs == theirs))).any(axis=1))
