"""The second pass: every row, encoded and shuffled, in blocks of a temporary file.

Each process that trains writes its own, once.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from nnstat._cluster.connection import present_worker
from nnstat._files.scratch import scratch_file, writing_scratch
from nnstat._notices import listener
from nnstat._streaming.lots import N_LOTS, Lottery
from nnstat._table.sources.frames import pieces_of
from nnstat._table.sources.pieces import Source, after, joined_fingerprints, placing

_BLOCK_BYTES = 2**15
_WINDOW_BYTES = 2**25
_SLICE_CELLS = 500_000
_KEPT_ON_A_WORKER = 2


class Encoded(NamedTuple):
    inputs_of: Callable[[slice], np.ndarray]
    truth: np.ndarray
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Order:
    """All that a process needs to write a spool."""

    token: str
    source: Source
    lottery: Lottery
    admitted: np.ndarray
    encode: Callable[[pl.DataFrame, np.ndarray], Encoded]
    """Takes rows with a target, and marks on those that are to be learned from."""
    widths: tuple[int, int]
    """Of the inputs and of the truth."""
    dtype: np.dtype
    n_rows: int


class Spool:
    """A block holds the inputs of `block_rows` rows, then their truth, then their lots."""

    def __init__(self, order: Order) -> None:
        self._order, self._lock = order, threading.Lock()
        row_bytes = sum(order.widths) * order.dtype.itemsize + 2
        self.block_rows = int(np.clip(_BLOCK_BYTES // row_bytes, 4, 512))
        self._block_bytes = self.block_rows * row_bytes
        self.n_blocks, self.fingerprint = 0, ""
        self._file = scratch_file(order.n_rows * row_bytes)
        try:
            self._write(max(1, _WINDOW_BYTES // self._block_bytes) * self.block_rows)
        except BaseException:
            self.close()
            raise

    def arrays(self, n_rows: int) -> list[np.ndarray]:
        """Room for inputs, truth and lots."""
        tables = [np.zeros((n_rows, width), self._order.dtype) for width in self._order.widths]
        return [*tables, np.full(n_rows, N_LOTS, np.uint16)]

    def read(self, blocks: Sequence[int], arrays: Sequence[np.ndarray]) -> None:
        step = self.block_rows
        with self._lock:
            for at, block in enumerate(blocks):
                self._file.seek(block * self._block_bytes)
                for array in arrays:
                    self._file.readinto(array[at * step : (at + 1) * step].data)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()

    def _write(self, capacity: int) -> None:
        window, filled = self.arrays(capacity), 0
        for columns in self._encoded():
            while count := min(len(columns[0]), capacity - filled):
                for held, new in zip(window, columns, strict=True):
                    held[filled : filled + count] = new[:count]
                columns, filled = [new[count:] for new in columns], filled + count
                if filled == capacity:
                    self._flush(window, filled)
                    filled = 0
        window[-1][filled:] = N_LOTS
        self._flush(window, filled + -filled % self.block_rows)

    def _flush(self, window: list[np.ndarray], count: int) -> None:
        generator = np.random.default_rng([self._order.lottery.layout.seed, self.n_blocks])
        blocks = generator.permutation(count).reshape(-1, self.block_rows)
        for start in range(0, len(blocks), 32):
            rows = blocks[start : start + 32]
            parts = [a.take(rows, axis=0).reshape(len(rows), -1).view(np.uint8) for a in window]
            with writing_scratch():
                self._file.write(np.hstack(parts).data)
                self._file.flush()
        self.n_blocks += len(blocks)

    def _encoded(self) -> Iterator[list[np.ndarray]]:
        order, done = self._order, 0
        source, layout = order.source, order.lottery.layout
        for number, (part, label) in enumerate(zip(source.parts, source.labels, strict=True)):
            for table, start, _ in pieces_of(part, source.columns, label):
                done += table.height
                if len(rows := np.flatnonzero(known := layout.known(table))):
                    table = table if known.all() else table.filter(known)
                    yield from self._slices(table, number, start + rows, label)
                listener().progress("Encoding the table", min(1.0, done / order.n_rows))

    def _slices(
        self, table: pl.DataFrame, part: int, rows: np.ndarray, label: str
    ) -> Iterator[list[np.ndarray]]:
        """A few rows at a time, since indicators can make them a hundred times wider."""
        order, layout = self._order, self._order.lottery.layout
        lots = order.lottery.lots(table, layout.keys(part, rows))
        wanted = order.admitted[lots] & (layout.weights_in(table) != 0)
        with placing(lambda number: after(int(rows[number - 1]), label)(1)):
            inputs_of, truth, fingerprint = order.encode(table, wanted)
        self.fingerprint = joined_fingerprints(self.fingerprint, fingerprint)
        lots, step = lots[wanted], max(1, _SLICE_CELLS // sum(order.widths))
        for some in (slice(first, first + step) for first in range(0, len(lots), step)):
            yield [inputs_of(some), truth[some], lots[some]]


_spools: dict[str, Spool] = {}
_writing = threading.Lock()


def spool_for(order: Order) -> Spool:
    if (spool := _spools.get(order.token)) is not None:
        return spool
    on_worker, waiting = present_worker() is not None, contextlib.nullcontext()
    if on_worker and order.source.is_pandas:
        import distributed

        waiting = distributed.worker_client()  # frees this thread, to hand over the partitions
    with waiting, _writing:
        if order.token not in _spools:
            for stale in list(_spools)[: 1 - _KEPT_ON_A_WORKER] if on_worker else ():
                del _spools[stale]  # of a client that was killed
            _spools[order.token] = Spool(order)
        return _spools[order.token]


def fingerprint_of(order: Order) -> str:
    return spool_for(order).fingerprint


def release(token: str) -> str:
    """Remove this process's spool, and return the fingerprint of its table if there was one."""
    if (spool := _spools.pop(token, None)) is None:
        return ""
    spool.close()
    return spool.fingerprint
