"""Full-batch L-BFGS."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nnstat._errors import InputError
from nnstat._kernels.network import lbfgs
from nnstat._kernels.network.tape import AFTER_BATCH, aligned
from nnstat._network.objective import full_batch
from nnstat._network.problem import Problem
from nnstat._network.stopping import HeldOut, Patience

_CURVE = 1024
"""The most iterations between two readings of the loss curve."""


@dataclass(frozen=True)
class Search:
    iterations: int
    tol: float = 1e-4
    """On the largest element of the gradient of the objective over Σ w."""
    evaluations: float = math.inf
    patience: float = math.inf
    """In iterations without a lower held-out loss."""


def overflowed() -> InputError:
    return InputError(
        "The loss is not finite at the starting weights, because the data or the weights are too "
        "large. Keep standardize=True, or lower init_scale.",
        kind="overflow",
    )


class QuasiNewton:
    """One run of L-BFGS. Afterwards `parameters` holds its result."""

    def __init__(
        self, problem: Problem, settings: Search, start: np.ndarray, held_out: HeldOut | None = None
    ) -> None:
        self.problem, self.settings, self.held_out = problem, settings, held_out
        self.losses: list[float] = []
        self.converged = False
        work, size, dtype = full_batch(problem), problem.architecture.size, problem.sample.dtype
        work.parameters[:] = start * problem.penalties.free(problem.architecture, dtype)
        # A long memory saves passes, and costs little beside one while the rows are many.
        memory = int(np.clip(len(problem.sample.rows) // 8, 10, 40 if size < 100_000 else 10))
        padded = -(-size * dtype.itemsize // 64) * 64 // dtype.itemsize
        vectors = aligned((lbfgs.N_FIXED + 2 * memory) * padded, dtype).reshape(-1, padded)
        self.parameters = vectors[lbfgs.ACCEPTED, :size]
        self._state = state = aligned(lbfgs.N_STATE + 2 * memory, np.float64)
        state[lbfgs.PER_WEIGHT], state[lbfgs.TOLERANCE] = 1 / problem.sample.mass, settings.tol
        state[lbfgs.ROUNDING] = 8 * np.finfo(dtype).eps
        state[lbfgs.MOST_ITERATIONS] = settings.iterations
        state[lbfgs.MOST_EVALUATIONS] = settings.evaluations
        self._tape, self._curve = work.tape, np.zeros(_CURVE)
        arrays = (work.parameters, work.gradient, work.decay, work.running, vectors)
        self._tape.add(
            lbfgs.lbfgs, *arrays, padded, memory, state, self._curve, _CURVE, when=AFTER_BATCH
        )

    def run(self) -> Iterator[float]:
        state, patience = self._state, Patience(self.settings.patience, 0.0)
        while state[lbfgs.STATUS] == lbfgs.RUNNING and not self.converged:
            state[lbfgs.PAUSE_AT] = len(self.losses) + (1 if self.held_out else _CURVE)
            for _ in self._tape.play(2**40):
                yield self._done()
            if state[lbfgs.STATUS] == lbfgs.NOT_FINITE:
                raise overflowed()
            fresh = np.arange(len(self.losses), int(state[lbfgs.ITERATIONS]))
            self.losses += self._curve[fresh % _CURVE].tolist()
            if self.held_out:
                loss = yield from self.held_out.look(self.parameters, self._done())
                self.converged = patience.runs_out_at(loss)
            yield self._done()
        # A stalled search has found no lower point even straight downhill: a kink, or rounding.
        self.converged |= state[lbfgs.STATUS] in (lbfgs.CONVERGED, lbfgs.STALLED)
        self.losses = self.losses or [float(state[lbfgs.VALUE])]
        best = self.held_out.best if self.held_out else None
        self.parameters = self.parameters.copy() if best is None else best

    def _done(self) -> float:
        return float(self._state[lbfgs.ITERATIONS]) / self.settings.iterations
