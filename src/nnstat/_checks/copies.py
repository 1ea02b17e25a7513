"""Rows that equal others in every column and the target, more often than chance explains."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nnstat._checks.repeats import blocks_of, first_equal, keys_of, may_repeat, repeat_by_chance
from nnstat._checks.rows import FEWEST_ROWS, CheckedRows
from nnstat._errors import Notice, counted, row_number
from nnstat._table.parsed import Parsed
from nnstat._table.variables import variables_of

_LEAST_SHARE = 0.1
_FEWEST_ORIGINALS, _FEWEST_COPIES = 10, 5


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
    return keys_of(blocks_of(parsed, targets))


def find_copies(rows: CheckedRows) -> Copies | None:
    blocks, present = blocks_of(_with_text_as_codes(rows), rows.targets), rows.weights.nonzero()[0]
    if len(present) < FEWEST_ROWS or not may_repeat(blocks, present, _LEAST_SHARE):
        return None
    firsts, n_shared = first_equal(blocks, present)
    if n_shared <= _LEAST_SHARE * len(present):
        return None
    counts = np.bincount(firsts)
    first = counts.nonzero()[0]
    if not _FEWEST_ORIGINALS <= len(first) <= len(present) - _FEWEST_COPIES:
        return None
    if repeat_by_chance(blocks, present[first], counts[first], rows.targets.shape[1]):
        return None
    originals = np.arange(len(rows.weights))
    originals[present] = present[firsts]
    return Copies(originals)


def _with_text_as_codes(rows: CheckedRows) -> Parsed:
    """Texts repeat by chance as levels do, and their many numbers would make that look unlikely."""
    if not (places := rows.encoding.text_numbers):
        return rows.parsed
    numbers, codes = rows.parsed
    uncoded = (v for v in variables_of(rows.encoding) if v.column.basis and v.code is None)
    levels = [np.unique(keys_of([numbers[:, v.numbers]]), return_inverse=True)[1] for v in uncoded]
    return Parsed(np.delete(numbers, places, 1), np.column_stack([codes, *levels]).astype(np.int32))
