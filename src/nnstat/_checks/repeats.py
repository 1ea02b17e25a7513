"""Which rows are equal, and whether separate cases could be so by chance."""

import functools
import math

import numpy as np

from nnstat._kernels.table.columns import read_only
from nnstat._kernels.table.screens import add_keys, are_near, find_equal
from nnstat._table.fingerprint import condensed
from nnstat._table.parsed import Parsed

_MARGIN = 10
"""Chance explains repeats unless they are this many times more than it predicts."""
_MOST_COLUMNS = 64
"""The columns by which chance is judged."""
_FEWEST_PAIRS = 10
_FEWEST_TIES = 5
_SAMPLE = 1000
_SURE_PAIRS = 25
"""A sample that is expected to hold this many equal pairs lacks them once in 10¹⁰ times."""


def blocks_of(parsed: Parsed, targets: np.ndarray) -> list[np.ndarray]:
    return [block for block in (condensed(parsed.numbers), parsed.codes, targets) if block.size]


def keys_of(blocks: list[np.ndarray]) -> np.ndarray:
    """The sum of each row's 32-bit words times random factors, modulo 2⁶⁴."""
    keys, used = np.zeros(len(blocks[0]), np.uint64), 0
    for words in map(_words, blocks):
        add_keys(words, _factors(used + words.shape[1])[used:], keys)
        used += words.shape[1]
    return keys


def first_equal(blocks: list[np.ndarray], present: np.ndarray) -> tuple[np.ndarray, int]:
    """Where among the `present` rows each first occurs, and how many equal another."""
    firsts = np.empty(len(present), np.int64)
    return firsts, find_equal(keys_of(blocks)[present], firsts)


def may_repeat(blocks: list[np.ndarray], present: np.ndarray, share: float) -> bool:
    """False if a random sample shows that at most this share of the rows equal another."""
    size = math.ceil(math.sqrt(2 * _SURE_PAIRS * len(present) / share))
    if 4 * size > len(present):
        return True
    rows = np.random.default_rng(0).choice(present, size, replace=False, shuffle=False)
    return first_equal([block.take(rows, axis=0) for block in blocks], np.arange(size))[1] > 0


def repeat_by_chance(
    blocks: list[np.ndarray], rows: np.ndarray, counts: np.ndarray, n_targets: int
) -> bool:
    """Whether separate cases could give these different `rows`, each `counts` times."""
    # How many others a row equals. A mean would be ruled by one common row.
    repeated = counts[counts > 1]
    needed = max(repeated.sum() / counts.sum(), np.median(counts) - 1) / (_MARGIN * counts.sum())
    firsts = first_equal(blocks[:-1], rows)[0] if blocks[1:] else np.zeros(len(rows), np.int64)
    needed /= _chance_of_equal_targets(firsts, blocks[-1][rows, 0].astype(float))
    # Rows that differ in their targets alone show directly how often inputs are equal.
    pairs = _pairs(np.bincount(firsts))
    if pairs >= _FEWEST_PAIRS and pairs / _pairs(np.array([len(rows)])) > needed:
        return True
    distinct = np.concatenate([block.take(rows, axis=0) for block in blocks], axis=1, dtype=float)
    n_inputs, words = distinct.shape[1] - n_targets, _words(distinct)
    inputs = np.arange(n_inputs)
    if n_inputs > _MOST_COLUMNS:
        inputs = np.linspace(0, n_inputs - 1, _MOST_COLUMNS).astype(int)
    # Chance that makes rows equal also makes them equal in all but one coarse column, and copying
    # does not.
    coarse = inputs[(distinct[1:] == distinct[:-1]).any(axis=0)[inputs]]
    if n_inputs > 1 and are_near(words, _factors(words.shape[1]), coarse, len(repeated) // 2):
        return True
    free = inputs[_are_free(distinct[:_SAMPLE, inputs])]
    return bool(_chance_of_equal_inputs(distinct, free) > needed)


def _are_free(columns: np.ndarray) -> np.ndarray:
    """Which are not fixed by another, as a level's indicator and an amount's logarithm are."""
    found = [np.unique(column, return_index=True, return_inverse=True) for column in columns.T]
    ranks, are_free = np.array([each[2] for each in found]), np.ones(len(found), bool)
    for j, (values, firsts, own) in enumerate(found):
        if are_free[j]:
            has_ties = len(own) - len(values) >= _FEWEST_TIES
            are_free &= (ranks != (ranks[:, firsts[own]] if has_ties else own)).any(axis=1)
            are_free[j] = True
    return are_free


def _chance_of_equal_inputs(distinct: np.ndarray, inputs: np.ndarray) -> float:
    """The product of each column's chance of a tie, given ties in those before it.

    Once too few pairs of rows tie in all of those, a column counts as independent of them.
    """
    groups, rows, chance = np.zeros(len(distinct), np.int64), np.arange(len(distinct)), 1.0
    pairs = _pairs(np.array([len(distinct)]))
    for j in inputs:
        tie = _chance_of_a_tie(column := distinct[:, j] + 0.0)  # −0 becomes 0.
        if (before := pairs) >= _FEWEST_PAIRS:
            groups, _ = first_equal([groups[:, None], column[:, None]], rows)
            tie = max(tie, (pairs := _pairs(np.bincount(groups))) / before)
        chance *= tie
    return chance


def _chance_of_equal_targets(firsts: np.ndarray, target: np.ndarray) -> float:
    """Between rows whose inputs equal the same `firsts`. If none differ, the inputs may fix it."""
    gaps = np.abs(target - target[firsts])
    if not len(gaps := gaps[gaps > 0]):
        return 1.0
    step = np.diff(np.unique(target)).min()
    return max(_chance_of_a_tie(target), float(step / np.median(gaps)) / 2)


def _chance_of_a_tie(column: np.ndarray) -> float:
    """Between two rows. It is no less than the column's finest step allows."""
    values, counts = np.unique(column, return_counts=True)
    chance = _pairs(counts) / _pairs(counts.sum(keepdims=True))
    if len(values := values[np.isfinite(values)]) < 2:
        return max(chance, 0.5)
    step = np.diff(values).min()
    return max(chance, float(step / (np.ptp(values) + step)))


def _pairs(sizes: np.ndarray) -> float:
    return float(sizes @ (sizes - 1.0)) / 2


def _words(block: np.ndarray) -> np.ndarray:
    return read_only(block).view(np.uint32)


@functools.lru_cache(8)
def _factors(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
