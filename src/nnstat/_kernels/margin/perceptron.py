"""One pass of the perceptron. A plane is its weights followed by its intercept."""

import math

import numpy as np

from nnstat._kernels.compiling import kernel
from nnstat._kernels.margin.rows import Rows, add_row, inner, inner_pair, row_of
from nnstat._kernels.simd import prefetch, shifted

# The planes: the present one, Σ (rows seen before an update)·update, the one that has lasted
# longest, and up to two rivals whose errors the pass counts on its way.
PRESENT, LAGGED, SURVIVOR, RIVALS = range(4)
# The counters: rows seen, updates, rows since the last update, and the most of those so far.
SEEN, UPDATES, RUN, LONGEST = range(4)


@kernel
def learn(
    rows: Rows,
    order: np.ndarray,
    steps: np.ndarray,
    rule: tuple[bool, bool],
    planes: np.ndarray,
    counters: np.ndarray,
    errors: np.ndarray,
) -> float:
    """`steps` holds each row's label times its step size; `rule` is fit_intercept and average.

    Returns the perceptron criterion: by how much the mistakes missed, in all.
    """
    (has_intercept, averages), missed = rule, 0.0
    width, seen, updates, run = rows.width, counters[SEEN], counters[UPDATES], counters[RUN]
    present, lagged = shifted(planes, PRESENT * (width + 1)), shifted(planes, LAGGED * (width + 1))
    rival = shifted(planes, RIVALS * (width + 1))
    second_rival, chosen, wrong = shifted(rival, width + 1), shifted(order, 0), 0.0
    for k in range(len(order)):
        if k + 12 < len(order):  # A mistake that was not foreseen would cancel the loads under way.
            columns, values, size = row_of(rows, chosen[k + 12])
            for place in range(3):
                prefetch(values, 8 * place)
        columns, values, size = row_of(rows, chosen[k])
        step = shifted(steps, chosen[k])[0]
        score, other = inner_pair(columns, values, size, rows.sparse, present, rival)
        wrong += abs(step) * ((other + rival[width] > 0) != (step > 0))
        if len(errors) > 1:
            other = inner(columns, values, size, rows.sparse, second_rival) + second_rival[width]
            errors[1] += abs(step) * ((other > 0) != (step > 0))
        if (score + present[width]) * math.copysign(1.0, step) > 0:
            run += 1
            continue
        missed += abs(score + present[width])
        if run > counters[LONGEST]:
            counters[LONGEST] = run
            for j in range(width + 1):
                planes[SURVIVOR, j] = present[j]
        add_row(columns, values, size, rows.sparse, step, present)
        present[width] += step * has_intercept
        if averages:
            add_row(columns, values, size, rows.sparse, step * (seen + k), lagged)
            lagged[width] += step * (seen + k) * has_intercept
        updates, run = updates + 1, 0
    if len(errors):
        errors[0] = wrong
    counters[SEEN], counters[UPDATES], counters[RUN] = seen + len(order), updates, run
    return missed


@kernel
def learn_penalised(
    rows: Rows,
    order: np.ndarray,
    steps: np.ndarray,
    rule: tuple[bool, float, float],
    planes: np.ndarray,
    counters: np.ndarray,
) -> float:
    """As `learn`. `rule` is fit_intercept, and what each row takes from the weights by ‖w‖², ‖w‖₁.

    The first is kept as a factor on all weights. The second is owed, and a weight pays its debt,
    as far as 0, when a row holds its column (Tsuruoka and others, 2009). LAGGED is what each has
    paid so far, and then the debt.
    """
    has_intercept, decay, toll = rule
    width, factor, missed = rows.width, 1.0, 0.0
    present, paid = shifted(planes, PRESENT * (width + 1)), shifted(planes, LAGGED * (width + 1))
    for i in order:
        columns, values, size = row_of(rows, i)
        score = factor * inner(columns, values, size, rows.sparse, present) + present[width]
        factor *= max(1 - decay, 0.0)
        if factor < 1e-9:
            for j in range(width):
                present[j] *= factor
            factor = 1.0
        if score * steps[i] <= 0:
            add_row(columns, values, size, rows.sparse, steps[i] / factor, present)
            present[width] += steps[i] * has_intercept
            missed += abs(score)
            counters[UPDATES] += 1
        paid[width] += toll
        for k in range(size if toll else 0):
            j = columns[k]
            before = present[j] * factor
            if before:
                sign = math.copysign(1.0, before)
                after = sign * max(0.0, abs(before) - paid[width] - sign * paid[j])
                present[j] = after / factor
                paid[j] += after - before
    for j in range(width):
        present[j] *= factor
    counters[SEEN] += len(order)
    return missed
