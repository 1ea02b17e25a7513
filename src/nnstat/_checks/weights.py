"""Weights that cannot be frequencies."""

from collections.abc import Iterator

import numpy as np

from nnstat._checks.rows import FEWEST_ROWS
from nnstat._errors import InputError, Notice, counted

_LIGHT, _HEAVY = 0.1, 10.0
"""Bounds on the mean weight."""
_REMEDY = "If they only say how rows compare, divide them by their mean."


def odd_weights(weights: np.ndarray, amounts: np.ndarray | None) -> Iterator[Notice]:
    """Large weights pass as counts if they are whole and vary, and the targets could repeat."""
    count = int(np.count_nonzero(weights))
    mean = float(weights.sum()) / count
    if _LIGHT <= mean <= _HEAVY or count < FEWEST_ROWS:
        return
    effect = "The fit takes the data for scarce, and may learn little."
    if mean > _HEAVY:
        given = weights[weights > 0]
        are_counts = (given == np.round(given)).all() and given.min() < given.max()
        if are_counts and (amounts is None or 2 * len(np.unique(amounts[:, 0])) < count):
            return
        effect = "The fit trusts each row too much, so it may overfit and give narrow intervals."
    yield Notice.of(
        f"Weights (sample_weight, --weight) are frequencies, and these make {counted(count, 'row')}"
        f" count as {mean * count:,.7g}. {effect} {_REMEDY}",
        kind="weight_scale",
        count=count,
    )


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
