"""A column that is the target under another name, or in other units."""

from collections.abc import Iterator

import numpy as np

from nnstat._checks.rows import FEWEST_ROWS, CheckedRows
from nnstat._errors import Notice, listing
from nnstat._kernels.table.columns import read_only
from nnstat._kernels.table.screens import EXCEPTIONS, mark_followers

_MOST_ROWS = 5000
_FEWEST_AMOUNTS = 10
"""With fewer different values, a column that rises with the target may just be a good one."""


def leaks(rows: CheckedRows) -> Iterator[Notice]:
    """With a single column there is nothing else to learn from, and the fit is of a curve."""
    kept = rows.weights.nonzero()[0]
    if len(rows.encoding.columns) < 2 or len(kept) < FEWEST_ROWS:
        return
    kept = kept[:: (len(kept) - 1) // _MOST_ROWS + 1].copy()
    for at, title in enumerate(rows.target_names):
        if names := list(_restating(rows, rows.targets[:, at], kept)):
            subject = "Columns {} are each" if names[1:] else "Column {} is"
            yield Notice.of(
                f"{subject.format(listing(names))} the target {title!r} itself, or it in other "
                "units. Scores will be near perfect and will not hold in use. Leave out (--drop) "
                "whatever is derived from the target.",
                kind="target_leak",
                column=None if names[1:] else names[0],
            )


def _restating(rows: CheckedRows, target: np.ndarray, kept: np.ndarray) -> Iterator[str]:
    """A column is looked into only if it keeps the rule, or nearly, in a few of the `kept` rows."""
    encoding, target = rows.encoding, target.astype(float)
    for block, are_levels in (rows.parsed.numbers, False), (rows.parsed.codes, True):
        if not (isinstance(block, np.ndarray) and block.size):
            continue
        is_ordered, marks = not (rows.classifies or are_levels), np.zeros(block.shape[1], bool)
        mark_followers(read_only(block), target, kept, is_ordered, marks)
        for j in marks.nonzero()[0].tolist():
            if _restates(block[kept, j], target[kept], is_ordered):
                yield encoding.categories[j].name if are_levels else encoding.number_names[j]


def _restates(values: np.ndarray, target: np.ndarray, is_ordered: bool) -> bool:
    """Whether the two match one to one, or as amounts stand in the same or the opposite order.

    The order survives any change of units, a logarithm, and rounding.
    """
    known = values == values
    if (count := np.count_nonzero(known)) < max(FEWEST_ROWS, len(values) / 2):
        return False
    values, target, allowed = values[known], target[known], EXCEPTIONS * int(count)
    own, ranks = (np.unique(each).searchsorted(each) for each in (values, target))
    n_values, n_targets = own.max() + 1, ranks.max() + 1
    if is_ordered and min(n_values, n_targets) >= _FEWEST_AMOUNTS:
        # Where values are tied, few neighbours can be out of order, so fewer may be.
        allowed = EXCEPTIONS * min(n_values, n_targets)
        return any(
            np.count_nonzero(np.diff(signed[np.lexsort((signed, ranks))]) < 0) <= allowed
            for signed in (own, -own)
        )
    if not 2 <= n_targets <= min(n_values, count / 4) or n_values > n_targets + allowed:
        return False
    pairs = np.bincount(own * n_targets + ranks, minlength=n_values * n_targets)
    pairs = pairs.reshape(n_values, n_targets)
    # Measured against the rows outside the commonest class, so that a rare class is not lost.
    others = count - pairs.sum(axis=0).max()
    wrong = count - min(pairs.max(axis=0).sum(), pairs.max(axis=1).sum())
    return bool(others >= 5 and wrong <= EXCEPTIONS * others)
