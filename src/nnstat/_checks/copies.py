"""Rows that equal others in every column and the target, more often than chance explains."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nnstat._checks.rows import CheckedRows
from nnstat._errors import Notice, counted, row_number
from nnstat._table.fingerprint import condensed
from nnstat._table.parsed import Parsed

_LEAST_SHARE = 0.1
_FEWEST_DISTINCT = 20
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
    keys = _keys(blocks)[present]
    ordered = np.sort(keys)
    if 2 * np.count_nonzero(ordered[1:] == ordered[:-1]) <= _LEAST_SHARE * len(keys):
        return None
    _, first, which, counts = np.unique(keys, True, True, True)
    share = counts[counts > 1].sum() / len(keys)
    if share <= _LEAST_SHARE or len(first) < _FEWEST_DISTINCT:
        return None
    distinct = np.hstack([block[present[first]] for block in blocks], dtype=float)
    n_inputs = distinct.shape[1] - rows.targets.shape[1]
    inputs = np.linspace(0, n_inputs - 1, min(n_inputs, _MOST_COLUMNS)).astype(int).tolist()
    # A target that the columns fix adds nothing to what tells rows apart.
    is_fixed = len(np.unique(_keys([distinct[:, :n_inputs]]))) > 0.9 * len(distinct)
    judged = inputs if is_fixed else [*inputs, n_inputs]
    chance = np.prod([_chance_of_a_tie(distinct[:, j]) for j in judged])
    if len(keys) * chance > share / 10 or 2 * _near_share(distinct, inputs) > np.mean(counts > 1):
        return None
    originals = np.arange(len(rows.weights))
    originals[present] = present[first][which]
    return Copies(originals)


def _chance_of_a_tie(column: np.ndarray) -> float:
    """Between two rows. It is no less than the column's finest step allows."""
    values, counts = np.unique(column, return_counts=True)
    chance = float(counts @ (counts - 1.0)) / (len(column) * (len(column) - 1))
    if len(values := values[np.isfinite(values)]) <= 2:
        return chance**0.25  # Several such columns may be the indicators of one category.
    return max(chance, float(np.diff(values).min() / np.ptp(values)))


def _near_share(distinct: np.ndarray, inputs: list[int]) -> float:
    """The share of rows that equal another but for one column.

    Columns that go together tie more often than each suggests. But chance that makes rows equal
    also makes them nearly equal, and copying does not.
    """
    keys, is_near = _keys([distinct]), np.zeros(len(distinct), bool)
    factors = _factors(2 * distinct.shape[1]).reshape(-1, 2)
    for j in inputs if inputs[1:] else ():
        without = keys - _words(distinct[:, [j]]) @ factors[j]
        _, which, counts = np.unique(without, return_inverse=True, return_counts=True)
        is_near |= counts[which] > 1
    return float(is_near.mean())


def _blocks(parsed: Parsed, targets: np.ndarray) -> list[np.ndarray]:
    return [block for block in (condensed(parsed.numbers), parsed.codes, targets) if block.size]


def _keys(blocks: list[np.ndarray]) -> np.ndarray:
    """The sum of each row's 32-bit words times random factors, modulo 2⁶⁴."""
    words = [_words(block) for block in blocks]
    factors, keys = _factors(sum(w.shape[1] for w in words)), np.zeros(len(words[0]), np.uint64)
    for each in words:
        keys += np.einsum("ij,j->i", each, factors[: each.shape[1]])
        factors = factors[each.shape[1] :]
    return keys


def _words(block: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(block).view(np.uint32)


@functools.lru_cache(4)
def _factors(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
