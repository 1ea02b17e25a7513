"""Which sets of variables to try, and how their predictions combine into Shapley values."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

_ALWAYS_EXACT = 2**12
"""Predictions for each row: all sets of variables, times the background's rows."""
_FEW_VARIABLES, _EXACT_IF_FEW = 8, 2**15


class Coalitions(NamedTuple):
    """Sets of variables that take the row's own values, while the others take `origin`'s."""

    origin: int
    """A row of the background."""
    members: Callable[[np.ndarray], np.ndarray]
    """For some of the sets, by number, a boolean array of shape (sets, variables)."""
    combination: Any
    """(sets, variables): what each set's prediction adds to each variable's value."""


def is_exact(n_variables: int, n_origins: int) -> bool:
    cost = 2**n_variables * n_origins
    return cost <= (_EXACT_IF_FEW if n_variables <= _FEW_VARIABLES else _ALWAYS_EXACT)


def coalitions(n_variables: int, n_origins: int, sampled: int = 1024) -> Iterator[Coalitions]:
    """One for each row of the background. They depend on nothing else, and so on no batch.

    They number about `sampled` in all, but each row has at least one order and its reverse.
    """
    if is_exact(n_variables, n_origins):
        every = _every_set(n_variables)
        return (every._replace(origin=origin) for origin in range(n_origins))
    generator, pairs = np.random.default_rng(0), max(1, sampled // (2 * n_variables * n_origins))
    return (_chains(origin, n_variables, pairs, generator) for origin in range(n_origins))


def _every_set(count: int) -> Coalitions:
    """A variable's value is Σ (s − 1)!(p − s)!/p! · (f(S) − f(S without it)), over S of size s."""
    inside = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    sizes = inside.sum(axis=1, keepdims=True)
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)] + [0])
    return Coalitions(0, inside.__getitem__, np.where(inside, weights[sizes - 1], -weights[sizes]))


def _chains(origin: int, count: int, pairs: int, generator: np.random.Generator) -> Coalitions:
    """Variables join in a random order and in its reverse, which is exact up to pairwise terms."""
    forward = generator.permuted(np.tile(np.arange(count), (pairs, 1)), axis=1)
    turns = np.vstack([forward, count - 1 - forward])
    before = (np.arange(len(turns))[:, None] * (count + 1) + turns).ravel()
    variables = np.tile(np.arange(count), 2 * len(turns))
    signs = np.repeat([-1.0, 1.0], len(before)) / len(turns)
    combination = scipy.sparse.csr_array((signs, (np.concatenate([before, before + 1]), variables)))

    def members(sets: np.ndarray) -> np.ndarray:
        chain, joined = np.divmod(sets, count + 1)
        return turns[chain] < joined[:, None]

    return Coalitions(origin, members, combination)
