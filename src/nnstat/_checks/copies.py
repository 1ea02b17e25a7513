"""Rows that equal others in every column and the target, more often than chance explains."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nnstat._checks.rows import FEWEST_ROWS, CheckedRows
from nnstat._errors import Notice, counted, row_number
from nnstat._kernels.table.columns import read_only
from nnstat._kernels.table.screens import add_keys, are_near, find_equal
from nnstat._table.fingerprint import condensed
from nnstat._table.parsed import Parsed

_LEAST_SHARE = 0.1
_MOST_COLUMNS = 64
"""The columns by which chance is judged."""


class Copies(NamedTuple):
    originals: np.ndarray
    """For each row, the first row that it equals, which may be itself."""

    def findings(self, groups: np.ndarray | None) -> Iterator[Notice]:
        """None if the user's groups already keep the copies together."""
        originals = self.originals
        if groups is not None and (groups == groups[originals]).all():
            return
        later = np.flatnonzero(originals != np.arange(len(originals)))
        yield Notice.of(
            f"{len(later):,} of the {counted(len(originals), 'row')} repeat an earlier row in "
            "every column and the target, more than chance explains; the first is row "
            + row_number(later[0] + 1)
            + ". Copies count as new evidence, and flatter any score or interval whose folds part "
            "them. Remove them, unless they are separate cases.",
            kind="copied_rows",
            count=len(later),
        )


def row_keys(parsed: Parsed, targets: np.ndarray) -> np.ndarray:
    """A hash of each row with its targets."""
    return _keys(_blocks(parsed, targets))


def find_copies(rows: CheckedRows) -> Copies | None:
    blocks, present = _blocks(rows.parsed, rows.targets), rows.weights.nonzero()[0]
    firsts = np.empty(len(present), np.int64)
    n_shared = find_equal(_keys(blocks)[present], firsts)
    if (share := n_shared / len(present)) <= _LEAST_SHARE:
        return None
    counts = np.bincount(firsts)
    if len(first := present[counts.nonzero()[0]]) < FEWEST_ROWS:
        return None
    distinct = np.concatenate([block.take(first, axis=0) for block in blocks], axis=1, dtype=float)
    n_inputs, words = distinct.shape[1] - rows.targets.shape[1], _words(distinct)
    inputs = np.arange(n_inputs)
    if n_inputs > _MOST_COLUMNS:
        inputs = np.linspace(0, n_inputs - 1, _MOST_COLUMNS).astype(int)
    # Columns that go together tie more often than each suggests. But chance that makes rows equal
    # also makes them nearly equal, and copying does not.
    n_repeated = int(np.count_nonzero(counts > 1))
    if n_inputs > 1 and are_near(words, _factors(words.shape[1]), inputs, n_repeated // 2):
        return None
    # A target that the columns fix adds nothing to what tells rows apart.
    is_fixed = len(np.unique(_keys([distinct[:, :n_inputs]]))) > 0.9 * len(distinct)
    judged = inputs if is_fixed else [*inputs, n_inputs]
    if len(firsts) * np.prod([_chance_of_a_tie(distinct[:, j]) for j in judged]) > share / 10:
        return None
    originals = np.arange(len(rows.weights))
    originals[present] = present[firsts]
    return Copies(originals)


def _chance_of_a_tie(column: np.ndarray) -> float:
    """Between two rows. It is no less than the column's finest step allows."""
    values, counts = np.unique(column, return_counts=True)
    chance = float(counts @ (counts - 1.0)) / (len(column) * (len(column) - 1))
    if len(values := values[np.isfinite(values)]) <= 2:
        return chance**0.25  # Several such columns may be the indicators of one category.
    return max(chance, float(np.diff(values).min() / np.ptp(values)))


def _blocks(parsed: Parsed, targets: np.ndarray) -> list[np.ndarray]:
    return [block for block in (condensed(parsed.numbers), parsed.codes, targets) if block.size]


def _keys(blocks: list[np.ndarray]) -> np.ndarray:
    """The sum of each row's 32-bit words times random factors, modulo 2⁶⁴."""
    keys, used = np.zeros(len(blocks[0]), np.uint64), 0
    for words in map(_words, blocks):
        add_keys(words, _factors(used + words.shape[1])[used:], keys)
        used += words.shape[1]
    return keys


def _words(block: np.ndarray) -> np.ndarray:
    return read_only(block).view(np.uint32)


@functools.lru_cache(8)
def _factors(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
