"""L-BFGS as an operation: given the loss and gradient at a trial point, it sets the next one.

It minimises the objective over Σ w. The line search brackets a step that meets the weak Wolfe
conditions, which also suits the kinks of ReLU. Where the objective's change is lost in rounding it
trusts the slope instead (Hager and Zhang's approximate conditions), so tight tolerances are met.
"""

import math

from nnstat._kernels.compiling import inline, operation
from nnstat._kernels.network.tape import HALT, STEP
from nnstat._kernels.simd import Pointer, full, lanes, load, shifted, store, total

# The state, a float64 array. 1 / (sᵀy) and a scratch number for each remembered pair follow it.
(
    PER_WEIGHT,  # 1 / Σ w
    TOLERANCE,  # on the largest element of the gradient
    ROUNDING,  # the relative error of the objective
    MOST_ITERATIONS,
    MOST_EVALUATIONS,
    PAUSE_AT,  # the iteration after which to hand control back
    STATUS,
    ITERATIONS,
    VALUE,  # the objective at the accepted point
    SLOPE,  # its derivative along the direction
    LENGTH,  # of the trial step
    TOO_SHORT,
    TOO_LONG,
    TRIALS,
    PAIRS,  # remembered since the last restart
    SCALING,  # sᵀy / yᵀy of the newest pair
    N_STATE,
) = range(17)

RUNNING, CONVERGED, STALLED, EXHAUSTED, NOT_FINITE = range(5)

# Rows of the workspace. The remembered steps s and changes of gradient y follow, in turn.
ACCEPTED, ACCEPTED_GRADIENT, DIRECTION, N_FIXED = range(4)

_DECREASE, _FLATTENING, _MOST_TRIALS = 1e-4, 0.9, 30


@inline
def _dot(left: Pointer, right: Pointer, size: int) -> float:
    products = full(left, 0)
    for i in range(0, size, lanes(left)):
        products += load(left, i) * load(right, i)
    return float(total(products))


@inline
def _blend(out: Pointer, a: float, left: Pointer, b: float, right: Pointer, size: int) -> None:
    for i in range(0, size, lanes(out)):
        store(out, i, a * load(left, i) + b * load(right, i))


@inline
def _turn(work: Pointer, size: int, memory: int, state: Pointer) -> None:
    """The two-loop recursion: set the direction to −H·gradient."""
    direction, gradient = shifted(work, DIRECTION * size), shifted(work, ACCEPTED_GRADIENT * size)
    pairs = int(state[PAIRS])
    kept = min(pairs, memory)
    _blend(direction, -1.0, gradient, 0.0, gradient, size)
    for age in range(kept):
        slot = 2 * ((pairs - 1 - age) % memory)
        s = shifted(work, (N_FIXED + slot) * size)
        share = state[N_STATE + slot] * _dot(s, direction, size)
        state[N_STATE + slot + 1] = share
        _blend(direction, 1.0, direction, -share, shifted(s, size), size)
    scaling = state[SCALING] if kept else 1 / max(1.0, math.sqrt(_dot(gradient, gradient, size)))
    _blend(direction, scaling, direction, 0.0, direction, size)
    for age in range(kept - 1, -1, -1):
        slot = 2 * ((pairs - 1 - age) % memory)
        s = shifted(work, (N_FIXED + slot) * size)
        share = state[N_STATE + slot] * _dot(shifted(s, size), direction, size)
        _blend(direction, 1.0, direction, state[N_STATE + slot + 1] - share, s, size)
    state[SLOPE] = _dot(gradient, direction, size)
    state[LENGTH], state[TOO_SHORT], state[TOO_LONG], state[TRIALS] = 1.0, 0.0, math.inf, 0.0


@inline
def _accepts(value: float, slope: float, state: Pointer) -> bool:
    """Judge the trial step, and if it fails choose the next length."""
    length, rise, start = state[LENGTH], value - state[VALUE], state[SLOPE]
    level = rise <= state[ROUNDING] * abs(state[VALUE]) and slope <= -0.8 * start
    if not (math.isfinite(slope) and (rise <= _DECREASE * length * start or level)):
        state[TOO_LONG] = length
        parabola = -start * length / (2 * (rise - start * length))
        inward = 0.5 if state[TOO_SHORT] > 0 else min(parabola, 0.5) if parabola > 0.1 else 0.1
        state[LENGTH] = state[TOO_SHORT] + inward * (length - state[TOO_SHORT])
    elif slope < _FLATTENING * start:
        state[TOO_SHORT] = length
        state[LENGTH] = min(4 * length, 0.5 * (length + state[TOO_LONG]))
    else:
        return True
    state[TRIALS] += 1
    return False


@operation
def lbfgs(
    cursor: Pointer,
    trial: Pointer,
    gradient: Pointer,
    decay: Pointer,
    running: Pointer,
    work: Pointer,
    size: int,
    memory: int,
    state: Pointer,
    curve: Pointer,
    curve_size: int,
) -> None:
    """`size` is a whole number of vectors. `curve` is a ring of the iterations' objectives."""
    accepted, direction = shifted(work, ACCEPTED * size), shifted(work, DIRECTION * size)
    former = shifted(work, ACCEPTED_GRADIENT * size)
    penalty, largest = 0.0, 0.0
    for i in range(size):
        penalty += decay[i] * trial[i] * trial[i]
        gradient[i] = (gradient[i] + decay[i] * trial[i]) * state[PER_WEIGHT]
        largest = max(largest, abs(gradient[i]))
    value = (running[0] + 0.5 * penalty) * state[PER_WEIGHT]
    slope, first, turn = _dot(gradient, direction, size), cursor[STEP] == 0, False

    if first and not math.isfinite(value + slope):
        state[STATUS] = NOT_FINITE
    elif first or _accepts(value, slope, state):
        if not first:
            slot = 2 * (int(state[PAIRS]) % memory)
            s = shifted(work, (N_FIXED + slot) * size)
            y = shifted(s, size)
            _blend(s, state[LENGTH], direction, 0.0, direction, size)
            _blend(y, 1.0, gradient, -1.0, former, size)
            bend = _dot(s, y, size)
            state[N_STATE + slot], state[SCALING] = 1 / bend, bend / _dot(y, y, size)
            state[PAIRS] = state[PAIRS] + 1 if 0 < state[SCALING] < math.inf else 0.0
            curve[int(state[ITERATIONS]) % curve_size] = value
            state[ITERATIONS] += 1
        for i in range(size):
            accepted[i], former[i] = trial[i], gradient[i]
        state[VALUE], turn = value, True
        if largest <= state[TOLERANCE]:
            state[STATUS] = CONVERGED
    elif state[TRIALS] >= _MOST_TRIALS:
        if state[PAIRS] == 0:
            state[STATUS] = STALLED
        state[PAIRS], turn = 0.0, True

    if turn:
        _turn(work, size, memory, state)
    _blend(trial, 1.0, accepted, state[LENGTH], direction, size)
    for i in range(size):
        gradient[i] = 0
    running[0] = 0
    spent = state[ITERATIONS] >= state[MOST_ITERATIONS] or cursor[STEP] >= state[MOST_EVALUATIONS]
    if spent and state[STATUS] == RUNNING:
        state[STATUS] = EXHAUSTED
    cursor[HALT] = state[STATUS] != RUNNING or state[ITERATIONS] >= state[PAUSE_AT]
