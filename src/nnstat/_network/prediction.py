"""A fitted network's outputs for new rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from nnstat._kernels.network.tape import Tape
from nnstat._network.architecture import Network
from nnstat._network.passes import Forward, add_collect, add_forward
from nnstat._schedule import run_jobs, thread_count

_WORTH_A_THREAD = 2e7  # multiplications
_FEW_ROWS = 32


class _ReusedTape:
    """A tape for a few rows, kept because writing one takes far longer than playing it.

    It reads the network's own parameters, so it follows changes to them.
    """

    def __init__(self, network: Network, width: int) -> None:
        self._inputs = np.zeros((_FEW_ROWS, width), network.parameters.dtype)
        self._tape, forward = _forward(network, self._inputs, np.arange(_FEW_ROWS))
        self._outputs = add_collect(self._tape, forward.outputs, _FEW_ROWS)

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        n_rows = len(inputs)
        self._inputs[:n_rows] = inputs
        self._tape.play_first(n_rows)
        return self._outputs[:n_rows].astype(np.float64)


_idle: WeakKeyDictionary[Any, list[Any]] = WeakKeyDictionary()


def by_kept_tape(owner: object, write: Callable[[], Any], inputs: np.ndarray) -> np.ndarray:
    """The `outputs` of a tape that is kept for its owner. No two threads share one."""
    try:
        tape = (idle := _idle[owner]).pop()
    except LookupError:
        tape, idle = write(), _idle.setdefault(owner, [])
    result = tape.outputs(inputs)
    idle.append(tape)
    return result


def outputs(networks: Sequence[Network], inputs: Any, n_jobs: int | None = 1) -> list[np.ndarray]:
    """Each network's last-layer values a, as float64 (rows, outputs)."""
    n_rows = inputs.shape[0]
    if 0 < n_rows <= _FEW_ROWS and isinstance(inputs, np.ndarray):
        return [by_kept_tape(n, partial(_ReusedTape, n, inputs.shape[1]), inputs) for n in networks]
    work = n_rows * sum(network.architecture.size for network in networks) / _WORTH_A_THREAD
    threads = min(thread_count(n_jobs), int(work)) if work >= 2 else 1
    shares = np.array_split(np.arange(n_rows), threads) if threads > 1 else [np.arange(n_rows)]
    jobs, parts = [], []
    for network in networks:
        tapes = [_forward(network, inputs, rows) for rows in shares]
        pairs = zip(tapes, shares, strict=True)
        parts.append([add_collect(tape, seen.outputs, len(rows)) for (tape, seen), rows in pairs])
        jobs += [tape.play() for tape, _ in tapes]
    run_jobs(jobs, threads)
    return [np.concatenate(pieces, dtype=np.float64) for pieces in parts]


class Trace(NamedTuple):
    """Float64 matrices with one row for each row asked for."""

    units: list[np.ndarray]
    """The inputs and each hidden layer's values z, each with a last column of ones."""
    slopes: list[np.ndarray]
    outputs: np.ndarray


def trace(network: Network, inputs: Any, rows: np.ndarray) -> Trace:
    """All that the forward pass computes."""
    tape, forward = _forward(network, inputs, rows, keep_all=True)
    groups = (forward.units, forward.slopes, [forward.outputs])
    tables = [[add_collect(tape, lines, len(rows)) for lines in group] for group in groups]
    tape.play_through()
    units, slopes, (last,) = ([table.astype(np.float64) for table in group] for group in tables)
    return Trace(units, slopes, last)


def _forward(
    network: Network, inputs: Any, rows: np.ndarray, keep_all: bool = False
) -> tuple[Tape, Forward]:
    tape = Tape(network.parameters.dtype, len(rows), max(1, len(rows)), block=128)
    return tape, add_forward(
        tape, network.architecture, network.parameters, inputs, rows, None, keep_all, keep_all
    )
