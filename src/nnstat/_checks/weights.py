"""Weights that cannot be frequencies."""

from collections.abc import Iterator

import numpy as np

from nnstat._checks.repeats import blocks_of, first_equal, repeat_by_chance
from nnstat._checks.rows import FEWEST_ROWS, CheckedRows
from nnstat._errors import InputError, Notice, counted

_LIGHT, _HEAVY = 0.1, 4.0
"""Bounds on the mean weight."""
_REMEDY = "If they only say how rows compare, divide them by their mean."


def odd_weights(rows: CheckedRows) -> Iterator[Notice]:
    weights = rows.weights
    count = int(np.count_nonzero(weights))
    mean = float(weights.sum()) / count
    if _LIGHT <= mean <= _HEAVY or count < FEWEST_ROWS:
        return
    effect = "The fit takes the data for scarce, and may learn little."
    if mean > _HEAVY:
        if _may_be_counts(rows):
            return
        effect = "The fit trusts each row too much, so it may overfit and give narrow intervals."
    yield Notice.of(
        f"Weights (sample_weight, --weight) are frequencies, and these make {counted(count, 'row')}"
        f" count as {mean * count:,.7g}. {effect} {_REMEDY}",
        kind="weight_scale",
        count=count,
    )


def _may_be_counts(rows: CheckedRows) -> bool:
    """Counts are whole and vary, and are of rows that separate cases could share."""
    given = rows.weights[present := rows.weights.nonzero()[0]]
    if (given != np.round(given)).any() or given.min() == given.max():
        return False
    blocks = blocks_of(rows.parsed, rows.targets)
    counts = np.bincount(first_equal(blocks, present)[0], given)
    different = present[first := counts.nonzero()[0]]
    if len(different) < FEWEST_ROWS or len(blocks) < 2:
        return True
    # A tally of outcomes lists each setting of the columns, however fine, with several targets.
    are_shared = (first_equal(part, different)[1] for part in (blocks[:-1], blocks[-1:]))
    if 2 * min(are_shared) > len(different):
        return True
    return repeat_by_chance(blocks, different, counts[first], rows.targets.shape[1])


def require_representable(weights: np.ndarray, dtype: type | np.dtype) -> None:
    """For an engine that holds the weights in `dtype`."""
    limits, greatest = np.finfo(dtype), float(weights.max())
    if greatest < float(limits.smallest_normal) or float(weights.sum()) > float(limits.max):
        size = "large" if greatest > 1 else "small"
        raise InputError(
            f"The weights are too {size} to compute with: the greatest is {greatest:.3g}. Weights "
            f"are frequencies. {_REMEDY}",
            kind="bad_weight",
        )
