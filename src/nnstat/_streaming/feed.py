"""A sample that stands for a cache, and the chunks of the cache that a solver takes steps on."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from nnstat._ensemble.folds import Fold, hold_out
from nnstat._network.problem import Sample
from nnstat._schedule import cached_property
from nnstat._streaming.row_cache import CacheSpec, RowCache, cache_for
from nnstat._streaming.stream import narrowed

_BLOCKS = 64
_LEAST_BATCHES = 16


@dataclass(frozen=True, eq=False)
class StreamedSample(Sample):
    """Each row weighs as much as all those that it stands for. Taking rows takes their buckets."""

    counts: np.ndarray
    buckets: np.ndarray
    admitted: np.ndarray
    digest: int
    """Of the whole table, for a checkpoint."""
    spec: CacheSpec = field(compare=False)

    def take(self, rows: np.ndarray) -> "StreamedSample":
        rows, layout = super().take(rows).rows, self.spec.bucketing.layout
        admitted = narrowed(self.admitted, self.buckets[self.rows], self.buckets[rows], layout)
        return replace(self, rows=rows, admitted=admitted)

    def hold_out(self, share: float, seed: int) -> Fold:
        """As `folds.hold_out`, by whole buckets."""
        present, which = np.unique(self.buckets[self.rows], return_inverse=True)
        held = np.isin(which, hold_out(len(present), share, None, seed)[1])
        return np.flatnonzero(~held), np.flatnonzero(held)

    def feed(self, batch: int) -> "CacheFeed":
        return CacheFeed(cache_for(self.spec), self, batch)

    @cached_property
    def n_rows(self) -> int:  # type: ignore[override]
        return max(1, round(self.counts[self.rows].sum()))


@dataclass(frozen=True, eq=False)
class _Window(Sample):
    total: float

    @property
    def mass(self) -> float:  # type: ignore[override]
        return self.total


class CacheFeed:
    """A chunk has one block from each of many equal stretches of the cache.

    So it is a fair sample even of a sorted table. The window has room for two, and a thread reads
    the next while the solver works on the present one. All solvers of a fit take the chunks in one
    order, so that they share the system's file cache.
    """

    def __init__(self, cache: RowCache, sample: StreamedSample, batch: int) -> None:
        self._cache, self._admitted, self._batch = cache, sample.admitted, batch
        self._seed = sample.spec.bucketing.layout.seed
        wanted = max(_BLOCKS, -(-_LEAST_BATCHES * batch // cache.block_rows))
        self.n_chunks = max(1, -(-cache.n_blocks // wanted))
        self._stretches = -(-cache.n_blocks // self.n_chunks)
        self._capacity = self._stretches * cache.block_rows
        self._arrays = inputs, truth, _ = cache.arrays(2 * self._capacity)
        self.window: Sample = _Window(
            inputs, truth, np.zeros(self._capacity + batch, np.int64), sample.mass
        )

    def chunks(self, epoch: int, first: int) -> Iterator[tuple[int, float]]:
        turns = np.random.default_rng([self._seed, epoch]).integers(0, 2**40, self._stretches)
        with ThreadPoolExecutor(1, "nnstat-reader") as reader:
            coming = reader.submit(self._load, first, turns)
            for chunk in range(first, self.n_chunks):
                rows, mass = coming.result()
                if chunk + 1 < self.n_chunks:
                    coming = reader.submit(self._load, chunk + 1, turns)
                self.window.rows[: len(rows)] = rows
                yield len(rows), mass

    def _load(self, chunk: int, turns: np.ndarray) -> tuple[np.ndarray, float]:
        blocks = np.arange(self._stretches) * self.n_chunks + (turns + chunk) % self.n_chunks
        blocks = blocks[blocks < self._cache.n_blocks]
        start, (_, truth, buckets) = chunk % 2 * self._capacity, self._arrays
        self._cache.read(blocks.tolist(), [array[start:] for array in self._arrays])
        loaded = slice(start, start + len(blocks) * self._cache.block_rows)
        rows = start + np.flatnonzero(self._admitted[buckets[loaded]] & (truth[loaded, -1] > 0))
        # A short batch would be a noisy step in every chunk, so a few rows come twice.
        spare = np.linspace(0, len(rows), -len(rows) % self._batch, endpoint=False).astype(int)
        rows = np.concatenate([rows, rows[spare]])
        return rows, float(truth[:, -1].take(rows).sum(dtype=float))
