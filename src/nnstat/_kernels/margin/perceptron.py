"""One pass of the perceptron. A plane is its weights followed by its intercept."""

import numpy as np

from nnstat._kernels.compiling import kernel
from nnstat._kernels.margin.rows import Rows, add_row, inner, row_of
from nnstat._kernels.simd import shifted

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
) -> None:
    """`steps` holds each row's label times its step size; `rule` is fit_intercept and average."""
    has_intercept, averages = rule
    width, seen, run = rows.width, counters[SEEN], counters[RUN]
    present, lagged = shifted(planes, PRESENT * (width + 1)), shifted(planes, LAGGED * (width + 1))
    for k in range(len(order)):
        columns, values, size = row_of(rows, order[k])
        step = steps[order[k]]
        for r in range(len(errors)):
            rival = shifted(planes, (RIVALS + r) * (width + 1))
            score = inner(columns, values, size, rows.sparse, rival) + rival[width]
            errors[r] += abs(step) * ((score > 0) != (step > 0))
        score = inner(columns, values, size, rows.sparse, present) + present[width]
        if (score if step > 0 else -score) > 0:
            run += 1
            continue
        if run > counters[LONGEST]:
            counters[LONGEST] = run
            for j in range(width + 1):
                planes[SURVIVOR, j] = present[j]
        add_row(columns, values, size, rows.sparse, step, present)
        present[width] += step * has_intercept
        if averages:
            add_row(columns, values, size, rows.sparse, step * (seen + k), lagged)
            lagged[width] += step * (seen + k) * has_intercept
        counters[UPDATES] += 1
        run = 0
    counters[SEEN], counters[RUN] = seen + len(order), run
