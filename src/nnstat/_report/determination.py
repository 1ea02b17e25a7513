"""How much of the target one column accounts for.

A healthy table may have such a column, so this is no finding of a fit. But it is also the only sign
of a leak that is noisy, or that does not rise or fall with the target.
"""

import numpy as np

from nnstat._table.variables import Variable

_FEWEST_PAIRS = 20


def determination(
    variable: Variable, values: np.ndarray, truth: np.ndarray, classes: bool
) -> float:
    """The share of the target's variation that one column accounts for, in whatever shape.

    Rows that are neighbours in the column differ in the target only by what it leaves open. An
    amount is judged by its ranks, so that no wild value decides.
    """
    shuffled = np.random.default_rng(0).permutation(len(values))
    order = shuffled[np.argsort(values[shuffled], kind="stable")]
    _, kinds, counts = np.unique(truth[order], return_inverse=True, return_counts=True)
    breaks = values[order][1:] != values[order][:-1]
    # Across two values of a column that has few, or two levels, rows are no neighbours.
    discrete = variable.code is not None or breaks.sum() < len(values) / _FEWEST_PAIRS
    paired = ~breaks if discrete else np.ones(len(breaks), bool)
    if len(counts) < 2 or paired.sum() < max(_FEWEST_PAIRS, len(values) / 2):
        return 0.0
    if classes:
        changes = (kinds[1:] != kinds[:-1])[paired].sum() - (0 if discrete else len(counts) - 1)
        by_chance = paired.sum() * (1 - np.sum((counts / len(values)) ** 2))
        return float(1 - changes / by_chance) if by_chance > _FEWEST_PAIRS / 2 else 0.0
    ranks = (np.cumsum(counts) - counts / 2)[kinds]
    return float(1 - np.mean(np.diff(ranks)[paired] ** 2) / (2 * ranks.var()))
