"""Sequential minimal optimisation on one working set, with second-order choice of the pair.

The problem is that of `nnstat._margin.dual`. With r = target − Kβ, raising β_i gains r_i + rise_i
per unit and lowering it loses r_i + fall_i. The offsets are ±ε, or infinite at a bound, so that
the search for a pair has no branches. Where each sign has a sum of its own, the signs take turns,
and each has offsets that bar the other's variables.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from nnstat._kernels.compiling import inline, kernel
from nnstat._kernels.margin.panels import (
    VECTORS,
    Formula,
    halvings_for,
    kernel_lines,
    scatter,
)
from nnstat._kernels.margin.rows import Rows
from nnstat._kernels.simd import (
    INT32,
    Pointer,
    Vector,
    flush_denormals,
    full,
    lanes,
    load,
    maximum,
    minimum,
    pick,
    restore_denormals,
    shifted,
    store,
    where,
)

# The lines of a state: one entry for each variable.
COEF, RESIDUAL, LOW, HIGH, TARGET = range(5)

LINES = 9
"""How many lines of scratch space `descend` needs."""

_RANKS = 4096
_AT_ONCE = 8
"""Long rows get their kernel values in batches, so that the panels are read less often."""


@intrinsic
def _largest(typing: Any, vector: Vector) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (rest,) = arguments
        while (count := rest.type.count) > 1:
            low = pick(builder, rest, rest, range(count // 2))
            high = pick(builder, rest, rest, range(count // 2, count))
            rest = builder.select(builder.fcmp_ordered(">", high, low), high, low)
        return builder.extract_element(rest, INT32(0))

    return vector.dtype(vector), emit


@inline
def _offsets(coef: float, low: float, high: float, epsilon: float) -> tuple[float, float]:
    rise, fall = -epsilon if coef >= 0 else epsilon, epsilon if coef <= 0 else -epsilon
    return -np.inf if coef >= high else rise, np.inf if coef <= low else fall


@inline
def _partner(
    lines: Pointer,
    fall: Pointer,
    size: int,
    n: int,
    top: float,
    own: float,
    row: Pointer,
    flat: float,
) -> int:
    """The variable whose fall, against the rise of that with kernel `row`, gains most."""
    residual, diagonal, places = lines, shifted(lines, 3 * size), shifted(lines, 4 * size)
    best, best_place, step = full(lines, -1), full(lines, 0), lanes(lines)
    for v in range(-(-n // step)):
        k = v * step
        slope = maximum(top - (load(residual, k) + load(fall, k)), 0)
        gain = slope * slope / maximum(load(diagonal, k) + own - load(row, k) * 2, flat)
        best_place = maximum(best_place, where(gain > best, load(places, k), 0))
        best = maximum(best, gain)
    return int(_largest(where(best == _largest(best), best_place, 0)))


@inline
def _advance(
    lines: Pointer,
    rise: Pointer,
    size: int,
    n: int,
    length: float,
    raised: Pointer,
    lowered: Pointer,
) -> tuple[int, float, float]:
    """Take a step into the residuals. Returns the best variable to raise and the extreme slopes."""
    residual, fall = lines, shifted(rise, size)
    places, step = shifted(lines, 4 * size), lanes(lines)
    top, bottom, top_place = full(lines, -np.inf), full(lines, np.inf), full(lines, 0)
    for v in range(-(-n // step)):
        k = v * step
        value = load(residual, k) - (load(raised, k) - load(lowered, k)) * length
        store(residual, k, value)
        slope = value + load(rise, k)
        top_place = maximum(top_place, where(slope > top, load(places, k), 0))
        top = maximum(top, slope)
        bottom = minimum(bottom, value + load(fall, k))
    highest = _largest(top)
    return int(_largest(where(top == highest, top_place, 0))), highest, -_largest(-bottom)


@inline
def _worst_absent(lines: Pointer, rise: Pointer, size: int, middle: float) -> int:
    """The worst violator that has no kernel values, or −1."""
    places, is_absent = shifted(lines, 4 * size), shifted(lines, 8 * size)
    most, worst = full(lines, 0), full(lines, -1)
    for k in range(0, size, lanes(lines)):
        slope = load(lines, k) - middle
        violation = maximum(slope + load(rise, k), -slope - load(rise, size + k))
        is_worse = (violation > most) & (load(is_absent, k) > 0)
        most, worst = where(is_worse, violation, most), where(is_worse, load(places, k), worst)
    return int(_largest(where(most == _largest(most), worst, -1)))


@kernel
def descend(
    formula: Formula,
    side: tuple[Rows, np.ndarray, np.ndarray],
    diagonal: np.ndarray,
    state: np.ndarray,
    limits: tuple[float, float, float, int, bool],
    slots: np.ndarray,
    space: np.ndarray,
) -> tuple[int, float]:
    """Improve `state` in place. Returns the steps taken and the largest violation left.

    `limits` are ε, the tolerance, the least curvature, the most steps, and whether each sign keeps
    its own sum. `space` has LINES lines, one for each column of the rows, and one for each member.
    A member's kernel values are computed when first needed, and `slots` says where they are, or is
    −1. Its last entry counts those that are present, or is −1 less that count before the first call
    on a working set.
    """
    mode = flush_denormals()
    rows, norms, members = side
    epsilon, tolerance, flat, most_steps, by_sign = limits
    n, size, breadth = len(members), space.shape[1], VECTORS * lanes(space)
    coef, low, high = shifted(state, COEF * n), shifted(state, LOW * n), shifted(state, HIGH * n)
    lines, panels = shifted(space, 0), shifted(space, LINES * size)
    rise, fall, squares = shifted(lines, size), shifted(lines, 2 * size), shifted(lines, 5 * size)
    apart = 5 * size if by_sign else 0  # From the offsets of one sign to those of the other.
    cache, is_absent = shifted(panels, rows.width * size), shifted(lines, 8 * size)
    for k in range(size):
        lines[k], rise[k], fall[k], squares[k] = 0, -np.inf, np.inf, 0
        rise[apart + k], fall[apart + k] = -np.inf, np.inf
        lines[3 * size + k], lines[4 * size + k], is_absent[k] = 0, k, k < n and slots[k] < 0
        if k < n:
            lines[k], lines[3 * size + k] = state[RESIDUAL, k], diagonal[members[k]]
            at = k if high[k] > 0 else apart + k
            rise[at], fall[at] = _offsets(coef[k], low[k], high[k], epsilon)
    if rows.width:
        for k in range(n):
            squares[k] = norms[members[k]]
    if slots[n] < 0:
        slots[n] = -1 - slots[n]
        for first in range(0, n, breadth):
            empty = shifted(panels, first * rows.width)
            for k in range(0, rows.width * breadth, lanes(space)):
                store(empty, k, 0)
            scatter(rows, shifted(members, first), min(breadth, n - first), empty, True)

    steps, length, sign, is_other_settled = 0, 0.0, apart, not by_sign
    raised = lowered = squares
    halvings, wanted = halvings_for(rows), np.empty(_AT_ONCE, np.int64)
    while True:
        sign = apart - sign
        rise, fall = shifted(lines, size + sign), shifted(lines, 2 * size + sign)
        i, top, bottom = _advance(lines, rise, size, n, length, raised, lowered)
        if top - bottom < tolerance and not is_other_settled:
            length, is_other_settled = 0.0, True
            continue
        if not top - bottom >= tolerance or steps >= most_steps:
            break
        j, is_other_settled, middle = i, not by_sign, (top + bottom) / 2
        for turn in range(2):  # A loop, so that the code for a kernel row is compiled once.
            if slots[j] < 0:
                line, count, k = shifted(cache, slots[n] * size), 0, j
                while k >= 0:
                    slots[k], wanted[count], is_absent[k] = slots[n], members[k], 0
                    slots[n] += 1
                    count += 1
                    # The first steps tell little of which rows will be needed.
                    is_full = not halvings or count >= min(_AT_ONCE, slots[n] // _AT_ONCE)
                    k = -1 if is_full else _worst_absent(lines, rise, size, middle)
                for first in range(0, size, breadth):
                    panel = shifted(panels, first * rows.width), shifted(squares, first)
                    some, out = (rows, norms, shifted(wanted, 0)), shifted(line, first)
                    kernel_lines(formula, some, count, halvings, panel, out, size)
            if turn == 0:
                raised = shifted(cache, slots[i] * size)
                j = min(_partner(lines, fall, size, n, top, raised[i], raised, flat), n - 1)
        lowered = shifted(cache, slots[j] * size)
        curvature = max(np.float64(raised[i]) + lowered[j] - raised[j] - lowered[i], flat)
        # The penalty ε|β| has a kink at 0, so a step ends there as it does at a bound.
        ceiling, floor = high[i] if coef[i] >= 0 else 0.0, low[j] if coef[j] <= 0 else 0.0
        above, below = ceiling - coef[i], coef[j] - floor
        length = min((top - (lines[j] + fall[j])) / curvature, min(above, below))
        if not length > 0:
            break
        reach = length * (1 + 1e-13)  # Rounding must not leave a variable a hair off its bound.
        coef[i] = ceiling if reach >= above else coef[i] + length
        coef[j] = floor if reach >= below else coef[j] - length
        rise[i], fall[i] = _offsets(coef[i], low[i], high[i], epsilon)
        rise[j], fall[j] = _offsets(coef[j], low[j], high[j], epsilon)
        steps += 1
    for k in range(n):
        state[RESIDUAL, k] = lines[k]
    restore_denormals(mode)
    return steps, np.float64(top - bottom)


@kernel
def recruit(
    state: np.ndarray,
    rule: tuple[float, float, int, int],
    kept: np.ndarray,
    ranks: np.ndarray,
    out: np.ndarray,
) -> tuple[int, float]:
    """Put variables for the next working set in `out`. Returns their number, and the violation.

    `rule` is ε, the intercept, how many to take of those that should rise and of those that should
    fall, and a seed. The worst violators lie close together, and a few steps would satisfy them.
    So violators are taken at random, except the worst pair, and then those nearest to violating.
    """
    epsilon, intercept, quota, seed = rule
    n, noise = state.shape[1], np.uint32(seed)
    top, bottom, highest, lowest = -np.inf, np.inf, 0, 0
    counts = np.zeros(2 * _RANKS, np.int32)
    for k in range(n):
        rise, fall = _offsets(state[COEF, k], state[LOW, k], state[HIGH, k], epsilon)
        up, down = state[RESIDUAL, k] + rise - intercept, state[RESIDUAL, k] + fall - intercept
        if up > top:
            top, highest = up, k
        if down < bottom:
            bottom, lowest = down, k
        noise = np.uint32(noise * 1664525 + 1013904223)
        violation = max(up, -down)
        # The leading 11 bits of a float rise with its logarithm.
        size = np.int64(np.float32(abs(violation)).view(np.int32) >> 20)
        rank = _RANKS // 2 + (np.int64(noise >> 21) if violation > 0 else -1 - size)
        ranks[k] = min(max(rank, 1), _RANKS - 1) + _RANKS * (up > -down)
    for k in kept:
        ranks[k] = 0
    count = 0
    for k in (highest, lowest):
        if ranks[k]:
            out[count], ranks[k] = k, 0
            count += 1
    for k in range(n):
        counts[ranks[k]] += 1
    for side in (0, _RANKS):  # From here on, `counts` says how many of each rank are taken.
        left = quota
        for place in range(side + _RANKS - 1, side, -1):
            counts[place] = min(counts[place], left)
            left -= counts[place]
    counts[0] = 0
    for k in range(n):
        if counts[ranks[k]]:
            counts[ranks[k]] -= 1
            out[count] = k
            count += 1
    return count, top - bottom


@kernel
def assess(
    state: np.ndarray, epsilon: float, members: np.ndarray, roughness: np.ndarray
) -> tuple[float, float, float, float]:
    """The intercept, the objective's linear part, βᵀKβ, and the norm of β·roughness."""
    top, bottom = -np.inf, np.inf
    linear = quadratic = noise = free_sum = free_count = 0.0
    for k in range(state.shape[1]):
        coef, residual, target = state[COEF, k], state[RESIDUAL, k], state[TARGET, k]
        rise, fall = _offsets(coef, state[LOW, k], state[HIGH, k], epsilon)
        top, bottom = max(top, residual + rise), min(bottom, residual + fall)
        if coef != 0:
            linear += coef * target - epsilon * abs(coef)
            quadratic += coef * (target - residual)
            noise += (coef * roughness[members[k]]) ** 2
            if rise == fall:
                free_sum += residual + rise
                free_count += 1
    middle = bottom if top == -np.inf else top if bottom == np.inf else (top + bottom) / 2
    intercept = free_sum / free_count if free_count else middle
    return intercept, linear, quadratic, np.sqrt(noise)
