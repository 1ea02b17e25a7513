"""A column that is the target under another name, or in other units."""

from collections.abc import Iterator

import numpy as np

from nnstat._checks.rows import CheckedRows
from nnstat._errors import Notice, listing

_FEWEST_ROWS, _SCREENING_ROWS, _MOST_ROWS = 20, 40, 5000
_FEWEST_AMOUNTS = 10
"""With fewer different values, a column that rises with the target may just be a good one."""
_EXCEPTIONS = 0.01
"""The share of rows that may break the rule."""


def leaks(rows: CheckedRows) -> Iterator[Notice]:
    """With a single column there is nothing else to learn from, and the fit is of a curve."""
    encoding = rows.encoding
    if len(encoding.columns) < 2 or len(screened := rows.sample(_SCREENING_ROWS)) < _FEWEST_ROWS:
        return
    blocks = [(rows.parsed.numbers, False)] * rows.is_dense + [(rows.parsed.codes, True)]
    for target, title in zip(rows.targets.T, rows.target_names, strict=True):
        names = []
        for block, are_levels in blocks:
            if not block.size:
                continue
            is_ordered = not (rows.classifies or are_levels)
            for j in _suspects(block, target, screened, is_ordered):
                kept = rows.sample(_MOST_ROWS)
                if _restates(block[kept, j], target[kept], is_ordered):
                    names.append(
                        encoding.categories[j].name if are_levels else encoding.number_names[j]
                    )
        if names:
            subject = "Columns {} are each" if names[1:] else "Column {} is"
            yield Notice.of(
                f"{subject.format(listing(names))} the target {title!r} itself, or it in other "
                "units. Scores will be near perfect and will not hold in use. Leave out (--drop) "
                "whatever is derived from the target.",
                kind="target_leak",
                column=None if names[1:] else names[0],
            )


def _suspects(
    block: np.ndarray, target: np.ndarray, rows: np.ndarray, is_ordered: bool
) -> list[int]:
    """The columns that keep the rule, or nearly, in a few rows put in the target's order."""
    rows = np.concatenate([rows, (target.argmin(), target.argmax())])  # so that it varies
    rows = rows[target[rows].argsort()]
    values, target = block.take(rows, axis=0), target[rows]
    later, earlier, steps = values[1:], values[:-1], (target[1:] != target[:-1]).astype(float)
    if is_ordered:
        up, down = steps @ (later > earlier), steps @ (later < earlier)
        kept = (8 * np.minimum(up, down) <= np.maximum(up, down)) & (up + down > 0)
    else:
        # A missing value is no change within a class, and may hide one between two.
        within = (1 - steps) @ ((later > earlier) | (later < earlier))
        kept = (within <= 2) & (2 * (steps @ (later != earlier)) > steps.sum())
    return kept.nonzero()[0].tolist()


def _restates(values: np.ndarray, target: np.ndarray, is_ordered: bool) -> bool:
    """Whether the two match one to one, or as amounts stand in the same or the opposite order.

    The order survives any change of units, a logarithm, and rounding.
    """
    known = values == values
    if (count := np.count_nonzero(known)) < max(_FEWEST_ROWS, len(values) / 2):
        return False
    values, target, allowed = values[known], target[known], _EXCEPTIONS * int(count)
    n_values, n_targets = len(np.unique(values)), len(np.unique(target))
    if is_ordered and min(n_values, n_targets) >= _FEWEST_AMOUNTS:
        own, ranks = (np.unique(each, return_inverse=True)[1] for each in (values, target))
        # Where values are tied, few neighbours can be out of order, so fewer may be.
        allowed = _EXCEPTIONS * min(n_values, n_targets)
        return any(
            np.count_nonzero(np.diff(signed[np.lexsort((signed, ranks))]) < 0) <= allowed
            for signed in (own, -own)
        )
    if not 2 <= n_targets <= min(n_values, count / 4) or n_values > n_targets + allowed:
        return False
    own, ranks = (np.unique(each, return_inverse=True)[1] for each in (values, target))
    pairs = np.bincount(own * n_targets + ranks, minlength=n_values * n_targets)
    pairs = pairs.reshape(n_values, n_targets)
    # Measured against the rows outside the commonest class, so that a rare class is not lost.
    others = count - pairs.sum(axis=0).max()
    wrong = count - min(pairs.max(axis=0).sum(), pairs.max(axis=1).sum())
    return bool(others >= 5 and wrong <= _EXCEPTIONS * others)
