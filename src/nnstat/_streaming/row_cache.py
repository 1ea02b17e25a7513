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
from nnstat._errors import ProcessLock
from nnstat._files.scratch import scratch_file, writing_scratch
from nnstat._progress import listener
from nnstat._reading.sources.frames import pieces_of
from nnstat._reading.sources.pieces import Source, after, joined_fingerprints, placing
from nnstat._streaming.buckets import N_BUCKETS, Bucketing

_BLOCK_BYTES = 2**15
_WINDOW_BYTES = 2**25
_SLICE_CELLS = 500_000
_KEPT_ON_A_WORKER = 2


class EncodedPiece(NamedTuple):
    inputs_of: Callable[[slice], np.ndarray]
    truth: np.ndarray
    fingerprint: str


@dataclass(frozen=True, eq=False)
class CacheSpec:
    """All that a process needs to write a cache."""

    token: str
    source: Source
    bucketing: Bucketing
    admitted: np.ndarray
    encode: Callable[[pl.DataFrame, np.ndarray], EncodedPiece]
    """Takes rows with a target, and marks on those that are to be learned from."""
    widths: tuple[int, int]
    """Of the inputs and of the truth."""
    dtype: np.dtype
    n_rows: int


class RowCache:
    """A block holds the inputs of `block_rows` rows, then their truth, then their buckets."""

    def __init__(self, spec: CacheSpec) -> None:
        self._spec, self._lock = spec, threading.Lock()
        row_bytes = sum(spec.widths) * spec.dtype.itemsize + 2
        self.block_rows = int(np.clip(_BLOCK_BYTES // row_bytes, 4, 512))
        self._block_bytes = self.block_rows * row_bytes
        self.n_blocks, self.fingerprint = 0, ""
        self._file = scratch_file(spec.n_rows * row_bytes)
        try:
            self._write(max(1, _WINDOW_BYTES // self._block_bytes) * self.block_rows)
        except BaseException:
            self.close()
            raise

    def arrays(self, n_rows: int) -> list[np.ndarray]:
        """Room for inputs, truth and buckets."""
        tables = [np.zeros((n_rows, width), self._spec.dtype) for width in self._spec.widths]
        return [*tables, np.full(n_rows, N_BUCKETS, np.uint16)]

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
        window[-1][filled:] = N_BUCKETS
        self._flush(window, filled + -filled % self.block_rows)

    def _flush(self, window: list[np.ndarray], count: int) -> None:
        generator = np.random.default_rng([self._spec.bucketing.layout.seed, self.n_blocks])
        blocks = generator.permutation(count).reshape(-1, self.block_rows)
        for start in range(0, len(blocks), 32):
            rows = blocks[start : start + 32]
            parts = [a.take(rows, axis=0).reshape(len(rows), -1).view(np.uint8) for a in window]
            with writing_scratch():
                self._file.write(np.hstack(parts).data)
                self._file.flush()
        self.n_blocks += len(blocks)

    def _encoded(self) -> Iterator[list[np.ndarray]]:
        spec, done = self._spec, 0
        source, layout = spec.source, spec.bucketing.layout
        for number, (part, label) in enumerate(zip(source.parts, source.labels, strict=True)):
            for table, start, _ in pieces_of(part, source.columns, label):
                done += table.height
                if len(rows := np.flatnonzero(known := layout.known(table))):
                    table = table if known.all() else table.filter(known)
                    yield from self._slices(table, number, start + rows, label)
                listener().progress("Encoding the table", min(1.0, done / spec.n_rows))

    def _slices(
        self, table: pl.DataFrame, part: int, rows: np.ndarray, label: str
    ) -> Iterator[list[np.ndarray]]:
        """A few rows at a time, since indicators can make them a hundred times wider."""
        spec, layout = self._spec, self._spec.bucketing.layout
        buckets = spec.bucketing.buckets(table, layout.keys(part, rows))
        wanted = spec.admitted[buckets] & (layout.weights_in(table) != 0)
        with placing(lambda number: after(int(rows[number - 1]), label)(1)):
            inputs_of, truth, fingerprint = spec.encode(table, wanted)
        self.fingerprint = joined_fingerprints(self.fingerprint, fingerprint)
        buckets, step = buckets[wanted], max(1, _SLICE_CELLS // sum(spec.widths))
        for some in (slice(first, first + step) for first in range(0, len(buckets), step)):
            yield [inputs_of(some), truth[some], buckets[some]]


_caches: dict[str, RowCache] = {}
_writing = ProcessLock()


def cache_for(spec: CacheSpec) -> RowCache:
    if (cache := _caches.get(spec.token)) is not None:
        return cache
    on_worker, waiting = present_worker() is not None, contextlib.nullcontext()
    if on_worker and spec.source.is_pandas:
        import distributed

        waiting = distributed.worker_client()  # frees this thread, to hand over the partitions
    with waiting, _writing:
        if spec.token not in _caches:
            for stale in list(_caches)[: 1 - _KEPT_ON_A_WORKER] if on_worker else ():
                del _caches[stale]  # of a client that was killed
            _caches[spec.token] = RowCache(spec)
        return _caches[spec.token]


def fingerprint_of(spec: CacheSpec) -> str:
    return cache_for(spec).fingerprint


def release(token: str) -> str:
    """Remove this process's cache, and return the fingerprint of its table if there was one."""
    if (cache := _caches.pop(token, None)) is None:
        return ""
    cache.close()
    return cache.fingerprint
