"""Coordinate descent on the dual of a linear support vector machine.

The rows are centred without being changed. With v = Σ β_i x_i and S = Σ β_i the weights are
v − S·mean, so a row's score needs only v·x_i and the numbers v·mean and x_i·mean. The constraint
S = 0 is kept by an augmented Lagrangian, whose multiplier is the intercept: b = anchor + ρ·S.
A regression's β may have either sign. A step ends at 0, where ε|β| has a kink.
"""

import numpy as np

from nnstat._kernels.compiling import inline, kernel
from nnstat._kernels.margin.rows import Rows, add_row, inner, row_of
from nnstat._kernels.simd import Pointer, prefetch, shifted

# The columns of the ledger, which has a line for each row: β, the label times C·weight, the squared
# distance from the mean, and (x − mean)·mean.
COEF, BOUND, SQUARE, OVERLAP = range(4)
# The running totals: S, v·mean, the multiplier, and the extreme slopes of the last pass.
BALANCE, ALONG_MEAN, ANCHOR, HIGHEST, LOWEST = range(5)

_AHEAD = 8


@inline
def _shuffle(order: Pointer, count: int, seed: np.ndarray) -> None:
    state = seed[0]
    for k in range(count - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = np.int64((state >> np.uint64(32)) * np.uint64(k + 1) >> np.uint64(32))
        order[k], order[other] = order[other], order[k]
    seed[0] = state


@kernel
def sweep(
    rows: Rows,
    ledger: np.ndarray,
    targets: np.ndarray,
    active: np.ndarray,
    vector: np.ndarray,
    totals: np.ndarray,
    rule: tuple[float, float, bool, float, float, int],
    seed: np.ndarray,
) -> tuple[int, int, float]:
    """Pass over the active rows in random order, dropping those that sit firmly at a bound.

    A classifier has no `targets`. `rule` is ρ, mean·mean, whether the slack is squared, ε, the
    violation at which to stop, and the visits after which no further pass begins. Returns how many
    rows are still active (they come first), the visits made, and the last pass's violation.
    """
    rho, mean_square, squared, epsilon, goal, most_visits = rule
    order, weights, count, visits = shifted(active, 0), shifted(vector, 0), len(active), 0
    balance, along_mean, anchor = totals[BALANCE], totals[ALONG_MEAN], totals[ANCHOR]
    while True:
        _shuffle(order, count, seed)
        above, below, highest, lowest, kept = totals[HIGHEST], totals[LOWEST], 0.0, 0.0, 0
        for k in range(count):
            if k + 2 * _AHEAD < count:
                prefetch(rows.starts, order[k + 2 * _AHEAD])
                prefetch(ledger, 4 * order[k + _AHEAD])
                columns, values, size = row_of(rows, order[k + _AHEAD])
                prefetch(columns, 0)
                for place in range(0, min(size, 96) + 7, 8):
                    prefetch(values, place)
            i = order[k]
            entry = shifted(ledger, 4 * i)
            columns, values, size = row_of(rows, i)
            score = inner(columns, values, size, rows.sparse, weights) - along_mean
            score += anchor + balance * (rho - entry[OVERLAP])
            sign, bound = 1.0 if entry[BOUND] > 0 else -1.0, abs(entry[BOUND])
            wanted = 1.0
            if len(targets):
                sign = 1.0 if (entry[COEF] or targets[i] - score) > 0 else -1.0
                wanted = sign * targets[i] - epsilon
            alpha, ridge = sign * entry[COEF], 0.0
            if squared:
                ridge, bound = 0.5 / bound, np.inf
            slope = sign * score - wanted + ridge * alpha
            if (alpha <= 0 and slope > above) or (alpha >= bound and slope < below):
                continue
            order[kept] = i
            kept += 1
            if (alpha <= 0 and slope >= 0) or (alpha >= bound and slope <= 0):
                continue
            highest, lowest = max(highest, slope), min(lowest, slope)
            curvature = max(entry[SQUARE] + rho + ridge, 1e-300)
            coef = sign * min(max(alpha - slope / curvature, 0.0), bound)
            change, entry[COEF] = coef - entry[COEF], coef
            add_row(columns, values, size, rows.sparse, change, weights)
            balance += change
            along_mean += change * (entry[OVERLAP] + mean_square)
        visits += count + 1
        count = kept
        anchor += rho * balance
        violation = highest - lowest + abs(rho * balance)
        totals[HIGHEST] = highest if highest > 0 else violation
        totals[LOWEST] = lowest if lowest < 0 else -violation
        if not violation > goal or visits >= most_visits or not count:
            break
    totals[BALANCE], totals[ALONG_MEAN], totals[ANCHOR] = balance, along_mean, anchor
    return count, visits, violation


@kernel
def describe_rows(rows: Rows, mean: np.ndarray, mean_square: float, ledger: np.ndarray) -> None:
    """Fill the two columns of the ledger that depend on the rows alone."""
    for i in range(len(ledger)):
        columns, values, size = row_of(rows, i)
        along = inner(columns, values, size, rows.sparse, shifted(mean, 0))
        square = inner(columns, values, size, 0, values)
        ledger[i, SQUARE] = max(square - 2 * along + mean_square, 0.0)
        ledger[i, OVERLAP] = along - mean_square
